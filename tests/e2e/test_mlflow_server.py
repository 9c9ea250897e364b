"""Projects and clones that share a real MLflow server."""

import shutil

import pytest
from mlflow import MlflowClient
from mlflow.entities import Param

from earmark.errors import AmbiguousReferenceError, ModelNotFoundError, RunNotFoundError
from earmark.evaluation.record import Record
from earmark.registry.open_run import OpenRun
from earmark.registry.packages import fetch, package_hash
from earmark.registry.runs import logged_model
from helpers.cli import predict_json, read_comparison_rows, read_lineage, run_cli
from helpers.processes import run_process
from helpers.project import open_store, read_registry_file


def get_project_name(root):
    return read_registry_file(root).project


def promote_latest_run(system):
    run_cli("promote", system, "--run", read_comparison_rows()[0]["run_ids"][0])


@pytest.fixture
def cnn_project(trained_project):
    """The trained project with one system, since a model takes seconds to upload."""
    for system in ("acnn", "cnn_plus", "acnn_plus"):
        shutil.rmtree(trained_project / "results" / system)
    run_process(trained_project, "git", "checkout", "registry.dvc")
    return trained_project


def test_each_project_has_its_own_runs_and_model_names(
    cnn_project, enter_copy, get_template, first_release, server_client, tmp_path, monkeypatch
):
    clip = first_release / "clips/short.wav"
    first_expected = predict_json(cnn_project / "models/cnn/full", clip)
    run_cli("promote", "cnn")
    monkeypatch.chdir(tmp_path)
    assert predict_json("cnn@submission", clip) == first_expected

    second_project = enter_copy(first_release / "project", "second")
    second_expected = predict_json(second_project / "models/cnn/full", clip)
    promote_latest_run("cnn")
    assert predict_json("cnn@submission", clip) == second_expected
    assert len(read_comparison_rows("--all")) == 1

    monkeypatch.chdir(cnn_project)
    assert predict_json("cnn@submission", clip) == first_expected
    assert predict_json("models:/cnn@submission", clip) == first_expected
    second_reference = f"{get_project_name(second_project)}.cnn@submission"
    assert predict_json(second_reference, clip) == second_expected

    enter_copy(get_template("empty"), "empty")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", f"earmark/{get_project_name(cnn_project)}")
    with pytest.raises(RunNotFoundError, match="dvc repro"):
        run_cli("compare")
    with pytest.raises(RunNotFoundError, match="cnn"):
        run_cli("promote", "cnn")
    with pytest.raises(ModelNotFoundError, match="'cnn'"):
        read_lineage("cnn@submission")

    monkeypatch.chdir(tmp_path)
    with pytest.raises(AmbiguousReferenceError) as error:
        predict_json("cnn@submission", clip)
    assert second_reference in str(error.value)
    assert f"{get_project_name(cnn_project)}.cnn@submission" in str(error.value)


def test_clones_share_a_registry_and_never_modify_each_others_runs(
    cnn_project, server_client, tmp_path, monkeypatch
):
    clone = shutil.copytree(cnn_project, tmp_path / "clone", symlinks=True)
    record = Record.read(clone / "results/cnn/record.json")
    with open_store(clone) as store:
        clone_run = OpenRun(store, record, clone)
    run_cli("promote", "cnn")
    lineage = read_lineage("cnn@submission")
    expected_rows = predict_json("cnn@submission", "data/evaluation")
    expected_run = server_client.get_run(lineage["run"]).to_dictionary()

    # The clone finishes the same run later, with other weights.
    weights_path = clone / "models/cnn/full/network.npz"
    weights_path.unlink()
    shutil.copyfile(clone / "models/cnn/fold1/network.npz", weights_path)
    with open_store(clone) as store:
        clone_run.pause("SCHEDULED")
        clone_run.finish(record, clone / "results/cnn", weights_path.parent)
        model = logged_model(store, lineage["run"])
        assert package_hash(fetch(model.artifact_location)) == lineage["tags"]["earmark.hash"]

    assert server_client.get_run(lineage["run"]).to_dictionary() == expected_run
    monkeypatch.chdir(clone)
    assert predict_json("cnn@submission", "data/evaluation") == expected_rows
    assert "version 1" in run_cli("promote", "cnn")


