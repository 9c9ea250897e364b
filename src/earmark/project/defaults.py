"""Give `params.yaml` the blocks that some systems need. DVC can sweep only what is there."""

from collections.abc import Collection, Iterable
from typing import Any

from ruamel.yaml import YAML

from earmark.project.layout import Project
from earmark.project.params import PROFILES, as_plain, move_settings, systems_in
from earmark.project.selection import with_lenders
from earmark.project.yaml_files import parse_yaml, read_yaml, yaml_text
from earmark.systems.system import System
from earmark.systems.table import Systems


def completed_params(project: Project, names: Collection[str]) -> tuple[str, Systems]:
    """The file's new text, which is empty if nothing is lacking, and the systems as it has them."""
    params = read_yaml(project.params)
    text = before = yaml_text(params)
    for _ in range(2):  # a default such as `augment: true` calls for more blocks
        systems = with_lenders(list(map(systems_in(as_plain(params), project).find, names)))
        text = _completed(params, systems)
        params = parse_yaml(text)
    return "" if text == before else text, systems_in(as_plain(params), project)


def _completed(params: Any, systems: Iterable[System]) -> str:
    move_settings(params)
    added, sections = "", {s.name: s for system in systems for s in system.all_sections[::-1]}
    for name, section in sections.items():
        if name not in params:
            added += section.defaults
        elif isinstance(params[name], dict):
            _fill(params[name], YAML(typ="safe").load(section.defaults)[name])
    return yaml_text(params) + added


def _fill(block: dict[str, Any], defaults: dict[str, Any]) -> None:
    """A key may stand in the profiles' blocks or above them."""
    profiles = [block[name] for name in PROFILES if isinstance(block.get(name), dict)]
    for key, value in defaults.items():
        if key in PROFILES:
            for inner in (inner for inner in value if inner not in block):
                block.setdefault(key, {}).setdefault(inner, value[inner])
        elif not any(key in profile for profile in profiles):
            block.setdefault(key, value)
