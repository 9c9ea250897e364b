"""The coverage of the 95% confidence interval of an accuracy.

Each case bootstraps 400 simulated runs, which is too slow for the unit tier.
"""

import numpy as np
import pytest

from earmark.evaluation.intervals import accuracy_interval
from helpers.records import make_predictions


@pytest.mark.parametrize(
    ("scene_count", "location_count", "clip_count"), [(15, 12, 24), (4, 8, 20), (10, 32, 1)]
)
def test_accuracy_interval_has_nominal_coverage_when_errors_cluster_by_location(
    scene_count, location_count, clip_count
):
    rng = np.random.default_rng(0)
    scene_accuracies = np.linspace(0.55, 0.9, scene_count)[:, None, None]
    true_accuracy = scene_accuracies.mean()

    is_covered = []
    for _ in range(400):
        location_accuracies = rng.beta(
            a=1.5 * scene_accuracies,
            b=1.5 * (1 - scene_accuracies),
            size=(scene_count, location_count, 1),
        )
        is_correct = rng.random((scene_count, location_count, clip_count)) < location_accuracies
        predictions = make_predictions(is_correct, scenes=range(scene_count))
        low, high = accuracy_interval(predictions, predictions.correct)
        is_covered.append(low <= true_accuracy <= high)

    assert 0.92 <= np.mean(is_covered) <= 0.98
