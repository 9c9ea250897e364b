"""Rank runs that were tested on the same clips, and say whether the best one's lead is real."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import mean, stdev
from typing import Any

import numpy as np

from earmark.evaluation.intervals import accuracy_interval, margin_of_error
from earmark.evaluation.published import Published, published_for
from earmark.evaluation.record import Corpus, Record
from earmark.evaluation.scores import Predictions
from earmark.hashing import fingerprint


@dataclass(frozen=True)
class ScoredRun:
    run_id: str
    record: Record
    predictions: Predictions
    aliases: Sequence[str] = ()
    is_current: bool = True  # it matches the params, corpus and code as they stand
    worst_stress: float | None = None
    version_suffix: str = ""  # keeps runs on an earlier corpus version in rows of their own


@dataclass(frozen=True)
class Lead:
    """By how much the best row beats another."""

    size: float
    margin: float
    is_real: bool

    @classmethod
    def of(cls, clips: Predictions, gain: np.ndarray, rivals: int) -> Lead:
        # Each further rival is another chance of a lucky lead, so the level rises (Bonferroni).
        margin = margin_of_error(clips, gain, level=1 - 0.05 / rivals)
        return cls(clips.mean(gain), margin, clips.mean(gain) > margin)


@dataclass
class Row:
    """The runs of one system that differ only in their seed, newest first."""

    system: str
    title: str
    accuracy: float
    interval: tuple[float, float]
    imported_accuracy: float | None  # before clips were relabelled or dropped, if any were
    fold_spread: float | None
    seed_spread: float | None
    seeds: list[int]
    log_loss: float | None
    training_seconds: float
    model_bytes: int
    aliases: list[str]
    run_ids: list[str]
    is_stale: bool
    outside_data: list[str]
    worst_stress: float | None
    scene_accuracy: dict[str, float]
    device_accuracy: dict[str, float]
    differing_params: dict[str, Any] = field(default_factory=dict)
    behind_best: Lead | None = None


@dataclass(frozen=True)
class Comparison:
    corpus: Corpus
    rows: list[Row]  # the best first
    published: list[Published]
    note: str = ""


def compare(runs: Sequence[ScoredRun]) -> list[Comparison]:
    """One comparison for each set of test clips. Current runs come first, then the newest."""
    tables: dict[str, dict[str, list[ScoredRun]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        row_key = variant_key(run.record) + run.version_suffix
        tables[run.record.corpus.test_key][row_key].append(run)
    return [_rank(list(variants.values())) for variants in tables.values()]


def variant_key(record: Record) -> str:
    return fingerprint([record.system, record.variant, record.corpus.test_key])


def _rank(groups: list[list[ScoredRun]]) -> Comparison:
    clips = groups[0][0].predictions
    groups.sort(key=lambda runs: -clips.mean(_correct(runs)))
    rows = [_row(runs) for runs in groups]
    variants = [runs[0].record.variant for runs in groups]
    for row, variant in zip(rows, variants, strict=True):
        peers = [v for other, v in zip(rows, variants, strict=True) if other.system == row.system]
        row.differing_params = {
            name: value
            for name, value in variant.items()
            if any(peer.get(name) != value for peer in peers)
        }
    for row, runs in zip(rows[1:], groups[1:], strict=True):
        row.behind_best = Lead.of(clips, _correct(groups[0]) - _correct(runs), len(rows) - 1)
    corpus = groups[0][0].record.corpus
    return Comparison(corpus, rows, published_for(corpus))


def _one_for_each_seed(runs: Sequence[ScoredRun]) -> list[ScoredRun]:
    """A model that was scored again, or trained again by a colleague, is not another seed."""
    first: dict[int, ScoredRun] = {}
    for run in runs:
        first.setdefault(run.record.params["seed"], run)
    return list(first.values())


def _correct(runs: Sequence[ScoredRun]) -> np.ndarray:
    """The share of seeds that get each clip right, with the clips in a fixed order."""
    return np.mean([run.predictions.correct for run in _one_for_each_seed(runs)], axis=0)


def _row(runs: list[ScoredRun]) -> Row:
    records = [run.record for run in _one_for_each_seed(runs)]
    clips, correct = runs[0].predictions, _correct(runs)
    stressed = [r.worst_stress for r in _one_for_each_seed(runs) if r.worst_stress is not None]
    losses = [record.metrics["log_loss"] for record in records if "log_loss" in record.metrics]
    imported = [r.score.imported_accuracy for r in records if r.score.imported_accuracy is not None]
    has_devices = bool(records[0].device_accuracy)
    return Row(
        system=records[0].system,
        title=records[0].title,
        accuracy=clips.mean(correct),
        interval=accuracy_interval(clips, correct),
        imported_accuracy=mean(imported) if imported else None,
        fold_spread=_spread(list(clips.mean_by(clips.fold, correct).values())),
        seed_spread=_spread([record.metrics["accuracy"] for record in records]),
        seeds=[record.params["seed"] for record in records],
        log_loss=mean(losses) if losses else None,
        training_seconds=mean(sum(record.seconds.values()) for record in records),
        model_bytes=records[0].model_bytes,
        aliases=[alias for run in runs for alias in run.aliases],
        run_ids=[run.run_id for run in runs],
        is_stale=not any(run.is_current for run in runs),
        outside_data=records[0].outside_data,
        worst_stress=mean(stressed) if stressed else None,
        scene_accuracy=clips.mean_by(clips.scene_label, correct),
        device_accuracy=clips.mean_by(clips.device, correct) if has_devices else {},
    )


def _spread(values: list[float]) -> float | None:
    return stdev(values) if len(values) > 1 else None
