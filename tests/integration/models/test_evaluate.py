"""`earmark evaluate`."""

import json
import shutil

import pytest

from earmark.errors import CorpusError
from helpers.audio import write_tone_corpus
from helpers.cli import read_lineage, run_cli
from helpers.project import read_stored_corpus
from helpers.templates import MARKUP_SCENE, MISLABELLED_FILE


@pytest.fixture
def field_metadata(mislabelled_project, tmp_path):
    """A set with a training location, a training file, a wrong label and an unknown scene."""
    metadata_path = write_tone_corpus(tmp_path / "field", ("bus", "park", MARKUP_SCENE, "ferry"))
    text = metadata_path.read_text().replace("field0_0", "tones0_5")
    metadata_path.write_text(text.replace(f"s2_p3_c0.wav,{MARKUP_SCENE}", "s2_p3_c0.wav,bus"))
    training_file = mislabelled_project / "data/development" / MISLABELLED_FILE
    shutil.copyfile(training_file, metadata_path.parent / "audio/s1_p0_c0.wav")
    run_cli("export", "modulation/1", tmp_path / "export")
    return metadata_path


def test_evaluate_excludes_training_locations_and_unknown_labels(field_metadata, tmp_path):
    references = ("modulation/1", tmp_path / "export")

    report = json.loads(run_cli("evaluate", *references, "--on", field_metadata, "--json"))

    expected = [f"audio/s{label}_p0_c{clip}.wav" for label in (0, 1) for clip in (0, 1)]
    assert report["trained_on"] == expected
    assert report["unknown_labels"] == {"ferry": 8}
    first, second = report["models"]
    assert first["accuracy"] == pytest.approx((1 + 6 / 7 + 1) / 3)
    assert first["confusion"]["bus"] == [1, 6, 0]
    assert second["behind_best"]["size"] == 0
    assert second["behind_best"]["margin"] > 0
    assert not second["behind_best"]["is_real"]
    assert read_lineage("modulation/1")["tags"]["accuracy_on/field"].startswith("0.9524 (")


def test_evaluate_excludes_training_locations_outside_the_project(
    mislabelled_project, field_metadata, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert "Left out 4 files" in run_cli("evaluate", "export", "--on", field_metadata)
    with pytest.raises(CorpusError, match="72 files"):
        run_cli("evaluate", "export", "--on", mislabelled_project / "data/development")


def test_evaluate_uses_the_projects_corpus_for_a_format_1_model(released_project, tmp_path):
    metadata_path = write_tone_corpus(tmp_path / "elsewhere")
    training_file = read_stored_corpus(released_project).recordings[0].path
    shutil.copyfile(training_file, metadata_path.parent / "audio/s0_p0_c0.wav")
    report = json.loads(run_cli("evaluate", "cnn/1", "cnn/2", "--on", metadata_path, "--json"))
    assert report["trained_on"] == ["audio/s0_p0_c0.wav", "audio/s0_p0_c1.wav"]
