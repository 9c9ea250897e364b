"""Commands that use one model."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

REF = "cnn@submission, cnn/3, an MLflow model URI or an exported folder."
ModelOption = Annotated[str, Option("--model", "-m", metavar="REF", help=REF)]
ModelArgument = Annotated[str, Argument(metavar="REF", help=REF)]
Unknown = Annotated[
    float,
    Option(
        metavar="SHARE", help="Answer unknown for audio as strange as this share of test clips."
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def predict(
    reference: ModelOption,
    audio: Annotated[list[Path], Argument(help="Files and folders.", readable=False)],
    timeline: Annotated[bool, Option("--timeline", help="One row for each window.")] = False,
    hop: Annotated[float | None, Option(help="Seconds from one window to the next.")] = None,
    segments: Annotated[bool, Option("--segments", help="Merge runs of one scene.")] = False,
    style: Annotated[Literal["csv", "json", "audacity", "raven"], Option("--format")] = "csv",
    pictures: Annotated[bool, Option("--picture", help="Draw each file's timeline.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A folder for label files and pictures.")
    ] = None,
    unknown: Unknown = 0,
    as_json: Annotated[bool, Option("--json", help="Short for --format json.")] = False,
) -> None:
    """Classify audio, and print CSV. Exits with 1 if any file could not be read."""
    from earmark.commands.predict import Options, predict
    from earmark.project.loading import load_model

    options = Options(
        "json" if as_json else style, timeline, hop, segments, pictures, output, unknown
    )
    raise Exit(min(predict(load_model(reference), audio, options), 1))


def explain(
    reference: ModelOption,
    clip: Path,
    output: Annotated[Path | None, Option("--output", "-o", help="A file, or a folder.")] = None,
) -> None:
    """Draw a clip's spectrogram, with the moments and frequencies that decided its label."""
    from earmark.evaluation.explanation import draw_explanation
    from earmark.project.loading import load_model

    if output is None or output.is_dir():
        output = (output or Path()) / f"{clip.stem}.explained.png"
    print(f"Heard {draw_explanation(output, load_model(reference), clip)}. Wrote {output}.")


def lineage(reference: ModelArgument, as_json: AsJson = False) -> None:
    """Print where a model came from, and the command that rebuilds it."""
    from earmark.commands.lineage import lineage
    from earmark.project.yaml_files import yaml_text

    facts = lineage(reference)
    print(json.dumps(facts, indent=2) if as_json else yaml_text(facts).rstrip())


def rebuild(reference: ModelArgument, folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Train a model again, in a new clone with its params and corpus."""
    from earmark.commands.rebuild import rebuild
    from earmark.project.layout import Project

    print(rebuild(Project.here(), reference, folder))


def export(reference: ModelArgument, folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Write a folder that predicts without the project."""
    from earmark.commands.export import export_model

    export_model(reference, folder)
    print(f"Wrote {folder}. In it: `pip install -r requirements.txt`, `python predict.py AUDIO`.")


def serve(
    reference: ModelArgument,
    host: str = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 5001,
    max_megabytes: Annotated[int, Option(min=1, help="The largest request body.")] = 100,
    max_minutes: Annotated[int, Option(min=1, help="The most audio in a request.")] = 120,
    unknown: Unknown = 0,
) -> None:
    """Answer over HTTP, and show a page to drop a file on."""
    from earmark.project.references import find_model
    from earmark.registry.serving import serve

    limits = {"max_megabytes": max_megabytes, "max_minutes": max_minutes}
    serve(find_model(reference).packaged, host=host, port=port, unknown=unknown, **limits)
