"""Detecting exact and near duplicates, and what the corpus checks do with them."""

import shutil

import numpy as np
import pytest
import soundfile
import soxr

from earmark.audio.facts import examine
from earmark.corpus.check import check_evaluation
from earmark.corpus.places import same_audio
from helpers.audio import (
    apply_random_filter,
    make_noise,
    make_tone,
    write_audio,
    write_tone_corpus,
)
from helpers.corpus_checks import check_corpus, get_locations, read_corpus


def find_first_duplicates(paths):
    """Return, for each path, the index of the first path that has the same audio."""
    group_ids = same_audio([examine(path, listen=True) for path in paths]).tolist()
    return [group_ids.index(group_id) for group_id in group_ids]


def write_quieter_ogg(path, waveform):
    return write_audio(path.with_suffix(".ogg"), 0.2 * waveform)


def write_quieter_mp3(path, waveform):
    return write_audio(path.with_suffix(".mp3"), 0.2 * waveform)


def write_resampled(path, waveform):
    resampled = soxr.resample(waveform[1001:], in_rate=8000, out_rate=22_050)
    return write_audio(path, resampled, sample_rate=22_050)


def write_overlapping(path, waveform):
    second_half = waveform[len(waveform) // 2 + 7 :]
    continuation = make_noise(40, seed=len(waveform))
    return write_audio(path, np.concatenate([second_half, continuation]))


def write_from_other_microphone(path, waveform):
    filtered = apply_random_filter(waveform, seed=99)
    noisy = filtered + 0.2 * make_noise(len(waveform) / 8000, seed=98)
    return write_audio(path, noisy[33:])


@pytest.mark.parametrize(
    "write_duplicate",
    [
        write_quieter_ogg,
        write_quieter_mp3,
        write_resampled,
        write_overlapping,
        write_from_other_microphone,
    ],
)
def test_same_audio_groups_near_duplicate_with_its_original_only(tmp_path, write_duplicate):
    original_paths = []
    duplicate_paths = []
    for seconds in (2, 3, 5, 40):
        waveform = make_noise(seconds, seed=seconds)
        original_paths.append(write_audio(tmp_path / f"original{seconds}.wav", waveform))
        duplicate_paths.append(write_duplicate(tmp_path / f"duplicate{seconds}.wav", waveform))

    assert find_first_duplicates(original_paths + duplicate_paths) == [0, 1, 2, 3, 0, 1, 2, 3]


def test_same_audio_does_not_group_silence_or_stationary_tones(tmp_path):
    chord = sum(make_tone(220 * harmonic, seconds=3) for harmonic in range(1, 9)) / 4
    silences = [np.zeros(8000), np.zeros(8000), np.zeros(5)]
    tones = [make_tone(440, seconds=2), make_tone(440, seconds=3) / 2, chord, chord[99:]]
    noisy_chords = [chord + make_noise(3, seed=seed) / 30 for seed in range(5)]
    padded_bursts = [np.pad(make_noise(0.5, seed=seed), (0, 30_000)) for seed in range(5, 10)]
    waveforms = silences + tones + noisy_chords + padded_bursts
    paths = [
        write_audio(tmp_path / f"{index}.wav", waveform) for index, waveform in enumerate(waveforms)
    ]

    assert find_first_duplicates(paths) == list(range(len(paths)))


def test_same_audio_finds_reencoded_esc_clips(shared_data, tmp_path):
    original_paths = sorted((shared_data / "esc20/audio").iterdir())[::20]
    duplicate_paths = []
    for index, original_path in enumerate(original_paths):
        waveform, _ = soundfile.read(original_path)
        path = write_audio(tmp_path / f"{index}.mp3", 0.5 * waveform[555:], sample_rate=16_000)
        duplicate_paths.append(path)

    first_indices = find_first_duplicates(original_paths + duplicate_paths)

    assert first_indices[:40] == list(range(40))
    recall = np.mean(np.equal(first_indices[40:], first_indices[:40]))
    assert recall >= 0.85


def test_check_development_does_not_report_silent_files_as_duplicates(tmp_path):
    metadata_path = write_tone_corpus(tmp_path)
    for location_index in range(4):
        write_audio(tmp_path / f"audio/s0_p{location_index}_c0.wav", np.zeros(8000))

    report = check_corpus(metadata_path)

    assert report.problems == []
    assert report.notes == []


def test_check_development_ignores_duplicate_within_location(tmp_path):
    metadata_path = write_tone_corpus(tmp_path)
    shutil.copyfile(tmp_path / "audio/s0_p0_c0.wav", tmp_path / "audio/s0_p0_c1.wav")

    assert check_corpus(metadata_path).notes == []


def test_check_development_reports_duplicate_with_other_scene(tmp_path):
    metadata_path = write_tone_corpus(tmp_path)
    shutil.copyfile(tmp_path / "audio/s0_p1_c0.wav", tmp_path / "audio/s1_p1_c0.wav")

    _, scene_note = check_corpus(metadata_path).notes

    assert "audio/s0_p1_c0.wav and audio/s1_p1_c0.wav" in scene_note


def test_check_development_drops_duplicate_that_would_leave_too_few_locations(tmp_path):
    metadata_path = write_tone_corpus(tmp_path, location_count=3, folds=3)
    waveform, _ = soundfile.read(tmp_path / "audio/s0_p0_c0.wav")
    write_audio(tmp_path / "audio/s0_p1_c0.wav", waveform / 2)

    report = check_corpus(metadata_path)

    assert report.problems == []
    assert len(report.facts) == 11
    assert len(set(get_locations(report).values())) == 6
    assert "audio/s0_p1_c0.wav" in report.notes[1]


def test_check_evaluation_rejects_near_duplicate_of_development_file(tmp_path):
    development_report = check_corpus(write_tone_corpus(tmp_path / "a"))
    evaluation_metadata = write_tone_corpus(tmp_path / "b")
    waveform, _ = soundfile.read(tmp_path / "a/audio/s0_p0_c0.wav")
    write_resampled(tmp_path / "b/audio/s0_p1_c1.wav", waveform)

    [problem] = check_evaluation(read_corpus(evaluation_metadata), development_report).problems

    assert "s0_p1_c1.wav (as audio/s0_p0_c0.wav)" in problem
