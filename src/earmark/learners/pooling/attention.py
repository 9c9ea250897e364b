"""Convolution over time with attention: equations 12 to 14, scoring by u . tanh(W o + b)."""

import numpy as np

from earmark.learners.pooling import Pooled, Weights
from earmark.learners.pooling.winograd import convolve
from earmark.probabilities import softmax


def attend(weights: Weights, images: np.ndarray) -> Pooled:
    kernel, bias, w, b, u = weights
    scores, kernel_gradient = convolve(images, kernel)
    maps = scores + bias
    rows = np.maximum(maps, 0, out=maps).reshape(-1, len(bias))
    hidden = np.tanh(rows @ w + b)
    shares = softmax((hidden @ u).reshape(len(maps), -1))

    def gradient(upstream: np.ndarray) -> Weights:
        to_shares = np.matvec(maps, upstream)
        to_logits = (shares * (to_shares - np.vecdot(shares, to_shares)[:, None])).reshape(-1, 1)
        to_hidden = to_logits * u.T * (1 - hidden * hidden)
        to_maps = (to_hidden @ w.T).reshape(maps.shape)
        to_maps += shares[..., None] * upstream[:, None]
        to_maps *= maps > 0
        of_attention = rows.T @ to_hidden, to_hidden.sum(axis=0), hidden.T @ to_logits
        return [kernel_gradient(to_maps), to_maps.sum(axis=(0, 1)), *of_attention]

    return np.vecmat(shares, maps), gradient
