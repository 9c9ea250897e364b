"""Which systems a project has, and which of them `dvc.yaml` selects."""

from contextlib import suppress

from earmark.errors import EarmarkError, reading
from earmark.project.layout import Project
from earmark.project.params import raw_params, systems_in
from earmark.project.yaml_files import RESTORE, read_yaml
from earmark.systems.system import System
from earmark.systems.table import SYSTEMS, Systems


def project_systems(project: Project) -> Systems:
    return systems_in(raw_params(project), project)


def system_names(project: Project) -> list[str]:
    """A fault in `params.yaml` must not keep anyone from a promoted model."""
    with suppress(EarmarkError):
        return project_systems(project).names
    return list(SYSTEMS)


def selected_names(project: Project) -> list[str]:
    with reading(project.pipeline.name, RESTORE):
        stages = read_yaml(project.pipeline, plain=True).get("stages") or {}
        return list(stages.get("evaluate", {}).get("foreach", []))


def selected_systems(project: Project) -> list[System]:
    return list(map(project_systems(project).find, selected_names(project)))


def with_lenders(systems: list[System]) -> list[System]:
    """All that must be trained, each after those whose members it fuses."""
    return list({each.name: each for own in systems for each in [*own.lenders, own]}.values())
