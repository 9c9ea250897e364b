"""Parsing a metadata file in any CSV dialect, and rejecting one that is ambiguous."""

import csv
import io

import numpy as np
import pytest

from earmark.corpus.columns import ColumnOptions
from earmark.corpus.listing import read_listing
from earmark.errors import MetadataError

HEADER = ["filename", "scene_label", "identifier", "fold"]
ROWS = [
    ["audio/a 1.wav", "NA", "007", "1"],
    ["audio/b,2.wav", "007", "x;y", "2"],
    ["audio/é.wav", "café/bar", 'the "square"', "1"],
]


def parse_metadata(directory, content, columns=None):
    """Write the bytes of `content` to a file, and return its rows in the order of `HEADER`."""
    path = directory / "list.csv"
    path.write_bytes(content)
    return [
        [row.filename, row.scene, row.location, row.fold]
        for row in read_listing(path, ColumnOptions(columns or {})).rows
    ]


def draw_boolean(rng):
    return rng.random() < 0.5


def make_random_table(rng):
    """Return `HEADER` and `ROWS` with random variations that do not change their meaning."""
    header = HEADER
    if draw_boolean(rng):
        header = [name.upper().replace("_", " ") for name in HEADER]
    rows = ROWS
    if draw_boolean(rng):
        rows = [[filename.replace("/", "\\"), *cells] for filename, *cells in ROWS]
    column_order = rng.permutation(len(HEADER))
    table = [[row[index] for index in column_order] for row in [header, *rows]]
    if draw_boolean(rng):
        table = [[f" {cell} " for cell in row] for row in table]
    if draw_boolean(rng):
        table = [[*row, ""] for row in table]
    blank_row_count = rng.integers(3)
    for _ in range(blank_row_count):
        row_index = rng.integers(len(table) + 1)
        cell_count = rng.choice([0, 4])
        table.insert(row_index, [""] * cell_count)
    if draw_boolean(rng):
        table.insert(0, ["Field recordings, May; by site"])
    return table


def encode_in_random_dialect(table, rng):
    line_terminator = rng.choice(["\n", "\r\n", "\r"])
    quoting = csv.QUOTE_ALL if draw_boolean(rng) else csv.QUOTE_MINIMAL
    delimiter = rng.choice([",", ";", "\t"])
    encoding = "utf-8-sig" if draw_boolean(rng) else "utf-8"
    buffer = io.StringIO()
    writer = csv.writer(
        buffer, delimiter=delimiter, lineterminator=line_terminator, quoting=quoting
    )
    writer.writerows(table)
    return buffer.getvalue().encode(encoding)


@pytest.mark.parametrize("seed", range(60))
def test_read_listing_is_invariant_to_dialect_and_layout(tmp_path, seed):
    rng = np.random.default_rng(seed)
    table = make_random_table(rng)
    content = encode_in_random_dialect(table, rng)

    assert parse_metadata(tmp_path, content) == ROWS


def test_read_listing_accepts_dcase_rows_without_header(tmp_path):
    rows = parse_metadata(tmp_path, b"audio/a.wav\tcafe/restaurant\tb020\r\n")

    assert rows == [["audio/a.wav", "cafe/restaurant", "b020", ""]]


def test_read_listing_uses_custom_column_names(tmp_path):
    content = b"Clip;Place;Kind;label\na.wav;x;bus;other\n"
    columns = {"filename": "clip", "scene": "Kind", "location": "place"}

    assert parse_metadata(tmp_path, content, columns) == [["a.wav", "bus", "x", ""]]


@pytest.mark.parametrize("content", [b"", b"clip,place,kind\na.wav,x,bus\nb.wav,y,bus\n"])
def test_read_listing_rejects_missing_filename_column(tmp_path, content):
    with pytest.raises(MetadataError, match=r"list\.csv.*--file-column"):
        parse_metadata(tmp_path, content)


def test_read_listing_rejects_header_without_rows(tmp_path):
    with pytest.raises(MetadataError, match=r"list\.csv.*no files"):
        parse_metadata(tmp_path, b"filename,scene_label\n")


@pytest.mark.parametrize(
    ("rows", "pattern"),
    [
        pytest.param(b"a.wav,bus,stop\n", "line 2.*more values", id="extra value"),
        pytest.param(b",bus\n", "line 2.*file name", id="empty file name"),
        pytest.param(b"a.wav,bus\0\n", "line 2.*control character", id="null byte"),
        pytest.param(b'a.wav,"bus\nb.wav,park\n', "line 3.*quotes", id="unclosed quote"),
    ],
)
def test_read_listing_rejects_malformed_row(tmp_path, rows, pattern):
    with pytest.raises(MetadataError, match=pattern):
        parse_metadata(tmp_path, b"filename,scene_label\n" + rows)


def test_read_listing_rejects_duplicate_column(tmp_path):
    with pytest.raises(MetadataError, match=r"two columns.*'label'"):
        parse_metadata(tmp_path, b"filename,label,Label\na.wav,x,y\n")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("filename,scene_label\na.wav,café\n", "cp1252"), ("filename,scene_label\n", "utf-16")],
)
def test_read_listing_rejects_other_encodings(tmp_path, text, encoding):
    with pytest.raises(MetadataError, match=r"list\.csv.*UTF-8"):
        parse_metadata(tmp_path, text.encode(encoding))
