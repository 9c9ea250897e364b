"""Rewrite Earmark's stages in `dvc.yaml`, and keep what a user has added to them."""

import re
from collections.abc import Mapping
from typing import Any

from earmark.errors import PipelineError, some
from earmark.project.layout import STAGE_COMMAND
from earmark.systems.table import SECTIONS

LISTS = "deps", "params", "outs", "metrics", "plots"
SOURCE = "src/earmark/"  # which of its files a stage depends on changes with each release


def update_stages(stages: Any, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    """Turn the stages that Earmark wrote as `before` into `after`, in place."""
    dropped = [name for name in before if name in stages and name not in after]
    if edited := [name for name in dropped if _is_edited(stages[name], before[name])]:
        raise PipelineError(
            f"This would drop {some(edited)} from dvc.yaml, with your edits. Undo them or delete "
            "the stage, and run the command again."
        )
    if taken := [name for name in after if name in stages and not is_earmarks(stages[name])]:
        raise PipelineError(
            f"Your own stage {some(taken)} has a name that Earmark needs. Rename it."
        )
    for name in dropped:
        del stages[name]
    for name, stage in after.items():
        _update(stages.setdefault(name, stage), before.get(name, stage), stage)
    for name in reversed(list(after)):
        stages.move_to_end(name, last=False)


def is_earmarks(stage: Any) -> bool:
    return STAGE_COMMAND in str(stage.get("do", stage).get("cmd"))


def refuse_lost_comments(old: str, new: str) -> None:
    comments = [text.rstrip() for text in re.findall(r"(?:^|\s)(#.*)", old, re.MULTILINE)]
    if lost := [comment for comment in comments if comment not in new]:
        raise PipelineError(
            f"This would drop your comment '{lost[0]}' from dvc.yaml. Move it to the top, and run "
            "the command again."
        )


def path_of(entry: Any) -> str:
    """An entry of a stage's list is a name, or a name with options."""
    return str(next(iter(entry)) if isinstance(entry, Mapping) else entry)


def is_persistent(entry: Any) -> bool:
    return bool(_get_options(entry).get("persist"))


def _get_options(entry: Any) -> Mapping[str, Any]:
    options = entry[path_of(entry)] if isinstance(entry, Mapping) else None
    return options if isinstance(options, Mapping) else {}


def _update(stage: Any, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    if "written" in before.get("meta", ()) and "meta" not in after:
        del stage["meta"]["written"]
        if not stage["meta"]:
            del stage["meta"]
    for key, value in after.items():
        if key == "do":
            _update(stage[key], before[key], value)
        elif key in LISTS and key in stage:
            entries_by_path = {path_of(entry): entry for entry in value}
            for entry in _edits(stage[key], before.get(key, [])):
                path = path_of(entry)
                if is_persistent(entries_by_path.get(path)):
                    entry = {path: {**_get_options(entry), "persist": True}}
                entries_by_path[path] = entry
            entries = list(entries_by_path.values())
            if entries != stage[key]:
                stage[key][:] = entries
        elif key == "meta":
            stage.setdefault(key, {}).update(value)
        elif key == "foreach":
            stage[key][:] = value
        else:
            stage.setdefault(key, value)


def _edits(entries: list[Any], written: list[Any]) -> list[Any]:
    # An earlier release wrote its persistent outputs as plain paths.
    plain_paths = [path_of(entry) for entry in written if is_persistent(entry)]
    added = [entry for entry in entries if entry not in written and entry not in plain_paths]
    return [e for e in added if not path_of(e).startswith(SOURCE) and path_of(e) not in SECTIONS]


def _is_edited(stage: Any, before: Mapping[str, Any]) -> bool:
    return any(
        _edits(value, before.get(key, [])) if key in LISTS else value != before.get(key)
        for key, value in stage.items()
    )
