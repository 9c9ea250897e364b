"""How ensembles divide the training data among their members, and how the members vote."""

from unittest.mock import Mock

import numpy as np
import pytest

from earmark.learners.learner import MAIN
from earmark.systems.ensembles import ClassShare, ClipShare, class_shares, vote
from helpers.learners import make_examples, make_job

CLASS_COUNTS = [*range(3, 21), 47, 50]
LOCATION_COUNT = 30


def get_class_masks(class_count):
    """Return which classes each member is trained on, with shape (member_count, class_count)."""
    member_count = class_shares(class_count, 5)
    members = [
        ClassShare(learner=None, index=index, count=member_count) for index in range(member_count)
    ]
    return np.array([member.knows(class_count) for member in members])


def predict_by_vote(member_logits):
    """Return the class that `vote` chooses, given one clip's logits from each member."""
    scores = {str(index): {MAIN: logits[None]} for index, logits in enumerate(member_logits)}
    return vote({}, scores)[MAIN].argmax()


@pytest.fixture
def member_examples():
    """The examples that each of five `ClipShare` members passes to its learner."""
    locations = np.repeat(np.arange(LOCATION_COUNT), 2)
    examples = make_examples(np.zeros((len(locations), 1)), locations % 3, locations)
    learner = Mock()
    for index in range(5):
        ClipShare(learner, index=index, count=5).fit(examples, make_job())
    return [call.args[0] for call in learner.fit.call_args_list]


@pytest.mark.parametrize("class_count", CLASS_COUNTS)
def test_class_share_distributes_classes_evenly(class_count):
    class_masks = get_class_masks(class_count)

    members_per_class = class_masks.sum(axis=0)
    classes_per_member = class_masks.sum(axis=1)
    assert len(set(members_per_class)) == 1
    assert len(set(classes_per_member)) == 1


@pytest.mark.parametrize("class_count", CLASS_COUNTS)
def test_vote_overrules_the_member_that_was_not_trained_on_the_true_class(class_count):
    class_masks = get_class_masks(class_count)

    predicted = []
    for true_class in range(class_count):
        # The members trained on the true class barely prefer it. The other is confidently wrong.
        logits = np.where(class_masks, 0.0, -np.inf)
        logits[:, true_class] += 0.01
        wrong_class = (true_class + 1) % class_count
        logits[~class_masks[:, true_class], wrong_class] = 99
        predicted.append(predict_by_vote(logits))

    assert predicted == list(range(class_count))


def test_vote_breaks_a_tie_by_mean_probability():
    member_logits = np.log([[0.6, 0.4], [0.1, 0.9]])

    assert predict_by_vote(member_logits) == 1


def test_clip_share_excludes_each_location_from_exactly_one_member(member_examples):
    all_locations = set(range(LOCATION_COUNT))

    excluded_locations = []
    for examples in member_examples:
        excluded_locations.extend(all_locations - set(examples.locations))

    assert sorted(excluded_locations) == sorted(all_locations)


def test_clip_share_trains_each_member_on_all_classes(member_examples):
    assert [set(examples.labels) for examples in member_examples] == [{0, 1, 2}] * 5
