"""The data preparation of the official DCASE baselines."""

from unittest.mock import patch

import numpy as np
import pytest

from earmark.systems.baselines import Baseline2018, in_context
from helpers.learners import make_examples, make_job


@pytest.fixture
def split():
    """The training and validation examples that `Baseline2018.fit` passes to `train`.

    Classes 0 and 1 have ten locations each, and class 2 has one. Each location has three clips.
    """
    locations = np.repeat(np.arange(21), 3)
    examples = make_examples(np.zeros((len(locations), 1)), locations // 10, locations)
    baseline = Baseline2018(epochs=1, batch_size=1, learning_rate=1, held_out=0.3, patience=1)
    with patch.object(Baseline2018, "train") as train:
        baseline.fit(examples, make_job())
    return train.call_args.args[0], train.call_args.kwargs["held_out"]


def test_baseline_fit_holds_out_a_fraction_of_each_class_but_no_whole_class(split):
    train_examples, _ = split

    assert np.bincount(train_examples.labels).tolist() == [21, 21, 3]


def test_baseline_fit_holds_out_whole_locations(split):
    train_examples, validation_examples = split

    assert len(validation_examples) == 18
    assert set(train_examples.locations).isdisjoint(validation_examples.locations)


def test_in_context_concatenates_five_frames_and_repeats_the_edge():
    frames = np.arange(8.0).reshape(1, 4, 2)

    stacked = in_context(frames)

    assert stacked.shape == (1, 4, 10)
    assert stacked[0, 1].tolist() == [0, 1, 0, 1, 2, 3, 4, 5, 6, 7]
