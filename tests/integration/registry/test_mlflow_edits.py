"""What a user deletes in MLflow stays deleted, and what a lost store lacks is restored whole."""

import json
import math
import shutil

import pytest
from mlflow import MlflowClient

from earmark.errors import ModelNotFoundError
from earmark.registry.runs import logged_model
from earmark.registry.versions import get_model_id
from helpers.cli import invoke_cli, read_comparison_rows, read_lineage, run_cli
from helpers.processes import run_process
from helpers.project import commit_all, open_store, retrain_system
from helpers.runs import list_system_runs


def list_versions(root):
    with open_store(root) as store:
        return sorted(f"{v.name}/{v.version}" for v in store.client.search_model_versions())


def test_deleted_tag_stays_deleted_through_git_and_a_lost_store(mislabelled_project):
    def get_tags():
        return read_lineage("modulation/1")["tags"]

    with open_store(mislabelled_project) as store:
        store.client.delete_model_version_tag("modulation", "1", "gate")
        store.client.set_model_version_tag("modulation", "1", "owner", "lab")
    assert "gate" not in get_tags()
    run_process(mislabelled_project, "git", "checkout", "registry.dvc")
    assert "gate" not in get_tags()

    shutil.rmtree(mislabelled_project / "mlruns")

    assert "gate" not in get_tags()
    assert get_tags()["owner"] == "lab"


def test_deleted_run_is_logged_again_only_to_promote_it(trained_project):
    run_id = read_lineage("acnn/1")["run"]
    with open_store(trained_project) as store:
        store.client.delete_run(run_id)
    run_cli("stage", "track")
    run_cli("promote", "cnn")
    assert "acnn" not in [row["system"] for row in read_comparison_rows("--all")]

    assert "Logged the results of acnn" in invoke_cli("promote", "acnn").stderr
    assert len(read_comparison_rows()) == 4


def test_deleted_logged_model_stays_deleted(mislabelled_project):
    [run] = list_system_runs(mislabelled_project)
    with open_store(mislabelled_project) as store:
        store.client.delete_logged_model(logged_model(store, run.info.run_id).model_id)
    run_cli("stage", "track")
    assert len(list_system_runs(mislabelled_project)) == 1


def test_deleted_model_stays_deleted_and_its_numbers_are_not_reused(mislabelled_project):
    with open_store(mislabelled_project) as store:
        store.client.delete_registered_model("modulation")
    assert "modulation/1" in invoke_cli("compare").stderr
    run_process(mislabelled_project, "git", "checkout", "registry.dvc")
    assert read_comparison_rows()[0]["aliases"] == []
    shutil.rmtree(mislabelled_project / "mlruns")
    with pytest.raises(ModelNotFoundError, match="'modulation'"):
        read_lineage("modulation@submission")

    assert "version 2" in run_cli("promote", "modulation")
    assert list_versions(mislabelled_project) == ["modulation/2"]


def test_resolve_brings_back_a_deleted_model_with_its_alias(released_project):
    expected = read_lineage("cnn@submission")["hashes"]
    with open_store(released_project) as store:
        store.client.delete_registered_model("cnn")
    assert "`earmark resolve cnn --keep file`" in invoke_cli("compare").stderr

    run_cli("resolve", "cnn", "--keep", "file")

    assert list_versions(released_project) == ["cnn/1", "cnn/2"]
    assert read_lineage("cnn@submission")["hashes"] == expected


def test_deleted_version_is_not_restored_into_a_new_store(released_project):
    run_cli("compare")
    with open_store(released_project) as store:
        store.client.delete_model_version("cnn", "1")
    run_cli("compare")
    shutil.rmtree(released_project / "mlruns")
    assert "MLflow lacked it: cnn/2." in invoke_cli("compare").stderr
    assert list_versions(released_project) == ["cnn/2"]


@pytest.mark.parametrize("is_store_lost", [False, True])
def test_versions_runs_and_logged_models_link_to_each_other(mislabelled_project, is_store_lost):
    retrain_system(mislabelled_project, "modulation", ridge=0.5)
    run_cli("promote", "modulation")
    commit_all(mislabelled_project)
    if is_store_lost:
        shutil.rmtree(mislabelled_project / "mlruns")
    run_cli("compare")

    assert len(list_system_runs(mislabelled_project)) == 2
    for number, ridge in [("1", "0.1"), ("2", "0.5")]:
        lineage = read_lineage(f"modulation/{number}")
        with open_store(mislabelled_project) as store:
            version = store.client.get_model_version("modulation", number)
            run = store.client.get_run(lineage["run"])
            model = store.client.get_logged_model(get_model_id(version))
            history = store.client.get_metric_history(run.info.run_id, "accuracy")
        assert version.run_id == model.source_run_id == run.info.run_id
        assert [output.model_id for output in run.outputs.model_outputs] == [model.model_id]
        links = json.loads(model.tags["mlflow.modelVersions"])
        assert links == [{"name": "modulation", "version": number}]
        assert (run.info.status, run.data.params["ridge"]) == ("FINISHED", ridge)
        assert [point.value for point in history] == pytest.approx([lineage["accuracy"]], abs=1e-4)


def test_placeholder_accuracy_of_an_earlier_release_is_removed(get_release, enter_copy):
    def count_placeholders():
        client = MlflowClient(f"sqlite:///{root}/mlruns/mlflow.db")
        runs = client.search_runs([client.get_experiment_by_name("earmark").experiment_id])
        histories = [client.get_metric_history(run.info.run_id, "accuracy") for run in runs]
        return sum(math.isnan(point.value) for history in histories for point in history)

    root = enter_copy(get_release("0.2.0") / "project")
    assert count_placeholders() > 0
    run_cli("compare")
    assert count_placeholders() == 0
