"""The highest frequency that a recording holds."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.samples import frame_powers

FRAME = 512
MIN_CUTOFF_HZ = 3000
PASSBAND_HZ = 1000  # below a cutoff, whose median power is the reference
TRANSITION_HZ = 300
STOPBAND_HZ = 800  # from a cutoff to where nothing may be left
MIN_TRANSITION_DB = 20.0
MIN_STOPBAND_DB = 45.0
ULTRASOUND_HZ = 24_000
RUMBLE_HZ = 1000
NOISE_MARGIN = 2.0
# Ten times the power that 16-bit rounding adds to each bin of a Hann frame, to allow for dither.
QUANTIZATION_POWER = 10 * (2.0**-15) ** 2 / 12 * (3 / 8 * FRAME)


def coarse_spectrum(waveform: np.ndarray) -> np.ndarray:
    """Return the mean power spectrum of every fourth frame."""
    return frame_powers(waveform, FRAME, 4 * FRAME).mean(axis=0, dtype=np.float64)


def measure_ultrasonic_fraction(power: np.ndarray, rate: int) -> float:
    """Return the fraction of the power that is sound, and not self-noise, above ULTRASOUND_HZ.

    Rumble is left out of the total, since wind would outweigh any call.
    """
    frequencies = np.arange(len(power)) * rate / FRAME
    total_power = power[frequencies > RUMBLE_HZ].sum()
    ultrasonic_power = power[frequencies > ULTRASOUND_HZ]
    if not total_power or not len(ultrasonic_power):
        return 0.0
    noise_power = np.quantile(power[frequencies > RUMBLE_HZ], 0.25)
    return float(np.maximum(ultrasonic_power - NOISE_MARGIN * noise_power, 0).sum() / total_power)


def band_of(power: np.ndarray, rate: int) -> float:
    """Return the frequency of a sharp cutoff with nothing above it, or else half of `rate`.

    A codec or a lower sample rate leaves such a cutoff. Naturally weak treble does not.
    """
    bin_hz = rate / FRAME
    passband_bins = max(round(PASSBAND_HZ / bin_hz), 1)
    transition_bins = max(round(TRANSITION_HZ / bin_hz), 3)
    stopband_bins = max(round(STOPBAND_HZ / bin_hz), transition_bins)
    edges = np.arange(max(round(MIN_CUTOFF_HZ / bin_hz), passband_bins), len(power) - stopband_bins)
    if not len(edges):
        return rate / 2
    passbands = sliding_window_view(power, passband_bins)[edges - passband_bins]
    passband_power = np.sort(passbands)[:, passband_bins // 2]
    max_power_above = np.maximum.accumulate(power[::-1])[::-1]

    transition_power = max_power_above[edges + transition_bins]
    is_sharp = passband_power > transition_power * 10 ** (MIN_TRANSITION_DB / 10)
    empty_power = np.maximum(passband_power * 10 ** (-MIN_STOPBAND_DB / 10), QUANTIZATION_POWER)
    is_empty = max_power_above[edges + stopband_bins] < empty_power
    cutoffs = edges[is_sharp & is_empty]
    return float(cutoffs[0] * bin_hz) if len(cutoffs) else rate / 2
