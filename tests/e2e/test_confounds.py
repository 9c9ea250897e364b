"""Corpora whose labels are meaningless score at chance, given only scene directories."""

import pytest
import soxr

from earmark.files import read_json
from earmark.project.params import read_params
from helpers.audio import make_location_noise, make_noise, write_audio
from helpers.cli import run_cli
from helpers.project import run_stages


def write_shared_locations(directory):
    for location in range(80):
        for clip in range(5):
            path = directory / f"s{location % 4}/{clip}{location}.wav"
            write_audio(path, make_location_noise(location, clip))


def write_near_duplicates(directory):
    for index in range(80):
        waveform = make_location_noise(index, 0, seconds=1.2)
        scene_directory = directory / f"s{index % 4}"
        write_audio(scene_directory / f"a{index}.wav", waveform)
        write_audio(scene_directory / f"b{index}.ogg", 0.3 * waveform)
        resampled = soxr.resample(waveform[777:], 8000, 11_025)
        write_audio(scene_directory / f"c{index}.wav", resampled, 11_025)


def write_confounded_sample_rates(directory):
    for index in range(160):
        sample_rate = (11_025, 32_000)[index % 2]
        waveform = soxr.resample(make_noise(1, 44_100, index), 44_100, sample_rate)
        write_audio(directory / f"s{index % 2}/{index}.wav", waveform, sample_rate)


def write_confounded_durations(directory):
    for index in range(160):
        seconds = (1, 0.8)[index % 2]
        write_audio(directory / f"s{index % 2}/{index}.wav", make_noise(seconds, seed=index))


@pytest.mark.parametrize(
    ("write_corpus", "scene_count", "shortcut_accuracy", "caveat"),
    [
        (write_shared_locations, 4, 0.25, "Locations were inferred by clustering"),
        (write_near_duplicates, 4, 0.25, "Locations were inferred by clustering"),
        (write_confounded_sample_rates, 2, 1, "The files' sample rate and level alone"),
        (write_confounded_durations, 2, 1, "The files' length alone"),
    ],
)
def test_meaningless_labels_score_at_chance(
    project, tmp_path, write_corpus, scene_count, shortcut_accuracy, caveat
):
    write_corpus(tmp_path / "corpus")
    run_cli("data", "use", tmp_path / "corpus")
    run_cli("systems", "fusion", "cnn")

    run_stages(project.root)

    fusion = read_json(project.results("fusion") / "metrics.json")
    cnn = read_json(project.results("cnn") / "metrics.json")
    accuracies = [
        fusion["accuracy"],
        fusion["texture_accuracy"],
        fusion["modulation_accuracy"],
        cnn["accuracy"],
    ]
    assert accuracies == pytest.approx([1 / scene_count] * 4, abs=0.15)
    assert fusion["shortcut_accuracy"] == pytest.approx(shortcut_accuracy, abs=0.1)
    assert fusion["tested_scenes"] == scene_count
    assert len(read_params(project).folds) >= 3
    assert caveat in run_cli("compare")
    assert caveat in run_cli("promote", "fusion")
