"""The `modulation` system as a scikit-learn classifier."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from ruamel.yaml import YAML
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from earmark.audio.clips import MIN_CLIP_SECONDS, ClipFormat, read_windows
from earmark.audio.decode import Samples
from earmark.errors import AudioError
from earmark.inputs.copies import AUGMENTATION, Copies
from earmark.inputs.input import Extracted
from earmark.inputs.modulation import MODULATIONS
from earmark.learners.examples import Examples
from earmark.learners.learner import MAIN, Job
from earmark.probabilities import softmax
from earmark.systems.kernels import MODULATION_SETTINGS

DEFAULTS = YAML(typ="safe").load(MODULATION_SETTINGS.defaults + AUGMENTATION.defaults)


class InvalidWaveformError(AudioError, ValueError):
    """`X` cannot be used as waveforms. scikit-learn expects a `ValueError` for invalid input."""


class ModulationClassifier(ClassifierMixin, BaseEstimator):
    """Classify waveforms at `sample_rate`: the rows of an array, or a list of any lengths.

    `copies` is the number of degraded copies of each training waveform. The other parameters are
    those of the `modulation` block in `params.yaml`. `groups` are the waveforms' locations.
    `random_state` is a seed, a `RandomState` to draw one from, or None for NumPy's global state.
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        sample_rate: int = 16_000,
        *,
        copies: int = DEFAULTS["augmentation"]["copies"],
        shrinkage: float = DEFAULTS["modulation"]["shrinkage"],
        ridge: float = DEFAULTS["modulation"]["ridge"],
        max_landmarks: int = DEFAULTS["modulation"]["max_landmarks"],
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.sample_rate = sample_rate
        self.copies = copies
        self.shrinkage = shrinkage
        self.ridge = ridge
        self.max_landmarks = max_landmarks
        self.random_state = random_state

    def fit(self, X: Sequence[ArrayLike], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        waveforms = _validate_waveforms(X)
        targets = validate_data(self, y=y)
        check_classification_targets(targets)
        check_consistent_length(waveforms, targets, groups)
        self.classes_, labels = np.unique(targets, return_inverse=True)

        seed = self._resolve_seed()
        views = [self._extract_features(MODULATIONS, waveforms)]
        if self.copies:
            params = {"seed": seed, "augmentation": {"copies": self.copies}}
            augmented = self._extract_features(Copies(MODULATIONS), waveforms, **params)
            views += list(augmented.swapaxes(0, 1))
        rows = np.arange(len(labels))
        locations = rows if groups is None else np.asarray(groups)
        examples = Examples.of(views, rows, labels, locations, len(self.classes_))
        settings = {name: getattr(self, name) for name in ("shrinkage", "ridge", "max_landmarks")}
        self.learner_ = MODULATION_SETTINGS.read({MODULATION_SETTINGS.name: settings})
        job = Job(split_seed=seed, seed=seed, checkpoint=Path(), report=lambda _: None)
        self.arrays_ = self.learner_.fit(examples, job)
        return self

    def predict_proba(self, X: Sequence[ArrayLike]) -> np.ndarray:
        check_is_fitted(self)
        features = self._extract_features(MODULATIONS, _validate_waveforms(X))
        score = self.learner_.restore(self.arrays_)
        return softmax(score(features)[MAIN])

    def predict(self, X: Sequence[ArrayLike]) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _resolve_seed(self) -> int:
        """Return `random_state` if it is an integer, and otherwise draw a seed from it."""
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return check_random_state(self.random_state).randint(np.iinfo(np.int32).max)

    def _extract_features(
        self, feature: Extracted | Copies, waveforms: Sequence[np.ndarray], **params: Any
    ) -> np.ndarray:
        """Extract `feature` from each whole waveform. `params` are keys of `params.yaml`."""

        def extract_one(waveform: np.ndarray) -> np.ndarray:
            seconds = max(max(waveform.shape) / self.sample_rate, MIN_CLIP_SECONDS)
            clip_format = ClipFormat(sample_rate=self.sample_rate, clip_seconds=seconds)
            [window] = read_windows(Samples(waveform, self.sample_rate), clip_format)
            return feature.extract([window.waveform], {"data": clip_format, **params})[0]

        jobs = (delayed(extract_one)(waveform) for waveform in waveforms)
        return np.array(Parallel(prefer="threads")(jobs))


def _validate_waveforms(X: Any) -> list[np.ndarray]:
    """Return the waveforms in `X`. Each keeps its dtype, which sets the full scale of PCM."""
    if hasattr(X, "__array__"):
        X = np.asarray(X)
    # Waveforms of different lengths come in a list, or in a 1-D array of objects.
    is_rectangular = isinstance(X, np.ndarray) and (X.ndim > 1 or X.dtype != object)
    try:
        if is_rectangular or issparse(X):
            X = check_array(X, allow_nd=True, input_name="X")
        waveforms = [_validate_waveform(item, f"X[{index}]") for index, item in enumerate(X)]
    except ValueError as error:
        raise InvalidWaveformError(str(error)) from error
    if not waveforms:
        raise InvalidWaveformError("X must contain at least 1 waveform, but has length 0.")
    return waveforms


def _validate_waveform(waveform: ArrayLike, name: str) -> np.ndarray:
    samples = np.asarray(waveform)
    if samples.ndim not in (1, 2) or samples.size == 0:
        raise ValueError(
            f"{name} must have 1 or 2 dimensions and at least 1 sample, "
            f"but has shape {samples.shape}."
        )
    return check_array(samples, ensure_2d=False, input_name=name)
