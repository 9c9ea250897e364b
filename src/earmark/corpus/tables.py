"""Read the cells of a delimited or JSON Lines file, as people save it."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import is_zipfile

from earmark.audio.names import is_audio
from earmark.errors import LimitError, MetadataError

DELIMITERS = "\t,;|"
MAX_BYTES = 200 * 2**20
MAX_TITLE_LINES = 50
MAX_HEADER_CHARACTERS = 10_000

HeaderTest = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str] | None
    rows: dict[int, list[str]]  # by line number

    def get_column(self, index: int) -> list[str]:
        return [cells[index] if index < len(cells) else "" for cells in self.rows.values()]


def read_table(path: Path, is_header: HeaderTest) -> Table:
    """Read from the first line that is a header, or that starts with an audio file's name."""
    lines = read_lines(path)
    if path.suffix.lower() == ".jsonl":
        return _parse_json_lines(path, lines)
    if not (start := find_table_start(lines, is_header)):
        raise MetadataError(
            f"{path} has no column of file names. Call it 'filename', or name it with "
            "--file-column."
        )
    first_index, delimiter, header = start
    reader = csv.reader(lines[first_index:], delimiter=delimiter, skipinitialspace=True)
    rows = {}
    try:
        for raw_cells in reader:
            cells = [clean(cell) for cell in raw_cells]
            if any(cells) and cells != header:
                rows[first_index + reader.line_num] = cells
    except csv.Error as error:
        raise MetadataError(f"{path}, line {first_index + reader.line_num}: {error}.") from error
    return Table(path, header, rows)


def find_table_start(
    lines: Sequence[str], is_header: HeaderTest
) -> tuple[int, str, list[str] | None] | None:
    """Return the index of the table's first line, its delimiter, and its header if it has one."""
    line_above = ""
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        cells_by_delimiter = {
            delimiter: next(csv.reader([line[:MAX_HEADER_CHARACTERS]], delimiter=delimiter), [])
            for delimiter in DELIMITERS
        }
        for delimiter in sorted(DELIMITERS, key=lambda name: -len(cells_by_delimiter[name])):
            cells = [clean(cell).strip('"') for cell in cells_by_delimiter[delimiter]]
            if is_header(cells):
                return index, delimiter, cells
        for delimiter, cells in cells_by_delimiter.items():
            # Rows below a line of the same shape have a header, but not one that we know.
            has_header = len(cells) > 1 and line_above.count(delimiter) == line.count(delimiter)
            is_split = len(cells) > 1 or not any(other in line for other in "\t;")
            if cells and is_split and not has_header and is_audio(Path(clean(cells[0]))):
                return index, delimiter, None
        if line.strip(DELIMITERS + " \n"):
            line_above = line
    return None


def read_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise LimitError(f"{path} is past the limit of {MAX_BYTES >> 20} MB for a listing.")
    if is_zipfile(path):
        raise MetadataError(f"{path} is a workbook or an archive. Save it as 'CSV UTF-8'.")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise MetadataError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    return io.StringIO(text, newline=None).readlines()


def clean(text: str) -> str:
    """Return one spelling for text that looks the same."""
    return unicodedata.normalize("NFC", text).strip().strip("\ufeff\u200b")


def plain(name: str) -> str:
    """Return `name` in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]", "", clean(name).casefold())


def _parse_json_lines(path: Path, lines: Sequence[str]) -> Table:
    """Each line is an object. Numbers keep their spelling, as in a CSV file."""
    records = {}
    for number, line in enumerate(lines, 1):
        if not clean(line):
            continue
        try:
            records[number] = json.loads(clean(line), parse_float=str, parse_int=str)
        except (RecursionError, ValueError) as error:
            raise MetadataError(f"{path}, line {number}, is not valid JSON: {error}.") from None
        if not isinstance(records[number], dict):
            raise MetadataError(f"{path}, line {number}, is not a JSON object.")
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    rows = {
        number: [_format_json_value(record.get(key)) for key in keys]
        for number, record in records.items()
    }
    return Table(path, keys, rows)


def _format_json_value(value: object) -> str:
    if isinstance(value, list) and len(value) <= 1:
        value = next(iter(value), None)
    if value is None:
        return ""
    return clean(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
