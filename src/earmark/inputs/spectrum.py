"""The short-time power spectrum, and the filter banks laid over it."""

from functools import cache
from itertools import count

import numpy as np

from earmark.audio.samples import windowed_powers

# About the level of 16-bit rounding noise, so digital silence is no outlier.
POWER_FLOOR = np.float32(1e-8)
LOWEST_GAMMATONE_HZ = 50.0
MELS_AT_1_KHZ, MELS_AN_OCTAVE = 15, 27 / np.log2(6.4)  # Slaney's scale is linear below 1 kHz


@cache
def quick_length(least: int, primes: int = 2 * 3 * 5) -> int:
    """The next length with no prime factors but those of `primes`, at which the FFT is quick."""
    return next(length for length in count(least) if not pow(primes, 64, length))


def fft_size(frame_length: int) -> int:
    return 2 * quick_length((frame_length + 1) // 2)


def power_spectrum(waveform: np.ndarray, frame_length: int, hop: int) -> np.ndarray:
    """The power of each whole Hamming frame: (frames, bins)."""
    return windowed_powers(waveform, _hamming(frame_length), hop, fft_size(frame_length))


def mel_power(
    waveform: np.ndarray, rate: int, frame_seconds: float, hop_seconds: float, bands: int
) -> np.ndarray:
    frame_length = int(frame_seconds * rate)
    power = power_spectrum(waveform, frame_length, int(hop_seconds * rate))
    return power @ mel_bank(rate, fft_size(frame_length), bands).T


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, POWER_FLOOR))


def mel_corners(rate: int, count: int) -> np.ndarray:
    """Frequencies from 0 to Nyquist, evenly spaced in mels."""
    mels = np.linspace(0, MELS_AT_1_KHZ + MELS_AN_OCTAVE * np.log2(rate / 2000), count)
    above = 2 ** ((mels - MELS_AT_1_KHZ) / MELS_AN_OCTAVE)
    return 1000 * np.where(mels < MELS_AT_1_KHZ, mels / MELS_AT_1_KHZ, above)


@cache
def mel_bank(rate: int, n_fft: int, bands: int) -> np.ndarray:
    """Slaney's mel filters: (bands, bins)."""
    corners, hertz = mel_corners(rate, bands + 2), np.fft.rfftfreq(n_fft, 1 / rate)
    triangles = np.array([np.interp(hertz, corners[n : n + 3], [0, 1, 0]) for n in range(bands)])
    return (2 * triangles / (corners[2:] - corners[:-2])[:, None]).astype(np.float32)


def gammatone_bank(rate: int, n_fft: int, bands: int) -> np.ndarray:
    """Power responses of fourth-order Gammatone filters, ERB-spaced up to Nyquist: (bands, bins).

    Each has unit area, so white noise gives every band the same power.
    """
    corner = 1000 / 4.37  # Glasberg and Moore: ERB(f) = 24.7 (1 + f / corner)
    centres = np.geomspace(LOWEST_GAMMATONE_HZ + corner, rate / 2 + corner, bands)[:, None] - corner
    bandwidths = 1.019 * 24.7 * (1 + centres / corner)
    response = (1 + ((np.fft.rfftfreq(n_fft, 1 / rate) - centres) / bandwidths) ** 2) ** -4.0
    response[response < 1e-12] = 0  # spares the matrix product denormal numbers
    return response / response.sum(axis=1, keepdims=True)


@cache
def _hamming(length: int) -> np.ndarray:
    return np.hamming(length + 1)[:-1].astype(np.float32)
