"""What each release stored opens with the current code. See tests/released/README.md."""

import json
import re
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

import earmark
from earmark.files import read_json
from earmark.project.layout import Project
from earmark.project.params import read_params
from earmark.project.yaml_files import read_yaml
from earmark.systems.many_files import is_light
from helpers.audio import write_tone_corpus
from helpers.cli import predict_json, read_comparisons, run_cli
from helpers.processes import run_process
from helpers.project import (
    clone_project,
    read_stored_corpus,
    run_dvc_repro,
    run_stages,
    set_params,
)

STORED_SYSTEMS = {
    "0.1.0": [
        "cnn",
        "acnn",
        "cnn_plus",
        "acnn_plus",
        "dropcnn",
        "dropcnn_ensemble",
        "dropcnn_partial",
        "baseline2017",
        "baseline2018",
        "fusion",
    ],
    "0.2.0": [
        "cnn",
        "acnn",
        "cnn_plus",
        "modulation",
        "fusion",
        "dropcnn",
        "dropcnn_partial",
        "baseline2017",
        "linear",
        "perceptron",
        "combined",
    ],
}


@pytest.fixture(params=STORED_SYSTEMS)
def release(request, get_release):
    return get_release(request.param)


@pytest.fixture
def second_release(get_release):
    return get_release("0.2.0")


def assert_stored_probabilities(release, name, rows):
    """Assert that `rows` have the probabilities that the release stored under `name`."""
    stored = read_json(release / "answers.json")[name]
    probabilities = {Path(row["filename"]).name: row["probabilities"] for row in rows}
    assert probabilities == {clip: pytest.approx(stored[clip], abs=1e-3) for clip in stored}


def assert_resolves_to(release, reference, name):
    assert_stored_probabilities(release, name, predict_json(reference, release / "clips"))


def read_submission(root):
    with ZipFile(root / "submission/Test_Lab_task1.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.mark.parametrize(
    ("version", "system"),
    [(version, system) for version, systems in STORED_SYSTEMS.items() for system in systems],
)
def test_model_gives_its_stored_probabilities(get_release, version, system):
    release = get_release(version)
    assert_resolves_to(release, release / "models" / system, f"models/{system}")


def test_export_loads_here_and_runs_on_its_own_code(release, tmp_path):
    assert earmark.load(release / "export").scenes == ["bus", "cafe/restaurant", "park"]
    assert_resolves_to(release, release / "export", "cnn/2")
    script = shutil.copytree(release / "export", tmp_path / "export") / "predict.py"
    process = run_process(release, sys.executable, script, "--json", "clips")
    assert_stored_probabilities(release, "cnn/2", json.loads(process.stdout))


def test_store_keeps_its_runs_versions_and_aliases(release, enter_copy):
    def index_rows(comparisons):
        return {row["run_ids"][0]: row for table in comparisons for row in table["systems"]}

    enter_copy(release / "project")
    stored_rows = index_rows(read_json(release / "comparison.json"))
    rows = index_rows(read_comparisons("--all"))

    assert rows.keys() == stored_rows.keys()
    for run_id, row in rows.items():
        for key in ("accuracy", "log_loss", "run_ids", "aliases"):
            assert row[key] == pytest.approx(stored_rows[run_id][key]), key
        # Intervals are recomputed from the stored predictions, with a minimum width.
        low, high = row["interval"]
        stored_low, stored_high = stored_rows[run_id]["interval"]
        assert stored_low - 0.1 <= low <= stored_low + 1e-9
        assert stored_high - 1e-9 <= high <= stored_high + 0.1
    assert_resolves_to(release, "cnn/1", "cnn/1")
    assert_resolves_to(release, "cnn@submission", "cnn/2")
    assert "version 1" in run_cli("promote", "cnn", "--back")
    assert_resolves_to(release, "cnn@submission", "cnn/1")


def test_format_1_project_submits_the_same_labels_without_a_partial_score(released_project):
    stored_files = read_submission(released_project)
    assert "2 of 4 folds" in run_cli("submit")
    assert read_submission(released_project) == {
        name: re.sub(r"accuracy: [\d.]+", "accuracy: null", text)
        for name, text in stored_files.items()
    }


