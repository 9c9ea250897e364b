"""A whole trained model: from audio to scene probabilities."""

from __future__ import annotations  # so that `inspect.signature` needs no heavy import

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import ThreadpoolController

from earmark.audio.band import band_of, coarse_spectrum
from earmark.audio.clips import Window, looped, read_windows, with_silence
from earmark.audio.decode import Source
from earmark.audio.given import Audio, named_sources, unreadable
from earmark.errors import AudioError, IncompatibleModelError, UsageError, reading
from earmark.inputs.input import CLIP_FORMAT, extracted
from earmark.learners.learner import MAIN
from earmark.model_size import ModelSize
from earmark.probabilities import softmax
from earmark.settings import Params
from earmark.systems.calibration import familiarity
from earmark.systems.checksums import verify_checksums
from earmark.systems.hearing import Hearing, WindowScore
from earmark.systems.storage import (
    check_features,
    measure_model,
    model_folder,
    read_manifest,
    read_part,
)
from earmark.systems.table import stored_system

if TYPE_CHECKING:
    import pandas as pd

BATCH_SAMPLES, BATCH_SECONDS, BATCH_WINDOWS = 2**24, 300, 64  # the most of each
LEAST_PART = 8  # windows that are worth a thread
PROBABILITY_PREFIX, UNKNOWN = "probability_", "unknown"
IS_UNKNOWN = "is_unknown"
NARROW = 0.6  # of the band that a model was trained on

Verdict = dict[str, Any]


