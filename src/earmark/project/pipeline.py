"""Write `dvc.yaml` for the selected systems, since DVC's templates have no conditionals."""

from collections.abc import Collection
from copy import deepcopy
from pathlib import Path

from ruamel.yaml import CommentedMap

from earmark.errors import PipelineError, reading
from earmark.files import write_text
from earmark.project.corpus_version import record_older_version
from earmark.project.defaults import completed_params
from earmark.project.git import add_untracked_files
from earmark.project.layout import INSTALLED, Project
from earmark.project.outputs import refuse_foreign
from earmark.project.selection import project_systems, selected_names
from earmark.project.stage_edits import (
    LISTS,
    SOURCE,
    is_earmarks,
    is_persistent,
    path_of,
    refuse_lost_comments,
    update_stages,
)
from earmark.project.stage_list import Stage, list_stages
from earmark.project.yaml_files import RESTORE, on_one_line, read_yaml, yaml_text
from earmark.settings import Params
from earmark.systems.system import System
from earmark.systems.table import SYSTEMS, Systems

HEADER = "# `earmark systems` writes the stages that run `earmark stage`, and keeps any others.\n"


def select_systems(project: Project, names: Collection[str]) -> None:
    params, known = completed_params(project, names)
    systems = [known.find(name) for name in known.names if name in names]
    after = _stages(project, systems, known.blocks)
    old = list_outputs(project, _written(project)) if project.pipeline.exists() else []
    outputs = list_outputs(project, after)
    refuse_foreign(project, outputs, new=[path for path in outputs if path not in old])
    text = _updated(project, after) if old else HEADER + yaml_text({"stages": after})
    project.link_code()
    if params:
        write_text(project.params, params)
    write_text(project.pipeline, text)
    record_older_version(project)
    # `dvc exp run --temp` copies only what git knows. Data files may be too large for git.
    user_files = [file for system in systems for file in system.user_modules]
    add_untracked_files(project, *(str(file) for file in user_files if file.suffix == ".py"))


def is_outdated(project: Project) -> bool:
    """Whether the stages themselves have changed since `dvc.yaml` was written."""
    is_known = set(selected_names(project)) <= set(project_systems(project).names)
    return not is_known or _refreshed(project) is None


def refresh(project: Project) -> None:
    """Follow a change in the files that code reads. Any other change needs a new start of DVC."""
    if (text := _refreshed(project)) is None:
        raise PipelineError(
            "The stages in dvc.yaml no longer fit this Earmark or params.yaml. Run "
            f"`earmark systems {' '.join(selected_names(project))}`, and then `dvc repro`."
        )
    if text:
        write_text(project.pipeline, text)


def refuse_new_outputs(project: Project, systems: list[System]) -> None:
    """Check a folder that has no pipeline yet."""
    outputs = list_outputs(project, _stages(project, systems, {}))
    refuse_foreign(project, outputs, new=outputs)


def refuse_foreign_outputs(project: Project) -> None:
    refuse_foreign(project, list_outputs(project, _written(project)))


def _stages(project: Project, systems: list[System], sections: Params) -> dict[str, Stage]:
    """The params may change, so the stages that follow from them note what Earmark wrote."""
    names = [system.name for system in systems]
    stages = list_stages(project, systems, names, sections)
    built_in = _built_in(project, names)
    for stage in (stage for name, stage in stages.items() if stage != built_in.get(name)):
        lists = {key: [e for e in stage[key] if SOURCE not in e] for key in LISTS if key in stage}
        lists = deepcopy(lists)  # or YAML would write the shared entries as aliases
        stage["meta"] = {"written": {key: on_one_line(entries) for key, entries in lists.items()}}
    return stages


def _built_in(project: Project, names: list[str]) -> dict[str, Stage]:
    systems = [Systems().find(name) for name in names if name in SYSTEMS]
    return list_stages(project, systems, names, {})


def _written(project: Project) -> dict[str, Stage]:
    """The stages in `dvc.yaml`, without a user's edits."""
    stages = _built_in(project, selected_names(project))
    with reading(project.pipeline.name, RESTORE):
        for name, stage in (read_yaml(project.pipeline, plain=True).get("stages") or {}).items():
            if is_earmarks(stage) and "written" in (meta := stage.get("meta") or {}):
                stages[name] = {"cmd": stage["cmd"], **meta["written"], "meta": meta}
    return stages


def _updated(project: Project, after: dict[str, Stage]) -> str:
    content, before = read_yaml(project.pipeline), _written(project)
    with reading(project.pipeline.name, RESTORE):
        content["stages"] = content.get("stages") or CommentedMap()
        update_stages(content["stages"], before, after)
    text = yaml_text(content)
    refuse_lost_comments(project.pipeline.read_text(encoding="utf-8-sig"), text)
    return text


def _refreshed(project: Project) -> str | None:
    """Return the new text of `dvc.yaml`, or "" if it is current.

    Return None if a running DVC could not follow the change, which is any change beyond the source
    and data files that a stage reads.
    """
    catalog = project_systems(project)
    systems = [catalog.find(name) for name in selected_names(project)]
    expected_stages = _stages(project, systems, catalog.blocks)
    stages = read_yaml(project.pipeline, plain=True)["stages"]
    outputs = set(list_outputs(project, expected_stages))
    is_current = True
    for name, expected_stage in expected_stages.items():
        stage = stages.get(name, {})
        for key in LISTS:
            entries = {path_of(entry): entry for entry in stage.get("do", stage).get(key, [])}
            for expected in expected_stage.get("do", expected_stage).get(key, []):
                path = path_of(expected)
                if path not in entries and (key != "deps" or project.root / path in outputs):
                    return None
                if is_persistent(expected) and not is_persistent(entries[path]):
                    return None
                is_current = is_current and path in entries
            sources = [path.removeprefix(SOURCE) for path in entries if path.startswith(SOURCE)]
            if not all((INSTALLED / source).exists() for source in sources):
                return None
    return "" if is_current else _updated(project, expected_stages)


def list_outputs(project: Project, stages: dict[str, Stage]) -> list[Path]:
    return [
        project.root / path_of(entry).replace("${item}", item)
        for stage in stages.values()
        for item in stage.get("foreach", [""])
        for key in ("outs", "metrics", "plots")
        for entry in stage.get("do", stage).get(key, [])
    ]
