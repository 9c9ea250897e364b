"""Nothing builds on a `data/` that is not the version in `data.dvc`."""

import pytest

from earmark.errors import OutdatedCorpusError
from earmark.project.yaml_files import read_yaml, yaml_text
from helpers.audio import write_tone_corpus
from helpers.cli import run_cli
from helpers.processes import run_process
from helpers.project import clone_project, commit_all, read_stored_corpus, write_decisions

FIRST_FILE = "audio/s0_p0_c0.wav"
SECOND_FILE = "audio/s1_p0_c0.wav"


def get_labels(root):
    return {r.filename: r.scene for r in read_stored_corpus(root).recordings}


@pytest.fixture
def reverted_project(imported_project):
    """git has gone back to the corpus before a relabelling, and `data/` has not."""
    commit_all(imported_project)
    run_cli("data", "relabel", write_decisions(imported_project, f"{FIRST_FILE},park,"))
    commit_all(imported_project)
    run_process(imported_project, "git", "revert", "--no-edit", "HEAD")
    return imported_project


def test_relabel_after_git_pull_keeps_a_colleagues_files(imported_project, tmp_path, monkeypatch):
    clone = clone_project(imported_project, tmp_path / "clone", "data.dvc")
    run_cli("data", "add", write_tone_corpus(tmp_path / "more"))
    expected_files = get_labels(imported_project).keys()
    commit_all(imported_project)
    run_process(imported_project, "dvc", "push")
    monkeypatch.chdir(clone)
    run_process(clone, "git", "pull")
    decisions = write_decisions(clone, f"{FIRST_FILE},park,")

    with pytest.raises(OutdatedCorpusError, match="`dvc pull`"):
        run_cli("data", "relabel", decisions)
    run_process(clone, "dvc", "pull", "data.dvc")
    run_cli("data", "relabel", decisions)

    assert get_labels(clone).keys() == expected_files


def test_every_command_that_reads_the_corpus_rejects_a_reverted_one(reverted_project, tmp_path):
    source = write_tone_corpus(tmp_path / "more")
    expected_version = (reverted_project / "data.dvc").read_text()
    commands = [
        ("data", "relabel", write_decisions(reverted_project, f"{SECOND_FILE},bus,")),
        ("data", "add", source),
        ("data", "use", "--eval", source),
        ("data", "use", "data/development", "--new-folds"),
        ("stage", "index"),
        ("promote", "cnn"),
        ("review",),
        ("stress",),
        ("submit",),
    ]
    for command in commands:
        with pytest.raises(OutdatedCorpusError, match=r"data\.dvc"):
            run_cli(*command)
    assert (reverted_project / "data.dvc").read_text() == expected_version

    run_cli("data", "use", source)  # A new corpus builds on nothing.


def test_dvc_repro_stops_and_leaves_the_committed_version(reverted_project):
    expected_version = (reverted_project / "data.dvc").read_text()
    run_process(reverted_project, "dvc", "repro", "data.dvc")  # It hashes the outdated files.
    assert (reverted_project / "data.dvc").read_text() != expected_version

    assert "dvc checkout" in run_process(reverted_project, "dvc", "repro", status=255).stderr

    assert (reverted_project / "data.dvc").read_text() == expected_version
    run_process(reverted_project, "dvc", "checkout", "data.dvc")
    assert get_labels(reverted_project)[FIRST_FILE] == "bus"


def test_relabel_rejects_a_reverted_corpus_from_an_earlier_release(reverted_project):
    path = reverted_project / "data.dvc"
    path.write_text(yaml_text({"outs": read_yaml(path)["outs"]}))
    with pytest.raises(OutdatedCorpusError, match=r"data\.dvc"):
        run_cli("data", "relabel", write_decisions(reverted_project, f"{SECOND_FILE},bus,"))
