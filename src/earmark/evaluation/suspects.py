"""Rank clips by how likely their label is to be wrong, from held-out predictions alone."""

import numpy as np

from earmark.evaluation.scores import Predictions

MOST_MISTAKES = 50


def doubt(log_probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The log odds of the likeliest other scene against each clip's label."""
    is_own = np.arange(log_probabilities.shape[1]) == labels[:, None]
    return np.where(is_own, -np.inf, log_probabilities).max(axis=1) - log_probabilities[is_own]


def confident_mistakes(clips: Predictions) -> Predictions:
    wrong = np.flatnonzero(~clips.correct)
    return clips.subset(wrong[np.argsort(-clips.probability[wrong], kind="stable")][:MOST_MISTAKES])
