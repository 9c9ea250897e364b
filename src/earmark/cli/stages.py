"""The command that `dvc.yaml` calls."""

from typing import Annotated, Literal

from typer import Argument

Stage = Literal[
    "prepare", "trial", "index", "extract", "glte", "glte_plus", "train", "evaluate", "track"
]


def stage(name: Stage, subject: Annotated[str, Argument()] = "") -> None:
    """Run one stage of the pipeline."""
    from earmark.project.layout import Project
    from earmark.stages.run import run_stage

    run_stage(Project.here(), name, subject)
