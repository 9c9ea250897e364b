"""The files of a whole model, and the checks that they still mean what they meant."""

from pathlib import Path
from typing import Any

from earmark.errors import (
    IncompatibleModelError,
    ModelNotFoundError,
    reading,
    refuse_newer,
)
from earmark.files import read_arrays, read_json, write_arrays, write_json
from earmark.inputs.input import extracted
from earmark.learners.learner import Arrays
from earmark.model_size import ModelSize
from earmark.settings import Params
from earmark.systems.system import System
from earmark.systems.user_code import named_in

FORMAT = 3  # Format 1 pads a short file with silence. Formats 1 and 2 keep a DC offset.
MANIFEST, PROBE, MARKS, USER_CODE = "model.json", "probe", "marks", "own"
PACKAGED = Path("data", "model")  # where a registered or exported package keeps the model


def write_manifest(folder: Path, system: System, params: Params, facts: dict[str, Any]) -> None:
    """Make a folder of fitted members a whole model."""
    write_arrays(folder / f"{PROBE}.npz", compute_references(system, params))
    manifest = {"system": system.name, **facts}
    write_json(folder / MANIFEST, {"format": FORMAT, **manifest, "params": params})


def copy_user_code(folder: Path, params: Params, root: Path) -> None:
    """Give a model the user's modules and data files that it was trained with."""
    for file in {file for named in named_in(params, root) for file in named.files}:
        (target := folder / USER_CODE / file.relative_to(root)).parent.mkdir(
            parents=True, exist_ok=True
        )
        target.write_bytes(file.read_bytes())


def model_folder(folder: Path) -> Path:
    """The model in a package, or in a folder of the pipeline."""
    if (folder / PACKAGED).is_dir():
        return folder / PACKAGED
    if (folder / MANIFEST).exists():
        return folder
    raise ModelNotFoundError(f"{folder} is not an Earmark model.")


def read_manifest(folder: Path) -> dict[str, Any]:
    with reading(folder / MANIFEST):
        manifest = read_json(folder / MANIFEST)
        refuse_newer(f"The model in {folder}", manifest["format"], FORMAT)
    return manifest


def read_part(folder: Path, name: str) -> Arrays:
    with reading(folder / f"{name}.npz"):
        return read_arrays(folder / f"{name}.npz")


def check_features(folder: Path, system: System, params: Params) -> None:
    """Refuse a model whose features this code, or a library or file under it, has changed."""
    stored = read_part(folder, PROBE)
    # A model from 0.2.0 has no reference for a user's feature.
    for feature in (feature for feature in extracted(system.inputs) if feature.name in stored):
        actual = feature.compute_reference(params)
        if actual is not None and not feature.matches_reference(actual, stored[feature.name]):
            raise IncompatibleModelError(
                f"'{feature.name}' is computed differently now than when the model in {folder} was "
                "trained, because Earmark, a library or a file that it reads has changed. Retrain "
                "it, or use `earmark export`, which carries the old code and lists its libraries."
            )


def measure_model(directory: Path, system: System, params: Params, scene_count: int) -> ModelSize:
    """Return the size of the members and of the fitted or pretrained features that they read."""
    size = ModelSize()
    for name, member in system.members(params, scene_count).items():
        size += member.learner.measure_size(read_part(directory, name))
    features_by_file = {
        file.name: feature
        for feature in system.inputs
        for file in feature.fitted_files(Path(), split="")
    }
    for feature in features_by_file.values():
        size += feature.measure_size(directory, params)
    return size


def compute_references(system: System, params: Params) -> Arrays:
    references = {f.name: f.compute_reference(params) for f in extracted(system.inputs)}
    return {name: array for name, array in references.items() if array is not None}
