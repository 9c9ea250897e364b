"""Inferring locations by clustering the spectra of files that declare none."""

import re
from pathlib import PurePosixPath

import numpy as np
import pytest

from earmark.corpus.check import check_stored
from earmark.corpus.store import store_set
from helpers.audio import (
    apply_random_filter,
    make_location_noise,
    make_noise,
    make_tone,
    write_audio,
)
from helpers.corpus_checks import check_corpus, get_locations, read_corpus, write_lines


def write_location_clips(directory, *, location_count, clip_indices):
    """Write `s<label>/<location>_<clip>.wav`. The locations alternate between two scenes."""
    for location in range(location_count):
        for clip in clip_indices:
            path = directory / f"s{location % 2}/{location}_{clip}.wav"
            write_audio(path, make_location_noise(location, clip))


def parse_true_location(filename):
    return PurePosixPath(filename).stem.split("_")[0]


def write_anonymous_clips(directory, *, locations_per_scene, clip_count, seed=0):
    """Write three scenes whose file names say nothing. Return each file's true location."""
    numbers = iter(np.random.default_rng(seed).permutation(3 * locations_per_scene * clip_count))
    true_locations = {}
    for location in range(3 * locations_per_scene):
        for clip in range(clip_count):
            filename = f"s{location % 3}/{next(numbers)}.wav"
            write_audio(directory / filename, make_location_noise(100 * seed + location, clip))
            true_locations[filename] = location
    return true_locations


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("locations_per_scene", "clip_count", "fold_counts"),
    [(3, 10, {3}), (4, 6, {3, 4}), (6, 2, {4, 5}), (12, 5, {5})],
)
def test_check_development_keeps_each_true_location_in_one_fold(
    tmp_path, locations_per_scene, clip_count, fold_counts, seed
):
    true_locations = write_anonymous_clips(
        tmp_path, locations_per_scene=locations_per_scene, clip_count=clip_count, seed=seed
    )

    report = check_corpus(tmp_path)

    assert report.problems == []
    assert len(report.corpus.folds) in fold_counts
    for split in report.corpus.folds.values():
        test_locations = {true_locations[filename] for filename in split.test}
        assert test_locations.isdisjoint(true_locations[filename] for filename in split.train)
    assert f"{len(set(get_locations(report).values()))} clusters" in report.notes[-1]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("recording_count", [1, 2])
def test_check_development_rejects_scenes_cut_from_too_few_recordings(
    tmp_path, recording_count, seed
):
    write_anonymous_clips(tmp_path, locations_per_scene=recording_count, clip_count=10, seed=seed)

    problems = " ".join(check_corpus(tmp_path).problems)

    assert f"s0 ({recording_count})" in problems
    assert "--location-pattern" in problems


def test_suggested_pattern_makes_each_file_a_location(tmp_path):
    write_anonymous_clips(tmp_path, locations_per_scene=2, clip_count=5)
    pattern = re.search(r"--location-pattern '(.+)'", " ".join(check_corpus(tmp_path).problems))[1]

    report = check_corpus(tmp_path, location_pattern=pattern)

    assert report.problems == []
    assert len(set(get_locations(report).values())) == 30


def write_varying_recordings(directory, name_format, recording_count):
    """Write recordings whose pieces differ too much for their spectra alone to join them."""
    for recording in range(3 * recording_count):
        for piece in range(6):
            waveform = make_location_noise(recording, piece)
            waveform += apply_random_filter(waveform, [recording, piece])
            name = name_format.format(recording=recording, piece=piece, end=piece + 1)
            write_audio(directory / f"s{recording % 3}/{name}.wav", waveform)


@pytest.mark.parametrize(
    "name_format",
    ["rec{recording:02}_{piece}", "r{recording}-part{piece}", "r{recording}_{piece}_{end}"],
)
def test_check_development_counts_recordings_by_their_stems(tmp_path, name_format):
    write_varying_recordings(tmp_path, name_format, recording_count=2)

    assert "s0 (2), s1 (2), s2 (2)" in check_corpus(tmp_path).problems[0]


def test_check_development_ignores_stems_that_the_sound_contradicts(tmp_path):
    for location in range(18):
        for take in range(2):
            path = tmp_path / f"s{location % 3}/take{take}_{location}.wav"
            write_audio(path, make_location_noise(location, take))

    report = check_corpus(tmp_path)

    assert report.problems == []
    locations = get_locations(report)
    assert all(locations[name] == locations[name.replace("take1", "take0")] for name in locations)


