"""What every learner with a Keras network shares: standardised input, training, stored weights."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from earmark.learners.epochs import Batches, Epochs
from earmark.learners.examples import Examples, standardised
from earmark.learners.learner import MAIN, NEEDS, Arrays, Job, Scorer, Scores, measure_float_arrays
from earmark.model_size import ModelSize
from earmark.settings import Count, Positive, SystemSettings

if TYPE_CHECKING:
    from earmark.learners.networks.training import Network, Optimizer

Run = Callable[[np.ndarray], np.ndarray]
GRAPH = "graph"


class NetworkLearner(SystemSettings):
    """A network's settings, which know how to fit it."""

    may_use_gpu: ClassVar[bool] = True

    epochs: Count
    batch_size: Count
    learning_rate: Positive

    @abstractmethod
    def build(self, shape: tuple[int, ...], classes: int) -> Network: ...

    @abstractmethod
    def optimizer(self, epochs: Epochs) -> Optimizer: ...

    def batches(self, examples: Examples, scaler: Arrays, rng: np.random.Generator) -> Batches:
        for inputs, targets in examples.shuffled(self.batch_size, rng):
            yield standardised(inputs, scaler), targets

    def steps(self, examples: Examples) -> int:
        return examples.steps(self.batch_size)

    def rows(self, inputs: np.ndarray) -> np.ndarray:
        """What the network reads of some clips."""
        return inputs

    def score(self, outputs: np.ndarray, clips: int) -> Scores:
        """Score clips by what the network gave for their rows."""
        return {MAIN: outputs}

    def fit(self, examples: Examples, job: Job) -> Arrays:
        return self.train(examples, job)

    def train(
        self, examples: Examples, job: Job, *, held_out: Examples | None = None, **options: Any
    ) -> Arrays:
        """Train a new network. With `held_out` clips, its best epoch on them is kept."""
        from earmark.learners.networks import device, training

        device.prepare_training(job.seed)
        network, scaler = self.build(examples.shape, examples.classes), examples.scaler()
        epochs = Epochs(
            self.epochs,
            self.steps(examples),
            lambda rng: self.batches(examples, scaler, rng),
            job.seed,
        )
        if held_out:
            options["validate"] = lambda: _accuracy(
                self._scorer(self._run(network), scaler), held_out
            )
        training.train(network, self.optimizer(epochs), epochs, job, **options)
        sizes = {"shape": examples.shape, "classes": examples.classes, "device": device.describe()}
        arrays = {k: np.array(v) for k, v in sizes.items()} | scaler | training.get_weights(network)
        return arrays | self._light(arrays, examples) if job.is_final else arrays

    def measure_size(self, arrays: Arrays) -> ModelSize:
        return measure_float_arrays(arrays)

    def restore(self, arrays: Arrays) -> Scorer:
        if GRAPH not in arrays:
            return self._scorer(self._run(self._rebuilt(arrays)), arrays)
        from earmark.learners.graph import graph_runner

        return self._scorer(graph_runner(arrays[GRAPH]), arrays)

    def _rebuilt(self, arrays: Arrays) -> Network:
        from earmark.learners.networks import device, training

        device.prepare_prediction()
        network = self.build(tuple(arrays["shape"].tolist()), int(arrays["classes"]))
        training.set_weights(network, arrays)
        return network

    def _light(self, arrays: Arrays, examples: Examples) -> Arrays:
        from earmark.learners.networks.conversion import converted

        clips = np.linspace(0, len(examples) - 1, 4, dtype=np.intp)
        samples = self.rows(standardised(examples.read(clips), arrays))
        if (graph := converted(self._rebuilt(arrays), samples)) is None:
            return {NEEDS: np.array(["keras", "tensorflow"])}
        return {GRAPH: graph, NEEDS: np.array(["onnxruntime"])}

    def _run(self, network: Network) -> Run:
        from earmark.learners.networks.training import run

        return lambda inputs: run(network, inputs)

    def _scorer(self, run: Run, arrays: Arrays) -> Scorer:
        return lambda x: self.score(run(self.rows(standardised(x, arrays))), len(x))


def _accuracy(scorer: Scorer, examples: Examples) -> float:
    guesses = [scorer(examples.read(clips))[MAIN].argmax(axis=1) for clips in examples.chunks()]
    return float(np.mean(np.concatenate(guesses) == examples.labels))
