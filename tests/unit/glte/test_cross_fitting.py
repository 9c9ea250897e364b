"""Cross-fitting: each row is predicted only by trees that were not trained on its group."""

from types import SimpleNamespace

import numpy as np
import pytest

from earmark.glte.bins import BINS, Binned
from earmark.glte.crossfit import BlindBags
from helpers.forests import grow_unpruned_forest

GROUP_COUNT = 12
HELD_OUT_GROUP = 3
BLOCK_COUNT = 4
REPEAT_COUNT = 3


@pytest.fixture(params=range(5), ids="seed{}".format)
def dataset(request):
    rng = np.random.default_rng(request.param)
    random_groups = rng.integers(GROUP_COUNT, size=400)
    groups = np.sort(np.concatenate([np.arange(GROUP_COUNT), random_groups]))
    labels = groups % 2
    bins = rng.integers(BINS, size=(len(groups), 9), dtype=np.uint8)
    bags = BlindBags.deal(
        groups,
        labels,
        held_out=groups == HELD_OUT_GROUP,
        blocks=BLOCK_COUNT,
        deals=REPEAT_COUNT,
        trees=2,
        rng=rng,
    )
    return SimpleNamespace(groups=groups, labels=labels, bins=bins, bags=bags)


def predict_out_of_fold(dataset, train_bins):
    forest = grow_unpruned_forest(Binned(train_bins), dataset.labels, dataset.bags)
    return dataset.bags.blind_probability(forest, Binned(dataset.bins), label=1)


def test_blind_bags_exclude_each_group_once_per_repeat_and_a_held_out_group_always(dataset):
    expected_counts = np.full(GROUP_COUNT, REPEAT_COUNT)
    expected_counts[HELD_OUT_GROUP] = REPEAT_COUNT * BLOCK_COUNT

    exclusion_counts = np.sum(~dataset.bags.sees, axis=0)

    np.testing.assert_array_equal(exclusion_counts, expected_counts)


def test_blind_probability_does_not_depend_on_training_rows_of_the_same_group(dataset):
    is_modified = dataset.groups == 5
    modified_bins = dataset.bins.copy()
    modified_bins[is_modified] = BINS - 1 - dataset.bins[is_modified]

    before = predict_out_of_fold(dataset, train_bins=dataset.bins)
    after = predict_out_of_fold(dataset, train_bins=modified_bins)

    np.testing.assert_array_equal(after[is_modified], before[is_modified])
    assert not np.array_equal(after[~is_modified], before[~is_modified])
