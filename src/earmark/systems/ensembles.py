"""The two ensembles of the 2018 report: members split either the clips or the classes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from earmark.corpus.blocks import deal_clips
from earmark.learners.examples import Examples
from earmark.learners.learner import MAIN, Arrays, Job, Learner, Scorer, Scores
from earmark.learners.voting import majority
from earmark.model_size import ModelSize
from earmark.settings import Params, Section, Settings
from earmark.systems.dropcnn import DROPCNN, DROPCNN_SETTINGS, LOGMEL
from earmark.systems.system import Member


class EnsembleSettings(Settings):
    members: Annotated[int, Field(ge=3, le=200)]


ENSEMBLE_SETTINGS = Section(
    "ensemble",
    EnsembleSettings,
    """
ensemble:
  members: 5  # dropcnn_partial takes the nearest divisor of the number of scenes
""",
)


@dataclass(frozen=True)
class _Share:
    """One of `count` copies of a learner, each of which leaves a different part out."""

    learner: Learner
    index: int
    count: int

    @property
    def epochs(self) -> int:
        return self.learner.epochs

    @property
    def may_use_gpu(self) -> bool:
        return self.learner.may_use_gpu

    def measure_size(self, arrays: Arrays) -> ModelSize:
        return self.learner.measure_size(arrays)


class ClipShare(_Share):
    def fit(self, examples: Examples, job: Job) -> Arrays:
        rng = np.random.default_rng(job.split_seed)
        blocks = deal_clips(examples.locations, examples.labels, self.count, rng)
        return self.learner.fit(examples.subset(blocks != self.index), job)

    def restore(self, arrays: Arrays) -> Scorer:
        return self.learner.restore(arrays)


class ClassShare(_Share):
    def knows(self, classes: int) -> np.ndarray:
        return np.arange(classes) % self.count != self.index

    def fit(self, examples: Examples, job: Job) -> Arrays:
        known = self.knows(examples.classes)
        own = examples.subset(known[examples.labels])
        own = replace(own, labels=(np.cumsum(known) - 1)[own.labels], classes=int(known.sum()))
        return self.learner.fit(own, job) | {"known": known}

    def restore(self, arrays: Arrays) -> Scorer:
        scorer, known = self.learner.restore(arrays), arrays["known"]

        def score(inputs: np.ndarray) -> Scores:
            logits = np.full((len(inputs), len(known)), -np.inf, np.float32)
            logits[:, known] = scorer(inputs)[MAIN]
            return {MAIN: logits}

        return score


def class_shares(classes: int, wanted: int) -> int:
    """The number of members nearest to `wanted` that can leave out equal parts of the classes.

    With three or more, the members that know a class outvote the one that does not.
    """
    divisors = [count for count in range(3, classes + 1) if classes % count == 0]
    return min(divisors, key=lambda count: abs(count - wanted))


def vote(params: Params, scores: Mapping[str, Scores]) -> Scores:
    return {MAIN: majority(np.array([member[MAIN] for member in scores.values()]))}


def _members(
    share: type[ClipShare | ClassShare], params: Params, classes: int
) -> dict[str, Member]:
    count = ENSEMBLE_SETTINGS.read(params).members
    count = class_shares(classes, count) if share is ClassShare else count
    network = DROPCNN_SETTINGS.read(params)
    return {f"member{n + 1}": Member(LOGMEL, share(network, n, count)) for n in range(count)}


DROPCNN_ENSEMBLE = replace(
    DROPCNN,
    name="dropcnn_ensemble",
    title="DropCNN ensemble",
    summary="2018: a vote of dropout CNNs that each leave some locations out",
    sections=[DROPCNN_SETTINGS, ENSEMBLE_SETTINGS],
    members=lambda params, classes: _members(ClipShare, params, classes),
    combine=vote,
    description={**DROPCNN.description, "decision_making": "majority vote"},
)
DROPCNN_PARTIAL = replace(
    DROPCNN_ENSEMBLE,
    name="dropcnn_partial",
    title="DropCNN partial",
    summary="2018: a vote of dropout CNNs that each leave some classes out",
    members=lambda params, classes: _members(ClassShare, params, classes),
    min_scenes=3,
)
