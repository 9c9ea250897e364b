"""Turn a listing's rows into recordings and folds."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from earmark.audio.names import printable
from earmark.corpus.columns import SIDES
from earmark.corpus.listing import Row
from earmark.corpus.recordings import Recording, RecordingSet, Split, partition
from earmark.corpus.tables import clean
from earmark.errors import MetadataError

FOLD_NUMBER = re.compile(r"(?:fold[ _-]?)?\+?(\d{1,9})(?:[.,]0+)?")
ONE_LABEL = "Earmark gives a clip one label"


def listed_set(
    source: Path, rows: Sequence[Row], paths: Sequence[Path], base: Path, *, keeps_folds: bool
) -> RecordingSet:
    """`source` is what an error names if a row does not know its own file."""
    first_rows: dict[tuple[Path, object], Row] = {}
    for row, path in zip(rows, paths, strict=True):
        first = first_rows.setdefault((path, row.span), row)
        if first is not row and replace(row, line=first.line, filename=first.filename) != first:
            raise _make_conflict_error(source, first, row)
    repeats = len(rows) - len(first_rows)
    rows = list(first_rows.values())
    _refuse_several_labels(source, rows)
    found = recordings(rows, [path for path, _ in first_rows], base)
    notes = [f"{repeats} repeated rows of the listing count once."] if repeats else []
    folds = given_folds(source, rows, found) if keeps_folds else {}
    return RecordingSet(found, folds, notes=tuple(notes))


def recordings(rows: Sequence[Row], paths: Sequence[Path], base: Path) -> tuple[Recording, ...]:
    # Names start from a folder that holds every file, so none can point outside the corpus.
    texts = [os.path.normpath(path) for path in paths]
    top, found = os.path.commonpath([base, *texts]), []
    for row, text in zip(rows, texts, strict=True):
        name = stored_name(Path(text[len(top) :].lstrip(os.sep)))
        whole = Recording(name, Path(text), row.scene, row.location, row.device)
        if row.span:
            part = "{}@{:.10g}-{:.10g}.wav".format(name, *row.span)
            whole = replace(whole, filename=part, origin=name, span=row.span)
        found.append(whole)
    return tuple(found)


def stored_name(path: Path) -> str:
    """A spelling that a listing gives back unchanged."""
    return clean(printable(path.as_posix())).replace("\\", "%5C")


def given_folds(source: Path, rows: Sequence[Row], found: Sequence[Recording]) -> dict[str, Split]:
    sides = {r.filename: row.fold.casefold() for r, row in zip(found, rows, strict=True)}
    if set(sides.values()) in ({""}, {"train"}):
        return {}
    if set(sides.values()) == set(SIDES):
        train = frozenset(filename for filename, side in sides.items() if side == "train")
        return {"fold1": Split(train, frozenset(sides) - train)}
    numbers = {f: int(m[1]) for f, side in sides.items() if (m := FOLD_NUMBER.fullmatch(side))}
    if odd := [row for row, filename in zip(rows, sides, strict=True) if filename not in numbers]:
        row = min(odd, key=lambda row: row.fold.casefold() in SIDES)
        raise MetadataError(
            f"{_describe_origin(source, row)}: the fold '{row.fold}' cannot be used. The folds "
            "must be all whole numbers, or all 'train' and 'test'. --new-folds ignores them."
        )
    return partition(numbers)


def _describe_origin(source: Path, row: Row) -> str:
    return f"{row.source}, line {row.line}" if row.source else str(source)


def _make_conflict_error(source: Path, first: Row, second: Row) -> MetadataError:
    difference = "different values"
    if first.scene != second.scene:
        difference = f"the labels '{first.scene}' and '{second.scene}'. {ONE_LABEL}"
    if first.source == second.source:
        where = f"{first.source} lists {second.filename} on lines {first.line} and {second.line}"
    else:
        origins = f"{_describe_origin(source, first)} and {_describe_origin(source, second)}"
        where = f"{origins} both list {second.filename}"
    return MetadataError(f"{where}, with {difference}. Keep one.")


def _refuse_several_labels(source: Path, rows: Sequence[Row]) -> None:
    """`dog,rain` is two labels if its parts recur. `street, busy` beside `street, calm` is one."""
    parts = {
        label: [part.strip("[]'\" ") for part in re.split(r"[,;|+]", label)]
        for label in {row.scene for row in rows}
    }
    uses = Counter(part for own in parts.values() for part in set(own))
    for row in rows:
        if len(own := [part for part in parts[row.scene] if part]) > 1:
            is_phrase = ", " in row.scene and not any(part in parts for part in own)
            if row.scene[0] == "[" or (not is_phrase and any(uses[part] > 1 for part in own)):
                raise MetadataError(
                    f"{_describe_origin(source, row)} gives {row.filename} several labels "
                    f"({row.scene}). {ONE_LABEL}: keep one, or rename the class."
                )
