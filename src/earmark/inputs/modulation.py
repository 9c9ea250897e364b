"""How strongly a spectrogram ripples at each rate in time and each scale in frequency.

Textures such as rain, engines and babble differ more in their ripples than in their spectra.
"""

from functools import cache, lru_cache

import numpy as np

from earmark.inputs.input import Extracted
from earmark.inputs.spectrum import mel_power, quick_length

# Frame and hop in seconds, mel bands, and rates: one spectrogram sharp in time, one in frequency.
RESOLUTIONS = ((0.012, 0.004, 64, 8), (0.05, 0.02, 128, 6))
FASTEST_RATE = 0.3  # cycles a frame; each further rate is half the last
SCALES = (0.3, 0.15, 0.075, 0.0375)  # cycles a band
REGIONS = 8  # of the frequency axis
STEPS_AT_ONCE = 128  # so few stay in the processor's cache


def modulations(waveform: np.ndarray, rate: int) -> np.ndarray:
    """The log strength of each ripple in each region of both spectrograms: (2304,)."""
    strengths = []
    for frame_seconds, hop_seconds, bands, rates in RESOLUTIONS:
        mel = mel_power(waveform, rate, frame_seconds, hop_seconds, bands)
        # A root, unlike a logarithm, does not magnify the quietest parts.
        strengths.append(ripple_strengths(np.sqrt(np.sqrt(mel + 1e-10)), rates).ravel())
    return np.log(np.concatenate(strengths) + 1e-4)


MODULATIONS = Extracted("modulation", modulations)


def ripple_strengths(image: np.ndarray, rates: int) -> np.ndarray:
    """The mean and RMS of Gabor responses: (rates + 1, 2, 1 + 2 * scales, regions).

    The last rate and the first scale are unfiltered. Each other scale is falling, then rising.
    """
    size, image = quick_length(len(image), 2 * 3 * 5 * 7 * 11), np.ascontiguousarray(image.T)
    spectrum = np.fft.rfft(image - image.mean(axis=1, keepdims=True), size, norm="forward")
    spectrum = np.c_[spectrum, spectrum[:, (size - 1) // 2 : 0 : -1].conj()]
    # A slow ripple needs few samples, so only the band that it fills is inverted.
    ripples = [np.fft.ifft(spectrum[:, : len(gain)] * gain) for gain in _rate_filters(size, rates)]
    lengths = [each.shape[1] for each in (*ripples, image)]
    averages = np.repeat(np.diag(1 / np.array(lengths, np.float32)), lengths, axis=0)
    joined = np.hstack([*ripples, image])
    means, squares = np.zeros((2, 1 + 2 * len(SCALES), len(image) // 2, rates + 1), np.float32)
    for first in range(0, len(averages), STEPS_AT_ONCE):
        steps = slice(first, first + STEPS_AT_ONCE)
        sizes = _response_sizes(np.ascontiguousarray(joined[:, steps]))
        means += sizes @ averages[steps]
        squares += np.square(sizes, out=sizes) @ averages[steps]
    both = np.reshape([means, np.sqrt(squares)], (2, 1 + 2 * len(SCALES), REGIONS, -1, rates + 1))
    return np.moveaxis(both.mean(axis=3), -1, 0)


def _response_sizes(ripples: np.ndarray) -> np.ndarray:
    """At every second band: (1 + 2 * scales, bands / 2, steps)."""
    even, odd = _scale_filters(len(ripples))
    # The two directions' filters are conjugates, so two real products serve both.
    shared, turned = _real_product(even, ripples), _real_product(odd, 1j * ripples)
    sizes = np.empty((1 + 2 * len(SCALES), *ripples[::2].shape), np.float32)
    np.abs(ripples[::2] + ripples[1::2], out=sizes[0])
    np.abs(shared + turned, out=sizes[1::2])
    np.abs(shared - turned, out=sizes[2::2])
    return sizes


def _real_product(matrix: np.ndarray, values: np.ndarray) -> np.ndarray:
    product = (matrix @ values.view(np.float32)).view(np.complex64)
    return product.reshape(len(SCALES), -1, values.shape[1])


@lru_cache(8)
def _rate_filters(size: int, rates: int) -> list[np.ndarray]:
    filters = []
    for centre in FASTEST_RATE / 2 ** np.arange(rates):
        kept = min(size, max(16, int(2.5 * centre * size)))
        gain = kept * np.exp(-0.5 * ((np.arange(kept) / size - centre) / (0.4 * centre)) ** 2)
        filters.append(gain.astype(np.float32))
    return filters


@cache
def _scale_filters(bands: int) -> np.ndarray:
    """The real and imaginary parts of zero-mean Gabor filters, centred on every second band."""
    offsets, filters = np.arange(bands) - np.arange(0, bands, 2)[:, None], []
    for scale in SCALES:
        envelope = np.exp(-0.5 * (2.5 * scale * offsets) ** 2)
        envelope[envelope < 1e-8] = 0  # spares the matrix product denormal numbers
        wave = np.exp(2j * np.pi * scale * offsets)
        filters.append(envelope * (wave - np.average(wave, 1, envelope, keepdims=True)))
    return np.array([np.vstack(filters).real, np.vstack(filters).imag], np.float32)
