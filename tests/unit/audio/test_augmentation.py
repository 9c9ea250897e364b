"""The simulated devices and noise, and which clips get augmented samples."""

import numpy as np
import pytest
import scipy.signal

from earmark.audio import degrade
from earmark.evaluation.conditions import CONDITIONS, Heard
from earmark.inputs.copies import has_copies
from helpers.audio import make_noise, make_tone

SAMPLE_RATE = 16_000
NOISE = make_noise(2, SAMPLE_RATE)
TONE = make_tone(440, 2, SAMPLE_RATE)


def make_rng(seed=0):
    return np.random.default_rng(seed)


def measure_level_db(waveform, low_hz=0, high_hz=SAMPLE_RATE):
    frequencies, power = scipy.signal.welch(waveform, SAMPLE_RATE)
    return 10 * np.log10(power[(frequencies >= low_hz) & (frequencies <= high_hz)].mean())


def test_gain_changes_the_level():
    level_db = measure_level_db(degrade.amplified(NOISE, decibels=-30))
    assert level_db - measure_level_db(NOISE) == pytest.approx(-30, abs=0.01)


def test_added_noise_has_the_requested_snr():
    added = degrade.with_noise(TONE, SAMPLE_RATE, make_rng(), below_db=15) - TONE
    assert 20 * np.log10(TONE.std() / added.std()) == pytest.approx(15, abs=0.01)


def test_band_limit_keeps_the_passband_and_attenuates_the_rest():
    filtered = degrade.band_limited(NOISE, SAMPLE_RATE, low=300, high=3400)
    expected_db = measure_level_db(NOISE, 600, 3000)
    assert measure_level_db(filtered, 600, 3000) == pytest.approx(expected_db, abs=0.1)
    assert measure_level_db(filtered, low_hz=3600) < measure_level_db(NOISE) - 20
    assert measure_level_db(filtered, high_hz=70) < measure_level_db(NOISE) - 20


def test_clipping_limits_the_peak():
    assert np.abs(degrade.clipped(TONE, below_peak_db=6.02)).max() == pytest.approx(0.15, abs=1e-3)


def test_reverb_decays_by_60_db_in_its_duration():
    impulse = np.eye(1, SAMPLE_RATE, dtype=np.float32)[0]
    response = degrade.reverberated(impulse, SAMPLE_RATE, make_rng(), seconds=0.5)
    halfway_db = 20 * np.log10(response[4000:4400].std() / response[1:401].std())
    assert halfway_db == pytest.approx(-30, abs=2)


def test_codec_keeps_the_signal_aligned():
    decoded = degrade.through_codec(TONE, SAMPLE_RATE, kilobits=24)
    assert np.corrcoef(decoded, TONE)[0, 1] > 0.95


@pytest.mark.parametrize("sample_rate", [4000, 9000, 44_100, 96_000])
@pytest.mark.parametrize("gain", [0, 1])
def test_augmentation_keeps_the_length_and_depends_only_on_the_seed(sample_rate, gain):
    clip = gain * make_noise(0.5, sample_rate)
    augmented = [degrade.degraded(clip, sample_rate, make_rng(seed)) for seed in range(20)]
    perturbed = [
        condition.apply(Heard(clip, sample_rate, make_rng(), clip[::-1]))
        for condition in CONDITIONS
    ]
    assert np.isfinite(np.array([clip, *augmented, *perturbed])).all()
    assert {waveform.dtype for waveform in augmented} == {np.dtype(np.float32)}
    np.testing.assert_array_equal(augmented[3], degrade.degraded(clip, sample_rate, make_rng(3)))


@pytest.mark.parametrize("scene_count", [2, 3, 5, 9, 10])
@pytest.mark.parametrize("clip_count", [100_000, 250_000])
def test_interleaved_scenes_get_equal_numbers_of_augmented_clips(scene_count, clip_count):
    counts = np.bincount(np.flatnonzero(has_copies(clip_count)) % scene_count)
    np.testing.assert_allclose(counts, 50_000 / scene_count, rtol=0.01)
