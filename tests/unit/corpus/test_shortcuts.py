"""The summary warns about file properties that are confounded with the label."""

import numpy as np
import pytest

from earmark.corpus.clip_format import usual_format
from earmark.corpus.summary import summarise
from helpers.audio import make_noise, write_audio
from helpers.corpus_checks import check_corpus, run_data_check

SAMPLE_RATE = 32_000
SHORTCUT_WARNING = "can tell scenes apart"


def write_scene(directory, *, seeds, channel_count):
    for seed in seeds:
        noise = make_noise(sample_rate=SAMPLE_RATE, seed=seed)
        waveform = np.column_stack([noise] * channel_count)
        write_audio(directory / f"{seed}.wav", waveform, SAMPLE_RATE)


def summarise_corpus(directory):
    report = check_corpus(directory)
    return summarise(report, usual_format(report))


def test_summarise_has_no_warning_if_scenes_share_file_properties(tmp_path):
    write_scene(tmp_path / "s0", seeds=range(0, 24, 2), channel_count=1)
    write_scene(tmp_path / "s1", seeds=range(1, 24, 2), channel_count=1)

    assert SHORTCUT_WARNING not in summarise_corpus(tmp_path)


def test_summarise_warns_if_channel_count_predicts_scene(tmp_path):
    write_scene(tmp_path / "s0", seeds=range(0, 24, 2), channel_count=1)
    write_scene(tmp_path / "s1", seeds=range(50, 62), channel_count=2)

    assert f"files' channels alone {SHORTCUT_WARNING}" in summarise_corpus(tmp_path)


@pytest.mark.parametrize("gain_db", [0, 6])
def test_level_is_a_shortcut_only_if_it_follows_the_label(tmp_path, gain_db):
    for index in range(60):
        gain = 10 ** (gain_db * (index % 3) / 20) * np.random.default_rng(index).uniform(0.2, 0.3)
        write_audio(tmp_path / f"s{index % 3}/{index}.wav", gain * make_noise(seed=index))

    notes = " ".join(run_data_check(tmp_path)["notes"])

    assert ("The files' level alone" in notes) == bool(gain_db)
