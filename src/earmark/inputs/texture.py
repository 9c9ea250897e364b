"""What modulations miss: how sounds start and stop, how they hold a pitch, and their shapes.

None of it depends on the recording's level.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.inputs.input import Extracted
from earmark.inputs.spectrum import mel_power, power_spectrum

LAGS = 2 ** np.arange(9)  # in frames of 2 ms
PITCH_BINS = 512  # of 15.6 Hz, so up to 8 kHz
PITCH_RANGES = (0, 64), (32, 160), (96, 288), (256, 512)
# Frame and hop in seconds, and mel bands.
PATTERN_RESOLUTIONS = (0.008, 0.003, 32), (0.032, 0.01, 64), (0.064, 0.03, 128)
PATTERNS, PATCH = 256, 8
PATCHES_AT_ONCE = 256  # so few stay in the processor's cache


def texture(waveform: np.ndarray, rate: int) -> np.ndarray:
    level = np.sqrt(np.square(waveform, dtype=np.float64).mean())
    waveform = waveform / np.float32(level + 1e-9)
    envelopes = (mel_power(waveform, rate, 0.008, 0.002, 24) + 1e-10) ** 0.15
    parts = [changes(_merged(envelopes, 8)), *rhythms(_merged(envelopes, 4))]
    parts += tonality(power_spectrum(waveform, int(0.064 * rate), int(0.016 * rate)))
    for resolution in PATTERN_RESOLUTIONS:
        mel = mel_power(waveform, rate, *resolution)
        parts.append(best_matches(np.log(mel + 1e-3 * mel.mean() + 1e-12)))
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)


TEXTURE = Extracted("texture", texture)


def changes(envelopes: np.ndarray) -> np.ndarray:
    """How the bands change over each lag: how much, how suddenly, which way, and how alike."""
    lags, bands = np.minimum(LAGS, len(envelopes) // 2), np.ascontiguousarray(envelopes.T)
    counts = (len(envelopes) - lags[:, None]).astype(np.float32)
    steps = np.zeros((len(lags), *bands.shape), np.float32)
    for own, lag in zip(steps, lags, strict=True):
        own[:, lag:] = bands[:, lag:] - bands[:, :-lag]
    size = np.sqrt(np.vecdot(steps, steps) / counts) + 1e-5
    steps /= size[..., None]
    squares = np.square(steps)
    statistics = [
        np.log(size),
        np.log(np.vecdot(squares, squares) / counts + 1e-3),
        np.arcsinh(np.vecdot(squares, steps) / counts),
        np.vecdot(steps, np.abs(steps)) / counts,
        (steps @ steps.mT)[:, *np.triu_indices(len(bands), 1)] / counts,
    ]
    return np.hstack(statistics)


def rhythms(envelopes: np.ndarray) -> Iterator[np.ndarray]:
    """The sum and the peak of the envelopes' spectra, in narrow bands of rate."""
    blocks = np.array_split(envelopes - envelopes.mean(axis=0), -(-len(envelopes) // 4096))
    power = np.mean([np.abs(np.fft.rfft(block, 4096, axis=0)) ** 2 for block in blocks], axis=0)
    for pool in np.add, np.maximum:
        yield np.log(pool.reduceat(power, _edges(1, 2048, 40)) + 1e-6)


def tonality(power: np.ndarray) -> Iterator[np.ndarray]:
    """In the loud frames: how harmonic the spectrum's fine structure is, and how long it holds."""
    weights = (power.sum(axis=1) + 1e-9) ** 0.3
    weights /= weights.sum()
    roots = np.sqrt(np.sqrt(power[:, :PITCH_BINS]))
    roots = np.pad(roots, [(0, 0), (0, PITCH_BINS - roots.shape[1])])
    fine = roots / (_smoothed(roots) + 1e-3) - 1
    for low, high in PITCH_RANGES:
        tapered = fine[:, low:high] * np.hanning(high - low).astype(np.float32)
        combs = np.abs(np.fft.rfft(tapered, norm="forward")) * (high - low)
        peaks = np.maximum.reduceat(combs, _edges(2, combs.shape[1], 14), axis=1)
        yield np.log(weights @ peaks + 1e-3)
        yield np.log(weights @ (peaks * peaks * peaks) + 1e-3) / 3
    bands = np.r_[0, _edges(8, PITCH_BINS, 13)[1:]]
    energy = np.add.reduceat(fine * fine, bands, axis=1)
    yield np.log(weights @ energy + 1e-3)
    yield np.log(weights @ np.square(energy) + 1e-3)
    for lag in np.minimum(LAGS[:7], len(fine) // 2):
        held = np.sqrt(weights[lag:] * weights[:-lag]) @ (fine[lag:] * fine[:-lag])
        yield np.add.reduceat(held, bands) / (weights @ energy + 1e-3)


def best_matches(image: np.ndarray) -> np.ndarray:
    """How well each random pattern ever matches in the lower and upper bands: (2, patterns)."""
    image = np.ascontiguousarray((image - image.mean()).T)
    # Time comes last, so that each step below runs along whole rows.
    patches = sliding_window_view(image, (PATCH, PATCH))[::3, ::2].transpose(3, 2, 0, 1)
    *_, places, times = patches.shape
    best, at_once = np.empty((places // 2 * 2, PATTERNS), np.float32), 1 + PATCHES_AT_ONCE // times
    for first in range(0, len(best), at_once):
        own = best[first : first + at_once]
        cells = patches[:, :, first : first + len(own)].copy().reshape(PATCH * PATCH, -1)
        cells -= cells.sum(axis=0) / PATCH**2
        cells /= np.sqrt(np.einsum("ij,ij->j", cells, cells) + PATCH)
        (cells.T @ _patterns()).reshape(len(own), times, -1).max(axis=1, out=own)
    return best.reshape(2, -1, PATTERNS).mean(axis=1)


@cache
def _patterns() -> np.ndarray:
    """Noise, blurred by different amounts along each axis: (cells, patterns)."""
    rng = np.random.RandomState(0)  # NumPy keeps this generator's stream the same in every release
    distances = np.subtract.outer(np.arange(PATCH), np.arange(PATCH))
    blurs = np.exp(-0.5 * (distances / rng.uniform(0.3, 2, (2, PATTERNS, 1, 1))) ** 2)
    blurs /= blurs.sum(axis=-1, keepdims=True)
    noise = rng.standard_normal((PATTERNS, PATCH, PATCH))
    patterns = (blurs[0] @ noise @ blurs[1].swapaxes(1, 2)).reshape(PATTERNS, -1).T
    patterns -= patterns.mean(axis=0)
    return (patterns / np.linalg.norm(patterns, axis=0)).astype(np.float32)


def _smoothed(rows: np.ndarray) -> np.ndarray:
    """The mean of the bins within 8 of each, in sums that double in length."""
    sums = padded = np.pad(rows, [(0, 0), (8, 8)])
    for length in 1, 2, 4, 8:
        sums = sums[:, length:] + sums[:, :-length]
    counts = np.convolve(np.ones(rows.shape[1], np.float32), np.ones(17, np.float32), "same")
    return (sums[:, :-1] + padded[:, 16:]) / counts


@cache
def _edges(first: int, end: int, count: int) -> np.ndarray:
    """Where bands of about equal ratio start."""
    return np.unique((np.geomspace(first, end, count) + 1e-6).astype(np.intp))[:-1]


def _merged(envelopes: np.ndarray, bands: int) -> np.ndarray:
    return envelopes.reshape(len(envelopes), bands, -1).mean(axis=-1)
