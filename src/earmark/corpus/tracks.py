"""Read label tracks: Audacity's, Raven's selection tables, and other tables of spans."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from earmark.corpus.annotations import (
    AudioNames,
    choose_nearest,
    split_track_line,
    starts_with_times,
)
from earmark.corpus.columns import ColumnOptions
from earmark.corpus.finding import SuffixIndex
from earmark.corpus.listing import Listing, Row, parse_table
from earmark.corpus.tables import clean, find_table_start, plain, read_lines, read_table
from earmark.corpus.times import TIME, make_span, parse_time
from earmark.errors import MetadataError, some

IGNORE_HINT = "To leave it out, pass --ignore-file with its name or a pattern."
# Raven's own columns, which hold no label. Its measurements have a unit in parentheses.
RAVEN_COLUMN = re.compile(
    r"selection|view|channel|confidence|probability|(begin|end) .*|.*\(.*\)", re.IGNORECASE
)


def read_track(path: Path, options: ColumnOptions) -> Listing:
    """Return a row for each span. Its `filename` is empty unless the track names the file."""
    lines = read_lines(path)
    if starts_with_times(lines[0]) or not find_table_start(lines, options.has_times):
        return _parse_audacity_labels(path, lines)
    table = read_table(path, options.has_times)
    if not table.rows:
        return Listing(path, [])
    track = parse_table(table, options, is_track=True)
    if "start" not in track.used_columns:
        raise MetadataError(f"{path} has no span: name its columns with --start-column.")
    if not any(row.scene for row in track.rows):
        ignored = set(map(plain, options.ignored))
        candidates = [
            f"'{name}'"
            for name in track.unused_columns
            if not RAVEN_COLUMN.fullmatch(name) and plain(name) not in ignored
        ]
        if candidates:
            raise MetadataError(
                f"{path} has no labels in a known column, but has {some(candidates)}. Name the "
                "labels with --label-column, or pass --ignore-column to use the directories' names."
            )
    return track


def find_track_audio(track: Listing, audio_names: AudioNames, index: SuffixIndex) -> list[Path]:
    """Return the audio file of each row: the one that it names, or the track's namesake."""
    filenames = list(dict.fromkeys(row.filename for row in track.rows))
    candidates = {filename: index.find(filename) for filename in filenames}
    if len(filenames) == 1 and not candidates[filenames[0]]:
        candidates[filenames[0]] = audio_names.find_candidates(track.path)
    if missing := [filename for filename in filenames if not candidates[filename]]:
        cause = f"names {some(missing)}, which is missing" if any(missing) else "matches no audio"
        raise MetadataError(f"The label track {track.path} {cause}. {IGNORE_HINT}")
    paths = {filename: choose_nearest(files, track.path) for filename, files in candidates.items()}
    return [paths[row.filename] for row in track.rows]


def _parse_audacity_labels(path: Path, lines: Sequence[str]) -> Listing:
    """Each line has a start, an end and a label. BirdNET adds a confidence."""
    rows = []
    point_count = 0
    for number, line in enumerate(lines, 1):
        cells = [clean(cell) for cell in split_track_line(line)]
        is_comment = line.startswith("#") and "\t" not in line
        if not any(cells) or is_comment or line.startswith("\\"):  # the last is a frequency range
            continue
        start, end, label, *extra_cells = [*cells, "", "", ""]
        if any(extra_cells) and (TIME.fullmatch(label) or not TIME.fullmatch(extra_cells[0])):
            raise MetadataError(
                f"{path}, line {number}, has {len(cells)} columns. That format is not supported: "
                f"a label track has a start, an end and a label. {IGNORE_HINT}"
            )
        if not (TIME.fullmatch(start) and TIME.fullmatch(end)):
            raise MetadataError(
                f"{path}, line {number}, does not start with two times. {IGNORE_HINT}"
            )
        start_seconds, end_seconds = parse_time(start), parse_time(end)
        if start_seconds == end_seconds:
            point_count += 1
        else:
            span = make_span(path, number, start_seconds, end_seconds)
            rows.append(Row(number, "", label, span=span, source=path))
    return Listing(path, rows, point_count=point_count)


def name_rows(rows: Sequence[Row], paths: Sequence[Path]) -> list[Row]:
    return [replace(row, filename=path.name) for row, path in zip(rows, paths, strict=True)]
