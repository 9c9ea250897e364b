"""What an input is, and the plain kind: one array from each clip."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from earmark.audio.clips import ClipFormat
from earmark.model_size import ModelSize
from earmark.settings import Params, Section, Settings

CLIP_FORMAT = Section("data", ClipFormat)
CLIP_KEYS = ["data.sample_rate", "data.clip_seconds"]
SPLIT_KEYS = ["seed", "profile", "data.folds"]  # that shape whatever is fitted

Extracts = Mapping[str, np.ndarray]  # of some clips, by the input's name
# Views on disk, and some clips' rows: the same in all views, or a list for each.
Stored = tuple[Sequence[np.ndarray], np.ndarray]
ABSENT = -1  # in place of a row, where a view lacks a clip


class Input(Protocol):
    """`work` is the folder that the stages write to."""

    needs_audio: ClassVar[bool]  # or else it is fitted on each split, from its sources

    @property
    def name(self) -> str: ...

    @property
    def section(self) -> Section[Settings] | None: ...

    @property
    def sources(self) -> Sequence[Input]:
        """The inputs that it is made from."""

    @property
    def keys(self) -> list[str]:
        """The params that shape it."""

    @property
    def command(self) -> str:
        """The arguments of `earmark stage` that write it."""

    @property
    def code(self) -> list[Path]: ...

    def output(self, work: Path) -> Path: ...

    def training(self, work: Path, split: str, clips: np.ndarray) -> Stored: ...

    def test(self, work: Path, split: str, clips: np.ndarray) -> Stored: ...

    def fitted_files(self, work: Path, split: str) -> list[Path]:
        """What a model must carry to compute it."""

    def report(self, work: Path, split: str) -> dict[str, Any]:
        """What fitting it showed."""

    def restore(self, model: Path) -> Callable[[Extracts], np.ndarray]: ...

    def measure_size(self, model: Path, params: Params) -> ModelSize:
        """Return the size of what it has fitted or loaded, in the model's directory."""

    def stand_in(self, extracts: Extracts, scenes: int) -> np.ndarray:
        """Arrays like its own, to try a learner on before anything has been fitted."""

    def with_copies(self) -> Input:
        """The same, with degraded copies of the training clips."""


@dataclass(frozen=True)
class Extracted:
    """A function of a waveform and its rate. With a section, it takes those settings first."""

    name: str
    function: Callable[..., np.ndarray]
    section: Section[Settings] | None = None
    needs: Sequence[str] = ()  # packages, beyond those of any model
    batch: ClassVar[int] = 1  # clips that are best extracted together
    copy_share: ClassVar[float] = 1  # of the degraded copies that are asked for
    needs_audio: ClassVar[bool] = True
    sources: ClassVar[Sequence[Input]] = ()

    def extract(self, waveforms: Sequence[np.ndarray], params: Params) -> np.ndarray:
        """The one path from clips to their arrays, for training and prediction alike."""
        settings = [self.section.read(params)] if self.section else []
        rate = CLIP_FORMAT.read(params).sample_rate
        return np.array([self.function(*settings, waveform, rate) for waveform in waveforms])

    def compute_reference(self, params: Params) -> np.ndarray | None:
        """Return its values for a fixed signal, which a model stores and checks as it loads."""
        signal = make_reference_signal(CLIP_FORMAT.read(params).sample_rate, seconds=2)
        [array] = self.extract([signal], params)
        return np.atleast_2d(array).mean(axis=0, dtype=np.float64)

    def matches_reference(self, actual: np.ndarray, stored: np.ndarray) -> bool:
        return actual.shape == stored.shape and np.allclose(actual, stored, rtol=2e-3, atol=0.03)

    def outside_data(self, params: Params) -> list[str]:
        return []

    def get_external_paths(self, params: Params, project_directory: Path) -> list[Path]:
        """Return the user's directories that it reads. `params` may be incomplete."""
        return []

    def measure_size(self, model: Path, params: Params) -> ModelSize:
        return ModelSize()

    def pin(self, params: Params, work: Path) -> None:
        """Write down exactly what its outside data is, as its fitted files."""

    def pinned(self, params: Params, folder: Path) -> Params:
        """The params, held to the fitted files in `folder`."""
        return params

    def bundle(self, model: Path) -> None:
        """Put its outside data in a model's folder."""

    @property
    def keys(self) -> list[str]:
        return ["profile", *CLIP_KEYS, *([self.section.name] if self.section else [])]

    @property
    def command(self) -> str:
        return f"extract {self.name}"

    @property
    def code(self) -> list[Path]:
        return [Path(inspect.getfile(self.function))]

    def output(self, work: Path) -> Path:
        return work / f"{self.name}.npy"

    def training(self, work: Path, split: str, clips: np.ndarray) -> Stored:
        return [mapped(self.output(work))], clips

    test = training

    def fitted_files(self, work: Path, split: str) -> list[Path]:
        return []

    def report(self, work: Path, split: str) -> dict[str, Any]:
        return {}

    def restore(self, model: Path) -> Callable[[Extracts], np.ndarray]:
        return lambda extracts: extracts[self.name]

    def stand_in(self, extracts: Extracts, scenes: int) -> np.ndarray:
        return extracts[self.name]

    def with_copies(self) -> Input:
        from earmark.inputs.copies import Copies

        return Copies(self)


def make_reference_signal(sample_rate: int, *, seconds: float) -> np.ndarray:
    """Return a pulsed chirp in noise, which is the same in every release."""
    time = np.arange(round(seconds * sample_rate)) / sample_rate
    # NumPy keeps the legacy generator's stream the same in every release.
    noise = np.random.RandomState(0).standard_normal(len(time))
    chirp = np.sin(2 * np.pi * 500 * time**2) * (time % 0.5 < 0.2)
    return (0.02 * noise + 0.2 * chirp).astype(np.float32)


def with_sources(inputs: Iterable[Input]) -> list[Input]:
    """Each input once, after those that it is made from."""
    found = (each for own in inputs for each in [*with_sources(own.sources), own])
    return list({each.name: each for each in found}.values())


def extracted(inputs: Iterable[Input]) -> list[Extracted]:
    """What must be taken from the audio for these inputs."""
    return [each for each in with_sources(inputs) if isinstance(each, Extracted)]


def mapped(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r"))
