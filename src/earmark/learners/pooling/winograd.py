"""Convolution over time in fewer than half the multiplications, by Winograd's minimal filtering.

A tile of the input and the kernel are evaluated as polynomials at a few points, multiplied there,
and interpolated back. A tile's 4 steps then cost width + 3 products, and not 4 * width.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

TILE = 4
# With the point at infinity, enough for a width of 7. More would cost too much precision.
POINTS = np.array([0, 1, -1, 2, -2, 1 / 2, -1 / 2, 4 / 3, -3 / 4])


def convolve(
    images: np.ndarray, kernel: np.ndarray
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """The scores, (clips, steps, filters), and a function from their gradient to the kernel's."""
    width, columns, filters = kernel.shape
    of_tile, of_kernel, to_scores = _transforms(width)
    (tile, size), steps = to_scores.shape, max(images.shape[1] - width + 1, 1)
    starts = np.arange(0, steps, tile)
    rows = np.arange(size)[:, None] + starts
    tiles = at_least(images, int(rows.max()) + 1)[np.arange(len(images))[:, None], rows[:, None]]
    tiles = (of_tile @ tiles.reshape(size, -1)).reshape(size, -1, columns)
    products = tiles @ (of_kernel @ kernel.reshape(width, -1)).reshape(size, columns, filters)
    scores = (to_scores @ products.swapaxes(0, 1)).reshape(len(images), -1, filters)

    def gradient(upstream: np.ndarray) -> np.ndarray:
        by_tile = at_least(upstream, tile * len(starts)).reshape(-1, tile, filters)
        at_points = tiles.swapaxes(1, 2) @ (to_scores.T @ by_tile).swapaxes(0, 1)
        return (of_kernel.T @ at_points.reshape(size, -1)).reshape(kernel.shape)

    return scores[:, :steps], gradient


def at_least(images: np.ndarray, steps: int) -> np.ndarray:
    missing = steps - images.shape[1]
    return np.pad(images, [(0, 0), (0, missing), (0, 0)]) if missing > 0 else images


@cache
def _transforms(width: int) -> list[np.ndarray]:
    """A kernel that is too wide for the points has tiles of one step, which are plain windows."""
    size = width + TILE - 1
    if size > len(POINTS) + 1:
        return [np.eye(width, dtype=np.float32)] * 2 + [np.ones((1, width), np.float32)]

    def evaluation(terms: int) -> np.ndarray:
        at_infinity = np.eye(terms)[-1]
        return np.vstack([np.vander(POINTS[: size - 1], terms, increasing=True), at_infinity])

    matrices = np.linalg.inv(evaluation(size)).T, evaluation(width), evaluation(TILE).T
    return [matrix.astype(np.float32, order="C") for matrix in matrices]
