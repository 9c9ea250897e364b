"""The DCASE 2017 and 2018 submission packages."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ruamel.yaml import YAML

from earmark.errors import SubmissionError, some
from earmark.evaluation.authors import SubmissionSettings
from earmark.evaluation.record import Record
from earmark.evaluation.spreadsheet import csv_text

MAX_ENTRIES = 4
LEADERBOARD = "leaderboard"


@dataclass(frozen=True)
class Entry:
    """One system's answers: a label for each file of each evaluation set."""

    record: Record
    description: Mapping[str, Any]
    outputs: Mapping[str, Mapping[str, str]]
    parameter_count: int


def write_package(
    folder: Path,
    settings: SubmissionSettings,
    entries: Sequence[Entry],
    name: str,
    filenames: Sequence[str],
    report: bytes | None = None,
) -> str:
    """Write the entries' answers on the set `name`, check them, and return the zip's name."""
    suffix = "txt" if settings.challenge == "dcase2017" else "csv"
    for number, entry in enumerate(entries, 1):
        label = f"{settings.stem}_{number}"
        own = folder / "task1" / label
        own.mkdir(parents=True)
        output = own / f"{label}.output.{suffix}"
        with output.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="\t", lineterminator="\n").writerows(
                entry.outputs[name].items()
            )
        check_output(output, filenames, entry.record.corpus.scenes)
        YAML().dump(_meta(label, settings, entry), own / f"{label}.meta.yaml")
        if settings.challenge == "dcase2018" and (answers := entry.outputs.get(LEADERBOARD)):
            rows = [(PurePosixPath(filename).stem, scene) for filename, scene in answers.items()]
            text = csv_text([("Id", "Scene_label"), *rows])
            (folder / f"{label}.leaderboard.csv").write_text(text, encoding="utf-8")

    paths = sorted(folder.glob("task1/*/*"))
    contents = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    if report:
        contents[f"task1/{settings.stem}.technical_report.pdf"] = report
    with zipfile.ZipFile(folder / f"{settings.stem}.zip", "w") as archive:
        for inner, content in contents.items():
            # A ZipInfo of its own has no date, so the same answers give the same zip.
            archive.writestr(zipfile.ZipInfo(inner), content, zipfile.ZIP_DEFLATED)
    return f"{settings.stem}.zip"


def packaged_files(folder: Path) -> list[Path]:
    """The files of a package from the first release, which left no note of them.

    Its zip is named after its entries and holds no dates, and the other files are as it has them.
    """
    found = []
    for path in filter(zipfile.is_zipfile, folder.glob("*_task1*.zip")):
        form = rf"task1/({re.escape(path.stem)}_\d)/\1\.(output\.(txt|csv)|meta\.yaml)"
        with zipfile.ZipFile(path) as archive:
            infos = archive.infolist()
            if infos and all(
                i.date_time[0] == 1980 and re.fullmatch(form, i.filename) for i in infos
            ):
                loose = {folder / info.filename: archive.read(info) for info in infos}
                found += [path, *folder.glob(f"{path.stem}_[1-{MAX_ENTRIES}].leaderboard.csv")]
                found += [
                    p for p, content in loose.items() if p.is_file() and p.read_bytes() == content
                ]
    return found


def check_output(path: Path, filenames: Sequence[str], scenes: Sequence[str]) -> None:
    """Read an output file back: every clip once, and known labels only."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t"))
    actual_counts = Counter(row[0] for row in rows)
    expected_counts = Counter(filenames)
    missing = expected_counts - actual_counts
    surplus = actual_counts - expected_counts
    clips_by_problem = {
        "Missing": list(missing),
        "Repeated": [clip for clip in surplus if clip in expected_counts],
        "Unexpected": [clip for clip in surplus if clip not in expected_counts],
    }
    problems = [f"{name}: {some(clips)}." for name, clips in clips_by_problem.items() if clips]
    if problems:
        raise SubmissionError(
            f"{path.name} must list every evaluation clip exactly once. {' '.join(problems)}"
        )
    if unknown := {row[1] for row in rows} - set(scenes):
        raise SubmissionError(f"{path.name} has the unknown labels {some(sorted(unknown))}.")


def _meta(label: str, settings: SubmissionSettings, entry: Entry) -> dict[str, Any]:
    record = entry.record
    rate = f"{record.params['data.sample_rate'] / 1000:g}kHz"
    description = {"input_channels": "mono", "input_sampling_rate": rate}
    system: dict[str, Any] = {"description": description | {**entry.description}}
    if settings.challenge == "dcase2018":
        system["complexity"] = {"total_parameters": entry.parameter_count}
    if record.outside_data:
        system["description"]["external_data"] = ", ".join(record.outside_data)
        system["external_datasets"] = [{"name": name} for name in record.outside_data]

    def result(accuracy: float) -> dict[str, float | None]:
        return {"accuracy": None if record.corpus.is_trial else round(100 * accuracy, 2)}

    scenes = {scene: result(accuracy) for scene, accuracy in record.scene_accuracy.items()}
    score = record.score
    results: dict[str, Any] = {"overall": result(score.accuracy), "class_wise": scenes}
    if score.imported_accuracy is not None:
        counts = score.corpus.model_dump(include={"relabelled_clips", "dropped_clips"})
        results["as_imported"] = result(score.imported_accuracy) | counts
    return {
        "submission": {
            "label": label,
            "name": record.title + " (synthetic demo)" * record.corpus.is_synthetic,
            "abbreviation": _abbreviation(record.title),
            "authors": [author.model_dump() for author in settings.authors],
        },
        "system": system | {"source_code": settings.source_code},
        "results": {"development_dataset": results},
    }


def _abbreviation(title: str) -> str:
    first, _, rest = title.partition(" ")
    return (first[:6] + rest[:4] if rest else first)[:10]
