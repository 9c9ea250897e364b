"""Convolution over time with 1-max pooling: equations 9 and 10.

Each filter's gradient comes from the one time step where it matched best. So the backward pass
adds up a few windows, where autodiff would convolve again.
"""

import numpy as np
from numba import njit

from earmark.learners.pooling import Pooled, Weights
from earmark.learners.pooling.winograd import at_least, convolve

kernel = njit(cache=True, nogil=True, fastmath=True)


def one_max(weights: Weights, images: np.ndarray) -> Pooled:
    """The weights are a kernel of each width, (width, columns, filters), and then one bias."""
    *kernels, bias = weights
    best, steps = zip(*(_best(convolve(images, each)[0]) for each in kernels), strict=True)
    # Bias and ReLU keep the order of the scores, so they can follow the maximum.
    pooled = np.maximum(np.hstack(best) + bias, 0)

    def gradient(upstream: np.ndarray) -> Weights:
        upstream = upstream * (pooled > 0)
        windows = (
            _sum_windows(at_least(images, len(each)), len(each), starts, own).T.reshape(each.shape)
            for each, starts, own in zip(
                kernels, steps, np.hsplit(upstream, len(steps)), strict=True
            )
        )
        return [*windows, upstream.sum(axis=0)]

    return pooled, gradient


@kernel
def _best(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each filter's highest score in each clip, and its step."""
    best = scores[:, 0].copy()
    steps = np.zeros(best.shape, np.int32)
    for clip in range(len(scores)):
        for step in range(1, scores.shape[1]):
            row = np.ascontiguousarray(scores[clip, step])
            for f in range(len(row)):
                steps[clip, f] = max(steps[clip, f], np.int32(step * (row[f] > best[clip, f])))
                best[clip, f] = max(best[clip, f], row[f])
    return best, steps


@kernel
def _sum_windows(
    images: np.ndarray, width: int, steps: np.ndarray, upstream: np.ndarray
) -> np.ndarray:
    """Each filter's best windows, weighted by the upstream gradient: (filters, width * columns)."""
    (clips, filters), columns = steps.shape, images.shape[2]
    flat = images.reshape(clips, -1)
    total = np.zeros((filters, width * columns), np.float32)
    # A few clips at a time stay in the processor's cache while every filter visits them.
    for first in range(0, clips, 25):
        for f in range(filters):
            for clip in range(first, min(first + 25, clips)):
                weight, start = upstream[clip, f], np.uint64(steps[clip, f] * columns)
                if weight != 0:  # ReLU and dropout silence most
                    for cell in range(total.shape[1]):
                        total[f, cell] += weight * flat[clip, start + np.uint64(cell)]
    return total
