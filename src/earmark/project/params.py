"""Read `params.yaml`: apply its profile, and refuse whatever is misspelt or impossible."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, ValidationError

from earmark.audio.clips import ClipFormat
from earmark.errors import ParamsError, ProjectLockedError, some
from earmark.evaluation.authors import SubmissionSettings
from earmark.project.layout import FULL, Project
from earmark.project.yaml_files import read_yaml
from earmark.settings import OWN, Natural, Section, Settings
from earmark.systems.system import System
from earmark.systems.table import SECTIONS, Systems

PROFILES = "fast", "paper"


class DataSettings(ClipFormat):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str
    folds: Annotated[list[str], Field(min_length=1)]


class General(Settings):
    """The keys that belong to no system."""

    seed: Natural
    profile: Literal["fast", "paper"]
    data: DataSettings
    logged_clips: Annotated[Natural, Field(le=20)] = 0
    submission: SubmissionSettings


@dataclass(frozen=True)
class ProjectParams:
    general: General
    sections: dict[str, Any]  # as the systems read them
    systems: Systems

    @property
    def folds(self) -> list[str]:
        """In one order, however they are listed, so that runs line up clip by clip."""
        return sorted(set(self.general.data.folds), key=lambda name: (len(name), name))

    @property
    def splits(self) -> list[str]:
        return [*self.folds, FULL]

    def of(self, system: System) -> dict[str, Any]:
        """The sections that a system's model carries."""
        return self.with_sections(system.all_sections)

    def with_sections(self, sections: Iterable[Section[Settings]]) -> dict[str, Any]:
        names = ["data", *(section.name for section in sections)]
        if missing := [name for name in names if name not in self.sections]:
            raise ParamsError(
                f"params.yaml lacks {some(missing)}. `earmark systems NAME...` adds what it needs."
            )
        return {name: self.sections[name] for name in names}

    def flattened(self, system: System) -> dict[str, Any]:
        """A system's own settings go by their bare names, so `epochs` lines up across systems."""
        flat: dict[str, Any] = {
            "system": system.name,
            "input": " and ".join(each.name for each in system.inputs),
        }
        flat |= self.general.model_dump(include={"seed", "profile"}) | {"data.folds": self.folds}
        bare = [section.name for section in system.sections[: system.bare_sections]]
        for name, values in reversed(self.of(system).items()):  # its first section has the last say
            flat |= _flatten(values, "" if name in bare else f"{name}.")
        return flat


def raw_params(project: Project) -> dict[str, Any]:
    return as_plain(read_yaml(project.params, plain=True))


def as_plain(params: Any) -> dict[str, Any]:
    raw = json.loads(json.dumps(params, default=str))
    move_settings(raw)
    return raw


def move_settings(params: dict[str, Any]) -> None:
    """Take keys from where an earlier release kept them."""
    for section in SECTIONS.values():
        old, new = params.get(section.moved_from), params.get(section.name)
        if isinstance(old, dict) and new == {}:
            params[section.name] = {k: old.pop(k) for k in section.kind.model_fields if k in old}


def systems_in(raw: dict[str, Any], project: Project) -> Systems:
    """Return the systems as the active profile has them.

    A block that is invalid, which `read_params` will reject, or that still lacks the keys that
    `earmark systems` adds, is taken as it stands.
    """
    profile = str(raw.get("profile"))
    blocks = _get_blocks(raw)
    systems = Systems({n: _apply_profile(b, profile) for n, b in blocks.items()}, project.root)
    validated_blocks = {}
    for name, block in blocks.items():
        with suppress(ParamsError):
            if settings := _section(systems.get_section(name), block, profile, []):
                validated_blocks[name] = settings.model_dump()
    return Systems({**systems.blocks, **validated_blocks}, project.root)


def read_params(project: Project) -> ProjectParams:
    """Every block that is there is checked, whether or not its system is selected."""
    if project.is_switching_corpus:
        raise ProjectLockedError("An `earmark data` command was interrupted. Run it again.")
    raw = raw_params(project)
    systems = systems_in(raw, project)
    for name in systems.own:
        systems.find(name)  # which checks its name, its import paths and what it fuses

    problems: list[str] = []
    general_values = {key: value for key, value in raw.items() if key not in (*SECTIONS, OWN)}
    general = _validated(General, general_values, {}, problems)
    for profile in PROFILES:
        for name, block in _get_blocks(raw).items():
            _section(systems.get_section(name), block, profile, problems)
    if problems:
        lines = [f"- {problem}" for problem in dict.fromkeys(problems)]
        raise ParamsError("\n".join(["params.yaml cannot be used:", *lines]))
    clip_format = general.data.model_dump(include=set(ClipFormat.model_fields))
    return ProjectParams(general, {**systems.blocks, "data": clip_format}, systems)


def _get_blocks(raw: Mapping[str, Any]) -> dict[str, Any]:
    """Return the blocks of the built-in and custom systems, by their sections' names."""
    if not isinstance(own := raw.get(OWN) or {}, dict):
        raise ParamsError(f"{OWN} in params.yaml must be a block, with a line for each system.")
    blocks = {name: raw[name] for name in SECTIONS if name in raw}
    return blocks | {f"{OWN}.{name}": block for name, block in own.items()}


def _apply_profile(block: Any, profile: str) -> Any:
    if not isinstance(block, dict) or not isinstance(overrides := block.get(profile, {}), dict):
        return block
    return {key: value for key, value in block.items() if key not in PROFILES} | overrides


def _section(section: Section[Settings], raw: Any, profile: str, problems: list[str]) -> Any:
    name = section.name
    if not isinstance(raw, dict) or not isinstance(own := raw.get(profile, {}), dict):
        problems.append(f"{name}: the section is missing, or is not a block of settings.")
        return None
    shared = {key: value for key, value in raw.items() if key not in PROFILES}
    for key in sorted(shared.keys() & own.keys()):
        problems.append(f"{name}.{key} is also set as {name}.{profile}.{key}. Keep one.")
    prefixes = {None: f"{name}."} | dict.fromkeys(own, f"{name}.{profile}.")
    return _validated(section.kind, _apply_profile(raw, profile), prefixes, problems)


def _validated(
    kind: type[Settings], values: dict[str, Any], prefixes: Mapping[Any, str], problems: list[str]
) -> Any:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        for fault in error.errors():
            path = [str(part) for part in fault["loc"]]
            where = prefixes.get(next(iter(path), None), prefixes.get(None, "")) + ".".join(path)
            if fault["type"] == "extra_forbidden":
                known = [*kind.model_fields, *(PROFILES if prefixes else [*SECTIONS, OWN])]
                hints = [f" Did you mean {k}?" for k in get_close_matches(path[-1], known, 1)]
                problems.append(f"{where} is not a setting.{''.join(hints)}")
            elif fault["type"] == "missing":
                problems.append(f"{where} is missing.")
            else:
                cause = fault["msg"].removeprefix("Value error, ")
                problems.append(f"{where} is {fault['input']!r}: {cause[0].lower()}{cause[1:]}.")


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
