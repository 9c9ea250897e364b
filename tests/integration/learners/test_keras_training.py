"""The training loop of the Keras networks: schedules, checkpoints and early stopping."""

from unittest.mock import Mock

import keras
import numpy as np
import pytest

from earmark.errors import TrainingError
from earmark.learners.epochs import Epochs
from earmark.learners.networks import device, training
from helpers.learners import interrupt_after_fourth_epoch, make_job

INPUTS = np.random.default_rng(0).normal(size=(20, 20, 6)).astype(np.float32)
TARGETS = np.eye(2, dtype=np.float32)[np.arange(20) % 2]


def draw_batches(rng):
    for clip_indices in rng.permutation(20).reshape(2, 10):
        yield INPUTS[clip_indices], TARGETS[clip_indices]


def train_network(job, learning_rate=0.01, **options):
    """Train a small network for up to six epochs, and return its weights."""
    device.prepare_training(seed=0)
    network = keras.Sequential(
        [
            keras.Input((20, 6)),
            keras.layers.Flatten(),
            keras.layers.Dropout(0.5),
            keras.layers.Dense(8),
            keras.layers.Dense(2),
        ]
    )
    epochs = Epochs(count=6, steps=2, draw=draw_batches, seed=0)
    optimizer = training.adam(epochs, learning_rate, decay=True)
    training.train(network, optimizer, epochs, job, **options)
    return training.get_weights(network)


def train_with_validation(job, accuracies, patience):
    return train_network(job, validate=Mock(side_effect=accuracies), patience=patience)


@pytest.fixture
def job(tmp_path):
    return make_job(tmp_path / "checkpoint.npz")


@pytest.mark.parametrize(
    ("step", "expected_rate"), [(799, 0.0125), (800, 0.00125), (1600, 0.000125)]
)
def test_stepped_sgd_divides_the_learning_rate_by_ten_at_each_interval(step, expected_rate):
    epochs = Epochs(count=200, steps=10, draw=None, seed=0)
    optimizer = training.stepped_sgd(epochs, rate=0.0125, momentum=0.9, every=80)

    optimizer.iterations.assign(step)

    assert float(optimizer.learning_rate) == pytest.approx(expected_rate)


def test_train_resumes_from_a_checkpoint_to_the_same_weights(tmp_path, job, monkeypatch):
    monkeypatch.setattr("earmark.learners.epochs.CHECKPOINT_SECONDS", 0)
    checkpoint_path = tmp_path / "interrupted.npz"
    with pytest.raises(KeyboardInterrupt):
        train_network(make_job(checkpoint_path, interrupt_after_fourth_epoch))
    epoch_counts = []
    resumed_job = make_job(checkpoint_path, lambda history: epoch_counts.append(len(history)))

    resumed = train_network(resumed_job)

    assert epoch_counts == [4, 5, 6]
    np.testing.assert_equal(resumed, train_network(job))


def test_train_stops_after_patience_epochs_without_improvement(job):
    validate = Mock(side_effect=[0.1, 0.9, 0.5, 0.5, 0.5, 0.5])

    train_network(job, validate=validate, patience=1)

    assert validate.call_count == 3


def test_train_keeps_the_weights_of_the_best_epoch(job):
    second_of_three = train_with_validation(job, [0.1, 0.9, 0.5], patience=1)
    second_of_six = train_with_validation(job, [0.1, 0.9, 0.5, 0.5, 0.5, 0.5], patience=9)
    third_of_four = train_with_validation(job, [0.1, 0.5, 0.9, 0.1], patience=1)

    np.testing.assert_equal(second_of_three, second_of_six)
    assert not np.array_equal(second_of_three["weight0"], third_of_four["weight0"])


def test_train_reports_divergence(job):
    with pytest.raises(TrainingError, match=r"epoch 1\b.*learning_rate"):
        train_network(job, learning_rate=1e30)