def test_format_1_project_gets_a_registry_file_from_its_store(
    first_release, released_project, tmp_path, monkeypatch
):
    run_cli("compare")
    assert "registry.dvc" in run_process(released_project, "git", "ls-files").stdout
    monkeypatch.chdir(clone_project(released_project, tmp_path / "clone"))
    assert_resolves_to(first_release, "cnn/1", "cnn/1")
    assert_resolves_to(first_release, "cnn@submission", "cnn/2")
    assert "version 1" in run_cli("promote", "cnn", "--back")


def test_format_1_project_moves_its_kernel_params_out_of_fusion(released_project):
    set_params(released_project, {"fusion.ridge": 0.5})
    run_cli("systems", "fusion")

    raw_params = read_yaml(released_project / "params.yaml")
    assert raw_params["modulation"]["ridge"] == 0.5
    assert "ridge" not in raw_params["fusion"]
    params = read_params(Project(released_project))
    expected_keys = {"ridge", "glte_weight", "cnn.filters", "glte.deals", "features.noise_floor"}
    assert expected_keys <= set(params.flattened(params.systems.find("fusion")))


def test_format_1_project_takes_new_stages_and_another_corpus(released_project, tmp_path):
    assert "Run `earmark systems cnn` and `dvc repro`" in run_cli("compare")
    run_cli("systems", "cnn")
    assert "Run `dvc repro`" in run_cli("compare")
    assert "src/earmark/project/stages" not in (released_project / "dvc.yaml").read_text()

    run_cli("stage", "prepare")
    run_cli("data", "use", write_tone_corpus(tmp_path / "other"))

    assert [path.name for path in (released_project / "data").glob("[!.]*")] == ["development"]
    assert not (released_project / "models/cnn").exists()
    assert not (released_project / "results/cnn").exists()


def test_format_1_project_retrains_and_keeps_its_versions(first_release, released_project):
    Project(released_project).link_code()  # The archive has no link to the installed package.
    process = run_process(released_project, "dvc", "repro", status=255)
    assert "`earmark systems cnn`" in process.stderr
    run_cli("systems", "cnn")
    run_dvc_repro(released_project)
    assert "version 3" in run_cli("promote", "cnn")
    assert_resolves_to(first_release, "cnn/2", "cnn/2")


@pytest.mark.parametrize(("system", "expected"), [("cnn", True), ("baseline2017", False)])
def test_format_1_keras_network_is_not_loaded_on_every_core(first_release, system, expected):
    assert is_light(earmark.load(first_release / "models" / system)) == expected


def test_format_2_project_submits_the_same_package(second_release, enter_copy):
    root = enter_copy(second_release / "project")
    stored_files = read_submission(root)
    run_cli("submit")
    assert read_submission(root) == stored_files


def test_format_2_registry_file_restores_a_deleted_store(second_release, enter_copy):
    root = enter_copy(second_release / "project")
    shutil.rmtree(root / "mlruns")
    assert_resolves_to(second_release, "linear/1", "linear/1")
    assert_resolves_to(second_release, "linear@submission", "linear/2")


def test_format_2_corpus_keeps_its_spans_edits_and_folds_when_retrained(second_release, enter_copy):
    root = enter_copy(second_release / "project")
    stored_index = read_json(root / "work/index.json")
    corpus = read_stored_corpus(root)
    recordings = {recording.filename: recording for recording in corpus.recordings}
    assert recordings["day0_0.wav@0-1.wav"].scene == "park"
    assert recordings["day1_0.wav@1.5-3.5.wav"].scene_at(1.5) == "bus"
    assert recordings["day2_3.wav@0-1.wav"].location == "day2_3.wav"
    assert list(corpus.dropped) == ["day2_0.wav@0-1.wav"]

    run_cli("systems", "linear")
    run_stages(root)

    index = read_json(root / "work/index.json")
    assert index["clips"] == stored_index["clips"]
    assert index["splits"] == stored_index["splits"]
    assert "version 3" in run_cli("promote", "linear")
    assert_resolves_to(second_release, "linear/2", "linear/2")
