"""What a user can say about how a source is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from earmark.corpus.columns import ColumnOptions
from earmark.corpus.read_options import ReadOptions


@dataclass(frozen=True)
class Reading:
    columns: Mapping[str, str] = field(default_factory=dict)  # header names, by role
    location_pattern: str | None = None
    new_folds: bool = False
    ignored_columns: Sequence[str] = ()
    ignored_files: Sequence[str] = ()  # glob patterns of annotation files
    spans_only: bool = False  # use the label tracks, however few files have one
    # An evaluation set needs no labels, and takes the rest only where it fits.
    is_evaluation: bool = False
    known_scenes: Sequence[str] = ()  # of the corpus or the models that it is read for
    inherited: ReadOptions = field(default_factory=ReadOptions)  # of that corpus or those models

    @property
    def options(self) -> ReadOptions:
        """The user's options for this source, followed by the inherited ones."""
        given = ReadOptions(
            location_patterns=(self.location_pattern,) if self.location_pattern else (),
            columns={role: (name,) for role, name in self.columns.items() if role != "fold"},
            ignored_columns=tuple(self.ignored_columns),
        )
        return given.merge(self.inherited)

    @property
    def column_options(self) -> ColumnOptions:
        chosen = {} if self.is_evaluation else self.columns
        ignored = [name for name in self.options.ignored_columns if name not in chosen.values()]
        return ColumnOptions(chosen, self.options.columns, ignored)

    @property
    def keeps_folds(self) -> bool:
        return not (self.new_folds or self.is_evaluation)

    def is_ignored(self, path: Path) -> bool:
        return any(path.name == pattern or path.match(pattern) for pattern in self.ignored_files)
