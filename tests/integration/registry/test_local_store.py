"""A project's own MLflow store and `registry.dvc` resolve a reference to the chosen model."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from mlflow.store.model_registry.dbmodels.models import SqlRegisteredModel

from earmark.errors import (
    AmbiguousReferenceError,
    CorruptFileError,
    ModelNotFoundError,
    RegistryConflictError,
)
from earmark.evaluation.spreadsheet import read_csv
from earmark.registry.packages import fetch, package_hash
from earmark.registry.runs import finished_runs, logged_model
from helpers.cli import predict_json, read_comparison_rows, read_lineage, run_cli
from helpers.processes import run_process
from helpers.project import (
    clone_project,
    commit_all,
    open_store,
    read_registry_file,
    run_stages,
    set_params,
)
from helpers.templates import MISLABELLED_FILE


def predict(reference):
    return predict_json(reference, "data/evaluation")


def test_model_survives_new_params_deleted_outputs_and_a_moved_project(
    trained_project, monkeypatch
):
    expected = predict("acnn@submission")
    new_params = {"acnn.filters": 3, "features.noise_floor": 0.5, "data.sample_rate": 16_000}
    set_params(trained_project, new_params)
    for name in ("work", "models", "results", ".dvc/cache"):
        shutil.rmtree(trained_project / name)
    root = trained_project.rename(trained_project.with_name("renamed 100% ?"))
    monkeypatch.chdir(root)

    assert predict("acnn@submission") == expected
    run_id = read_lineage("acnn@submission")["run"]
    with open_store(root) as store:
        assert store.client.get_run(run_id).info.artifact_uri.startswith(root.as_uri())
        assert len(store.client.list_artifacts(run_id, "pictures")) == 4
    assert not trained_project.exists()


def test_run_logs_its_confident_mistakes_with_audio_unless_disabled(mislabelled_project):
    def download_latest_mistakes():
        with open_store(mislabelled_project) as store:
            run_id = next(finished_runs(store)).info.run_id
            return Path(store.client.download_artifacts(run_id, "mistakes"))

    directory = download_latest_mistakes()
    assert read_csv(directory / "mistakes.csv")["filename"][0] == MISLABELLED_FILE
    audio = (directory / "1_s0_p1_c0.wav_park_predicted_bus.flac").read_bytes()
    logged_samples, _ = soundfile.read(io.BytesIO(audio))
    source_samples, _ = soundfile.read(mislabelled_project / "data/development" / MISLABELLED_FILE)
    assert np.corrcoef(logged_samples, source_samples)[0, 1] > 0.999

    set_params(mislabelled_project, {"logged_clips": 0, "seed": 1})
    run_stages(mislabelled_project)
    assert [path.name for path in download_latest_mistakes().iterdir()] == ["mistakes.csv"]


def test_manually_registered_model_works_in_every_command(trained_project):
    run_id = read_lineage("acnn@submission")["run"]
    with open_store(trained_project) as store:
        [output] = store.client.get_run(run_id).outputs.model_outputs
        store.client.create_registered_model("My pick")
        store.client.create_model_version("My pick", f"models:/{output.model_id}")
        store.client.set_registered_model_alias("My pick", "mine", 1)
    assert predict("My pick@mine") == predict("acnn@submission")
    assert read_lineage("My pick/1")["run"] == run_id
    assert "mine" in run_cli("compare")
    assert "_1: ACNN" in run_cli("submit", "--alias", "mine")


def test_alias_moved_in_mlflow_takes_effect_immediately(released_project):
    run_cli("compare")
    assert predict("cnn/1") != predict("cnn@submission") == predict("cnn/2")
    with open_store(released_project) as store:
        store.client.set_registered_model_alias("cnn", "submission", 1)
    assert predict("cnn@submission") == predict("cnn/1")


def test_promote_logs_a_deleted_model_again(trained_project):
    run_process(trained_project, "git", "checkout", "registry.dvc")
    with open_store(trained_project) as store:
        run_id = store.client.get_model_version("cnn", "1").run_id
        store.client.delete_registered_model("cnn")
        store.client.delete_logged_model(logged_model(store, run_id).model_id)
    run_cli("stage", "track")
    assert "version 1" in run_cli("promote", "cnn")
    assert predict("cnn@submission") == predict("models/cnn/full")


def test_deleted_experiment_stays_deleted(released_project):
    with open_store(released_project) as store:
        experiment_id = store.experiment_id
        store.client.delete_experiment(experiment_id)
    assert len(predict("cnn@submission")) == 3
    assert len(read_comparison_rows("--all")) == 1
    with open_store(released_project) as store:
        assert store.client.get_experiment(experiment_id).lifecycle_stage == "deleted"


def test_unrelated_registry_entries_are_ignored(released_project):
    with open_store(released_project) as store:
        client = store.client
        other_model = client.create_logged_model(client.create_experiment("theirs"))
        client.create_registered_model("theirs")
        client.create_model_version("theirs", other_model.model_uri)
        client.set_registered_model_alias("theirs", "submission", "1")
        client.delete_logged_model(other_model.model_id)
        with client._get_registry_client().store.ManagedSessionMaker(read_only=False) as session:
            session.add_all(SqlRegisteredModel(name=f"a{index}") for index in range(1100))
    assert read_comparison_rows()[0]["aliases"] == ["submission"]
    assert len(predict("cnn@submission")) == 3
    assert "_2" not in run_cli("submit")


def test_modified_files_are_never_used_for_a_version(released_project):
    expected = predict("cnn/2")
    versions = read_registry_file(released_project).models["cnn"].versions
    promoted_directory = released_project / "models/promoted"
    first_weights = promoted_directory / versions[1].hash / "package/data/model/network.npz"
    for path in released_project.glob("mlruns/artifacts/models/*/artifacts/data/model/network.npz"):
        shutil.copyfile(first_weights, path)
    assert predict("cnn/2") == expected

    shutil.rmtree(promoted_directory / versions[2].hash)
    with pytest.raises(CorruptFileError, match="cnn/2"):
        predict("cnn/2")


def test_edits_in_mlflow_are_recorded_and_survive_the_loss_of_the_store(released_project):
    run_cli("compare")
    with open_store(released_project) as store:
        client = store.client
        source = client.get_model_version("cnn", "1").source
        client.delete_model_version("cnn", client.create_model_version("cnn", source).version)
        fourth = client.create_model_version("cnn", source)
        client.set_registered_model_alias("cnn", "submission", fourth.version)
        client.create_registered_model("The lab's pick")
        client.create_model_version("The lab's pick", source)
    expected = predict("cnn/1")

    shutil.rmtree(released_project / "mlruns")

    assert read_lineage("cnn@submission")["model"] == "cnn/4"
    assert predict("cnn/4") == expected
    assert predict("The lab's pick/1") == expected
    with pytest.raises(ModelNotFoundError, match="1, 2, 4"):
        read_lineage("cnn/3")
    assert "version 2" in run_cli("promote", "cnn", "--back")


def test_git_transfers_promotions_and_never_reverts_one(released_project, tmp_path, monkeypatch):
    run_cli("compare")
    clone = clone_project(released_project, tmp_path / "clone")
    monkeypatch.chdir(clone)
    assert read_lineage("cnn@submission")["model"] == "cnn/2"

    monkeypatch.chdir(released_project)
    run_cli("promote", "cnn", "--back")
    run_process(released_project, "git", "checkout", "--", ".")
    assert read_lineage("cnn@submission")["model"] == "cnn/1"
    commit_all(released_project)

    monkeypatch.chdir(clone)
    run_process(clone, "git", "pull")
    assert read_lineage("cnn@submission")["model"] == "cnn/1"


def test_clone_keeps_version_numbers_until_it_pulls(released_project, tmp_path, monkeypatch):
    clone = tmp_path / "clone"
    run_cli("compare")
    run_process(released_project, "dvc", "remote", "add", "-d", "lab", tmp_path / "remote")
    commit_all(released_project)
    run_process(released_project, "dvc", "push")
    run_process(tmp_path, "git", "clone", released_project, clone)
    monkeypatch.chdir(clone)
    with pytest.raises(ModelNotFoundError, match=r"cnn/2.*dvc pull"):
        read_lineage("cnn@submission")

    run_process(clone, "dvc", "pull")

    run_id = read_comparison_rows()[0]["run_ids"][0]
    assert "version 2" in run_cli("promote", "cnn", "--run", run_id)
    expected_hash = read_registry_file(released_project).models["cnn"].versions[1].hash
    with open_store(clone) as store:
        assert package_hash(fetch("models:/cnn/1")) == expected_hash
        description = store.client.get_model_version("cnn", "1").description
    assert "earmark predict --model cnn/1" in description


def test_conflicting_versions_are_rejected_until_resolved(released_project):
    run_cli("compare")
    run_ids = [read_lineage(f"cnn/{number}")["run"] for number in (1, 2)]
    path = released_project / "registry.dvc"
    swapped_text = (
        path.read_text().replace(" 1:", " x:").replace(" 2:", " 1:").replace(" x:", " 2:")
    )
    path.write_text(swapped_text)
    with pytest.raises(RegistryConflictError, match="cnn/1"):
        read_lineage("cnn@submission")

    run_cli("resolve", "cnn", "--keep", "file")

    assert [read_lineage(f"cnn/{number}")["run"] for number in (2, 1)] == run_ids


def test_reference_that_is_also_a_directory_is_ambiguous(released_project):
    run_cli("export", "cnn/1", "cnn@submission")
    with pytest.raises(AmbiguousReferenceError, match="'cnn@submission'"):
        predict("cnn@submission")
    assert predict("./cnn@submission") == predict("cnn/1")
    assert predict("models:/cnn@submission") == predict("cnn/2")
    assert "(version 2)" in run_cli("submit")

    run_cli("export", "cnn/1", "exports/1")
    assert predict("exports/1") == predict("cnn/1")
