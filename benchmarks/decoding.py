"""Decoding a folder to mono, beside libsndfile, on all cores."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from joblib import Parallel, delayed

from benchmarks.timing import seconds, show
from earmark.audio.decode import opened

FILES = 100


def main() -> None:
    rows = []
    for length, rate, channels in (10, 44_100, 2), (1, 16_000, 1):
        sound = 0.05 * np.random.default_rng(0).standard_normal((length * rate, channels))
        for suffix in "wav", "flac", "mp3":
            with TemporaryDirectory() as folder:
                soundfile.write(path := Path(folder, f"a.{suffix}"), sound, rate)
                times = [_milliseconds(read, path) for read in (_ours, _libsndfile)]
            rows.append([f"{suffix}, {length} s, {rate} Hz, {channels} channels", *times])
    show(["File", "Earmark, ms", "libsndfile, ms"], rows)


def _milliseconds(read: Callable[[Path], int], path: Path) -> float:
    jobs = [delayed(read)(path)] * FILES
    return seconds(lambda: Parallel(-1, backend="threading")(jobs)) * 1000 / FILES


def _ours(path: Path) -> int:
    with opened(path) as sound:
        return sum(map(len, sound.blocks))


def _libsndfile(path: Path) -> int:
    with soundfile.SoundFile(path) as file:
        mix = np.full(file.channels, 1 / file.channels, np.float32)
        return sum(len(b @ mix) for b in file.blocks(2**16, dtype="float32", always_2d=True))