@pytest.mark.parametrize(
    ("frequencies", "seconds", "noise_gain"),
    [((120, 155, 190), 1, 0.3), ((400, 1500), 3, 1), ((440, 880, 1760), 2, 0.1)],
)
def test_check_development_does_not_take_a_scenes_tone_for_one_recording(
    tmp_path, frequencies, seconds, noise_gain
):
    for index in range(30):
        label = index % len(frequencies)
        noise = noise_gain * make_noise(seconds, seed=index)
        write_audio(
            tmp_path / f"s{label}/{index}.wav", make_tone(frequencies[label], seconds) + noise
        )

    report = check_corpus(tmp_path)

    assert report.problems == []
    assert len(report.corpus.folds) >= 3


@pytest.fixture
def partly_declared_corpus(tmp_path):
    """12 locations of 3 clips. Clip 0 declares `p<location>`, and `0_1.wav` declares `twin0`."""
    declared_locations = {f"{location}_0.wav": f"p{location}" for location in range(12)}
    declared_locations["0_1.wav"] = "twin0"
    lines = ["filename,scene_label,identifier"]
    for location in range(12):
        for clip in range(3):
            filename = f"{location}_{clip}.wav"
            write_audio(tmp_path / filename, make_location_noise(location, clip))
            lines.append(f"{filename},s{location % 2},{declared_locations.get(filename, '')}")
    write_lines(tmp_path / "list.csv", lines)
    return tmp_path


def test_check_development_keeps_similar_declared_locations_apart(partly_declared_corpus):
    locations = get_locations(check_corpus(partly_declared_corpus))

    assert locations["0_0.wav"] == "p0"
    assert locations["0_1.wav"] == "twin0"


def test_check_development_assigns_files_to_similar_declared_location(partly_declared_corpus):
    locations = get_locations(check_corpus(partly_declared_corpus))

    expected = {f"{location}_2.wav": f"p{location}" for location in range(1, 12)}
    assert {filename: locations[filename] for filename in expected} == expected


def test_check_development_replaces_given_folds_that_share_inferred_locations(tmp_path):
    write_location_clips(tmp_path / "train", location_count=12, clip_indices=[0, 1])
    write_location_clips(tmp_path / "test", location_count=12, clip_indices=[2])

    report = check_corpus(tmp_path)

    assert report.problems == []
    assert len(report.corpus.folds) > 1
    for split in report.corpus.folds.values():
        train_locations = {parse_true_location(filename) for filename in split.train}
        test_locations = {parse_true_location(filename) for filename in split.test}
        assert train_locations.isdisjoint(test_locations)


def test_check_development_keeps_given_folds_that_share_no_location(tmp_path):
    for location in range(24):
        subset = "test" if location < 6 else "train"
        for clip in range(3):
            path = tmp_path / f"{subset}/s{location % 2}/{100 * clip + location}.wav"
            write_audio(path, make_location_noise(location, clip))

    [split] = check_corpus(tmp_path).corpus.folds.values()

    assert len(split.test) == 18
    assert len(split.train) == 54


def test_large_scenes_are_clustered_in_cells_with_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setattr("earmark.corpus.similarity.MAX_EXACT_SEARCH_FILES", 40)
    monkeypatch.setattr("earmark.corpus.by_ear.MAX_GRAPH_NODES", 12)
    true_locations = write_anonymous_clips(tmp_path, locations_per_scene=5, clip_count=20)

    clusters = get_locations(check_corpus(tmp_path))

    assert len({(true_locations[name], clusters[name]) for name in clusters}) == 15


def test_check_development_does_not_treat_microphones_as_locations(tmp_path):
    for take in range(16):
        for microphone in range(3):
            waveform = apply_random_filter(make_noise(2, seed=take), seed=microphone)
            offset = 10 * microphone
            write_audio(tmp_path / f"s{take % 2}/mic{microphone}/{take}.wav", waveform[offset:])

    report = check_corpus(tmp_path)

    assert report.problems == []
    locations = get_locations(report)
    pairs = {(PurePosixPath(filename).stem, location) for filename, location in locations.items()}
    assert len(pairs) == 16, "a take is split between locations"


def test_store_set_preserves_inferred_locations_and_folds(tmp_path):
    write_location_clips(tmp_path / "in", location_count=12, clip_indices=[0, 1])
    report = check_corpus(tmp_path / "in")

    store_set(report.corpus, tmp_path / "out", ours=[])

    stored_report = check_stored(read_corpus(tmp_path / "out"))
    assert get_locations(stored_report) == get_locations(report)
    assert stored_report.corpus.folds == report.corpus.folds
