"""Cut audio of any rate and length into clips of one rate and length."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from earmark.audio.decode import Source, opened
from earmark.audio.samples import pieces, remove_dc_offset, resampled
from earmark.settings import Settings

MIN_RATE, MAX_RATE = 4000, 384_000
MIN_CLIP_SECONDS, MAX_CLIP_SECONDS = 0.5, 120.0

Padding = Callable[[np.ndarray, int], np.ndarray]


class ClipFormat(Settings):
    """The form in which every system hears audio."""

    sample_rate: Annotated[int, Field(ge=MIN_RATE, le=MAX_RATE)]
    clip_seconds: Annotated[float, Field(ge=MIN_CLIP_SECONDS, le=MAX_CLIP_SECONDS)]

    @property
    def samples(self) -> int:
        return round(self.sample_rate * self.clip_seconds)

    def count_clips(self, seconds: float) -> int:
        """A last piece makes a clip if it is over half of one."""
        return max(1, int(np.ceil(seconds / self.clip_seconds - 0.5)))


@dataclass(frozen=True)
class Window:
    start: float
    stop: float
    waveform: np.ndarray


def looped(waveform: np.ndarray, samples: int) -> np.ndarray:
    """Repeat a short sound, fading its end into its start: silence or a click would time it."""
    overlap = min(len(waveform) // 10, samples - len(waveform))
    period = len(waveform) - overlap
    turn = np.linspace(0, np.pi / 2, overlap, dtype=np.float32)
    seam = np.cos(turn) * waveform[period:] + np.sin(turn) * waveform[:overlap]
    rest = np.resize(np.concatenate([seam, waveform[overlap:period]]), samples - period)
    return np.concatenate([waveform[:period], rest])


def with_silence(waveform: np.ndarray, samples: int) -> np.ndarray:
    return np.pad(waveform, (0, samples - len(waveform)))


def read_windows(
    source: Source,
    form: ClipFormat,
    pad: Padding = looped,
    hop: float | None = None,
    *,
    removes_dc_offset: bool = True,
) -> Iterator[Window]:
    """Cover a whole file with clips. The last ends where the file does, overlapping if it must."""
    size, rate = form.samples, form.sample_rate
    step = round(hop * rate) if hop else size
    prepare = remove_dc_offset if removes_dc_offset else np.asarray
    held, end, start = np.empty(0, np.float32), 0, 0
    with opened(source) as sound:
        for piece in pieces(resampled(sound.blocks, sound.rate, rate), size):
            held, end = np.concatenate([held[-size:], piece]), end + len(piece)
            while start + size <= end:
                waveform = prepare(held[start - end :][:size])
                yield Window(start / rate, (start + size) / rate, waveform)
                start += step
    if not start:
        yield Window(0.0, end / rate, pad(prepare(held), size))
    elif end - (start - step + size) >= 0.05 * size:  # less is an encoder's padding
        yield Window((end - size) / rate, end / rate, prepare(held[-size:]))
