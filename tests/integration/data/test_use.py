"""`earmark data use`."""

import os
from pathlib import Path

import pytest

from earmark.commands import switch
from earmark.errors import CorpusError, ProjectLockedError, UnmanagedFileError, UsageError
from earmark.project.current import corpus_hash
from earmark.project.yaml_files import read_yaml
from helpers.audio import write_audio, write_tone_corpus
from helpers.cli import run_cli
from helpers.processes import run_process
from helpers.project import set_params


def snapshot_files(*roots):
    """Return the content and the mode of each file at or below `roots`."""
    paths = [path for root in roots for path in [root, *root.rglob("*")] if path.is_file()]
    return {path: (path.read_bytes(), path.stat().st_mode) for path in paths}


def test_use_versions_the_corpus_and_preserves_its_source_and_other_params(project, tmp_path):
    metadata_path = write_tone_corpus(tmp_path / "field", folds=2, seconds=1.5)
    params_text = "# A comment.\n" + project.params.read_text().replace("seed: 0", "seed: 7")
    project.params.write_text(params_text)
    source_files = snapshot_files(metadata_path.parent)

    run_cli("data", "use", metadata_path)

    old_lines = params_text.splitlines()
    new_lines = [line for line in project.params.read_text().splitlines() if line not in old_lines]
    assert new_lines == [
        "  name: field",
        "  sample_rate: 8000",
        "  clip_seconds: 1.5",
        "  folds: [fold1, fold2]",
    ]
    assert snapshot_files(metadata_path.parent) == source_files
    assert {path.stat().st_nlink for path in source_files} == {1}
    assert "up to date" in run_process(project.root, "dvc", "status", "data.dvc").stdout
    assert not project.incoming.exists()


def test_failed_use_preserves_the_old_corpus(project, tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise OSError("No space left on device")

    run_cli("data", "use", write_tone_corpus(tmp_path / "old"))
    expected = snapshot_files(project.data, project.data_version, project.params)

    with pytest.raises(CorpusError, match=r"bus \(2\)"):
        run_cli("data", "use", write_tone_corpus(tmp_path / "small", location_count=2))
    monkeypatch.setattr(switch, "dvc_add", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        run_cli("data", "use", write_tone_corpus(tmp_path / "new"))

    assert snapshot_files(project.data, project.data_version, project.params) == expected


@pytest.mark.parametrize("crash_path", ["data/development/meta.csv", "data.dvc", "params.yaml"])
def test_use_resumes_after_a_crash_between_renames(project, tmp_path, monkeypatch, crash_path):
    original_replace = os.replace

    def replace_or_crash(source, target):
        if Path(target) == project.root / crash_path:
            raise SystemError("Power cut")
        return original_replace(source, target)

    run_cli("data", "use", write_tone_corpus(tmp_path / "old"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", replace_or_crash)
        patch.setattr(os, "replace", replace_or_crash)
        with pytest.raises(SystemError, match="Power cut"):
            run_cli("data", "use", write_tone_corpus(tmp_path / "new"))
    with pytest.raises(ProjectLockedError, match="earmark data"):
        run_cli("stage", "index")
    project.dvc_locks.write_text("")
    set_params(project.root, {"seed": 7})

    run_cli("data", "use", "--eval", write_tone_corpus(tmp_path / "later"))

    params = read_yaml(project.params)
    assert params["data"]["name"] == "new"
    assert params["seed"] == 7
    assert "new0_0" in (project.development / "meta.csv").read_text()
    assert "up to date" in run_process(project.root, "dvc", "status", "data.dvc").stdout


def test_use_preserves_files_that_dvc_does_not_have(project, tmp_path):
    run_cli("data", "use", write_tone_corpus(tmp_path / "old"))
    user_file = write_audio(project.data / "extra" / "mine.wav")
    with pytest.raises(UnmanagedFileError, match=r"data/extra/mine\.wav"):
        run_cli("data", "use", "demo", "--size", "tiny")
    assert user_file.exists()


def test_keep_own_data_replaces_only_the_demo(project, tmp_path):
    run_cli("data", "use", "demo", "--size", "tiny", "--keep-own-data")
    first_hash = corpus_hash(project)
    run_cli("data", "use", "demo", "--size", "tiny", "--keep-own-data")
    assert corpus_hash(project) == first_hash

    run_cli("data", "use", write_tone_corpus(tmp_path / "demo"))
    with pytest.raises(UsageError, match="earmark init DIR"):
        run_cli("data", "use", "demo", "--keep-own-data")


def test_new_folds_for_the_stored_corpus_update_the_params(project, tmp_path):
    run_cli("data", "use", write_tone_corpus(tmp_path / "field", folds=2))
    run_cli("data", "use", "--eval", write_tone_corpus(tmp_path / "later"), "--new-folds")
    assert read_yaml(project.params)["data"]["folds"] == ["fold1", "fold2", "fold3", "fold4"]


def test_evaluation_sets_accumulate_until_the_corpus_changes(project, tmp_path):
    metadata_path = write_tone_corpus(tmp_path / "field")
    run_cli("data", "use", metadata_path, "--clip-seconds", "0.5")
    expected_hash = corpus_hash(project)

    run_cli("data", "use", "--eval", write_tone_corpus(tmp_path / "later"))
    assert read_yaml(project.params)["data"]["clip_seconds"] == 0.5

    second_set = write_tone_corpus(tmp_path / "more")
    run_cli("data", "use", metadata_path, "--eval", second_set, "--eval-name", "more")
    assert corpus_hash(project) == expected_hash
    assert list(project.evaluation_sets()) == ["evaluation", "more"]

    assert "evaluation, more" in run_cli("data", "use", write_tone_corpus(tmp_path / "other"))
    assert not project.evaluation_sets()


def test_unlabelled_evaluation_set_needs_none_of_the_read_options(project, tmp_path):
    metadata_path = write_tone_corpus(tmp_path / "field")
    metadata_path.write_text(metadata_path.read_text().replace("scene_label", "kind"))
    write_audio(tmp_path / "eval/day1/1.wav")
    write_audio(tmp_path / "eval/day2/1.wav")
    (tmp_path / "eval.csv").write_text("filename\neval/day1/1.wav\n")
    command = ("data", "use", metadata_path, "--label-column", "kind")
    options = ("--location-pattern", r"s\d_p\d", "--eval")

    assert "has no labels" in run_cli(*command, *options, tmp_path / "eval")

    run_cli(*command, *options, tmp_path / "eval.csv")
    assert (project.data / "evaluation/meta.csv").read_text().endswith("eval/day1/1.wav\t\t\t\n")
