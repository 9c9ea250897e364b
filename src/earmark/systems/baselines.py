"""The official baselines of 2017 and 2018."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from earmark.corpus.blocks import numbered
from earmark.inputs.logmel import logmel_input
from earmark.learners.epochs import Batches, Epochs
from earmark.learners.examples import Examples, standardised
from earmark.learners.learner import MAIN, Arrays, Job, Scores
from earmark.learners.network import NetworkLearner
from earmark.learners.voting import majority
from earmark.settings import Count, Section
from earmark.systems.system import System, single

if TYPE_CHECKING:
    from earmark.learners.networks.training import Network, Optimizer

CONTEXT_FRAMES = 5
POOL_CLIPS = 512


class Baseline(NetworkLearner):
    """Adam at a fixed rate, keeping the epoch that does best on held-out training locations."""

    held_out: Annotated[float, Field(ge=0, le=0.5)]
    patience: Count

    def optimizer(self, epochs: Epochs) -> Optimizer:
        from earmark.learners.networks.training import adam

        return adam(epochs, self.learning_rate, decay=False)

    def fit(self, examples: Examples, job: Job) -> Arrays:
        groups, rng = numbered(examples.locations), np.random.default_rng(job.seed)
        # Each class gives up its share of locations, but none gives up its last.
        is_held = np.zeros(len(examples), bool)
        for label in range(examples.classes):
            own = np.unique(groups[examples.labels == label])
            for group in rng.permutation(own)[: int(np.ceil(self.held_out * len(own)))]:
                tried = is_held | (groups == group)
                if len(np.unique(examples.labels[~tried])) == examples.classes:
                    is_held = tried
        held_out = examples.subset(is_held)
        return self.train(examples.subset(~is_held), job, held_out=held_out, patience=self.patience)


class Baseline2017(Baseline):
    def build(self, shape: tuple[int, ...], classes: int) -> Network:
        from earmark.learners.networks.spectrogram import baseline_2017

        return baseline_2017(CONTEXT_FRAMES * shape[-1], classes)

    def steps(self, examples: Examples) -> int:
        pools = examples.steps(POOL_CLIPS)
        return pools * -(-len(examples) * examples.shape[0] // (pools * self.batch_size))

    def batches(self, examples: Examples, scaler: Arrays, rng: np.random.Generator) -> Batches:
        """Frames, shuffled within pools of clips so that memory stays bounded."""
        steps = self.steps(examples) // examples.steps(POOL_CLIPS)
        for images, targets in examples.shuffled(POOL_CLIPS, rng):
            frames = in_context(standardised(images, scaler))
            order = np.resize(rng.permutation(np.prod(frames.shape[:2])), (steps, self.batch_size))
            for clips, times in zip(*np.divmod(order, frames.shape[1]), strict=True):
                yield frames[clips, times], targets[clips]

    def rows(self, inputs: np.ndarray) -> np.ndarray:
        return in_context(inputs).reshape(-1, CONTEXT_FRAMES * inputs.shape[-1])

    def score(self, outputs: np.ndarray, clips: int) -> Scores:
        return {MAIN: majority(outputs.reshape(clips, -1, outputs.shape[-1]).swapaxes(0, 1))}


class Baseline2018(Baseline):
    def build(self, shape: tuple[int, ...], classes: int) -> Network:
        from earmark.learners.networks.spectrogram import baseline_2018

        return baseline_2018(shape, classes)


def in_context(images: np.ndarray) -> np.ndarray:
    """Each frame with its neighbours: (clips, frames, context * bands)."""
    clips, _, bands = images.shape
    padded = np.pad(images, [(0, 0), (CONTEXT_FRAMES // 2,) * 2, (0, 0)], "edge")
    return sliding_window_view(padded.reshape(clips, -1), CONTEXT_FRAMES * bands, axis=1)[
        :, ::bands
    ]


LOGMEL = logmel_input(
    "baseline_logmel",
    """
baseline_logmel:
  bands: 40
  hop_seconds: 0.02
""",
)
SETTINGS_2017 = Section(
    "baseline2017",
    Baseline2017,
    """
baseline2017:
  batch_size: 256
  learning_rate: 0.001
  held_out: 0.1  # the share of training locations that choose the best epoch
  fast:
    epochs: 40
    patience: 10
  paper:
    epochs: 200
    patience: 200
""",
)
SETTINGS_2018 = Section(
    "baseline2018",
    Baseline2018,
    """
baseline2018:
  batch_size: 16
  learning_rate: 0.001
  held_out: 0.3
  fast:
    epochs: 40
    patience: 10
  paper:
    epochs: 200
    patience: 200
""",
)


def _system(year: int, section: Section[Baseline], method: str, decision: str | None) -> System:
    summary = f"The official {year} baseline: {method} on 40 log-mel bands"
    return single(
        *(section.name, f"Baseline {year}", summary, section, LOGMEL),
        acoustic_features="log-mel energies",
        machine_learning_method=method,
        decision_making=decision,
    )


BASELINE_2017 = _system(2017, SETTINGS_2017, "MLP", "majority vote")
BASELINE_2018 = _system(2018, SETTINGS_2018, "CNN", None)
