"""Estimating and subtracting background noise."""

import numpy as np
import pytest

from earmark.inputs.noise import estimate_noise, subtract_noise
from earmark.inputs.spectrum import power_spectrum
from helpers.audio import make_noise, make_tone
from helpers.spectra import FRAME_LENGTH, HOP_LENGTH, SAMPLE_RATE

BURST_FREQUENCY = 2000
BURST_BIN = BURST_FREQUENCY * FRAME_LENGTH // SAMPLE_RATE


def compute_power(waveform):
    return power_spectrum(waveform, FRAME_LENGTH, HOP_LENGTH)


@pytest.fixture
def power():
    """The power spectrogram of 4 s of stationary noise, with a tone burst from 3 s to 3.25 s."""
    waveform = make_noise(seconds=4, sample_rate=SAMPLE_RATE)
    burst = make_tone(BURST_FREQUENCY, seconds=0.25, sample_rate=SAMPLE_RATE)
    start = 3 * SAMPLE_RATE
    waveform[start : start + len(burst)] += burst
    return compute_power(waveform)


@pytest.mark.parametrize(
    ("section", "frames"), [("quiet", slice(80, 320)), ("loud", slice(450, None))]
)
def test_estimate_noise_tracks_the_noise_level_through_bursts(section, frames):
    noises = {
        "quiet": make_noise(seconds=8, sample_rate=SAMPLE_RATE),
        "loud": 3 * make_noise(seconds=8, sample_rate=SAMPLE_RATE, seed=1),
    }
    tone = make_tone(BURST_FREQUENCY, seconds=16, sample_rate=SAMPLE_RATE)
    is_burst = np.arange(len(tone)) % SAMPLE_RATE < SAMPLE_RATE // 4
    waveform = np.concatenate([noises["quiet"], noises["loud"]]) + np.where(is_burst, tone, 0)
    expected_level = compute_power(noises[section]).mean()

    estimate = estimate_noise(compute_power(waveform))

    assert estimate[frames].mean() == pytest.approx(expected_level, rel=0.2)
    assert estimate[frames, BURST_BIN].mean() < 3 * expected_level


def test_subtract_noise_attenuates_stationary_noise(power):
    frames_before_burst = slice(60, 110)

    denoised = subtract_noise(power, floor=0.01)

    assert denoised[frames_before_burst].sum() < 0.5 * power[frames_before_burst].sum()


def test_subtract_noise_preserves_a_burst(power):
    burst_frame = 124

    denoised = subtract_noise(power, floor=0.01)

    expected = power[burst_frame, BURST_BIN]
    assert denoised[burst_frame, BURST_BIN] == pytest.approx(expected, rel=0.02)


def test_subtract_noise_stays_above_the_floor(power):
    denoised = subtract_noise(power, floor=0.01)

    assert np.all(denoised >= 0.0099 * power)
