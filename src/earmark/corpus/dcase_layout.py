"""Read a directory with DCASE's `evaluation_setup`, which is also how a corpus is stored."""

import re
from pathlib import Path

from earmark.corpus.finding import locate
from earmark.corpus.listing import read_listing
from earmark.corpus.reading import Reading
from earmark.corpus.recordings import RecordingSet, Split
from earmark.corpus.rows import recordings
from earmark.corpus.setup_files import with_additions
from earmark.errors import CorpusError

SETUP = "evaluation_setup"
LISTING_SUFFIXES = (".csv", ".tsv", ".txt")


def read_dcase_layout(folder: Path, meta: Path | None, reading: Reading) -> RecordingSet:
    lists = {
        path.stem: read_listing(path).rows
        for path in sorted((folder / SETUP).iterdir())
        if path.suffix in LISTING_SUFFIXES
        and re.fullmatch(r"(fold\d+_)?(train|test|evaluate)", path.stem)
    }
    # Where several files list a clip, the one that says most comes last.
    rows = {
        row.filename: row
        for name in sorted(lists, key=lambda name: not name.endswith("test"))
        for row in lists[name]
    }
    if meta:
        rows |= {row.filename: row for row in read_listing(meta, reading.column_options).rows}
    if not rows:
        raise CorpusError(f"{folder / SETUP} lists no clips.")
    if any(row.span for row in rows.values()):
        raise CorpusError(f"{folder} has folds of whole files, but lists spans. Use one listing.")

    base, paths = locate(list(rows.values()), folder)
    by_filename = dict(zip(rows, recordings(list(rows.values()), paths, base), strict=True))

    def get_filenames(stem: str) -> frozenset[str]:
        return frozenset(by_filename[row.filename].filename for row in lists.get(stem, []))

    numbers = sorted(int(stem[4:-6]) for stem in lists if re.fullmatch(r"fold\d+_train", stem))
    folds = {}
    for fold in (f"fold{number}" for number in numbers if reading.keeps_folds):
        test_files = get_filenames(f"{fold}_evaluate") | get_filenames(f"{fold}_test")
        folds[fold] = Split(get_filenames(f"{fold}_train"), test_files)
    return with_additions(RecordingSet(tuple(by_filename.values()), folds), folder / SETUP)
