"""Run one stage, with the guards that every stage needs."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from earmark.errors import PipelineError, UsageError
from earmark.project.corpus_version import require_current_corpus
from earmark.project.layout import INSTALLED, Project
from earmark.project.locks import running_stage
from earmark.project.outputs import claim_outputs
from earmark.project.pipeline import list_outputs, refresh
from earmark.project.stage_edits import is_persistent
from earmark.stages.edits import FIRST_STAGE, find_running_stage, guard_against_edits

LAST_STAGE = "track"  # It writes to MLflow, which no cache can restore.
WITH_A_SUBJECT = "trial", "extract", "train", "evaluate"


def run_stage(project: Project, name: str, subject: str) -> None:
    if bool(subject) != (name in WITH_A_SUBJECT) and not name.startswith("glte"):
        raise UsageError("That is not a stage's command. `earmark systems NAME...` writes them.")
    has_moved = project.code.is_symlink() and project.code.resolve() != INSTALLED
    project.link_code()
    if has_moved and name != FIRST_STAGE:
        raise PipelineError("DVC has looked at another install of Earmark. Run `dvc repro` again.")
    arguments = [subject] if subject else []
    with running_stage(project, [name, *arguments]):
        require_current_corpus(project)
        refresh(project)
        module = import_module(f"earmark.stages.{name}")
        _run_with_guards(project, subject, partial(getattr(module, name), project, *arguments))


def _run_with_guards(project: Project, subject: str, run: Callable[[], None]) -> None:
    name, stage = find_running_stage(project)
    if stage is None:
        run()
        return
    claim_outputs(project, list_outputs(project, {name: {**stage, "foreach": [subject]}}))
    if all(map(is_persistent, stage["outs"])) and name != LAST_STAGE:
        from earmark.stages.run_cache import run_or_restore  # which imports DVC

        run_or_restore(project, name, stage, run)
    else:
        with guard_against_edits(project, name, stage):
            run()
