"""Any scikit-learn classifier as a learner, stored by skops."""

import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from earmark.errors import CustomCodeError
from earmark.learners.examples import Examples
from earmark.learners.learner import MAIN, NEEDS, Arrays, Job, Scorer
from earmark.model_size import ModelSize

LEAST_PROBABILITY = 1e-3  # a forest's 0 must not outweigh every other member of a fusion
MOST_VALUES = 2**26  # past which later views are left out, to keep within memory
MAX_CHECKED_ROWS = 500
MIN_MARGIN_AGREEMENT = 0.8  # An SVM's votes and its margins can break ties differently.
SCHEMA = "schema.json"


@dataclass(frozen=True)
class Estimator:
    make: Callable[[], Any]
    epochs: ClassVar[int] = 1
    may_use_gpu: ClassVar[bool] = True

    def fit(self, examples: Examples, job: Job) -> Arrays:
        from sklearn.base import clone

        estimator = self.make()
        if not all(hasattr(estimator, name) for name in ("fit", "predict", "get_params")):
            kind = type(estimator).__name__
            raise CustomCodeError(f"it gives a {kind}, and not a scikit-learn classifier")
        # `make` may return one object every time, which `warm_start` would carry across folds.
        estimator = clone(estimator)
        settings = estimator.get_params()
        unseeded = [k for k in settings if k.endswith("random_state") and settings[k] is None]
        estimator.set_params(**dict.fromkeys(unseeded, job.seed))
        # This changes no prediction, only whether the margins are by class or by pair of classes.
        margin_shapes = [key for key in settings if key.endswith("decision_function_shape")]
        estimator.set_params(**dict.fromkeys(margin_shapes, "ovr"))
        views, clips = examples.rows(MOST_VALUES // int(np.prod(examples.shape)))
        groups = _with_groups(estimator, examples.locations[clips])
        rows = _flat(examples.read(clips, views))
        estimator.fit(rows, examples.labels[clips], **groups)
        _check_margins(estimator, rows[:: len(rows) // MAX_CHECKED_ROWS + 1], examples.classes)
        facts = {"classes": examples.classes, NEEDS: ["scikit-learn", "skops"]}
        return _stored(estimator) | {name: np.array(fact) for name, fact in facts.items()}

    def measure_size(self, arrays: Arrays) -> ModelSize:
        return measure_stored_estimator(arrays)

    def restore(self, arrays: Arrays) -> Scorer:
        estimator, classes = _restored(arrays), int(arrays["classes"])
        return lambda inputs: {MAIN: _logits(estimator, _flat(inputs), classes)}


def measure_stored_estimator(arrays: Arrays) -> ModelSize:
    """Return the size of the estimator's NumPy arrays, each of which skops stores as a file."""
    fitted_arrays = []
    for name, content in arrays.items():
        if name.endswith(".npy/"):
            fitted_arrays.append(np.load(io.BytesIO(content.tobytes())))
        elif name.endswith(".npz/"):  # a sparse matrix
            fitted_arrays.append(np.load(io.BytesIO(content.tobytes()))["data"])
    return ModelSize.from_arrays(array for array in fitted_arrays if array.ndim)


def _flat(inputs: np.ndarray) -> np.ndarray:
    return inputs.reshape(len(inputs), -1).astype(np.float32)


def _with_groups(estimator: Any, groups: np.ndarray) -> dict[str, np.ndarray]:
    """The arguments that hand the locations to whatever takes them."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
        return {f"{name}__{key}": groups for name, s in steps for key in _with_groups(s, groups)}
    # A search takes them only among its other arguments, for its splitter.
    is_search = "Group" in type(getattr(estimator, "cv", None)).__name__
    takes = has_fit_parameter(estimator, "groups") or (is_search and hasattr(estimator, "scoring"))
    return {"groups": groups} if takes else {}


def _check_margins(estimator: Any, rows: np.ndarray, class_count: int) -> None:
    """Reject pairwise margins that `set_params` could not reach, as in a search's grid."""
    if hasattr(estimator, "predict_proba") or not hasattr(estimator, "decision_function"):
        return
    logits = _logits(estimator, rows, class_count)
    agreement = np.mean(logits.argmax(axis=1) == estimator.predict(rows))
    if logits.shape[1] != class_count or agreement < MIN_MARGIN_AGREEMENT:
        raise CustomCodeError(
            "its decision_function does not give one margin for each class, with the largest for "
            "the predicted class. Use decision_function_shape='ovr'"
        )


def _logits(estimator: Any, rows: np.ndarray, classes: int) -> np.ndarray:
    if hasattr(estimator, "predict_proba"):
        return np.log(np.asarray(estimator.predict_proba(rows)) + LEAST_PROBABILITY)
    if hasattr(estimator, "decision_function"):
        margins = np.asarray(estimator.decision_function(rows))
        return np.c_[-margins, margins] / 2 if margins.ndim == 1 else margins
    return np.log((np.c_[estimator.predict(rows)] == np.arange(classes)) + LEAST_PROBABILITY)


def _stored(estimator: Any) -> Arrays:
    """skops names things by their address. In order instead, the same fit gives the same bytes."""
    import skops.io

    numbers: dict[bytes, bytes] = {}

    def renumbered(text: bytes) -> bytes:
        address = rb'(?:(?<="__id__": )|(?<="file": ")|^)(?:[\da-f-]{36}|\d+)'
        return re.sub(address, lambda m: numbers.setdefault(m[0], b"%d" % (len(numbers) + 1)), text)

    with zipfile.ZipFile(io.BytesIO(skops.io.dumps(estimator))) as archive:
        files = {SCHEMA: renumbered(archive.read(SCHEMA))}
        for name in (name for name in archive.namelist() if name != SCHEMA):
            files[renumbered(name.encode()).decode()] = archive.read(name)
    return {f"skops/{name}/": np.frombuffer(content, np.uint8) for name, content in files.items()}


def _restored(arrays: Arrays) -> Any:
    import skops.io

    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in (name for name in arrays if name.startswith("skops/")):
            archive.writestr(name.split("/")[1], arrays[name].tobytes())
    # Such a model carries its author's code, and runs it anyway.
    return skops.io.loads(file.getvalue(), skops.io.get_untrusted_types(data=file.getvalue()))
