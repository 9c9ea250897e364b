"""Metric names, checked by MLflow's own validator."""

import pytest
from mlflow.utils.validation import _validate_metric_name

from earmark.registry.naming import metric_name
from helpers.records import METRIC_LABELS


@pytest.mark.parametrize("label", METRIC_LABELS, ids=lambda label: label[:20])
def test_metric_name_is_valid_in_mlflow(label):
    name = metric_name("scene_accuracy", label)

    _validate_metric_name(name)  # raises MlflowException if the name is invalid
    assert name.startswith("scene_accuracy/")
