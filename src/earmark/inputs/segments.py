"""The six channels of the 2017 report: three feature sets, with and without background noise."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.inputs.input import Extracted
from earmark.inputs.spectrum import (
    POWER_FLOOR,
    decibels,
    fft_size,
    gammatone_bank,
    mel_bank,
    power_spectrum,
)
from earmark.settings import Fraction, Section, Settings

FRAME_SECONDS = 0.05
SEGMENT_FRAMES, SEGMENT_HOP_FRAMES = 9, 5  # 250 ms, every 125 ms
GAMMATONE_BANDS, MFCC_BANDS, MFCCS, MEL_BANDS, SUBBANDS = 64, 40, 20, 20, 4

# The columns that each channel takes in a segment's features.
CHANNELS = {
    "gammatone": slice(0, 64),
    "mfcc": slice(64, 124),
    "logmel": slice(124, 192),
    "gammatone_denoised": slice(192, 256),
    "mfcc_denoised": slice(256, 316),
    "logmel_denoised": slice(316, 384),
}

# Least-squares slope and curvature over nine frames.
_OFFSETS = np.arange(-4, 5)
_DERIVATIVES = np.array([_OFFSETS / 60, (3 * _OFFSETS**2 - 20) / 462], np.float32)


class SegmentFeatures(Settings):
    noise_floor: Fraction

    def extract(self, waveform: np.ndarray, rate: int) -> np.ndarray:
        """All six channels of a mono waveform, side by side: (segments, 384)."""
        from earmark.inputs.noise import subtract_noise

        frame_length = int(FRAME_SECONDS * rate)
        power = power_spectrum(waveform, frame_length, frame_length // 2)
        spectra = power, subtract_noise(power, floor=self.noise_floor)
        frames = np.hstack(
            [frame_features(spectrum, rate, fft_size(frame_length)) for spectrum in spectra]
        )
        windows = sliding_window_view(frames, SEGMENT_FRAMES, axis=0)
        return windows[::SEGMENT_HOP_FRAMES].mean(axis=-1)


SEGMENTS = Extracted(
    "features",
    SegmentFeatures.extract,
    Section(
        "features",
        SegmentFeatures,
        """
features:
  noise_floor: 0.01  # the share of each bin's power that noise subtraction leaves
""",
    ),
    needs=("numba",),
)


def frame_features(power: np.ndarray, rate: int, n_fft: int) -> np.ndarray:
    """The three sets of each frame of a power spectrum: (frames, 64 + 60 + 68)."""
    sizes = np.cumsum([GAMMATONE_BANDS, MFCC_BANDS, MEL_BANDS, SUBBANDS])
    gammatone, mfcc_bands, mel, subbands, moments = np.hsplit(power @ _banks(rate, n_fft), sizes)
    energy = subbands.sum(axis=1, keepdims=True)
    centroid, second_moment = np.hsplit(moments / (energy + POWER_FLOOR), 2)
    return np.hstack(
        [
            _cepstrum(gammatone),
            *_with_derivatives(_cepstrum(mfcc_bands)[:, :MFCCS]),
            *_with_derivatives(decibels(mel)),
            # Rice's formula gives the zero-crossing rate of a spectrum that has no waveform.
            2 * np.sqrt(second_moment) / rate,
            decibels(energy),
            decibels(subbands),
            centroid,
            np.sqrt(np.maximum(second_moment - centroid**2, 0)),
        ]
    )


@cache
def _banks(rate: int, n_fft: int) -> np.ndarray:
    """Every weighted sum over bins that the sets need, so that one product serves them all."""
    hertz = np.fft.rfftfreq(n_fft, 1 / rate)
    octave = np.digitize(hertz, rate / np.array([16, 8, 4]))
    banks = [
        gammatone_bank(rate, n_fft, GAMMATONE_BANDS),
        mel_bank(rate, n_fft, MFCC_BANDS),
        mel_bank(rate, n_fft, MEL_BANDS),
        octave == np.arange(SUBBANDS)[:, None],
        hertz,
        hertz**2,
    ]
    return np.vstack(banks).T.astype(np.float32)


def _cepstrum(bands: np.ndarray) -> np.ndarray:
    return decibels(bands) @ _cosines(bands.shape[1])


@cache
def _cosines(size: int) -> np.ndarray:
    """The orthonormal DCT-II."""
    cosines = np.cos(np.pi / size * np.outer(np.arange(size) + 0.5, np.arange(size)))
    return (cosines / np.linalg.norm(cosines, axis=0)).astype(np.float32)


def _with_derivatives(values: np.ndarray) -> list[np.ndarray]:
    nearest = np.clip(np.arange(len(values)) + _OFFSETS[:, None], 0, len(values) - 1)
    return [values, *np.tensordot(_DERIVATIVES, values[nearest], 1)]
