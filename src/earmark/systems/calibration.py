"""Make a model's probabilities as confident as its held-out predictions deserve."""

import numpy as np

from earmark.probabilities import log_softmax


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The divisor of the logits with the least log loss. It never changes a label.

    One imagined error among the clips keeps a faultless small corpus from promising certainty.
    """
    from scipy.optimize import minimize_scalar

    doubt = 1 / (len(labels) + 2)
    targets = (1 - doubt) * np.eye(logits.shape[1])[labels] + doubt / logits.shape[1]

    def loss(log_temperature: float) -> float:
        return -np.sum(targets * log_softmax(logits / np.exp(log_temperature)))

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x))


def familiarity(logits: np.ndarray) -> np.ndarray:
    """How much each clip looks like the scene that it looks most like."""
    return logits.max(axis=-1)


def familiarity_scale(logits: np.ndarray) -> list[float]:
    """The familiarity of held-out clips, at even steps from the least to the most."""
    return np.quantile(familiarity(logits), np.linspace(0, 1, 201)).astype(float).round(5).tolist()
