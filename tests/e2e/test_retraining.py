"""Workflows that run the whole pipeline again with the real `dvc repro`."""

import shlex

import pytest

from earmark.evaluation.spreadsheet import read_csv
from helpers.audio import write_tone_corpus
from helpers.cli import read_comparison_rows, read_comparisons, read_lineage, run_cli
from helpers.files import USER_TEXT, create_user_file
from helpers.processes import run_process
from helpers.project import commit_all, run_dvc_repro, set_params
from helpers.runs import DEFAULT_TITLES, get_run_names


def test_changed_param_retrains_its_systems_and_reverting_it_retrains_none(trained_project):
    set_params(trained_project, {"acnn.attention_size": 8})
    assert "acnn.attention_size" in run_process(trained_project, "dvc", "params", "diff").stdout
    assert set(run_dvc_repro(trained_project)) == {
        "prepare",
        "train-acnn",
        "train-acnn_plus",
        "evaluate@acnn",
        "evaluate@acnn_plus",
        "track",
    }

    set_params(trained_project, {"acnn.attention_size": 40})
    output = run_process(trained_project, "dvc", "repro").stdout
    assert output.count("Restored from DVC's cache") == 2
    assert "up to date" in run_process(trained_project, "dvc", "status").stdout

    new_names = ["ACNN attention_size=8", "ACNN+ attention_size=8"]
    assert get_run_names(trained_project) == sorted(DEFAULT_TITLES + new_names)
    assert "ACNN (attention_size=8)" in run_cli("compare", "--all")
    current_table = run_cli("compare")
    assert "attention_size" not in current_table
    assert "stale" not in current_table


def test_forced_repro_with_two_workers_gives_the_same_files_and_no_new_run(trained_project):
    patterns = ("work/features.npy", "work/glte*/*/*", "models/cnn/*/*", "results/cnn/pred*.csv")
    paths = [path for pattern in patterns for path in trained_project.glob(pattern)]
    expected = {path: path.read_bytes() for path in paths}
    run_cli("systems", "cnn", "cnn_plus")
    stages = ["features", "glte", "glte_plus", "train-cnn", "evaluate@cnn", "track"]

    command = ("dvc", "repro", "--force", "--single-item", *stages)
    assert "Restored" not in run_process(trained_project, *command, LOKY_MAX_CPU_COUNT="2").stdout

    assert [path for path in paths if path.read_bytes() != expected[path]] == []
    assert get_run_names(trained_project) == DEFAULT_TITLES


def test_new_corpus_leaves_no_stale_fold_and_git_restores_the_old_one(trained_project, tmp_path):
    weights_path = trained_project / "models/cnn/full/network.npz"
    expected_weights = weights_path.read_bytes()
    commit_all(trained_project)
    one_fold = ("test", "train", "train", "train")
    run_cli("data", "use", write_tone_corpus(tmp_path / "one", folds=one_fold))
    run_cli("systems", "cnn_plus")

    run_dvc_repro(trained_project)

    assert set(read_csv(trained_project / "results/cnn_plus/predictions.csv")["fold"]) == {"1"}
    assert not list(trained_project.glob("models/**/fold2"))
    assert not list(trained_project.glob("work/**/fold2"))
    assert [row["system"] for row in read_comparison_rows()] == ["cnn_plus"]

    run_process(trained_project, "git", "checkout", ".")
    run_process(trained_project, "dvc", "checkout")

    assert weights_path.read_bytes() == expected_weights
    assert (trained_project / "data/development/SYNTHETIC").exists()
    assert set(run_dvc_repro(trained_project)) <= {"track"}
    assert [len(table["systems"]) for table in read_comparisons("--all")] == [4, 1]


def test_rebuild_trains_in_another_directory_and_changes_nothing_here(trained_project):
    commit_all(trained_project)
    set_params(trained_project, {"cnn.filters": 3})
    [command] = read_lineage("cnn@submission")["rebuild"]
    expected_params = (trained_project / "params.yaml").read_text()
    expected_status = run_process(trained_project, "git", "status").stdout

    assert "Rebuilt CNN" in run_process(trained_project, "sh", "-c", command).stdout

    assert (trained_project / "params.yaml").read_text() == expected_params
    assert run_process(trained_project, "git", "status").stdout == expected_status
    clone = trained_project / shlex.split(command)[-1]
    assert "On branch rebuild" in run_process(clone, "git", "status").stdout
    weights = "models/cnn/full/network.npz"
    assert (clone / weights).read_bytes() == (trained_project / weights).read_bytes()


@pytest.mark.parametrize(
    "filename",
    [
        "models/cnn/notes.txt",
        "models/cnn/full/mine.npz",
        "results/cnn/pictures/mine.png",
        "work/glte/fold1/notes.txt",
    ],
)
def test_dvc_repro_keeps_a_user_file_in_an_output(trained_project, tmp_path, filename):
    path = create_user_file(trained_project / filename)

    assert filename in run_process(trained_project, "dvc", "repro", status=255).stderr

    assert path.read_text() == USER_TEXT
    path.rename(tmp_path / "moved")
    assert set(run_dvc_repro(trained_project)) <= {"evaluate@cnn"}


def test_lost_lock_file_retrains_nothing(trained_project):
    run_cli("systems", "cnn")
    (trained_project / "dvc.lock").unlink()
    output = run_process(trained_project, "dvc", "repro").stdout
    assert output.count("Restored from DVC's cache") == 2  # glte and train-cnn
