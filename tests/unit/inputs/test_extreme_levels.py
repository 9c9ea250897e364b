"""Features of digital silence, and of very low and very high amplitudes."""

import numpy as np
import pytest

from earmark.inputs.logmel import LogMel
from earmark.inputs.modulation import modulations
from earmark.inputs.segments import SegmentFeatures
from helpers.spectra import SAMPLE_RATE, make_tone_in_rising_noise


@pytest.mark.parametrize(
    "extract",
    [
        pytest.param(SegmentFeatures(noise_floor=0.01).extract, id="segments"),
        pytest.param(LogMel(bands=40, hop_seconds=0.02).extract, id="logmel"),
        pytest.param(modulations, id="modulations"),
    ],
)
@pytest.mark.parametrize("gain", [0, 1e-30, 1, 2.0**31])
def test_features_are_finite_at_any_gain(extract, gain):
    silence = np.zeros(SAMPLE_RATE, np.float32)
    waveform = np.concatenate([silence, gain * make_tone_in_rising_noise(), silence])

    assert np.isfinite(extract(waveform, SAMPLE_RATE)).all()
