"""Turn a table into rows, each of which labels a file or a span of one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from earmark.corpus.columns import (
    MILLISECOND_UNITS,
    SIDE_OF_SPLIT,
    TIME_ROLES,
    ColumnOptions,
    assign_roles,
    is_selection_table,
    list_unused_columns,
)
from earmark.corpus.tables import Table, plain, read_table
from earmark.corpus.times import TIME, Span, make_span, parse_time, parse_times
from earmark.errors import MetadataError

SUMMARY_WORDS = {"total", "totals", "subtotal", "grandtotal", "sum"}
# The tables that Earmark writes have one of these columns, and guard text from spreadsheets.
OUTPUT_COLUMNS = {"probability", "predicted"}
GUARD = re.compile(r"^'(?=[=+\-@'])")


@dataclass(frozen=True)
class Row:
    line: int
    filename: str
    scene: str = ""
    location: str = ""
    fold: str = ""
    device: str = ""
    span: Span | None = None
    # From the review page.
    decision: str = ""
    previous_scene: str = ""
    decided_at: str = ""
    # The rest does not affect what the row means.
    file_seconds: float | None = field(default=None, compare=False)  # a duration with no start
    source: Path | None = field(default=None, compare=False)  # the file that has the row


@dataclass(frozen=True)
class Listing:
    path: Path
    rows: list[Row]
    used_columns: dict[str, str] = field(default_factory=dict)  # header names, by role
    unused_columns: list[str] = field(default_factory=list)
    point_count: int = 0  # marks at a single moment, which have no audio


def read_listing(path: Path, options: ColumnOptions | None = None) -> Listing:
    """Read a table that names audio files."""
    options = options or ColumnOptions()
    table = read_table(path, partial(options.has_role, role="filename"))
    if not table.rows:
        raise MetadataError(f"{path} lists no files.")
    is_track = is_selection_table(table.header or ())
    listing = parse_table(table, options, is_track=is_track)
    if table.header and "filename" not in listing.used_columns:
        raise MetadataError(f"{path} has no column of file names. Name it with --file-column.")
    return listing


def parse_table(table: Table, options: ColumnOptions, *, is_track: bool) -> Listing:
    """With `is_track`, the table may lack file names, and may mark single moments."""
    indices = assign_roles(table, options, is_track=is_track)
    header = table.header or []
    used_columns = {role: header[index] for role, index in indices.items() if header}
    scales = {
        role: 0.001 if plain(name).endswith(MILLISECOND_UNITS) else 1.0
        for role, name in used_columns.items()
        if role in TIME_ROLES
    }
    is_guarded = not OUTPUT_COLUMNS.isdisjoint(map(plain, header))
    column_count = len(header) or max(indices.values()) + 1

    rows = []
    for line, cells in table.rows.items():
        if any(cells[column_count:]):
            hint = "Quote values that hold the separator" if header else "Add a header row"
            raise MetadataError(f"{table.path}, line {line}, has more values than columns. {hint}.")
        values = {role: cells[i] if i < len(cells) else "" for role, i in indices.items()}
        _validate_values(table.path, line, values, cells)
        if is_guarded:
            values = {role: GUARD.sub("", value) for role, value in values.items()}
        if not (is_track and values.get("start") and values["start"] == values.get("end")):
            rows.append(_make_row(table.path, line, values, scales, needs_span=is_track))
    _reject_cumulative_times(table.path, used_columns, rows)
    unused_columns = list(list_unused_columns(table, indices).values())
    return Listing(table.path, rows, used_columns, unused_columns, len(table.rows) - len(rows))


def _reject_cumulative_times(path: Path, columns: Mapping[str, str], rows: list[Row]) -> None:
    """Raven counts `Begin Time (s)` from the start of the first file of a sequence."""
    is_raven = plain(columns.get("filename", "")) in ("beginfile", "beginpath")
    is_cumulative = plain(columns.get("start", "")) == "begintimes" and "file_offset" not in columns
    if is_raven and is_cumulative and len({row.filename for row in rows}) > 1:
        raise MetadataError(
            f"{path} covers several audio files, but lacks the column 'File Offset (s)'. Add that "
            "measurement in Raven, and save the table again."
        )


def _validate_values(path: Path, line: int, values: Mapping[str, str], cells: list[str]) -> None:
    first_cell = next(filter(None, cells))
    is_named = values.get("filename", "") not in ("", first_cell)
    if plain(first_cell) in SUMMARY_WORDS and not is_named:
        raise MetadataError(f"{path}, line {line}, is a '{first_cell}' row, not a clip. Remove it.")
    text = "".join(values.values())
    if "\n" in text:
        raise MetadataError(f"{path}, line {line}: a value spans lines. Close its quotes.")
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise MetadataError(f"{path}, line {line}, has a control character. Remove it.")
    if values.get("filename") == "":
        raise MetadataError(f"{path}, line {line}, has no file name. Fill or remove it.")


def _make_row(
    path: Path, line: int, values: dict[str, str], scales: Mapping[str, float], *, needs_span: bool
) -> Row:
    times = {role: values.pop(role) for role in TIME_ROLES if role in values}
    span = None
    file_seconds = None
    if "start" in times and (needs_span or any(times.values())):
        span = _parse_span(path, line, times, scales)
    elif TIME.fullmatch(times.get("duration", "")):
        file_seconds = parse_time(times["duration"]) * scales["duration"]
    split = values.pop("split", "")
    values["fold"] = values.get("fold") or SIDE_OF_SPLIT.get(split.casefold(), split)
    values["filename"] = values.get("filename", "").replace("\\", "/")
    return Row(line, **values, span=span, file_seconds=file_seconds, source=path)


def _parse_span(
    path: Path, line: int, times: Mapping[str, str], scales: Mapping[str, float]
) -> Span:
    numbers = parse_times(path, line, *times.values())
    seconds = {role: n * scales.get(role, 1) for role, n in zip(times, numbers, strict=True)}
    duration = seconds["end"] - seconds["start"] if "end" in seconds else seconds["duration"]
    start = seconds.get("file_offset", seconds["start"])
    return make_span(path, line, start, start + duration)
