"""Parameter sweeps with `dvc exp run`, which starts DVC's queue workers."""

from helpers.cli import predict_json, read_comparisons, read_lineage, run_cli
from helpers.processes import run_process
from helpers.project import clone_project, commit_all
from helpers.templates import EVALUATION_CLIPS


def test_experiments_are_logged_and_can_be_promoted_and_cloned(
    get_template, enter_copy, tmp_path, monkeypatch
):
    root = enter_copy(get_template("trained"), "ascii")  # DVC's experiments fail on accents.
    run_cli("systems", "acnn")
    commit_all(root)
    experiment = ("dvc", "exp", "run")
    relative_store = {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}

    run_process(root, *experiment, "--temp", "-S", "acnn.width=2", **relative_store)
    run_process(root, *experiment, "--queue", "-S", "acnn.width=3")
    run_process(root, *experiment, "--run-all")
    run_process(root, *experiment, "-S", "acnn.width=4")

    [comparison] = read_comparisons("--all")
    rows = {row["differing_params"].get("width"): row for row in comparison["systems"]}
    assert set(rows) == {None, 2, 3, 4, 5}
    assert [width for width, row in rows.items() if width and not row["is_stale"]] == [4]

    run_cli("promote", "acnn", "--run", rows[3]["run_ids"][0][:8])
    assert read_lineage("acnn@submission")["params"]["width"] == 3
    expected = predict_json("acnn/2", EVALUATION_CLIPS[0])
    monkeypatch.chdir(clone_project(root, tmp_path / "clone"))
    assert predict_json("acnn@submission", EVALUATION_CLIPS[0]) == expected
    assert predict_json("acnn/2", EVALUATION_CLIPS[0]) == expected
