"""A user's module and a custom system that reads it."""

from helpers.project import set_params

LAB_MODULE = """
import numpy as np
from tools.sizes import BAND_COUNT


def compute_bands(waveform, sample_rate):
    return np.log(np.abs(np.fft.rfft(waveform))[:4000].reshape(BAND_COUNT, -1).max(axis=1))
"""


LINEAR = {"input": "lab.compute_bands", "classifier": "sklearn.linear_model.LogisticRegression"}


def write_lab_module(root):
    """Write a module `lab` that imports another, and select two folds."""
    (root / "tools").mkdir()
    (root / "tools/sizes.py").write_text("BAND_COUNT = 40\n")
    (root / "lab.py").write_text(LAB_MODULE)
    set_params(root, {"data.folds": ["fold1", "fold2"]})
    return root
