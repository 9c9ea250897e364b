"""Write metadata files, and read and check corpora without a project."""

import json

from earmark.corpus.check import check_development
from earmark.corpus.reading import Reading
from earmark.corpus.sources import read_source
from helpers.cli import run_cli


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def read_corpus(source, **options):
    """Return the `RecordingSet` at `source`. `options` are the fields of `Reading`."""
    return read_source(source, Reading(**options))


def check_corpus(source, **options):
    """Check `source` as a development set, and return the `Findings`."""
    return check_development(read_corpus(source, **options))


def run_data_check(source):
    """Return the parsed output of `earmark data check --json`, which must succeed."""
    return json.loads(run_cli("data", "check", source, "--json"))


def get_locations(report):
    """Map each file name in the `Findings` to its location."""
    return {recording.filename: recording.location for recording in report.corpus.recordings}
