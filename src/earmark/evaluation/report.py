"""How some models did on one set of recordings."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from earmark.evaluation.comparison import Lead
from earmark.evaluation.intervals import accuracy_interval
from earmark.evaluation.markup import table
from earmark.evaluation.scores import Predictions
from earmark.evaluation.tables import percent, verdict


@dataclass(frozen=True)
class Result:
    reference: str
    clips: Predictions  # one for each file
    scenes: list[str]  # that the model knows

    @property
    def accuracy(self) -> float:
        return self.clips.mean(self.clips.correct)

    @cached_property
    def interval(self) -> tuple[float, float]:
        return accuracy_interval(self.clips, self.clips.correct)

    @property
    def scene_accuracy(self) -> dict[str, float]:
        return dict(sorted(self.clips.mean_by(self.clips.scene_label, self.clips.correct).items()))

    @property
    def confusion(self) -> dict[str, list[int]]:
        """For each label, how often each of `scenes` was heard."""
        heard = np.searchsorted(self.scenes, self.clips.predicted)
        return {
            scene: np.bincount(
                heard[self.clips.scene_label == scene], None, len(self.scenes)
            ).tolist()
            for scene in self.scene_accuracy
        }


@dataclass(frozen=True)
class Report:
    name: str
    results: list[Result]  # the best first
    trained_on: list[str]  # files that were left out
    unknown_labels: dict[str, int]  # with how many files were left out for each
    notes: list[str]

    @cached_property
    def leads(self) -> list[Lead | None]:
        best, *others = self.results
        gains = (best.clips.correct.astype(float) - other.clips.correct for other in others)
        return [None, *(Lead.of(best.clips, gain, len(others)) for gain in gains)]

    def as_json(self) -> dict[str, Any]:
        keys = "reference", "accuracy", "interval", "scene_accuracy", "scenes", "confusion"
        models = [
            {key: getattr(result, key) for key in keys} | {"behind_best": lead and asdict(lead)}
            for result, lead in zip(self.results, self.leads, strict=True)
        ]
        facts = {key: getattr(self, key) for key in ("trained_on", "unknown_labels", "notes")}
        return {
            "source": self.name,
            "files": len(self.results[0].clips.fold),
            "models": models,
        } | facts

    def as_text(self) -> str:
        return "\n\n".join(filter(None, self._paragraphs()))

    def _paragraphs(self) -> Iterator[str]:
        best = self.results[0]
        counts = len(best.clips.fold), len(best.scene_accuracy), len(set(best.clips.identifier))
        yield "\n".join(
            [self.name + ": {} files, {} scenes, {} locations.".format(*counts), *self.notes]
        )
        rows = [
            [r.reference, percent(r.accuracy), " to ".join(map(percent, r.interval))]
            for r in self.results
        ]
        yield table([["Model", "Accuracy %", "95% interval"], *rows], "text")
        pairs = zip(self.results, self.leads, strict=True)
        yield "\n".join(verdict(best.reference, r.reference, lead) for r, lead in pairs if lead)
        for result in self.results:
            numbers, scores = map(str, range(1, len(result.scenes) + 1)), result.scene_accuracy
            rows = [
                [f"{scene} ({result.scenes.index(scene) + 1})", percent(scores[scene])]
                + [str(count or "") for count in counts]
                for scene, counts in result.confusion.items()
            ]
            key = [f"{n} is {s}" for n, s in enumerate(result.scenes, 1) if s not in scores]
            yield f"{result.reference}, with what it heard in the numbered columns:"
            yield table([["Label", "Accuracy %", *numbers], *rows], "text")
            yield ", ".join(key)
