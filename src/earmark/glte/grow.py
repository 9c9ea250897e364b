"""Grow decision trees on samples of binned rows.

A tree is its split nodes, each before its children and the left subtree before the right. A
node's `left` and `right` hold the class of a leaf, or SUBTREE.
"""

import numpy as np

from earmark.compiled import kernel
from earmark.glte.bins import BINS

NODE = np.dtype([("test", "<u2"), ("left", "u1"), ("right", "u1")])
SUBTREE = 255
# The square root of each feature set's size. As a constant it lets the search use SIMD.
CANDIDATES = 8
CELLS = BINS * CANDIDATES
MAX_DEPTH = 60

f32, u32 = np.float32, np.uint32


@kernel
def grow_trees(
    bins: np.ndarray,
    labels: np.ndarray,
    runs: np.ndarray,
    sees: np.ndarray,
    available: np.ndarray,
    max_rows: int,
    places: np.ndarray,
    min_leaf: int,
    seeds: np.ndarray,
) -> list[np.ndarray]:
    """One for each seed of each bag, in a single call, so that threads seldom wait for Python."""
    trees = []
    for bag in range(len(seeds)):
        for seed in seeds[bag]:
            own = places[seed % (max_rows + 1) :]
            sample, classes, draws = _draw(
                bins, labels, runs, sees[bag], available[bag], max_rows, own
            )
            trees.append(grow_tree(sample, classes, draws, len(runs), min_leaf, seed))
    return trees


