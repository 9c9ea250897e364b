"""The review decisions that have been applied to a corpus."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from earmark.corpus.setup_files import Table


class Decision(NamedTuple):
    clip: str  # a file name, with `#t=START` for one clip of a longer file
    previous_label: str
    scene_label: str  # empty for a dropped clip
    decided_at: str  # set by the review page; it tells a decision from an equal, later one


def read_decisions(path: Path) -> list[Decision]:
    return [Decision(*row) for row in Table(path.name, Decision._fields).read(path.parent)]


def write_decisions(path: Path, decisions: Sequence[Decision]) -> None:
    Table(path.name, Decision._fields).write(path.parent, decisions)
