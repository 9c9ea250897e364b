"""CSV in which text stays text: a cell that a spreadsheet would run gets a leading apostrophe."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

GUARDED_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def csv_text(rows: Iterable[Iterable[object]], delimiter: str = ",") -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def read_csv(path: Path) -> dict[str, list[str]]:
    """The columns of a file written by `csv_text`."""
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = ([cell.removeprefix("'") for cell in row] for row in csv.reader(file))
    return {name: [row[column] for row in rows] for column, name in enumerate(header)}


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.{6 if abs(value) < 1 else 9}g}"  # a day's seconds keep their milliseconds
    return f"'{value}" if isinstance(value, str) and value.startswith(GUARDED_STARTS) else value
