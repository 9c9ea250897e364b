"""Majority rule, for an ensemble's members and for a clip's frames."""

import numpy as np

from earmark.probabilities import softmax


def majority(logits: np.ndarray) -> np.ndarray:
    """(voters, clips, classes) logits as (clips, classes) log votes.

    A mean probability is worth less than one vote, so it only breaks ties.
    """
    probabilities = softmax(logits)
    votes = (logits.argmax(axis=-1)[..., None] == np.arange(logits.shape[-1])).sum(axis=0)
    return np.log(votes + probabilities.mean(axis=0) + 1e-6)
