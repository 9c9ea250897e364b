"""Augmentation: degraded copies of each training clip, which learners see as more views of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any, ClassVar
from zlib import crc32

import numpy as np

from earmark.inputs.input import ABSENT, CLIP_FORMAT, Extracted, Extracts, Input, Stored, mapped
from earmark.model_size import ModelSize
from earmark.settings import Count, Params, Section, Settings

ENOUGH_COPIES = 50_000
GOLDEN_RATIO = 1.618033988749895


class Augmentation(Settings):
    copies: Count

    def of_corpus(self, clips: int) -> Augmentation:
        """A large corpus gets fewer copies of each clip, down to one."""
        return Augmentation(copies=min(self.copies, ceil(ENOUGH_COPIES / clips)))


def has_copies(clips: int) -> np.ndarray:
    """For each clip of a corpus. The golden ratio keeps step with no pattern in a listing."""
    return np.arange(clips) * GOLDEN_RATIO % 1 < ENOUGH_COPIES / clips


AUGMENTATION = Section(
    "augmentation",
    Augmentation,
    """
augmentation:  # for the systems that have `augment: true`
  copies: 4  # degraded ones, of each training clip; fewer past 50,000 in all
""",
)


@dataclass(frozen=True)
class Copies:
    """An extracted input with copies. A copy is found by its original, so it shares its fold."""

    base: Extracted
    section: ClassVar[Section[Settings]] = AUGMENTATION
    needs_audio: ClassVar[bool] = True
    batch: ClassVar[int] = 1

    def extract(self, waveforms: Sequence[np.ndarray], params: Params) -> np.ndarray:
        """The base's arrays of each clip's copies, which the clip and the seed alone decide."""
        from earmark.audio.degrade import degraded

        count = ceil(AUGMENTATION.read(params).copies * self.base.copy_share)
        rate, arrays = CLIP_FORMAT.read(params).sample_rate, []
        for waveform in waveforms:
            seeds = ([params["seed"], crc32(waveform.tobytes()), n] for n in range(count))
            copies = [degraded(waveform, rate, np.random.default_rng(seed)) for seed in seeds]
            arrays.append(self.base.extract(copies, params))
        return np.array(arrays)

    @property
    def name(self) -> str:
        return f"{self.base.name}_copies"

    @property
    def sources(self) -> Sequence[Input]:
        return [self.base]

    @property
    def keys(self) -> list[str]:
        return ["seed", *self.base.keys, AUGMENTATION.name]

    @property
    def command(self) -> str:
        return f"extract {self.name}"

    @property
    def code(self) -> list[Path]:
        return [Path(__file__), *self.base.code]

    def output(self, work: Path) -> Path:
        return work / f"{self.name}.npy"

    def training(self, work: Path, split: str, clips: np.ndarray) -> Stored:
        [originals], rows = self.base.training(work, split, clips)
        copies, is_copied = mapped(self.output(work)).swapaxes(0, 1), has_copies(len(originals))
        own = np.where(is_copied, is_copied.cumsum() - 1, ABSENT)[rows]
        return [originals, *copies], np.array([rows, *[own] * len(copies)])

    def test(self, work: Path, split: str, clips: np.ndarray) -> Stored:
        return self.base.test(work, split, clips)

    def fitted_files(self, work: Path, split: str) -> list[Path]:
        return self.base.fitted_files(work, split)

    def report(self, work: Path, split: str) -> dict[str, Any]:
        return {}

    def restore(self, model: Path) -> Callable[[Extracts], np.ndarray]:
        return self.base.restore(model)

    def measure_size(self, model: Path, params: Params) -> ModelSize:
        return self.base.measure_size(model, params)

    def stand_in(self, extracts: Extracts, scenes: int) -> np.ndarray:
        return self.base.stand_in(extracts, scenes)

    def with_copies(self) -> Input:
        return self
