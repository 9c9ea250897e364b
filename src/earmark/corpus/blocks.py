"""Deal locations into blocks, for folds, cross-fitting and anything else that is held out."""

import numpy as np


def main_labels(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The commonest label of each group. Both are numbered from 0."""
    classes = labels.max() + 1
    counts = np.bincount(groups * classes + labels, minlength=(groups.max() + 1) * classes)
    return counts.reshape(-1, classes).argmax(axis=1)


def deal(labels: np.ndarray, blocks: int, rng: np.random.Generator) -> np.ndarray:
    """Give each group a block, so that each label's groups are spread evenly over the blocks."""
    order = np.lexsort((rng.random(len(labels)), rng.permutation(labels.max() + 1)[labels]))
    block_of_group = np.empty(len(labels), np.intp)
    block_of_group[order] = np.arange(len(labels)) % blocks
    return block_of_group


def deal_clips(
    locations: np.ndarray, labels: np.ndarray, blocks: int, rng: np.random.Generator
) -> np.ndarray:
    """Give each clip a block, keeping each location whole."""
    groups = numbered(locations)
    return deal(main_labels(groups, labels), blocks, rng)[groups]


def numbered(values: np.ndarray) -> np.ndarray:
    """Replace each value with its rank among the distinct values."""
    return np.unique(values, return_inverse=True)[1]


def linked(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Number the items so that a chain of equal values, in either array, has one number."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends, size = (numbered(one), numbered(other) + len(one)), 2 * len(one)
    links = coo_array((np.ones(len(one)), ends), (size, size))
    return numbered(connected_components(links, directed=False)[1][ends[0]])
