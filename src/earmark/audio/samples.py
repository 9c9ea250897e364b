"""Mix, resample, regroup and frame samples as they stream past."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from earmark.errors import CorruptAudioError

# Float files may pass full scale, some up to that of 32-bit integers. Far more overflows.
MAX_AMPLITUDE = 2.0**32
SAMPLES_AT_ONCE = 2**15  # so few stay in the processor's cache
CANCELLED = 0.3  # the share of the channels' energy below which their sum has lost the sound
MAX_OFFSET_ENERGY_FRACTION = 0.05  # below which a DC offset cannot hide or fake that
MEAN_STRIDE = 61  # A sample of the frames is enough to notice an offset.
MIN_OFFSET_RATIO = 0.05  # of the RMS level; below it, a mean is part of the sound


class Mixer:
    """Takes the mean of the channels, and turns over those that would cancel the first."""

    def __init__(self) -> None:
        self.signs = np.empty(0, np.float32)

    def mono(self, channels: np.ndarray) -> np.ndarray:
        samples, scale = channels.astype(np.float32, copy=False), np.float32(1 / len(channels))
        if channels.dtype.kind == "f":
            if not (channels.min() >= -MAX_AMPLITUDE and channels.max() <= MAX_AMPLITUDE):
                raise CorruptAudioError(
                    "it holds samples that are not finite, or far beyond full scale"
                )
        else:
            full = np.float32(2 ** (8 * channels.itemsize - 1))
            samples, scale = samples - full if channels.dtype.kind == "u" else samples, scale / full
        if len(channels) == 1:
            return samples[0] * scale
        if len(self.signs) != len(channels):
            self.signs = np.ones(len(channels), np.float32)
        mixed, flat = self.signs @ samples, samples.ravel("K")
        centred, centred_mix, energy = samples, mixed, flat @ flat
        # A DC offset is alike in all channels or in none, whatever the sound's polarity.
        means = samples[:, ::MEAN_STRIDE].mean(axis=1)
        if samples.shape[1] * (means @ means) > MAX_OFFSET_ENERGY_FRACTION * energy:
            centred = samples - samples.mean(axis=1, keepdims=True)
            centred_mix = self.signs @ centred
            energy = np.vecdot(centred, centred).sum()
        if centred_mix @ centred_mix < CANCELLED * energy:
            loudest_channel = centred[np.vecdot(centred, centred).argmax()]
            self.signs = np.where(centred @ loudest_channel < 0, -1, 1).astype("f4")
            self.signs *= self.signs[0]
            mixed = self.signs @ samples
        mixed *= scale
        return mixed


def remove_dc_offset(waveform: np.ndarray) -> np.ndarray:
    """Subtract the mean, unless it is negligible."""
    if not len(waveform):
        return waveform
    mean = waveform.mean(dtype=np.float64)
    mean_square = np.einsum("i,i", waveform, waveform) / len(waveform)
    if mean**2 <= MIN_OFFSET_RATIO**2 * mean_square:
        return waveform
    return waveform - np.float32(mean)


def resampled(blocks: Iterable[np.ndarray], rate: int, wanted: int) -> Iterator[np.ndarray]:
    if rate == wanted:
        yield from blocks
        return
    resampler = soxr.ResampleStream(rate, wanted, 1)
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


def pieces(blocks: Iterable[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    """Consecutive pieces of one length, then any rest. Little more than one is in memory."""
    held: list[np.ndarray] = []
    count, is_first = 0, True
    for block in blocks:
        held.append(block)
        if (count := count + len(block)) >= samples:
            joined, count = np.concatenate(held), count % samples
            yield from joined[: len(joined) - count].reshape(-1, samples)
            held, is_first = [joined[len(joined) - count :]], False
    if is_first or count:
        yield np.concatenate(held)


def frame_powers(waveform: np.ndarray, frame: int, hop: int) -> np.ndarray:
    """The power spectrum of each Hann frame. A waveform shorter than one has a silent one."""
    if len(waveform) < frame:
        return np.zeros((1, frame // 2 + 1), np.float32)
    return windowed_powers(waveform, _hann(frame), hop, frame)


def windowed_powers(waveform: np.ndarray, window: np.ndarray, hop: int, size: int) -> np.ndarray:
    """The power spectrum of each whole frame, padded to `size`: (frames, bins)."""
    frames = sliding_window_view(waveform, len(window))[::hop]
    padded = np.zeros((at_once := SAMPLES_AT_ONCE // size + 1, size), np.float32)
    power = np.empty((len(frames), size // 2 + 1), np.float32)
    window = window * np.float32(size)  # NumPy keeps to single precision only if it is to scale
    for first in range(0, len(frames), at_once):
        part = frames[first : first + at_once]
        np.multiply(part, window, out=padded[: len(part), : len(window)])
        spectra = np.fft.rfft(padded[: len(part)], norm="forward")
        np.abs(spectra, out=power[first : first + len(part)])
    return np.square(power, out=power)


@cache
def _hann(length: int) -> np.ndarray:
    return np.hanning(length).astype(np.float32)
