"""`earmark promote` and `earmark demote`, and which run counts as current."""

import shutil
import subprocess

import pytest
from mlflow import MlflowClient

from earmark.errors import ModelNotFoundError, StaleResultError
from earmark.project import code
from earmark.stages import evaluate
from helpers.cli import read_comparison_rows, read_lineage, run_cli
from helpers.processes import run_process
from helpers.project import commit_all, open_store, retrain_system, set_params


def get_row(system):
    return next(row for row in read_comparison_rows() if row["system"] == system)


def assert_cnn_is_stale():
    assert "CNN, stale" in run_cli("compare")
    with pytest.raises(StaleResultError, match=r"cnn .*dvc repro"):
        run_cli("promote", "cnn")


def test_promote_is_idempotent_and_reversible(trained_project):
    assert "version 1" in run_cli("promote", "cnn")
    first = read_lineage("cnn@submission")
    assert {"corpus", "glte", "weights"} <= set(first["hashes"])
    assert first["hashes"]["weights"] in (trained_project / "dvc.lock").read_text()
    assert first["dirty"] is False

    retrain_system(trained_project, "cnn", filters=5)
    assert "version 2" in run_cli("promote", "cnn")
    assert read_lineage("cnn@submission")["dirty"] is True
    assert "version 1" in run_cli("promote", "cnn", "--run", first["run"], "--alias", "old")

    run_cli("promote", "cnn", "--back")
    assert read_lineage("cnn@submission")["run"] == first["run"]
    with pytest.raises(ModelNotFoundError, match="'submission'"):
        run_cli("promote", "cnn", "--back")


@pytest.mark.parametrize("has_results", [True, False])
def test_current_run_follows_the_params_and_not_the_latest_results(trained_project, has_results):
    promoted_run = read_lineage("cnn@submission")["run"]
    commit_all(trained_project)
    retrain_system(trained_project, "cnn", filters=3)
    assert get_row("cnn")["run_ids"] != [promoted_run]

    run_process(trained_project, "git", "checkout", "--", ".")
    if not has_results:
        shutil.rmtree(trained_project / "results")

    row = get_row("cnn")
    assert row["run_ids"] == [promoted_run]
    assert not row["is_stale"]
    assert "version 1" in run_cli("promote", "cnn")


def test_changed_param_makes_only_its_system_stale(trained_project):
    set_params(trained_project, {"cnn.filters": 7})
    assert_cnn_is_stale()
    assert not get_row("acnn")["is_stale"]


def test_changed_code_makes_a_run_stale(trained_project, monkeypatch):
    monkeypatch.setattr(code, "source_hash", lambda _: "edited")
    assert_cnn_is_stale()


def test_changed_corpus_makes_a_run_stale(trained_project):
    (trained_project / "data/development/notes.txt").touch()
    with pytest.raises(StaleResultError, match="cnn"):
        run_cli("promote", "cnn")


def test_renamed_corpus_and_changed_scoring_are_logged(trained_project, monkeypatch):
    set_params(trained_project, {"data.name": "renamed"})
    run_cli("stage", "evaluate", "cnn")
    assert "on renamed" in run_cli("promote", "cnn")

    monkeypatch.setattr("earmark.project.current.scoring_hash", lambda: "edited")
    monkeypatch.setattr(evaluate, "scoring_hash", lambda: "edited")
    monkeypatch.setattr(evaluate, "log_softmax", lambda logits: 0 * logits - 7)
    run_cli("stage", "evaluate", "cnn")

    row = get_row("cnn")
    assert row["log_loss"] == 7
    assert row["seeds"] == [0]
    assert not row["is_stale"]


def test_demote_excludes_a_system_from_the_submission(released_project):
    run_cli("demote", "cnn")
    run_cli("demote", "cnn")
    shutil.rmtree(released_project / "mlruns")
    with pytest.raises(ModelNotFoundError, match="'submission'"):
        run_cli("submit")
    assert "version 2" in run_cli("promote", "cnn", "--back")


@pytest.mark.parametrize(
    "crash_target", [(MlflowClient, "set_registered_model_tag"), ("builtins.print",)]
)
def test_repeating_an_interrupted_back_moves_the_alias_once(
    released_project, monkeypatch, crash_target
):
    def crash(*_, **__):
        raise SystemError

    # After this, the alias has been at versions 1, 2 and 1.
    run_cli("promote", "cnn", "--run", read_lineage("cnn/1")["run"])
    with monkeypatch.context() as patch:
        patch.setattr(*crash_target, crash)
        with pytest.raises(SystemError):
            run_cli("promote", "cnn", "--back")

    assert "version 2" in run_cli("promote", "cnn", "--back")
    assert "version 1" in run_cli("promote", "cnn", "--back")


def test_concurrent_commands_create_one_run_and_one_version_for_each_model(trained_project):
    (trained_project / "mlruns/mlflow.db").unlink()
    run_process(trained_project, "git", "checkout", "registry.dvc")
    commands = [["promote", "cnn", "acnn"], ["promote", "acnn", "cnn"], ["compare"]]

    processes = [subprocess.Popen(["earmark", *command]) for command in commands]

    assert [process.wait() for process in processes] == [0, 0, 0]
    with open_store(trained_project) as store:
        statuses = [run.info.status for run in store.runs("")]
        version_names = [version.name for version in store.client.search_model_versions()]
    assert statuses == ["FINISHED"] * 12  # Four systems have one run and two fold runs each.
    assert sorted(version_names) == ["acnn", "cnn"]
