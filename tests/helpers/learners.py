"""Build the arguments of a learner's `fit`, and small temporal pooling networks."""

import numpy as np

from earmark.learners.examples import Examples
from earmark.learners.learner import Job
from earmark.learners.pooling.learner import AttentiveCnn, Cnn

POOLING_SETTINGS = {
    "epochs": 6,
    "batch_size": 10,
    "learning_rate": 0.01,
    "cosine_decay": True,
    "filters": 8,
    "dropout": 0.5,
    "l2": 0.01,
    "svm_c": 0.1,
}


def make_job(checkpoint_path=None, report=lambda history: None):
    return Job(split_seed=0, seed=0, checkpoint=checkpoint_path, report=report)


def interrupt_after_fourth_epoch(history):
    """A `report` callback that simulates Ctrl-C."""
    if len(history) == 4:
        raise KeyboardInterrupt


def make_examples(values, labels, locations=None):
    """Return examples with one view. By default, each row is its own location."""
    row_indices = np.arange(len(labels))
    if locations is None:
        locations = row_indices
    class_count = max(labels) + 1
    return Examples.of([values], row_indices, labels, locations, class_count)


def make_cnn(widths=(3, 5, 7), **overrides):
    return Cnn(widths=list(widths), **(POOLING_SETTINGS | overrides))


def make_attentive_cnn(width=5, **overrides):
    return AttentiveCnn(width=width, attention_size=4, **(POOLING_SETTINGS | overrides))
