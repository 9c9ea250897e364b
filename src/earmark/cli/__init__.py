"""The `earmark` command. Each command imports what it needs as it runs, so --help is quick."""

import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, cast

import typer

import earmark
from earmark.cli import data, models, project, runs, stages
from earmark.errors import EarmarkError
from earmark.startup import collect_garbage_rarely, configure_libraries

app = typer.Typer(
    help="Train, compare and submit acoustic scene classifiers.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    *(project.init, project.systems),
    *(runs.compare, runs.stress, runs.review, runs.ui),
    *(runs.promote, runs.demote, runs.resolve, runs.submit, data.evaluate),
    *(models.predict, models.explain, models.lineage, models.rebuild),
    *(models.export, models.serve),
):
    app.command()(command)
app.add_typer(data.app, name="data")
app.command(hidden=True)(stages.stage)


def print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"earmark {earmark.__version__}")
        raise typer.Exit


VersionOption = Annotated[
    bool,
    typer.Option("--version", callback=print_version, is_eager=True, help="Print the version."),
]


@app.callback()
def repair_project(context: typer.Context, version: VersionOption = False) -> None:
    from earmark.project.layout import Project
    from earmark.project.mending import mend

    if context.invoked_subcommand != "stage" and (project := Project.around(Path.cwd())):
        mend(project)


def main() -> None:
    configure_libraries()
    collect_garbage_rarely()
    # A label or a file name must not crash a terminal that cannot show it.
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        app(prog_name="earmark")
    except EarmarkError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}. Put that right, and run the command again.")
