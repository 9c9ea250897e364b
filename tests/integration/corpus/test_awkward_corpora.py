"""Corpora with unusual metadata or file names can be imported, indexed and classified."""

import json
import os

import pytest

from helpers.audio import write_audio, write_silent_video
from helpers.cli import predict_json, run_cli
from helpers.corpus_checks import run_data_check

NON_UTF8_STEM = os.fsdecode(b"caf\xe9")
UNUSUAL_STEMS = [NON_UTF8_STEM, "two\nlines", 'a\\b "c"']


@pytest.fixture
def unusual_filename_corpus(tmp_path):
    """Eight audio files, of which three have `UNUSUAL_STEMS`, and a video without audio."""
    directory = tmp_path / "in"
    for scene in ("park", "tram"):
        for index in range(4):
            write_audio(directory / f"{scene}/{scene}{index}.wav")
    for index, stem in enumerate(UNUSUAL_STEMS):
        (directory / f"park/park{index}.wav").rename(directory / f"park/{stem}.wav")
    write_silent_video(directory / "park/film.mp4")
    return directory


@pytest.mark.parametrize(
    ("corpus_name", "expected"),
    [
        ("dated-names", {"locations": 6}),
        ("tau-2022-names", {"locations": 6}),
        ("spans", {"files": 6, "seconds": 12, "locations": 3}),
        ("split-column", {"folds": {"fold1": 2}}),
        ("no-extensions", {"files": 8}),
        ("stray-table", {"files": 8, "scenes": ["park", "tram"]}),
        ("unlisted", {"files": 6, "unused": ["park3.wav", "tram3.wav"]}),
    ],
)
def test_stage_index_agrees_with_data_check(shared_data, project, corpus_name, expected):
    source = shared_data / "awkward/corpora" / corpus_name
    summary = run_data_check(source)
    assert {key: summary[key] for key in expected} == expected

    run_cli("data", "use", source)
    run_cli("stage", "index")

    clips = json.loads(project.index.read_text())["clips"]
    assert len(clips["scene"]) == summary["clips"]
    assert len(set(clips["location"])) == summary["locations"]


@pytest.mark.usefixtures("released_project")
def test_predict_accepts_unusual_filenames(unusual_filename_corpus):
    predictions = predict_json("cnn@submission", unusual_filename_corpus)

    assert len(predictions) == 8
    assert predictions[1]["filename"] == f"{unusual_filename_corpus}/park/caf%E9.wav"


@pytest.mark.usefixtures("released_project")
def test_data_use_accepts_unusual_filenames(unusual_filename_corpus):
    run_cli("data", "use", unusual_filename_corpus)

    assert run_data_check("data/development")["files"] == 8
