"""What the real `dvc repro` runs, and what it leaves in MLflow."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest
from sklearn.metrics import balanced_accuracy_score

from earmark.evaluation.scores import Predictions
from earmark.files import read_json
from helpers.cli import run_cli
from helpers.processes import run_in_background, run_process, wait_until
from helpers.project import open_store, parse_stage_names, run_dvc_repro, set_params
from helpers.runs import DEFAULT_TITLES, get_run_names, list_fold_runs, list_system_runs

CHECKOUT = Path(__file__).parents[3]


def test_second_repro_runs_nothing(trained_project):
    assert "up to date" in run_process(trained_project, "dvc", "status").stdout
    assert run_dvc_repro(trained_project) == []


def test_dvc_shows_metrics_and_plots(trained_project):
    assert "softmax_accuracy" in run_process(trained_project, "dvc", "metrics", "show").stdout
    run_process(trained_project, "dvc", "plots", "show")
    assert "results/cnn/curves.csv" in (trained_project / "dvc_plots/index.html").read_text()


def test_run_has_its_metrics_params_curves_and_lineage(trained_project):
    clips = Predictions.read(trained_project / "results/cnn/predictions.csv")
    folds = [clips.subset(clips.fold == fold) for fold in "12"]
    accuracy = sum(balanced_accuracy_score(fold.scene_label, fold.predicted) for fold in folds) / 2
    metrics = read_json(trained_project / "results/cnn/metrics.json")
    assert metrics["accuracy"] == pytest.approx(accuracy)
    assert len(set(clips.filename)) == len(clips.filename) == 48

    system_runs = list_system_runs(trained_project)
    fold_runs = list_fold_runs(trained_project)
    assert get_run_names(trained_project) == DEFAULT_TITLES
    assert len(fold_runs) == 8
    assert {run.data.params["epochs"] for run in system_runs} == {"3"}

    [run] = [run for run in system_runs if run.info.run_name == "CNN"]
    git_log = run_process(trained_project, "git", "log").stdout
    assert run.data.metrics["accuracy"] == pytest.approx(accuracy)
    assert {"scene_accuracy/cafe/restaurant", "svm_accuracy", "loss"} <= set(run.data.metrics)
    assert run.data.tags["mlflow.source.git.commit"] in git_log
    assert run.inputs.dataset_inputs[0].dataset.digest in (trained_project / "dvc.lock").read_text()
    with open_store(trained_project) as store:
        curve = store.client.get_metric_history(fold_runs[0].info.run_id, "loss")
    assert sorted(point.step for point in curve) == [1, 2, 3]


def test_new_version_number_reruns_no_stage(trained_project, tmp_path):
    """Install a copy of the source in which the version is replaced wherever it is written."""
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    site_directory = tmp_path / "site"
    shutil.copytree(CHECKOUT / "src", site_directory, ignore=shutil.ignore_patterns("__pycache__"))
    for path in site_directory.rglob("*.py"):
        path.write_text(re.sub(rf"\b{re.escape(version)}\b", "999.0", path.read_text()))
    metadata_path = site_directory / "earmark-999.0.dist-info/METADATA"
    metadata_path.parent.mkdir()
    metadata_path.write_text("Metadata-Version: 2.4\nName: earmark\nVersion: 999.0\n")
    environment = {"PYTHONPATH": str(site_directory)}

    assert run_cli("--version") == f"earmark {version}\n"
    assert run_process(tmp_path, "earmark", "--version", **environment).stdout == "earmark 999.0\n"
    run_process(trained_project, "earmark", "stage", "prepare", **environment)
    assert (trained_project / "src/earmark").resolve() == site_directory / "earmark"
    assert run_dvc_repro(trained_project, **environment) == []


def test_repro_from_a_subdirectory_refills_a_deleted_store(trained_project):
    shutil.rmtree(trained_project / "mlruns")
    assert run_dvc_repro(trained_project / "work", "../dvc.yaml") == ["../dvc.yaml:track"]
    assert get_run_names(trained_project) == DEFAULT_TITLES
    with open_store(trained_project) as store:
        assert store.client.get_registered_model("cnn").aliases == {"submission": 1}


def test_invalid_param_stops_the_pipeline_at_its_first_stage(trained_project):
    set_params(trained_project, {"sead": 1, "seed": 1})
    process = run_process(trained_project, "dvc", "repro", status=255)
    assert parse_stage_names(process.stdout) == ["prepare"]
    assert "sead" in process.stderr


def test_params_edited_during_a_stage_never_get_its_results(trained_project):
    def edit_during_training(values):
        with run_in_background(trained_project, "dvc", "repro") as process:
            wait_until(lambda: any(trained_project.glob("work/checkpoints/*/*/*")))
            set_params(trained_project, values)
            return process.wait()

    run_cli("systems", "acnn")
    set_params(trained_project, {"acnn.width": 2})
    assert edit_during_training({"acnn.width": 3}) != 0
    # Training restarts with width 3, and finishes since the edit is to another system.
    assert edit_during_training({"cnn.filters": 8}) != 0

    assert run_dvc_repro(trained_project) == ["prepare", "evaluate@acnn", "track"]
    table = run_cli("compare", "--all")
    assert "ACNN (width=3)" in table
    assert "width=2" not in table
