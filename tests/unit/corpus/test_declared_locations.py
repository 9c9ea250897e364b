"""Reading locations from file names and subdirectories."""

import itertools

import pytest

from helpers.audio import write_audio
from helpers.corpus_checks import read_corpus, run_data_check


def get_declared_locations(corpus):
    return {recording.filename: recording.identifier for recording in corpus.recordings}


@pytest.mark.parametrize(
    ("filename", "location_pattern", "expected_location"),
    [
        ("b020_90_100.wav", None, "b020"),
        ("street_traffic-milan-190-4489-s2.wav", None, "milan-190"),
        ("1-100032-A.ogg", None, "100032"),
        ("1-100032-A-0.wav", None, "100032"),
        ("ZOOM0001.wav", None, ""),
        ("oslo_12.wav", "^([a-z]+)_", "oslo"),
        ("oslo/12.wav", "/(.+)/", "oslo"),
    ],
)
def test_read_source_takes_location_from_filename(
    tmp_path, filename, location_pattern, expected_location
):
    write_audio(tmp_path / "bus" / filename)

    [recording] = read_corpus(tmp_path, location_pattern=location_pattern).recordings

    assert recording.identifier == expected_location


def test_read_source_takes_locations_from_subdirectories_if_scene_has_three(tmp_path):
    expected = {
        "bus/1.wav": "",
        "bus/a/friday/1.wav": "bus/a",
        "bus/a/monday/1.wav": "bus/a",
        "bus/b/1.wav": "bus/b",
        "bus/c/1.wav": "bus/c",
        "car/a/1.wav": "",
        "car/b/1.wav": "",
        # Split names are never locations.
        "park/test/1.wav": "",
        "park/train/1.wav": "",
        "park/val/1.wav": "",
    }
    for filename in expected:
        write_audio(tmp_path / filename)

    assert get_declared_locations(read_corpus(tmp_path)) == expected


def test_read_source_takes_evaluation_locations_from_any_number_of_subdirectories(tmp_path):
    expected = {"bus/a/1.wav": "bus/a", "car/a/1.wav": "car/a", "car/b/1.wav": "car/b"}
    for filename in expected:
        write_audio(tmp_path / filename)

    assert get_declared_locations(read_corpus(tmp_path, is_evaluation=True)) == expected


def test_read_source_prefers_filename_locations_to_subdirectories(tmp_path):
    for day in range(3):
        write_audio(tmp_path / f"bus/day{day}/b020_{day}0_99.wav")
        write_audio(tmp_path / f"car/day{day}/a001_{day}0_99.wav")

    locations = get_declared_locations(read_corpus(tmp_path))

    assert set(locations.values()) == {"b020", "a001"}


@pytest.mark.parametrize(
    ("stem_template", "expected_rule", "expected_location_count"),
    [
        ("{scene}-oslo-{location}-7{clip}-{clip}-s2", "TAU's file names", 3),
        ("t{clip}00_20240501_1200", "the subfolders", 6),
        ("x-oslo-2024-05-1{clip}-a", "the subfolders", 6),
        ("1-2024050{clip}-A", "the subfolders", 6),
    ],
)
def test_data_check_reports_location_rule(
    tmp_path, stem_template, expected_rule, expected_location_count
):
    for scene, location, clip in itertools.product(["park", "tram"], range(3), range(2)):
        stem = stem_template.format(scene=scene, location=location, clip=clip)
        write_audio(tmp_path / f"{scene}/{location}/{stem}.wav")

    summary = run_data_check(tmp_path)

    assert summary["locations"] == expected_location_count
    assert summary["notes"][0].startswith(f"Locations come from {expected_rule}")
