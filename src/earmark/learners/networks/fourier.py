"""A wide convolution as products of spectra, tile by tile, in a tenth of the multiplications."""

from typing import Any

import numpy as np
from keras import ops

TILE = 25  # outputs along each axis


def convolve(images: Any, kernel: Any) -> Any:
    """What `ops.conv` gives with "same" padding, for a square kernel of odd size."""
    (_, height, width, channels), (size, *_, filters) = images.shape, kernel.shape
    of_tile, of_kernel, to_outputs = _transforms(size)
    (points, span), margin = of_tile.shape, size // 2
    rows, columns = range(0, height, TILE), range(0, width, TILE)
    padding = [(margin, margin + -length % TILE) for length in (height, width)]
    images = ops.pad(images, [(0, 0), *padding, (0, 0)])
    strips = ops.stack([images[:, row : row + span] for row in rows], axis=1)
    tiles = ops.stack([strips[:, :, :, column : column + span] for column in columns], axis=2)

    products = ops.matmul(
        _both_axes(of_tile, ops.transpose(tiles, (3, 4, 0, 1, 2, 5)), (points**2, -1, channels)),
        _both_axes(of_kernel, kernel, (points**2, channels, filters)),
    )
    outputs = _both_axes(to_outputs, products, (TILE, TILE, -1, len(rows), len(columns), filters))
    whole = -1, len(rows) * TILE, len(columns) * TILE, filters
    return ops.reshape(ops.transpose(outputs, (2, 3, 0, 4, 1, 5)), whole)[:, :height, :width]


def _both_axes(matrix: np.ndarray, values: Any, shape: tuple[int, ...]) -> Any:
    """Transform the first two axes."""
    length = matrix.shape[1]
    values = ops.matmul(matrix, ops.reshape(values, (length, length, -1)))
    return ops.reshape(ops.matmul(matrix, ops.reshape(values, (length, -1))), shape)


def _transforms(size: int) -> list[np.ndarray]:
    """Real matrices: by Gauss's trick, each frequency's complex product is three real ones."""
    span = TILE + size - 1
    tile = np.fft.rfft(np.eye(span), axis=0)
    kernel = tile[:, :size].conj()
    real, imaginary = (np.fft.irfft(unit * np.eye(len(tile)), span)[:, :TILE] for unit in (1, 1j))
    matrices = (
        np.r_[tile.real + tile.imag, tile.real, tile.imag],
        np.r_[kernel.real, kernel.imag - kernel.real, kernel.real + kernel.imag],
        np.r_[real + imaginary, imaginary, -real].T,
    )
    return [matrix.astype(np.float32) for matrix in matrices]