@kernel
def _draw(
    bins: np.ndarray,
    labels: np.ndarray,
    runs: np.ndarray,
    sees: np.ndarray,
    available: np.ndarray,
    max_rows: int,
    places: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows of one tree's sample: their bins, their labels and their draws."""
    total = present = 0
    for size in available:
        total, present = total + size, present + (size > 0)
    per_class = max(min(max_rows, total) // max(present, 1), 1)
    drawn = np.full(per_class * len(runs) + 1, -1)
    draws = np.zeros(len(drawn), np.int32)
    last = 0
    for label in range(len(runs)):
        if not available[label]:
            continue
        own, places = places[: per_class + 2], places[per_class + 1 :]
        first, scale = own[0], available[label] / (own[-1] - own[0])
        offset, reached, group = runs[:label].sum(), 0, 0
        for place in own[1:-1]:
            position = min(int((place - first) * scale), available[label] - 1)
            while position >= reached:
                reached += runs[label, group] * sees[group]
                offset += runs[label, group] * (not sees[group])
                group += 1
            last += drawn[last] != offset + position
            drawn[last] = offset + position
            draws[last] += 1
    # A compact copy of the sample stays in the processor's cache.
    sample, own_labels = np.empty((last, bins.shape[1]), np.uint8), np.empty(last, np.uint8)
    for position in range(last):
        source = np.uint32(drawn[position + 1])
        own_labels[position] = labels[source]
        for feature in range(bins.shape[1]):
            sample[position, feature] = bins[source, feature]
    return sample, own_labels, draws[1 : last + 1]


@kernel
def grow_tree(
    bins: np.ndarray, labels: np.ndarray, draws: np.ndarray, classes: int, min_leaf: int, seed: int
) -> np.ndarray:
    """Grow a Gini tree on a sample in which row i was drawn `draws[i]` times."""
    np.random.seed(seed)  # noqa: NPY002 (Numba keeps this state per thread)
    rows = np.arange(len(draws), dtype=u32)
    spare = np.empty_like(rows)
    features = np.arange(max(bins.shape[1], CANDIDATES), dtype=u32) % u32(bins.shape[1])
    below = np.empty((classes, CELLS), f32)
    work = np.empty((4, CELLS), f32)
    nodes = np.empty(len(rows) + 1, NODE)

    # Waiting nodes: their rows' start and stop, their depth, their parent and their side of it.
    waiting = [(0, len(rows), 0, 0, 0)] * (MAX_DEPTH + 2)
    totals = np.zeros((MAX_DEPTH + 2, classes), f32)
    top = size = int(np.int64(0))  # a literal would compile each helper twice
    for row in rows:
        totals[0, labels[row]] += draws[row]
    # A tree that cannot split still needs a node to hold its vote.
    nodes[0].test = 0
    nodes[0].left = nodes[0].right = _commonest(totals, top)[0]

    while top >= 0:
        start, stop, depth, parent, is_right = waiting[top]
        commonest, weight = _commonest(totals, top)
        cell = -1
        if depth < MAX_DEPTH and weight >= 2 * min_leaf and totals[top, commonest] < weight:
            # Constant candidates give no split, so try again with others.
            for _ in range(-(-len(features) // CANDIDATES)):
                _draw_candidates(features)
                _count_below(bins, labels, draws, rows, start, stop, features, below)
                cell = _best_cell(below, totals, top, weight, min_leaf, work)
                if cell >= 0:
                    break

        if depth > 0 and is_right:
            nodes[parent].right = commonest if cell < 0 else SUBTREE
        elif depth > 0:
            nodes[parent].left = commonest if cell < 0 else SUBTREE
        if cell < 0:
            top -= 1
            continue

        feature, threshold = features[cell % CANDIDATES], cell // CANDIDATES
        nodes[size].test = feature * BINS + threshold
        middle = _partition(bins, feature, threshold, rows, start, stop, spare)
        waiting[top] = middle, stop, depth + 1, size, 1
        waiting[top + 1] = start, middle, depth + 1, size, 0
        for label in range(classes):
            totals[top + 1, label] = below[label, cell]
            totals[top, label] -= below[label, cell]
        top += 1
        size += 1
    return nodes[: max(size, 1)].copy()


@kernel
def _commonest(totals: np.ndarray, node: int) -> tuple[int, np.float32]:
    """A node's commonest class, with ties drawn by lot, and the weight of all its classes."""
    classes = totals.shape[1]
    label = best = int(np.random.random() * classes)  # noqa: NPY002
    weight = f32(0)
    for _ in range(classes):
        weight += totals[node, label]
        if totals[node, label] > totals[node, best]:
            best = label
        label = label + 1 if label + 1 < classes else 0
    return best, weight


@kernel
def _draw_candidates(features: np.ndarray) -> None:
    """Shuffle a random few to the front."""
    lot = np.random.random()  # noqa: NPY002
    for slot in range(CANDIDATES):
        if slot == CANDIDATES // 2:  # one double has the digits for four choices
            lot = np.random.random()  # noqa: NPY002
        lot *= len(features) - slot
        other = slot + int(lot)
        lot -= int(lot)
        features[slot], features[other] = features[other], features[slot]


@kernel
def _count_below(
    bins: np.ndarray,
    labels: np.ndarray,
    draws: np.ndarray,
    rows: np.ndarray,
    start: int,
    stop: int,
    features: np.ndarray,
    below: np.ndarray,
) -> None:
    """Weigh each class up to each bin of each candidate, in cell bin * CANDIDATES + candidate."""
    below[:] = 0
    for position in range(start, stop):
        row = rows[u32(position)]
        label, weight = labels[row], f32(draws[row])
        for slot in range(CANDIDATES):
            below[label, u32(bins[row, features[slot]] * CANDIDATES + slot)] += weight
    for label in range(len(below)):
        for cell in range(CELLS - CANDIDATES):
            below[label, cell + CANDIDATES] += below[label, cell]


@kernel
def _best_cell(
    below: np.ndarray,
    totals: np.ndarray,
    node: int,
    weight: np.float32,
    min_leaf: int,
    work: np.ndarray,
) -> int:
    """The cell whose split leaves the least Gini impurity, or -1 if none leaves two leaves."""
    size, left_squares, right_squares, purity = 0, 1, 2, 3
    work[:] = 0
    for label in range(len(below)):
        total = totals[node, label]
        if total > 0:
            for cell in range(CELLS):
                left = below[label, cell]
                work[size, cell] += left
                work[left_squares, cell] += left * left
                work[right_squares, cell] += (total - left) * (total - left)
    for cell in range(CELLS):
        left, right = work[size, cell], weight - work[size, cell]
        score = work[left_squares, cell] / left + work[right_squares, cell] / right
        work[purity, cell] = score if min(left, right) >= f32(min_leaf) else f32(0)

    # Positive floats sort as their bits do. With the cell in the low bits, argmax is a SIMD max.
    best = np.int32(0)
    for cell in range(CELLS):
        bits = f32(work[purity, cell]).view(np.int32)
        best = max(best, np.int32(bits & -CELLS | cell))
    if best < CELLS:
        return -1
    # Across empty bins, cut in the middle.
    last = first = int(best) % CELLS
    while first >= CANDIDATES and work[size, first - CANDIDATES] == work[size, last]:
        first -= CANDIDATES
    return first + (last - first) // (2 * CANDIDATES) * CANDIDATES


@kernel
def _partition(
    bins: np.ndarray,
    feature: int,
    threshold: int,
    rows: np.ndarray,
    start: int,
    stop: int,
    spare: np.ndarray,
) -> int:
    """Move the rows that pass to the front, in order and without a branch to mispredict."""
    middle, failed = start, 0
    for position in range(start, stop):
        row = rows[u32(position)]
        passes = bins[row, feature] <= threshold
        rows[u32(middle)] = spare[u32(failed)] = row
        middle += passes
        failed += 1 - passes
    for position in range(failed):
        rows[u32(middle + position)] = spare[position]
    return middle
