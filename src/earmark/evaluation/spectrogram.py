"""A recording of any length as a spectrogram that fits a picture."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from earmark.audio.clips import Window
from earmark.inputs.logmel import LogMel

BANDS, HOP_SECONDS, RANGE_DB = 96, 0.016, 70
COLOURS = (0, 0, 4), (80, 18, 123), (182, 54, 121), (251, 136, 97), (252, 253, 191)


def spectrogram(
    windows: Iterable[Window], rate: int, span: tuple[float, float], columns: int
) -> np.ndarray:
    """Loudness from 0 to 1 between two times: (bands, at most `columns`), the lowest band first."""
    start, stop = span
    columns = min(columns, int((stop - start) / HOP_SECONDS / 1.05) + 1)
    totals, counts = np.zeros((columns, BANDS)), np.zeros(columns)
    for window in windows:
        decibels = LogMel(bands=BANDS, hop_seconds=HOP_SECONDS).extract(window.waveform, rate)
        times = window.start + np.linspace(0, len(window.waveform) / rate, len(decibels), False)
        places = ((times - start) / (stop - start) * columns).astype(np.intp)
        inside = places < columns  # a short file was padded
        np.add.at(totals, places[inside], 10 ** (decibels[inside].astype(float) / 10))
        np.add.at(counts, places[inside], 1)
    levels = 10 * np.log10(totals[counts > 0] / counts[counts > 0, None]).T
    top = max(levels.max(), levels.min() + RANGE_DB / 2)
    return np.clip(1 + (levels - top) / min(RANGE_DB, top - levels.min()), 0, 1)


def coloured(loudness: np.ndarray) -> Image.Image:
    steps = np.linspace(0, 1, len(COLOURS))
    channels = [np.interp(loudness[::-1], steps, channel) for channel in np.transpose(COLOURS)]
    return Image.fromarray(np.dstack(channels).astype(np.uint8))
