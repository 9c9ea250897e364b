"""The log-mel spectrogram."""

import numpy as np
import pytest

from earmark.inputs.logmel import LogMel
from helpers.audio import make_noise
from helpers.spectra import SAMPLE_RATE, compute_librosa_log_mel, make_tone_in_rising_noise


def test_log_mel_matches_librosa():
    waveform = make_tone_in_rising_noise()
    expected = compute_librosa_log_mel(waveform, band_count=40).T

    actual = LogMel(bands=40, hop_seconds=0.025).extract(waveform, SAMPLE_RATE)

    # librosa omits the last frame, which extends past the waveform.
    np.testing.assert_allclose(actual[:-1], expected, atol=0.04)


@pytest.mark.parametrize("sample_rate", [8000, 22_050, 44_100, 48_000])
def test_log_mel_shape_does_not_depend_on_the_sample_rate(sample_rate):
    waveform = make_noise(seconds=10, sample_rate=sample_rate)

    spectrogram = LogMel(bands=250, hop_seconds=0.04).extract(waveform, sample_rate)

    assert spectrogram.shape == (250, 250)
