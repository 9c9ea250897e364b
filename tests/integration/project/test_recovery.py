"""The procedures in docs/recovery.md and docs/team.md."""

import shutil
import sqlite3

import pytest
from dvc.repo import Repo
from dvc_data.hashfile.cache import HashesCache

from earmark.errors import CorruptFileError, DiskSpaceError, ModelNotFoundError, TrackingError
from earmark.project.layout import Project
from earmark.project.mending import mend
from earmark.project.versioning import dvc_accepts_lock, dvc_hash
from helpers.audio import write_tone_corpus
from helpers.cli import predict_json, read_comparison_rows, read_comparisons, read_lineage, run_cli
from helpers.processes import run_process
from helpers.project import commit_all


@pytest.fixture
def clips(first_release):
    return first_release / "clips"


def test_any_command_repairs_truncated_dvc_files(released_project):
    project = Project(released_project)
    project.dvc_locks.write_text('{"read": {"da')
    project.hashes.write_text(project.hashes.read_text().partition("ize:")[0])
    assert not dvc_accepts_lock(project)
    run_cli("systems")
    run_process(project.root, "dvc", "repro", "--dry", "prepare")


def test_truncated_lock_file_is_moved_only_if_dvc_cannot_read_it(released_project):
    project = Project(released_project)
    content = project.hashes.read_bytes()
    line_ends = [index + 1 for index, byte in enumerate(content) if byte == ord("\n")]
    lengths = [0, *line_ends[:12], *line_ends[-40:], *range(5, len(content), len(content) // 10)]
    for length in lengths:
        project.hashes.write_bytes(content[:length])
        was_readable = dvc_accepts_lock(project)
        mend(project)
        assert project.hashes.exists() == was_readable, content[:length][-60:]


def test_nothing_is_repaired_while_dvc_runs(released_project, monkeypatch):
    monkeypatch.setattr("dvc.lock.DEFAULT_TIMEOUT", 0.01)
    project = Project(released_project)
    project.hashes.write_text("")
    with Repo() as repo, repo.lock:
        mend(project)
    assert project.hashes.exists()


def test_unwritable_hash_database_fails_without_retrying(project, tmp_path, monkeypatch):
    """On a full disk, SQLite fails like this on every attempt."""
    original_property = HashesCache._sql
    failed_statements = []

    def get_failing_executor(cache):
        def execute(statement, *values):
            if statement == "BEGIN IMMEDIATE" and len(failed_statements) < 100:
                failed_statements.append(statement)
                raise sqlite3.OperationalError("disk I/O error")
            return original_property.fget(cache)(statement, *values)

        return execute

    monkeypatch.setattr(HashesCache, "_sql", property(get_failing_executor))
    with pytest.raises(DiskSpaceError, match="DVC"):
        dvc_hash(project, write_tone_corpus(tmp_path / "field"))
    assert len(failed_statements) == 1


def test_corrupt_store_is_rebuilt_once_it_is_moved_away(released_project, clips, tmp_path):
    expected = predict_json("cnn/1", clips)
    (released_project / "mlruns/mlflow.db").write_text("junk")
    with pytest.raises(TrackingError, match=r"mlruns/mlflow\.db"):
        run_cli("compare")
    (released_project / "mlruns").rename(tmp_path / "corrupt")
    assert predict_json("cnn/1", clips) == expected
    assert read_comparison_rows()[0]["aliases"] == ["submission"]


def test_dvc_checkout_restores_corrupt_models_and_results(released_project, clips):
    expected = predict_json("cnn@submission", clips)
    shutil.rmtree(released_project / "mlruns")
    for pattern in ("results/cnn/record.json", "models/promoted/*/package/data/model/network.npz"):
        for path in released_project.glob(pattern):
            path.unlink()
            path.write_text("junk")

    with pytest.raises(ModelNotFoundError, match=r"`dvc checkout --force registry\.dvc`"):
        predict_json("cnn@submission", clips)
    run_process(released_project, "dvc", "checkout", "--force", "registry.dvc")
    assert predict_json("cnn@submission", clips) == expected

    with pytest.raises(CorruptFileError, match="`dvc checkout --force`"):
        run_cli("compare")
    run_process(released_project, "dvc", "checkout", "--force")
    assert len(read_comparison_rows()) == 1


def test_old_commit_can_be_checked_out_and_left(released_project):
    run_cli("compare")
    commit_all(released_project)
    branch = run_process(released_project, "git", "branch", "--show-current").stdout.strip()
    run_process(released_project, "git", "checkout", "HEAD~2")
    run_process(released_project, "dvc", "checkout")
    assert read_lineage("cnn@submission")["model"] == "cnn/2"
    run_process(released_project, "git", "checkout", branch)


def test_copy_of_a_project_has_every_run_and_cached_file(released_project, tmp_path, monkeypatch):
    def list_cached_files(root):
        return {path.relative_to(root) for path in root.glob(".dvc/cache/files/*/*/*")}

    backup = tmp_path / "backup"
    expected_comparisons = read_comparisons("--all")
    expected_files = list_cached_files(released_project)

    run_process(released_project, "cp", "-a", ".", backup)
    monkeypatch.chdir(backup)
    shutil.rmtree(released_project)

    assert list_cached_files(backup) == expected_files
    assert read_comparisons("--all") == expected_comparisons


def test_push_of_all_commits_includes_earlier_models(released_project, clips, tmp_path):
    remote = tmp_path / "remote"
    clone = tmp_path / "clone"
    run_process(released_project, "dvc", "remote", "add", "--local", "-d", "history", remote)
    run_process(released_project, "dvc", "push", "--all-commits")
    run_process(tmp_path, "git", "clone", released_project, clone)
    run_process(clone, "git", "checkout", "HEAD~1")
    run_process(clone, "dvc", "remote", "add", "-d", "lab", remote)
    run_process(clone, "dvc", "pull")
    assert predict_json(clone / "models/cnn/full", clips) == predict_json("cnn/1", clips)
