"""Grow GLTE's random forests with fixed settings."""

import numpy as np

from earmark.glte.forest import grow_forest


def grow_unpruned_forest(rows, labels, bags):
    rng = np.random.default_rng(0)
    return grow_forest(rows, labels, bags, max_rows=None, min_leaf=1, rng=rng)
