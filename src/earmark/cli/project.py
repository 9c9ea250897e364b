"""Commands that set a project up."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Create a project: git, DVC, dvc.yaml and params.yaml."""
    from earmark.commands.create import create_project

    project = create_project(folder)
    print(f"Created {project.root}. In it, run `earmark data use SOURCE` and then `dvc repro`.")


def systems(names: Annotated[list[str] | None, Argument(metavar="[NAME]...")] = None) -> None:
    """Select the systems that `dvc repro` trains. With no name, list them all."""
    from earmark.project.layout import Project
    from earmark.project.pipeline import select_systems
    from earmark.project.selection import project_systems, selected_names
    from earmark.systems.table import Systems

    if names:
        select_systems(Project.here(), names)
    project = Project.around(Path.cwd())
    known, selected = (
        (project_systems(project), selected_names(project)) if project else (Systems(), [])
    )
    for name in known.names:
        print(f"{'*' if name in selected else ' '} {name:<17} {known.find(name).summary}")
    if selected:
        print("\n* is selected for `dvc repro`.")
