"""Stop a `dvc repro` whose params or code are edited under it.

DVC notes what a stage depends on after the stage has ended. It would file the results of the old
params under the new ones, and then call them up to date.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

from earmark.errors import PipelineError
from earmark.hashing import source_hash
from earmark.project.layout import Project
from earmark.project.yaml_files import read_lock_stages, read_yaml

FIRST_STAGE = "prepare"
READ_BY_NO_STAGE = "submission"


def find_running_stage(project: Project) -> tuple[str, Any]:
    """Return the name of the stage that DVC is running, and its entry in `dvc.yaml`.

    Without DVC, or for the first stage, the entry is None.
    """
    # DVC names it as in `../dvc.yaml:evaluate@cnn`.
    name = os.environ.get("DVC_STAGE", FIRST_STAGE).rpartition(":")[2].partition("@")[0]
    stage = read_yaml(project.pipeline, plain=True)["stages"].get(name)
    if name == FIRST_STAGE or not stage:
        return name, None
    return name, stage.get("do", stage)


@contextmanager
def guard_against_edits(project: Project, name: str, stage: Any) -> Iterator[None]:
    """Raise if the params or files that `stage` reads change. Other edits let it finish."""
    before = _read_inputs(project, stage)
    if not _has_prepared_params(project):
        raise PipelineError(
            "params.yaml has changed since the earlier stages ran. Run `dvc repro`."
        )
    yield
    if _read_inputs(project, stage) != before:
        raise PipelineError(f"The params or code of {name} changed while it ran. Run `dvc repro`.")


def read_stage_params(project: Project, stage: Any) -> dict[str, Any]:
    """Return the value of each dotted key in the stage's `params`."""
    params = read_yaml(project.params, plain=True)
    return {
        key: reduce(lambda section, part: section.get(part, {}), key.split("."), params)
        for key in stage.get("params", [])
        if isinstance(key, str)
    }


def _read_inputs(project: Project, stage: Any) -> tuple[dict[str, Any], str]:
    def is_source(path: Path) -> bool:
        is_user_file = path.is_file() and not path.is_relative_to(project.work)
        return is_user_file or path.is_relative_to(project.code)

    paths = [project.root / path for path in stage["deps"]]
    return read_stage_params(project, stage), source_hash(filter(is_source, paths))


def _has_prepared_params(project: Project) -> bool:
    stages = read_lock_stages(project.hashes)
    if FIRST_STAGE not in stages:
        return False
    then, now = stages[FIRST_STAGE]["params"][project.params.name], read_yaml(project.params)
    return all(then.get(key) == now.get(key) for key in {*then, *now} - {READ_BY_NO_STAGE})