def test_model_is_downloaded_once(
    released_project, server_client, user_cache, tmp_path, monkeypatch
):
    promote_latest_run("cnn")
    scratch_directory = tmp_path / "scratch"
    scratch_directory.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch_directory))
    monkeypatch.chdir(tmp_path)
    lineage = read_lineage("cnn@submission")

    monkeypatch.setattr("mlflow.artifacts.download_artifacts", None)

    assert read_lineage("cnn@submission") == lineage
    cached_names = [path.name for path in user_cache.glob("models/[!.]*")]
    assert cached_names == [lineage["tags"]["earmark.hash"]]
    assert not list(scratch_directory.iterdir())


def upload_format_1_version(root, client, version_number, *, commit=None):
    """Log a version as 0.1.0 did: in the experiment "earmark", under the name "cnn"."""
    local_client = MlflowClient(f"sqlite:///{root}/mlruns/mlflow.db")
    version = local_client.get_model_version("cnn", version_number)
    local_run = local_client.get_run(version.run_id)
    experiment = client.get_experiment_by_name("earmark")
    experiment_id = experiment.experiment_id if experiment else client.create_experiment("earmark")

    tags = local_run.data.tags | ({"mlflow.source.git.commit": commit} if commit else {})
    run_id = client.create_run(experiment_id, tags=tags).info.run_id
    client.log_batch(run_id, params=[Param(*item) for item in local_run.data.params.items()])
    client.log_inputs(run_id, local_run.inputs.dataset_inputs)
    client.log_artifacts(run_id, root / "mlruns/artifacts" / version.run_id / "artifacts")
    client.set_terminated(run_id)

    model = client.create_logged_model(experiment_id, "cnn", run_id)
    package = root / "mlruns/artifacts/models" / version.source.removeprefix("models:/")
    client.log_model_artifacts(model.model_id, package / "artifacts")
    client.finalize_logged_model(model.model_id, "READY")
    uploaded = client.create_model_version("cnn", model.model_uri, run_id, model_id=model.model_id)
    client.set_registered_model_alias("cnn", "submission", uploaded.version)


def test_format_1_project_keeps_its_models_on_a_server(
    first_release, released_project, server_client, tmp_path, monkeypatch
):
    other_commit = "f" * 40  # Versions 2 and 4 belong to another project.
    server_client.create_registered_model("cnn", {"earmark.earlier.submission": "1 2 3"})
    upload_format_1_version(released_project, server_client, "1")
    upload_format_1_version(released_project, server_client, "1", commit=other_commit)
    upload_format_1_version(released_project, server_client, "2")
    upload_format_1_version(released_project, server_client, "1", commit=other_commit)
    shutil.rmtree(released_project / "mlruns")
    run_process(tmp_path, "git", "clone", released_project, "clone")
    clips = first_release / "clips"

    assert read_lineage("cnn@submission")["model"] == f"{get_project_name(released_project)}.cnn/3"
    assert predict_json("cnn@submission", clips) == predict_json(first_release / "export", clips)
    assert [len(row["run_ids"]) for row in read_comparison_rows("--all")] == [1, 1]
    with pytest.raises(ModelNotFoundError, match="1, 3"):
        read_lineage("cnn/2")
    assert "version 1" in run_cli("promote", "cnn", "--back")

    monkeypatch.chdir(tmp_path / "clone")
    assert read_lineage("cnn@submission")["model"] == f"{get_project_name(released_project)}.cnn/1"
    monkeypatch.chdir(tmp_path)
    assert read_lineage("models:/cnn@submission")["model"] == "cnn/4"


def test_deletions_on_a_server_hold_and_no_query_needs_a_recent_server(
    cnn_project, server_client, monkeypatch
):
    def search_as_an_older_server(client, filter_string="", *arguments, **options):
        assert "name IN" not in filter_string
        return original_search(client, filter_string, *arguments, **options)

    original_search = MlflowClient.search_model_versions
    monkeypatch.setattr(MlflowClient, "search_model_versions", search_as_an_older_server)
    name = f"{get_project_name(cnn_project)}.cnn"
    run_cli("promote", "cnn")

    server_client.delete_registered_model(name)

    assert read_comparison_rows()[0]["aliases"] == []
    assert list(server_client.search_registered_models()) == []
    run_cli("resolve", "cnn", "--keep", "file")
    assert read_lineage("cnn@submission")["model"] == f"{name}/1"
