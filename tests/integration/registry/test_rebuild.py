"""`earmark rebuild` when git or DVC no longer has what the model was trained from."""

import shutil
import subprocess

import pytest

from earmark.errors import RebuildError
from helpers.audio import write_tone_corpus
from helpers.cli import read_lineage, run_cli
from helpers.processes import run_process


def test_rebuild_after_dvc_gc_names_the_cause_and_leaves_nothing(mislabelled_project, tmp_path):
    run_cli("data", "use", write_tone_corpus(tmp_path / "other"))
    (mislabelled_project / "dvc.lock").unlink()
    run_process(mislabelled_project, "dvc", "gc", "--workspace", "--force")

    with pytest.raises(RebuildError, match="`dvc gc`"):
        run_cli("rebuild", "modulation/1", tmp_path / "rebuilt")

    assert not (tmp_path / "rebuilt").exists()
    assert read_lineage("modulation/1")["model"] == "modulation/1"


def test_rebuild_says_that_it_lacks_the_runs_commit(mislabelled_project, tmp_path, monkeypatch):
    def fail_dvc(command, **options):
        if "repro" in command:
            return subprocess.CompletedProcess(command, 1)
        return original_run(command, **options)

    commit = read_lineage("modulation/1")["commit"]
    shutil.move(mislabelled_project / ".git", tmp_path / "old.git")
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    for arguments in [("init",), ("add", "-A"), (*identity, "commit", "-m", "Squashed")]:
        run_process(mislabelled_project, "git", *arguments)
    original_run = subprocess.run
    monkeypatch.setattr(subprocess, "run", fail_dvc)
    messages = []
    monkeypatch.setattr("builtins.print", lambda text, **_: messages.append(text))

    with pytest.raises(RebuildError, match="dvc repro"):
        run_cli("rebuild", "modulation/1", tmp_path / "rebuilt")

    assert any(commit[:8] in message and "HEAD" in message for message in messages)
    assert (tmp_path / "rebuilt/data/development/meta.csv").exists()
