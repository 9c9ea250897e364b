"""What a recording sounds like, in a form that is small enough to keep for a whole corpus."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from earmark.audio.band import band_of, coarse_spectrum, measure_ultrasonic_fraction
from earmark.audio.samples import frame_powers, pieces, resampled
from earmark.compiled import kernel

RATE, FRAME, HOP = 16_000, 1024, 256
STRETCH = 2048 * HOP  # samples that are heard at once
DEPTH = 1e-7  # a power this far below the rest is silence
# Bands are single bins at first, and then widen.
BAND_EDGES = np.unique(np.rint(np.geomspace(9, FRAME // 2 + 8, 97) - 8).astype(int))
AMBIENCE_SIZE = 2 * (len(BAND_EDGES) - 1)

PEAK_BINS = 256  # up to 4 kHz, which outlasts a telephone
PEAK_FRAMES_APART, PEAK_BINS_APART = 5, 8
PEAK_RISE = 3.0  # times a bin's usual power, which no steady tone reaches
PEAKS_A_FRAME, PEAKS_ALWAYS_KEPT = 0.5, 150


@dataclass(frozen=True)
class Imprint:
    ambience: np.ndarray  # the mean spectrum and noise floor in dB, level aside; none in silence
    peaks: np.ndarray  # (frame, bin, strength) of the points that stand out, in order of time
    band: float  # the highest frequency that was stored
    ultrasonic_fraction: float = 0.0  # of the power


def take_imprint(blocks: Iterable[np.ndarray], rate: int) -> Imprint:
    total_power = coarse_spectrum(np.empty(0))
    sample_count = 0

    def sampled() -> Iterator[np.ndarray]:
        nonlocal sample_count
        for piece in pieces(blocks, 2**16):
            total_power[:] += len(piece) * coarse_spectrum(piece)
            sample_count += len(piece)
            yield piece

    spectra, weights, peaks = [], [], [np.empty((0, 3), np.int32)]
    for number, stretch in enumerate(pieces(resampled(sampled(), rate, RATE), STRETCH)):
        power = frame_powers(stretch, FRAME, HOP)
        energy = power.sum(axis=1)
        if (sounding := energy > DEPTH * energy.max()).any():
            power += DEPTH * energy[sounding].mean() / power.shape[1]
            heard = power if sounding.all() else power[sounding]
            spectra.append(_ambience(heard))
            weights.append(len(heard))
            peaks.append(_peaks(power, heard) + np.array([number * STRETCH // HOP, 0, 0], "i4"))
    ambience = np.average(spectra, 0, weights).astype(np.float16) if spectra else np.empty(0)
    bandwidth_hz = band_of(total_power / max(sample_count, 1), rate)
    ultrasonic_fraction = measure_ultrasonic_fraction(total_power, rate)
    return Imprint(ambience, np.concatenate(peaks), bandwidth_hz, ultrasonic_fraction)


def _ambience(power: np.ndarray) -> np.ndarray:
    bands = np.add.reduceat(power, BAND_EDGES, axis=1)[:, :-1] / np.diff(BAND_EDGES).astype("f4")
    levels = 10 * np.log10([bands.mean(axis=0), _quantile(bands, 0.1)])
    return (levels - levels.mean(axis=1, keepdims=True)).ravel()


def _quantile(rows: np.ndarray, share: float) -> np.ndarray:
    return np.sort(np.ascontiguousarray(rows.T))[:, int(share * len(rows))]


def _peaks(power: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """The strongest local maxima. Each bin is measured against itself, so a filter moves none."""
    usual = _quantile(heard[::2, :PEAK_BINS], 0.5)
    # A band that is all but empty holds only what a codec or rounding put there.
    usual = np.maximum(usual, 1e-5 * heard[:, :PEAK_BINS].mean())
    peaks = _local_maxima(power[:, :PEAK_BINS] / usual)
    most = max(PEAKS_ALWAYS_KEPT, int(PEAKS_A_FRAME * len(power)))
    return peaks[np.sort(np.argsort(-peaks[:, 2], kind="stable")[:most])]


@kernel
def _local_maxima(rise: np.ndarray) -> np.ndarray:
    peaks, count = np.empty((rise.size, 3), np.int32), 0
    for frame in range(len(rise)):
        for column in range(rise.shape[1]):
            height = rise[frame, column]
            if height > PEAK_RISE and _is_highest(rise, frame, column):
                for place, value in enumerate((frame, column, int(100 * np.log(height)))):
                    peaks[count, place] = value
                count += 1
    return peaks[:count].copy()


@kernel
def _is_highest(rise: np.ndarray, frame: int, column: int) -> bool:
    # Most points lose to their nearest neighbours, so those are asked first.
    for frames, bins in (1, 1), (PEAK_FRAMES_APART, PEAK_BINS_APART):
        for row in range(max(frame - frames, 0), min(frame + frames + 1, len(rise))):
            for other in range(max(column - bins, 0), min(column + bins + 1, rise.shape[1])):
                if rise[row, other] > rise[frame, column]:
                    return False
    return True
