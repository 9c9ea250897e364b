"""Quantile binning of feature values."""

import numpy as np

from earmark.glte.bins import Binned, quantile_edges


def test_binned_matches_searchsorted():
    # Rounding makes many values equal to a bin edge.
    values = np.random.default_rng(0).normal(size=(500, 3)).round(1).astype(np.float32)
    edges = quantile_edges(values)
    expected = [
        np.searchsorted(column_edges, column)
        for column_edges, column in zip(edges, values.T, strict=True)
    ]

    np.testing.assert_array_equal(Binned.of(values, edges).bins.T, expected)
