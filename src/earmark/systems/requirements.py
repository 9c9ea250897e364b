"""The packages that one stored model needs, to predict as `earmark predict` does."""

from importlib.metadata import version
from pathlib import Path

from earmark.inputs.input import extracted
from earmark.learners.learner import NEEDS
from earmark.systems.storage import USER_CODE, read_manifest, read_part
from earmark.systems.table import stored_system
from earmark.systems.user_code import named_in

FOR_ANY_MODEL = (
    *("av", "joblib", "numpy", "pillow", "platformdirs", "psutil", "pydantic", "soxr"),
    *("threadpoolctl", "tqdm", "typer", "xxhash"),
)


def requirements(model: Path) -> list[str]:
    """As they are installed."""
    return sorted(map(pinned, {*FOR_ANY_MODEL, *further_packages(model)}))


def further_packages(model: Path) -> set[str]:
    """Beyond those of any model."""
    manifest = read_manifest(model)
    params, code = manifest["params"], model / USER_CODE
    system = stored_system(model)
    names = {name for reads in extracted(system.inputs) for name in reads.needs}
    for member in system.members(params, len(manifest["scenes"])):
        names.update(read_part(model, member).get(NEEDS, ()))
    names.update(name for named in named_in(params, code) for name in named.distributions())
    return names - {"earmark", *FOR_ANY_MODEL}


def pinned(name: str) -> str:
    return f"{name}=={version(name).partition('+')[0]}"  # no index serves a local build's suffix