class Model:
    """`audio` is a path, a folder, a file's bytes, an array of samples, or a list of those.

    An array needs its `sample_rate`. Audio that is less familiar than all but the share `unknown`
    of the model's held-out clips is called `unknown`.
    """

    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        self.folder = folder
        self.system, stored = stored_system(folder), manifest["params"]
        sections = CLIP_FORMAT, *self.system.all_sections
        self.params: Params = {section.name: section.stored(stored) for section in sections}
        self.scenes: list[str] = manifest["scenes"]
        self.temperature: float = manifest["temperature"]
        self.clip_format = CLIP_FORMAT.read(self.params)
        # Format 1 has none of these, and gives silence a scene.
        self._familiarity: list[float] = manifest.get("familiarity", [])
        self._knows_silence: bool = manifest.get("knows_silence", True)
        self.band: float = manifest.get("band", self.clip_format.sample_rate / 2)
        self._padding = with_silence if manifest["format"] == 1 else looped
        self._removes_dc_offset = manifest["format"] >= 3
        for reads in extracted(self.system.inputs):
            self.params = reads.pinned(self.params, folder)
        check_features(folder, self.system, self.params)
        self.members = self.system.members(self.params, len(self.scenes))
        self._inputs = {reads.name: reads.restore(folder) for reads in self.system.inputs}
        self._scorers = {
            name: member.learner.restore(read_part(folder, name))
            for name, member in self.members.items()
        }
        self._libraries = ThreadpoolController()

    @classmethod
    def of(cls, folder: Path) -> Model:
        """The model in a package, or in a folder of the pipeline."""
        verify_checksums(folder)
        with reading(f"A part of the model in {folder}"):
            return cls(model_folder(folder))

    def predict(
        self, paths: Audio, sample_rate: int | None = None, *, unknown: float = 0
    ) -> pd.DataFrame:
        """A row for each recording: `filename`, `scene_label`, probabilities, `is_unknown`."""
        least, heard = self.least_familiarity(unknown), self._heard(paths, sample_rate)
        return self._table([], ((name, self.verdict(whole, least)) for name, whole in heard))

    def timeline(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        hop: float | None = None,
        segments: bool = False,
        unknown: float = 0,
    ) -> pd.DataFrame:
        """A row for each window, `hop` seconds apart, or for each segment of one scene."""
        least, heard = self.least_familiarity(unknown), self._heard(audio, sample_rate, hop)
        rows = ((n, row) for n, whole in heard for row in self.verdicts(whole, least, segments))
        return self._table(["start", "stop"], rows)

    def embed(self, audio: Audio, sample_rate: int | None = None) -> np.ndarray:
        """A vector for each recording: what the model's members read, averaged over time."""
        vectors = []
        for name, source in named_sources(audio, sample_rate):
            total, count, windows = np.zeros(()), 0, self.windows(source)
            try:
                while batch := [window.waveform for window in islice(windows, self._batch_size)]:
                    arrays = self.inputs(batch).values()
                    flat = [a.reshape(len(a), -1, a.shape[-1]).mean(axis=1) for a in arrays]
                    total, count = total + np.hstack(flat).sum(axis=0), count + len(batch)
            except AudioError as error:
                raise unreadable(name, error) from None
            vectors.append(total / count)
        return np.array(vectors, np.float32)

    def measure_size(self) -> ModelSize:
        return measure_model(self.folder, self.system, self.params, len(self.scenes))

    def least_familiarity(self, share: float) -> float:
        """The familiarity that this share of held-out clips fell below."""
        if not 0 <= share < 1:
            raise UsageError(f"unknown must be a share from 0 to below 1, and is {share}.")
        if share and not self._familiarity:
            raise IncompatibleModelError("This model is too old to answer unknown. Train it again.")
        steps = np.linspace(0, 1, len(self._familiarity))
        return float(np.interp(share, steps, self._familiarity)) if share else -np.inf

    def verdict(self, heard: Hearing, least: float = -np.inf) -> Verdict:
        """`is_unknown` tells that answer from a scene of the same name."""
        probabilities, is_unknown = heard.probabilities, heard.is_unknown(least)
        return {
            "scene_label": UNKNOWN if is_unknown else self.scenes[probabilities.argmax()],
            "probability": float(probabilities.max()),
            "probabilities": dict(zip(self.scenes, probabilities.tolist(), strict=True)),
            IS_UNKNOWN: is_unknown,
        }

    def verdicts(self, heard: Hearing, least: float, segments: bool) -> Iterator[Verdict]:
        """One for each window, or for each segment."""
        parts = heard.each_window()
        if segments:
            parts = list(heard.segments([part.is_unknown(least) for part in parts]))
        return ({"start": p.start, "stop": p.stop, **self.verdict(p, least)} for p in parts)

    def lacks_treble(self, heard: Hearing) -> bool:
        bands = [window.band for window in heard.windows if not window.is_silent]
        return bool(bands) and max(bands) < NARROW * self.band

    def hear(
        self,
        sources: Iterable[Source],
        hop: float | None = None,
        report: Callable[[float], None] = lambda seconds: None,
    ) -> Iterator[Hearing | AudioError]:
        """Classify each source in turn. Only two batches of windows are in memory at a time."""
        longest = self.clip_format.clip_seconds
        if hop is not None and not 0.01 <= hop <= longest:
            raise UsageError(f"The hop must be from 0.01 s to a window's {longest:g} s.")
        for _, numbered in groupby(self._scores(sources, hop), key=itemgetter(0)):
            windows = []
            for _, outcome in numbered:
                if isinstance(outcome, WindowScore):
                    windows.append(outcome)
                    report(outcome.stop)
            yield outcome if isinstance(outcome, AudioError) else Hearing.of(windows)

    def windows(self, source: Source, hop: float | None = None) -> Iterator[Window]:
        return read_windows(
            source, self.clip_format, self._padding, hop, removes_dc_offset=self._removes_dc_offset
        )

    def inputs(self, waveforms: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """What the members read, for a batch of clips."""

        def of_part(part: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
            own = extracted(self.system.inputs)
            extracts = {reads.name: reads.extract(part, self.params) for reads in own}
            return {name: compute(extracts) for name, compute in self._inputs.items()}

        size = max(LEAST_PART, -(-len(waveforms) // cpu_count()))
        parts = [waveforms[start : start + size] for start in range(0, len(waveforms), size)]
        with self._libraries.limit(limits=1, user_api="blas"):
            done = Parallel(len(parts), backend="threading")(map(delayed(of_part), parts))
        return {name: np.concatenate([part[name] for part in done]) for name in self._inputs}

    def logits(self, waveforms: Sequence[np.ndarray]) -> np.ndarray:
        inputs = self.inputs(waveforms)
        scores = {n: self._scorers[n](inputs[m.input.name]) for n, m in self.members.items()}
        return self.system.combine(self.params, scores)[MAIN].astype(np.float64)

    @property
    def _batch_size(self) -> int:
        samples = min(BATCH_SAMPLES, BATCH_SECONDS * self.clip_format.sample_rate)
        return min(max(samples // self.clip_format.samples, 1), BATCH_WINDOWS)

    def _heard(
        self, audio: Audio, rate: int | None, hop: float | None = None
    ) -> Iterator[tuple[str, Hearing]]:
        named = list(named_sources(audio, rate))
        for (name, _), heard in zip(named, self.hear((s for _, s in named), hop), strict=True):
            if isinstance(heard, AudioError):
                raise unreadable(name, heard)
            yield name, heard

    def _table(self, times: list[str], verdicts: Iterable[tuple[str, Verdict]]) -> pd.DataFrame:
        import pandas as pd

        keys = [*times, "scene_label", "probability"]
        rows = [
            [name, *map(verdict.get, keys), *verdict["probabilities"].values(), verdict[IS_UNKNOWN]]
            for name, verdict in verdicts
        ]
        return pd.DataFrame(rows, columns=["filename", *times, *output_columns(self.scenes)])

    def _scored(self, window: Window, logits: np.ndarray) -> WindowScore:
        band = band_of(coarse_spectrum(window.waveform), self.clip_format.sample_rate)
        is_silent = not window.waveform.any()
        return WindowScore(
            start=window.start,
            stop=window.stop,
            probabilities=softmax(logits / self.temperature),
            familiarity=float(familiarity(logits)),
            is_silent=is_silent,
            band=band,
            abstains=is_silent and not self._knows_silence,
        )

    def _scores(
        self, sources: Iterable[Source], hop: float | None
    ) -> Iterator[tuple[int, WindowScore | AudioError]]:
        """Batches run across files, so each outcome comes with its source's number."""
        windows = self._windows(sources, hop)
        with ThreadPoolExecutor(1) as reader:  # decodes the next batch while this one is scored
            coming = reader.submit(list, islice(windows, self._batch_size))
            while batch := coming.result():
                coming = reader.submit(list, islice(windows, self._batch_size))
                yield from self._batch_scores(batch)

    def _batch_scores(
        self, batch: list[tuple[int, Window | AudioError]]
    ) -> Iterator[tuple[int, WindowScore | AudioError]]:
        waveforms = [item.waveform for _, item in batch if isinstance(item, Window)]
        rows = iter(self.logits(waveforms) if waveforms else ())
        for number, item in batch:
            yield number, self._scored(item, next(rows)) if isinstance(item, Window) else item

    def _windows(
        self, sources: Iterable[Source], hop: float | None
    ) -> Iterator[tuple[int, Window | AudioError]]:
        for number, source in enumerate(sources):
            try:
                for window in self.windows(source, hop):
                    yield number, window
            except AudioError as error:
                yield number, error


def output_columns(scenes: Sequence[str]) -> list[str]:
    probability_columns = [PROBABILITY_PREFIX + scene for scene in scenes]
    return ["scene_label", "probability", *probability_columns, IS_UNKNOWN]
