"""Train a pooling function and a softmax layer with Adam, on the loss of equation 11."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from earmark.learners.epochs import Epochs, Journal
from earmark.learners.learner import Job
from earmark.learners.pooling import Pooled, Weights
from earmark.probabilities import log_softmax

f32 = np.float32
FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.999, 1e-7  # as in Keras
NEGLIGIBLE = f32(1e-14)  # an unused filter would decay into denormal numbers, which are slow


@dataclass(frozen=True)
class Descent:
    """The weights are the pooling's, and then the softmax layer's matrix and bias."""

    pool: Callable[[Weights, np.ndarray], Pooled]
    dropout: float
    l2: float
    learning_rate: float
    cosine_decay: bool

    @np.errstate(all="ignore")  # the journal names a divergence
    def train(self, shapes: Sequence[tuple[int, ...]], epochs: Epochs, job: Job) -> Weights:
        journal, rng = Journal(job), np.random.default_rng([job.seed, 0, 1])
        # Each weight, with the two moments of its gradient.
        state = {str(n): _initial(shape, rng) for n, shape in enumerate(shapes)}
        state = {name: journal.saved.get(name, initial) for name, initial in state.items()}
        weights = [each[0] for each in state.values()]
        for epoch in range(len(journal.curve), epochs.count):
            rng, losses = epochs.chance(epoch), []
            for step, (images, targets) in enumerate(epochs.draw(rng), epoch * epochs.steps):
                loss, gradients = self.gradients(weights, images, targets, rng)
                rate = self._rate(step, epochs.count * epochs.steps)
                for own, gradient in zip(state.values(), gradients, strict=True):
                    l2 = self.l2 * (gradient.ndim > 1)
                    loss += _adam(own.reshape(3, -1), gradient.ravel(), f32(rate), f32(l2))
                losses.append(loss)
            journal.add({"loss": float(np.mean(losses))}, lambda: state)
        return weights

    def gradients(
        self, weights: Weights, images: np.ndarray, targets: np.ndarray, rng: np.random.Generator
    ) -> tuple[float, Weights]:
        """A batch's cross-entropy, and its gradient in each weight."""
        *own, matrix, bias = weights
        pooled, gradient = self.pool(own, images)
        kept = (rng.random(pooled.shape, f32) >= self.dropout) / f32(1 - self.dropout)
        logs = log_softmax((pooled := pooled * kept) @ matrix + bias)
        errors = (np.exp(logs) - targets) / f32(len(images))
        gradients = [*gradient(errors @ matrix.T * kept), pooled.T @ errors, errors.sum(axis=0)]
        return -float(np.vdot(logs, targets)) / len(images), gradients

    def _rate(self, step: int, steps: int) -> float:
        decay = (1 + np.cos(np.pi * step / steps)) / 2 if self.cosine_decay else 1
        unbiased = np.sqrt(1 - SECOND_DECAY ** (step + 1)) / (1 - FIRST_DECAY ** (step + 1))
        return self.learning_rate * decay * unbiased


def _initial(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Glorot's uniform weights, or a bias of zero."""
    state = np.zeros((3, *shape), f32)
    if len(shape) > 1:
        limit = np.sqrt(6 / (np.prod(shape[:-2]) * sum(shape[-2:])))
        state[0] = rng.uniform(-limit, limit, shape)
    return state


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _adam(state: np.ndarray, gradient: np.ndarray, rate: np.float32, l2: np.float32) -> float:
    """Take one step, with the penalty's gradient added. Returns the penalty."""
    weights, firsts, seconds = state[0], state[1], state[2]
    squares = f32(0)
    for n in range(len(gradient)):
        weight = weights[n]
        slope = gradient[n] + l2 * weight + NEGLIGIBLE
        firsts[n] = first = f32(FIRST_DECAY) * firsts[n] + f32(1 - FIRST_DECAY) * slope
        seconds[n] = second = f32(SECOND_DECAY) * seconds[n] + f32(1 - SECOND_DECAY) * slope * slope
        weights[n] = weight - rate * first / (np.sqrt(second) + f32(EPSILON))
        squares += weight * weight
    return float(l2 * squares / 2)
