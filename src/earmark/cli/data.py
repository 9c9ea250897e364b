"""Commands that read labelled recordings."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Context, Option, Typer

from earmark.cli.models import REF, AsJson

if TYPE_CHECKING:
    from earmark.commands.intake import Request
    from earmark.corpus.reading import Reading

app = Typer(help="Choose, check or change a corpus.", no_args_is_help=True, rich_markup_mode=None)

Text = str | None
FileColumn = Annotated[Text, Option(help="The listing's column of file names.")]
LabelColumn = Annotated[Text, Option(help="Its column of scenes.")]
LocationColumn = Annotated[Text, Option(help="Its column of locations.")]
LocationPattern = Annotated[
    Text, Option(help="A regular expression whose first group is a file's location.")
]
Skip = Annotated[bool, Option("--skip-unreadable", help="Leave out files that cannot be read.")]
StartColumn = Annotated[Text, Option(help="Its column of the spans' start times.")]
EndColumn = Annotated[Text, Option(help="Its column of the spans' end times.")]
DurationColumn = Annotated[Text, Option(help="Its column of the spans' durations.")]
IgnoredColumns = Annotated[
    list[str] | None, Option("--ignore-column", help="A column to leave out. May be repeated.")
]
IgnoredFiles = Annotated[
    list[str] | None,
    Option("--ignore-file", help="Annotation files to leave out, as in '*.txt'. May be repeated."),
]
SpansOnly = Annotated[
    bool, Option("--spans-only", help="Use label tracks, however few files have one.")
]


@app.command("check", help="Summarise a corpus and name its problems. Changes nothing.")
@app.command("use", help="Put a corpus under data/, version it, and describe it in params.yaml.")
def use_or_check(
    context: Context,
    source: Annotated[
        str, Argument(help="demo, dcase2017, dcase2018, a folder or a listing.")
    ] = "",
    evaluation: Annotated[Text, Option("--eval", help="An evaluation set's source.")] = None,
    evaluation_name: Annotated[str, Option("--eval-name", help="Its name.")] = "evaluation",
    file_column: FileColumn = None,
    label_column: LabelColumn = None,
    location_column: LocationColumn = None,
    fold_column: Annotated[Text, Option(help="Its column of folds.")] = None,
    location_pattern: LocationPattern = None,
    start_column: StartColumn = None,
    end_column: EndColumn = None,
    duration_column: DurationColumn = None,
    ignored_columns: IgnoredColumns = None,
    ignored_files: IgnoredFiles = None,
    spans_only: SpansOnly = False,
    clip_seconds: Annotated[float | None, Option(help="Default: the median length.")] = None,
    sample_rate: Annotated[int | None, Option(help="Default: the commonest rate.")] = None,
    new_folds: Annotated[bool, Option("--new-folds", help="Ignore the given folds.")] = False,
    skip_unreadable: Skip = False,
    size: Annotated[str, Option(help="Of the demo: tiny, small, tenth or full.")] = "small",
    archives: Annotated[
        Path | None, Option(help="A folder for the DCASE archives, or one that has them.")
    ] = None,
    mirror: Annotated[Text, Option(help="An address to download the archives from.")] = None,
    keep_own_data: Annotated[
        bool, Option("--keep-own-data", help="Refuse to replace anything but the demo.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print `check`'s summary as JSON.")] = False,
) -> None:
    from earmark.commands.intake import Request

    request = Request(
        source,
        evaluation,
        evaluation_name,
        _make_reading(context),
        clip_seconds,
        sample_rate,
        skip_unreadable,
        size,
        archives,
        mirror,
    )
    if context.info_name == "use":
        if as_json:
            raise BadParameter("only `earmark data check` takes --json.")
        _use(request, keep_own_data)
    else:
        _check(request, as_json)


@app.command()
def add(
    context: Context,
    source: Annotated[Path, Argument(help="A folder or a listing.")],
    file_column: FileColumn = None,
    label_column: LabelColumn = None,
    location_column: LocationColumn = None,
    location_pattern: LocationPattern = None,
    start_column: StartColumn = None,
    end_column: EndColumn = None,
    duration_column: DurationColumn = None,
    ignored_columns: IgnoredColumns = None,
    ignored_files: IgnoredFiles = None,
    spans_only: SpansOnly = False,
    skip_unreadable: Skip = False,
) -> None:
    """Add recordings or scenes to the corpus. Its clips keep their folds."""
    from earmark.commands.amend import add_data
    from earmark.project.layout import Project

    reading = _make_reading(context)
    print(add_data(Project.here(), source, reading, skip_unreadable=skip_unreadable))


@app.command()
def relabel(
    file: Annotated[Path, Argument(help="From the review page, or any listing.")],
    new_scenes: Annotated[
        list[str] | None, Option("--new-scene", help="A scene that the corpus does not have yet.")
    ] = None,
) -> None:
    """Change labels, or drop clips. Every clip keeps its fold."""
    from earmark.commands.amend import relabel
    from earmark.project.layout import Project

    print(relabel(Project.here(), file, new_scenes or []))


def evaluate(
    context: Context,
    references: Annotated[list[str], Argument(metavar="REF...", help=REF)],
    source: Annotated[Path, Option("--on", metavar="SOURCE", help="A folder or a listing.")],
    file_column: FileColumn = None,
    label_column: LabelColumn = None,
    location_column: LocationColumn = None,
    location_pattern: LocationPattern = None,
    start_column: StartColumn = None,
    end_column: EndColumn = None,
    duration_column: DurationColumn = None,
    ignored_columns: IgnoredColumns = None,
    ignored_files: IgnoredFiles = None,
    spans_only: SpansOnly = False,
    skip_unreadable: Skip = False,
    as_json: AsJson = False,
) -> None:
    """Score models on labelled recordings that they were not trained on."""
    from earmark.commands.evaluate import evaluate

    reading = _make_reading(context)
    report = evaluate(references, source, reading, skip_unreadable=skip_unreadable)
    print(json.dumps(report.as_json(), indent=2) if as_json else report.as_text())


def _make_reading(context: Context) -> Reading:
    """Collect the options that every command which reads a source has."""
    from earmark.corpus.columns import OPTIONS
    from earmark.corpus.reading import Reading

    values = context.params
    columns = {
        role: values.get(option.removeprefix("--").replace("-", "_"))
        for role, option in OPTIONS.items()
    }
    if columns["end"] and columns["duration"]:
        raise BadParameter("give either --end-column or --duration-column.")
    return Reading(
        columns={role: name for role, name in columns.items() if name},
        location_pattern=values["location_pattern"],
        new_folds=values.get("new_folds", True),
        ignored_columns=values["ignored_columns"] or (),
        ignored_files=values["ignored_files"] or (),
        spans_only=values["spans_only"],
    )


def _use(request: Request, keep_own_data: bool) -> None:
    from earmark.commands.data import use_data
    from earmark.project.layout import Project

    print(use_data(Project.here(), request, keep_own_data=keep_own_data))
    print("\nThe corpus is in data/. Next: `dvc repro`.")


def _check(request: Request, as_json: bool) -> None:
    from earmark.commands.intake import take_in
    from earmark.corpus.check import refuse
    from earmark.errors import UsageError

    if not request.source:
        raise UsageError("Name the SOURCE to check.")
    with TemporaryDirectory() as scratch:
        intake = take_in(request, Path(scratch))
    print(json.dumps(intake.figures, indent=2) if as_json else intake.summary, flush=True)
    refuse(intake.problems)
    if not as_json:
        print("\nThe corpus can be used.")
