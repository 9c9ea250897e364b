"""Temperature scaling of logits."""

import numpy as np
import pytest
from scipy.special import softmax

from earmark.systems.calibration import fit_temperature


def test_fit_temperature_recovers_a_known_temperature():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (5000, 5))
    labels = rng.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)

    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.05)


def test_fit_temperature_limits_confidence_on_a_small_sample_without_errors():
    labels = np.arange(20) % 2
    logits = np.eye(2)[labels]

    temperature = fit_temperature(logits, labels)

    probabilities = softmax(logits[0] / temperature)
    assert probabilities[labels[0]] < 0.99
