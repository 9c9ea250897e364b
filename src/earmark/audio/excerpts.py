"""One clip of a corpus, as a model heard it, for people to hear."""

import io
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile

from earmark.audio.clips import ClipFormat, Window, read_windows


def read_excerpt(folder: Path, name: str, form: ClipFormat) -> Window:
    """The clips of a longer file are named as `file.wav#t=10`, by the second where they start."""
    filename, _, start = (name, "", "0") if (folder / name).is_file() else name.rpartition("#t=")
    windows = read_windows(folder / filename, form)
    return next(islice(windows, round(float(start) / form.clip_seconds), None))


def flac_bytes(waveform: np.ndarray, rate: int) -> bytes:
    """At a level that can be heard, with at most 40 dB of gain."""
    level = 0.7 / max(np.abs(waveform).max(), 0.007)
    soundfile.write(file := io.BytesIO(), level * waveform, rate, "PCM_16", format="FLAC")
    return file.getvalue()
