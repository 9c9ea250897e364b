"""The 95% confidence interval of an accuracy."""

import numpy as np
import pytest

from earmark.evaluation.intervals import accuracy_interval
from helpers.records import make_predictions


def test_accuracy_interval_of_a_run_without_errors_depends_on_the_location_count():
    predictions = make_predictions(np.ones((6, 4, 9), bool))
    total_location_count = 6 * 4

    low, high = accuracy_interval(predictions, predictions.correct)

    assert low == pytest.approx(0.025 ** (1 / total_location_count))
    assert high == pytest.approx(1)
