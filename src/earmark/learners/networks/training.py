"""Train a Keras network on batches that stream from disk."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np

from earmark.errors import CustomCodeError
from earmark.learners.epochs import Epochs, Journal
from earmark.learners.learner import Arrays, Job, numbered_weights
from earmark.learners.networks.device import has_gpu

type Network = keras.Model
type Optimizer = keras.optimizers.Optimizer

VALIDATION = "validation_accuracy"


def adam(epochs: Epochs, rate: float, *, decay: bool) -> Optimizer:
    """Adam, at a fixed rate or one that decays to zero on a cosine."""
    cosine = keras.optimizers.schedules.CosineDecay(rate, epochs.count * epochs.steps)
    return keras.optimizers.Adam(cosine if decay else rate)


def stepped_sgd(epochs: Epochs, rate: float, *, momentum: float, every: int) -> Optimizer:
    """Momentum SGD, at a rate that is divided by ten every so many epochs."""
    schedules = keras.optimizers.schedules
    steps = schedules.ExponentialDecay(rate, every * epochs.steps, 0.1, staircase=True)
    return keras.optimizers.SGD(steps, momentum)


def train(
    network: Network,
    optimizer: Optimizer,
    epochs: Epochs,
    job: Job,
    *,
    loss: Callable[..., Any] | None = None,
    validate: Callable[[], float] | None = None,
    patience: int | None = None,
) -> None:
    """Fit a network that returns logits.

    The last epoch is the model, unless `validate` scores held-out clips: then the best one is,
    and training stops after `patience` epochs with no better one.
    """
    network.compile(
        optimizer,
        loss or keras.losses.CategoricalCrossentropy(from_logits=True),
        jit_compile=has_gpu() or keras.backend.backend() == "jax",
    )
    network.optimizer.build(network.trainable_variables)
    watch = _Watch(network, Journal(job), validate, patience or epochs.count)
    first_epoch = len(watch.journal.curve)
    if first_epoch < epochs.count and not watch.has_stalled():
        coming = range(first_epoch, epochs.count + 2)  # Keras reads ahead
        network.fit(
            (batch for epoch in coming for batch in epochs.draw(epochs.chance(epoch))),
            initial_epoch=first_epoch,
            epochs=epochs.count,
            steps_per_epoch=epochs.steps,
            callbacks=[watch],
            shuffle=False,
            verbose=0,
        )
    if validate:
        set_weights(network, watch.best)


def checked(network: Any, shape: tuple[int, ...], classes: int) -> Network:
    """Build a user's network, and see that it gives one logit for each class."""
    if not isinstance(network, keras.Model):
        raise CustomCodeError(f"it gives a {type(network).__name__}, and not a Keras model")
    outputs = run(network, np.random.default_rng(0).standard_normal((2, *shape)))
    if outputs.shape != (2, classes):
        raise CustomCodeError(f"its output has the shape {outputs.shape[1:]}, not ({classes},)")
    if outputs.min() >= 0 and np.allclose(outputs.sum(axis=1), 1, atol=1e-3):
        raise CustomCodeError("it gives probabilities and not logits, so drop its last softmax")
    return network


def penalty(l2: float) -> keras.regularizers.Regularizer | None:
    """Half of `l2` times the squared weights, as in equation 11 of the 2017 report."""
    return keras.regularizers.L2(l2 / 2) if l2 else None


def get_weights(network: Network) -> dict[str, np.ndarray]:
    return numbered_weights(network.get_weights())


def set_weights(network: Network, arrays: Mapping[str, np.ndarray]) -> None:
    network.set_weights([arrays[f"weight{index}"] for index in range(len(network.weights))])


def run(network: Network, inputs: np.ndarray) -> np.ndarray:
    """A network's output for one batch. Calling it directly spares the time to trace it."""
    return keras.ops.convert_to_numpy(network(inputs.astype(np.float32), training=False))


class _Watch(keras.callbacks.Callback):
    """Writes the journal, keeps the best weights, and stops a run that has stalled."""

    def __init__(
        self,
        network: Network,
        journal: Journal,
        validate: Callable[[], float] | None,
        patience: int,
    ) -> None:
        super().__init__()
        self.journal, self.validate, self.patience = journal, validate, patience
        # Besides the weights: the optimizer's moments and the dropout generators.
        self.state = [*network.variables, *network.optimizer.variables]
        self.best = {name: a for name, a in journal.saved.items() if name.startswith("weight")}
        for index, variable in enumerate(self.state if journal.saved else ()):
            variable.assign(journal.saved[f"state{index}"])

    def has_stalled(self) -> bool:
        latest_first = self._accuracies()[::-1]
        return bool(latest_first and np.argmax(latest_first) >= self.patience)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        network = self.model  # under JAX, this brings the variables up to date
        point = {"loss": float(logs["loss"])}
        if self.validate:
            point[VALIDATION] = self.validate()
            if point[VALIDATION] >= max(self._accuracies(), default=0):
                self.best = get_weights(network)
        self.journal.add(point, self._saved)
        network.stop_training = self.has_stalled()

    def _accuracies(self) -> list[float]:
        return [point[VALIDATION] for point in self.journal.curve if self.validate]

    def _saved(self) -> Arrays:
        return {f"state{n}": variable.numpy() for n, variable in enumerate(self.state)} | self.best
