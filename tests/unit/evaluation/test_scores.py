"""Held-out predictions: their accuracy and their CSV file."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from earmark.evaluation.intervals import accuracy_interval
from earmark.evaluation.scores import Predictions
from helpers.records import make_scored_run


def test_predictions_mean_is_dcases_accuracy_if_every_fold_has_every_scene():
    rng = np.random.default_rng(0)
    labels, predicted = rng.choice(["a", "b", "c"], size=(2, 300), p=[0.7, 0.2, 0.1])
    folds = rng.choice(2, size=300, p=[0.3, 0.7])
    predictions = Predictions(
        filename=None,
        fold=folds,
        scene_label=labels,
        predicted=predicted,
        probability=None,
        identifier=None,
        device=None,
    )
    fold_accuracies = [
        balanced_accuracy_score(labels[folds == fold], predicted[folds == fold]) for fold in (0, 1)
    ]

    assert predictions.mean(predictions.correct) == pytest.approx(np.mean(fold_accuracies))


def test_constant_classifier_scores_chance_if_folds_lack_a_rare_scene():
    labels = np.array(["common"] * 10 + ["rare"] * 3)
    folds = np.array([*range(10), 0, 1, 2])
    predictions = Predictions(
        filename=None,
        fold=folds,
        scene_label=labels,
        predicted=np.full(13, "common"),
        probability=None,
        identifier=np.arange(13),
        device=None,
    )

    assert predictions.mean(predictions.correct) == pytest.approx(0.5)
    low, high = accuracy_interval(predictions, predictions.correct)
    assert low < 0.4
    assert high > 0.6


def test_predictions_to_csv_escapes_spreadsheet_formulas():
    text = make_scored_run().predictions.to_csv()

    assert ",'=1+1" in text
    assert ",=" not in text


def test_predictions_read_restores_escaped_labels(tmp_path):
    predictions = make_scored_run().predictions
    path = tmp_path / "predictions.csv"
    path.write_text(predictions.to_csv())

    np.testing.assert_array_equal(Predictions.read(path).predicted, predictions.predicted)
