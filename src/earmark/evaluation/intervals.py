"""Confidence intervals from a bootstrap over locations, as clips of one location err together."""

import numpy as np
from scipy.special import stdtrit

from earmark.corpus.blocks import main_labels, numbered
from earmark.evaluation.scores import Predictions, clip_weights

RESAMPLES = 2000


def accuracy_interval(clips: Predictions, correct: np.ndarray) -> tuple[float, float]:
    """The 95% interval of an accuracy."""
    accuracy, margin = clips.mean(correct), margin_of_error(clips, correct)
    return max(accuracy - margin, 0.0), min(accuracy + margin, 1.0)


def margin_of_error(clips: Predictions, values: np.ndarray, *, level: float = 0.95) -> float:
    """Half the width of the interval of `clips.mean(values)`.

    Locations are redrawn within their scene, one fewer than it has (Rao and Wu), and the spread
    is widened by Student's t. Both matter when a scene has only a few.
    """
    places = numbered(clips.identifier)
    weights = clip_weights(clips.scene_label, clips.fold)
    totals = np.array([np.bincount(places, weights * values), np.bincount(places, weights)]).T
    strata = main_labels(places, numbered(clips.scene_label))
    if np.bincount(strata)[strata].min() < 2:
        strata[:] = 0
    if len(strata) < 2:
        return 1.0

    rng, resampled = np.random.default_rng(0), np.zeros((RESAMPLES, 2))
    for stratum in np.unique(strata):
        own = totals[strata == stratum]
        draws = rng.multinomial(len(own) - 1, np.full(len(own), 1 / len(own)), RESAMPLES)
        resampled += draws @ own * len(own) / (len(own) - 1)
    spread = np.std(resampled[:, 0] / resampled[:, 1])
    margin = stdtrit(len(strata) - len(set(strata)), (1 + level) / 2) * spread
    # If every location gives the same result, so does every resample. This fraction of all
    # locations could still differ without one of them being among those tested.
    unseen_fraction = 1 - ((1 - level) / 2) ** (1 / len(strata))
    return float(max(margin, unseen_fraction))
