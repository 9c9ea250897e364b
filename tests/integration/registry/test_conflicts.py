"""A conflict between `registry.dvc` and MLflow affects one name, and one command resolves it."""

import shutil

import pytest

from earmark.errors import CorruptFileError, RegistryConflictError
from earmark.registry.packages import HASH
from helpers.cli import read_comparison_rows, read_lineage, run_cli
from helpers.processes import run_process
from helpers.project import clone_project, commit_all, open_store, retrain_system


def get_hash(reference):
    return read_lineage(reference)["tags"][HASH]


def register_by_hand(root, name, system):
    with open_store(root) as store:
        source = store.client.get_model_version(system, "1").source
        store.client.create_registered_model(name, description="My notes.")
        store.client.create_model_version(name, source)
        store.client.set_registered_model_alias(name, "best", "1")


@pytest.mark.parametrize(("side", "expected_system"), [("file", "cnn"), ("mlflow", "acnn")])
def test_reused_name_stops_only_itself_until_resolved(trained_project, side, expected_system):
    register_by_hand(trained_project, "pick", "cnn")
    run_cli("compare")
    with open_store(trained_project) as store:
        store.client.delete_registered_model("pick")
    register_by_hand(trained_project, "pick", "acnn")

    assert len(read_comparison_rows()) == 4
    assert "version 1" in run_cli("promote", "cnn", "--alias", "other")
    assert "_4" in run_cli("submit")
    with pytest.raises(RegistryConflictError, match=f"`earmark resolve pick --keep {side}`"):
        read_lineage("pick@best")

    run_cli("resolve", "pick", "--keep", side)

    assert get_hash("pick@best") == get_hash(f"{expected_system}/1")
    with open_store(trained_project) as store:
        assert store.client.get_registered_model("pick").description == "My notes."
    shutil.rmtree(trained_project / "mlruns")
    assert get_hash("pick/1") == get_hash(f"{expected_system}/1")


def test_promotions_in_two_clones_both_survive(mislabelled_project, tmp_path, monkeypatch):
    clone = clone_project(mislabelled_project, tmp_path / "clone")
    run_process(clone, "git", "config", "include.path", mislabelled_project / ".git/config")
    hashes = []
    for root, ridge in [(mislabelled_project, 0.2), (clone, 0.3)]:
        monkeypatch.chdir(root)
        retrain_system(root, "modulation", ridge=ridge)
        run_cli("promote", "modulation")
        hashes.append(get_hash("modulation/2"))
        run_process(root, "git", "commit", "-m", "Promote", "registry.dvc")
    run_process(mislabelled_project, "dvc", "push", "registry.dvc")
    run_process(clone, "git", "pull", "--no-rebase", status=1)
    with pytest.raises(CorruptFileError, match=r"`git checkout --theirs registry\.dvc`"):
        run_cli("compare")
    run_process(clone, "git", "checkout", "--theirs", "registry.dvc")
    commit_all(clone)
    run_process(clone, "dvc", "pull", "registry.dvc")

    output = run_cli("resolve", "modulation", "--keep", "file")

    assert "modulation/2 is now modulation/3" in output
    assert [get_hash("modulation@submission"), get_hash("modulation/3")] == hashes
    run_process(clone, "dvc", "push", "registry.dvc")
    shutil.copyfile(clone / "registry.dvc", mislabelled_project / "registry.dvc")
    run_process(mislabelled_project, "dvc", "pull", "registry.dvc")
    monkeypatch.chdir(mislabelled_project)
    assert [get_hash("modulation@submission"), get_hash("modulation/3")] == hashes
