"""Spectro-temporal modulation features."""

import numpy as np
import pytest

from earmark.inputs.modulation import ripple_strengths


@pytest.mark.parametrize(
    ("direction", "expected_scale_index"),
    [pytest.param(1, 2, id="upward"), pytest.param(-1, 3, id="downward")],
)
def test_ripple_strengths_peak_at_the_rate_scale_and_direction_of_a_ripple(
    direction, expected_scale_index
):
    frames, bands = np.ogrid[:400, :64]
    cycles = 0.075 * frames - direction * 0.15 * bands
    spectrogram = np.cos(2 * np.pi * cycles).astype(np.float32)

    strengths = ripple_strengths(spectrogram, rates=6)

    # The last rate and the first scale are unfiltered. Index 0 of axis 1 selects the mean.
    filtered_strengths = strengths[:-1, 0, 1:].mean(axis=-1)
    peak = filtered_strengths.argmax()
    rate_index, scale_index = np.unravel_index(peak, filtered_strengths.shape)
    assert rate_index == 2
    assert scale_index == expected_scale_index
