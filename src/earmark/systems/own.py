"""The systems that a user describes under `own:` in `params.yaml`."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from earmark.errors import ParamsError, some
from earmark.inputs.input import Input
from earmark.settings import OWN, Count, Params, Positive, Section, SystemSettings
from earmark.systems.fuse import fused
from earmark.systems.own_parts import OwnFunction, OwnInput, OwnLearner
from earmark.systems.system import DESCRIBED, Member, System
from earmark.systems.user_code import Named, get_data_paths, is_project_path, named_in

RESERVED = (
    "promoted",
    "probe",
    "marks",
    "embedder",
    "main",
    "shortcut",
)  # names of files and of scores


def _validate_project_path(path: str) -> str:
    if not is_project_path(path):
        raise ValueError("it must be a relative path inside the project, with no hidden part")
    return path


class OwnMember(SystemSettings):
    input: str
    options: dict[str, Any] = Field(default_factory=dict)
    files: list[Annotated[str, AfterValidator(_validate_project_path)]] = Field(
        default_factory=list
    )


class OwnClassifier(OwnMember):
    classifier: str


class OwnNetwork(OwnMember):
    network: str
    epochs: Count = 40
    batch_size: Count = 32
    learning_rate: Positive = 0.002


class OwnFusion(SystemSettings):
    fuse: Annotated[dict[str, Positive], Field(min_length=1)]


KINDS = {"classifier": OwnClassifier, "network": OwnNetwork, "fuse": OwnFusion}


def check_names(names: Sequence[str], *, taken: Collection[str]) -> None:
    used = [*taken, *RESERVED]
    for name in names:
        if not re.fullmatch(r"[A-Za-z][\w-]{0,39}", name, re.ASCII):
            raise ParamsError(
                f"own has '{name}', which cannot name files: use up to 40 letters, digits, - and "
                "_, starting with a letter."
            )
        if name.lower() in used:
            raise ParamsError(f"own has '{name}', but that name is taken: choose another.")
        used.append(name.lower())


def find_kind(section_name: str, block: Any) -> str:
    """Return the key of KINDS that a custom system's block has."""
    kinds = [kind for kind in KINDS if isinstance(block, dict) and kind in block]
    if len(kinds) != 1:
        raise ParamsError(f"{section_name} must have exactly one of classifier, network and fuse.")
    return kinds[0]


def own_system(
    name: str, raw: Any, folder: Path, inputs: Mapping[str, Input], find: Callable[[str], System]
) -> System:
    """Only what decides the stages is looked at here. `read_params` checks the rest."""
    where = f"{OWN}.{name}"
    kind = find_kind(where, raw)
    section: Section[Any] = Section(where, KINDS[kind])
    if kind == "fuse":
        if not isinstance(raw[kind], dict) or not raw[kind]:
            raise ParamsError(f"{where}.fuse must give systems their weights, as in {{cnn: 1}}.")
        parts = {part: find(part) for part in raw[kind]}
        summary = f"Your fusion of {some(parts)}"
        return fused(name, name, summary, [section], parts, lambda p: section.read(p).fuse)

    data_paths = get_data_paths(raw)
    learner = Named(_check_import_path(f"{where}.{kind}", raw[kind]), folder, data_paths)
    reads = inputs.get(str(raw.get("input")))
    if not reads:
        alternatives = f", or {some(inputs, limit=20)}"
        path = _check_import_path(f"{where}.input", raw.get("input"), alternatives)
        function = Named(path, folder, data_paths)
        reads = OwnInput(function.path, OwnFunction(function))

    def members(params: Params, _: int) -> dict[str, Member]:
        settings = section.read(params).model_dump(exclude={"input", "augment", "files", kind})
        return {kind: Member(reads, OwnLearner(learner, settings.pop("options"), settings or None))}

    description = {"acoustic_features": reads.name, "machine_learning_method": learner.path}
    return System(
        *(name, name, f"Your {learner.path} on {reads.name}", [section], [reads], members),
        description=dict.fromkeys(DESCRIBED) | description,
        user_modules=[file for named in named_in({where: raw}, folder) for file in named.files],
    )


def _check_import_path(where: str, path: Any, others: str = "") -> str:
    if not isinstance(path, str) or not re.fullmatch(r"\w+(\.\w+)+", path):
        raise ParamsError(f"{where} is {path!r}: give an import path such as lab.name{others}.")
    return path
