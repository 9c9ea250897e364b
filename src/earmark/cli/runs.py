"""Commands that take runs to a submission."""

import json
from functools import partial
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

Alias = Annotated[str, Option(help="The registry alias.")]


def compare(
    everything: Annotated[bool, Option("--all", help="Add earlier runs and corpora.")] = False,
    versions: Annotated[
        bool, Option("--versions", help="Add the corpus's previous version, clip by clip.")
    ] = False,
    since: Annotated[
        str | None, Option(metavar="HASH", help="The same, for the version with this hash.")
    ] = None,
    per_class: Annotated[bool, Option("--per-class", help="Accuracy for each scene.")] = False,
    style: Annotated[Literal["text", "markdown", "latex", "json"], Option("--format")] = "text",
    as_json: Annotated[bool, Option("--json", help="Short for --format json.")] = False,
) -> None:
    """Print the systems side by side."""
    from earmark.commands.compare import compare_runs
    from earmark.evaluation import tables
    from earmark.project.layout import Project

    since = since or ("" if versions else None)
    if everything and since is not None:
        raise BadParameter("--all does not go with --versions or --since.")
    overview = compare_runs(Project.here(), everything=everything, since=since)
    comparisons = overview.comparisons
    if as_json or style == "json":
        print(json.dumps([tables.as_json(each) for each in comparisons], indent=2))
        return
    texts = [
        tables.render(c, style, per_class=per_class, with_runs=everything) for c in comparisons
    ]
    print("\n\n\n".join(texts))
    if overview.notes and style == "text":
        print("", *overview.notes, sep="\n")


def stress(
    systems: Annotated[
        list[str] | None, Argument(metavar="[SYSTEM]...", help="Default: the selected ones.")
    ] = None,
    clips: Annotated[int, Option(min=1, help="The most test clips to use.")] = 2000,
) -> None:
    """Score the folds' models under other devices and noise."""
    from earmark.commands.stress import stress
    from earmark.project.layout import Project

    print(stress(Project.here(), systems or [], most_clips=clips))


def review(
    system: Annotated[str | None, Argument(help="Default: the most accurate.")] = None,
) -> None:
    """Write a page to hear the mistakes on, and a list of the labels that may be wrong."""
    from earmark.commands.review import review
    from earmark.project.layout import Project

    print(review(Project.here(), system))


def ui(
    port: Annotated[int, Option(min=0, max=65535, help="Default: a free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the address in a browser.")] = True,
) -> None:
    """Show this project's runs in MLflow's pages, the best first."""
    from earmark.commands.ui import show_runs
    from earmark.project.layout import Project

    show_runs(Project.here(), port=port, in_browser=browser)


def promote(
    systems: Annotated[list[str], Argument(metavar="SYSTEM...")],
    alias: Alias = "submission",
    run: Annotated[str | None, Option(help="The id of an earlier run, or its start.")] = None,
    back: Annotated[bool, Option("--back", help="Return to the previous version.")] = False,
    force: Annotated[bool, Option("--force", help="Override the leak gate, on record.")] = False,
) -> None:
    """Register each system's full model, and give it the alias."""
    from earmark.commands import promotion
    from earmark.errors import UsageError
    from earmark.project.layout import Project

    if back and run:
        raise UsageError("Give either --back or --run.")
    project = Project.here()
    if back:
        promotion.promote_back(project, systems, alias=alias, report=partial(print, flush=True))
    else:
        print(*promotion.promote(project, systems, alias=alias, run_id=run, force=force), sep="\n")


def demote(
    names: Annotated[list[str], Argument(metavar="SYSTEM...")], alias: Alias = "submission"
) -> None:
    """Take the alias away, so that `submit` leaves the system out. Its versions stay."""
    from earmark.commands.promotion import demote
    from earmark.project.layout import Project

    print(*demote(Project.here(), names, alias=alias), sep="\n")


def resolve(
    name: Annotated[str, Argument(help="A registered model.")],
    keep: Annotated[
        Literal["file", "mlflow"], Option(help="The side that keeps its numbers and aliases.")
    ],
) -> None:
    """Resolve a conflict between registry.dvc and MLflow, or bring back a deleted model."""
    from earmark.commands.promotion import resolve
    from earmark.project.layout import Project

    print(*resolve(Project.here(), name, keep=keep), sep="\n")


def submit(
    models: Annotated[
        list[str] | None, Argument(metavar="[REF]...", help="Default: all that have the alias.")
    ] = None,
    alias: Alias = "submission",
    name: Annotated[str | None, Option("--eval-name", help="The evaluation set.")] = None,
) -> None:
    """Write the challenge package to submission/ from the promoted models."""
    from earmark.commands.submit import submit
    from earmark.project.layout import Project

    print("\n".join(submit(Project.here(), models or [], alias=alias, name=name)))
