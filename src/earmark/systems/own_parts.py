"""A user's function, classifier or network as an input or a learner, with its faults explained."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from earmark.errors import CustomCodeError
from earmark.inputs.input import CLIP_FORMAT, Extracted, make_reference_signal
from earmark.learners.epochs import Epochs
from earmark.learners.estimator import Estimator
from earmark.learners.examples import Examples
from earmark.learners.learner import MAIN, Arrays, Job, Learner, Scorer, Scores
from earmark.learners.network import NetworkLearner
from earmark.model_size import ModelSize
from earmark.settings import Params
from earmark.systems.user_code import Named, blaming

if TYPE_CHECKING:
    from earmark.learners.networks.training import Network, Optimizer


@dataclass(frozen=True)
class OwnFunction:
    named: Named

    def __call__(self, waveform: np.ndarray, rate: int) -> np.ndarray:
        with blaming(self.named.path):
            result = self._function(waveform.copy(), rate)  # other inputs read the same samples
            if (array := np.asarray(result)).dtype.kind not in "biuf" or not array.size:
                raise CustomCodeError(
                    f"it must return an array of real numbers, not {result!r:.40}"
                )
            if not np.isfinite(array := np.atleast_1d(array).astype(np.float32)).all():
                raise CustomCodeError("it returns NaN or infinite values")
        return array

    def __getstate__(self) -> dict[str, Any]:
        return {"named": self.named}  # a worker loads the code for itself

    @cached_property
    def _function(self) -> Any:
        return self.named.load()


@dataclass(frozen=True)
class OwnInput(Extracted):
    function: OwnFunction

    def compute_reference(self, params: Params) -> np.ndarray:
        """A user's function may need a clip's exact length, and its first axis may not be time."""
        clip_format = CLIP_FORMAT.read(params)
        seconds = clip_format.samples / clip_format.sample_rate
        signal = make_reference_signal(clip_format.sample_rate, seconds=seconds)
        return self.extract([signal], params)[0]

    def matches_reference(self, actual: np.ndarray, stored: np.ndarray) -> bool:
        """The tolerance is relative, since the scale of a user's feature is unknown."""
        tolerance = 1e-4 * np.abs(stored).max()
        return actual.shape == stored.shape and np.allclose(actual, stored, 2e-3, tolerance)

    @property
    def code(self) -> list[Path]:
        return [Path(__file__), *self.function.named.files]


class BuiltNetwork(NetworkLearner):
    make: Any

    def build(self, shape: tuple[int, ...], classes: int) -> Network:
        from earmark.learners.networks.training import checked

        return checked(self.make(shape, classes), shape, classes)

    def fit(self, examples: Examples, job: Job) -> Arrays:
        networks = [self.build(examples.shape, examples.classes) for _ in range(2)]
        first, second = ({id(w) for w in network.trainable_weights} for network in networks)
        if first & second:
            raise CustomCodeError(
                "it returns the same trainable layers on each call, so one fold would start from "
                "what another has learnt. Create the layers inside the function"
            )
        return super().fit(examples, job)

    def optimizer(self, epochs: Epochs) -> Optimizer:
        from earmark.learners.networks.training import adam

        return adam(epochs, self.learning_rate, decay=True)


@dataclass(frozen=True)
class OwnLearner:
    """With `training` settings it is a network, and otherwise a classifier."""

    named: Named
    options: dict[str, Any]
    training: dict[str, Any] | None = None
    may_use_gpu: ClassVar[bool] = True

    @property
    def epochs(self) -> int:
        return self.training["epochs"] if self.training else 1

    def fit(self, examples: Examples, job: Job) -> Arrays:
        with blaming(self.named.path):
            return self._learner().fit(examples, job) | {"scenes": np.array(examples.classes)}

    def measure_size(self, arrays: Arrays) -> ModelSize:
        return self._learner().measure_size(arrays)

    def restore(self, arrays: Arrays) -> Scorer:
        with blaming(self.named.path):
            scorer = self._learner().restore(arrays)

        def score(inputs: np.ndarray) -> Scores:
            with blaming(self.named.path):
                logits, wanted = scorer(inputs)[MAIN], (len(inputs), int(arrays["scenes"]))
                if logits.shape != wanted:
                    raise CustomCodeError(f"its scores have the shape {logits.shape}, not {wanted}")
                if not np.isfinite(logits).all():
                    raise CustomCodeError("its scores hold NaN or infinite values")
            return {MAIN: logits}

        return score

    def _learner(self) -> Learner:
        if self.training:  # whose code a converted network does not need
            return BuiltNetwork(
                make=lambda *s: self.named.load()(*s, **self.options), **self.training
            )
        make = self.named.load()
        return Estimator(lambda: make(**self.options))
