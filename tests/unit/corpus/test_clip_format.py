"""The inferred sample rate is reduced only if bandwidth is confounded with the label."""

import numpy as np
import pytest
import soxr

from earmark.corpus.clip_format import usual_format
from earmark.corpus.summary import summarise
from helpers.audio import encode_audio, make_noise, write_audio
from helpers.corpus_checks import check_corpus

SAMPLE_RATE = 32_000
TELEPHONE_SAMPLE_RATE = 8000
BANDWIDTH_NOTE = "band that all share"


def write_noise_corpus(directory, narrowband_indices):
    """Write 24 files that alternate between two scenes."""
    for index in range(24):
        waveform = make_noise(sample_rate=SAMPLE_RATE, seed=index)
        if index in narrowband_indices:
            downsampled = soxr.resample(waveform, SAMPLE_RATE, TELEPHONE_SAMPLE_RATE)
            waveform = soxr.resample(downsampled, TELEPHONE_SAMPLE_RATE, SAMPLE_RATE)
        write_audio(directory / f"s{index % 2}/{index}.wav", waveform, SAMPLE_RATE)


@pytest.mark.parametrize(
    "narrowband_indices",
    [
        pytest.param([], id="no file"),
        pytest.param([0], id="one file"),
        pytest.param(range(12), id="half of each scene"),
    ],
)
def test_usual_format_keeps_rate_if_bandwidth_is_independent_of_label(tmp_path, narrowband_indices):
    write_noise_corpus(tmp_path, narrowband_indices)
    report = check_corpus(tmp_path)

    clip_format = usual_format(report)

    assert clip_format.sample_rate == SAMPLE_RATE
    assert BANDWIDTH_NOTE not in summarise(report, clip_format)


def test_usual_format_reduces_rate_if_one_scene_is_narrowband(tmp_path):
    write_noise_corpus(tmp_path, narrowband_indices=range(0, 24, 2))
    report = check_corpus(tmp_path)

    clip_format = usual_format(report)

    assert clip_format.sample_rate == pytest.approx(7000, abs=1000)
    assert BANDWIDTH_NOTE in summarise(report, clip_format)


def test_usual_format_reduces_rate_if_one_scene_has_a_lossy_codec(tmp_path):
    for index in range(24):
        waveform = make_noise(sample_rate=44_100, seed=index)
        write_audio(tmp_path / f"s0/{index}.wav", make_noise(1, 44_100, 50 + index), 44_100)
        (tmp_path / "s1").mkdir(exist_ok=True)
        (tmp_path / f"s1/{index}.aac").write_bytes(encode_audio(waveform, "adts", "aac", 44_100))

    assert usual_format(check_corpus(tmp_path)).sample_rate < 32_000


@pytest.mark.parametrize("treble_db", [-25, -35])
def test_usual_format_keeps_rate_if_one_scene_has_naturally_weak_treble(tmp_path, treble_db):
    sample_rate = 44_100
    frequencies = np.arange(sample_rate // 2 + 1)
    weak_treble = np.interp(frequencies, [15_000, 17_500], [1, 10 ** (treble_db / 20)])
    for index in range(24):
        waveform = make_noise(sample_rate=sample_rate, seed=index)
        if index % 2:
            waveform = np.fft.irfft(weak_treble * np.fft.rfft(waveform))
        write_audio(tmp_path / f"s{index % 2}/{index}.wav", waveform, sample_rate)

    assert usual_format(check_corpus(tmp_path)).sample_rate == sample_rate
