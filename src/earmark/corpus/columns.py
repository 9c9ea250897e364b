"""Decide which column of a table has which role, such as the scene or the start time."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from earmark.corpus.tables import Table, plain
from earmark.corpus.times import TIME
from earmark.errors import MetadataError, some

MILLISECOND_UNITS = ("ms", "msec", "millis", "milliseconds")
SECOND_UNITS = ("", "s", "sec", "secs", "second", "seconds")


def _list_time_names(*words: str) -> tuple[str, ...]:
    """Return each word with the usual prefixes and units, as in `t_start` or `End Time (s)`."""
    return tuple(
        f"{prefix}{word}{noun}{unit}"
        for word in words
        for prefix in ("", "t", "time", "segment", "seg", "clip", "event")
        for noun in ("", "time")
        for unit in (*SECOND_UNITS, *MILLISECOND_UNITS)
    )


# Each role's names as `plain` gives them, best first.
COLUMNS = {
    "filename": (
        *("filename", "slicefilename", "fname", "file", "filepath", "path"),
        *("audiofilepath", "audiofilename", "audiopath", "beginpath", "beginfile"),
    ),
    "scene": ("scenelabel", "scene", "label", "category", "class", "labels", "eventlabel"),
    "location": ("identifier", "location", "srcfile", "fsid"),
    "fold": ("fold",),
    "split": ("split", "set", "subset"),
    "device": ("sourcelabel", "device"),
    "decision": ("decision",),
    "previous_scene": ("previouslabel",),
    "decided_at": ("decidedat",),
    "start": (*_list_time_names("start", "onset", "begin", "from"), "tmin"),
    "end": (*_list_time_names("end", "stop", "to"), "tmax"),
    "duration": _list_time_names("duration", "dur", "length", "delta"),
    "offset": _list_time_names("offset"),  # an end beside an onset, and otherwise a start
    "file_offset": ("fileoffsets",),  # Raven's start within one file of a sequence
}
TRACK_LABELS = ("annotation", "species", "commonname", "speciescode", "tags")
TIME_ROLES = ("start", "end", "duration", "offset", "file_offset")
OPTIONS = {
    "filename": "--file-column",
    "scene": "--label-column",
    "location": "--location-column",
    "fold": "--fold-column",
    "start": "--start-column",
    "end": "--end-column",
    "duration": "--duration-column",
}
SIDES = "train", "test"  # what a fold may be in place of a number
SIDE_OF_SPLIT = {
    **dict.fromkeys(("train", "training", "val", "valid", "validation"), "train"),
    **dict.fromkeys(("dev", "devel", "development"), "train"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
BOUNDARY_NAME = re.compile(r"start|beg|onset|offset|stop|(^| )(end|from|to|[tx](min|max| ?\d))\b")
TIME_NAME = re.compile(r"time|duration|length|position|\b(t|dur|pos|m?s|m?secs?|\w*seconds?)\b")


@dataclass(frozen=True)
class ColumnOptions:
    chosen: Mapping[str, str] = field(default_factory=dict)  # by role; the table must have them
    preferred: Mapping[str, Sequence[str]] = field(default_factory=dict)  # before the usual names
    ignored: Collection[str] = ()

    def get_names(self, role: str) -> tuple[str, ...]:
        if role in self.chosen:
            return (plain(self.chosen[role]),)
        return (*map(plain, self.preferred.get(role, ())), *COLUMNS[role])

    @cached_property
    def _name_sets(self) -> dict[str, frozenset[str]]:
        return {role: frozenset(self.get_names(role)) for role in COLUMNS}

    def find_names(self, names: Collection[str | None], role: str) -> list[str]:
        """Return those of the plain `names` that can have `role`, the best first."""
        matches = [name for name in set(names) if name and name in self._name_sets[role]]
        return sorted(matches, key=self.get_names(role).index) if len(matches) > 1 else matches

    def has_role(self, header: Sequence[str], role: str) -> bool:
        return not self._name_sets[role].isdisjoint(map(plain, header))

    def has_times(self, header: Sequence[str]) -> bool:
        names = [plain(name) for name in header]
        return sum(not self._name_sets[role].isdisjoint(names) for role in TIME_ROLES) >= 2


def is_selection_table(header: Sequence[str]) -> bool:
    """Return whether `header` is that of a Raven selection table."""
    return "selection" in map(plain, header)


def assign_roles(table: Table, options: ColumnOptions, *, is_track: bool) -> dict[str, int]:
    """Return the index of the column for each role that the table has."""
    if not table.header:
        if options.chosen:
            flags = some(OPTIONS[role] for role in options.chosen)
            raise MetadataError(f"{table.path} has no header row, so {flags} names no column.")
        return _guess_roles(table)
    indices = _find_named_columns(table, table.header, options, is_track)
    names = [plain(name) for name in table.header]
    if "split" in indices and "split" not in names:
        values = table.get_column(indices["split"])
        if not any(map(_is_split, values)):
            del indices["split"]  # a set of some other kind
    if "slicefilename" in names and options.chosen.keys().isdisjoint(TIME_ROLES):
        # UrbanSound8K's times are those of the uncut originals.
        return {role: index for role, index in indices.items() if role not in TIME_ROLES}
    _assign_time_roles(indices, options)
    if "start" not in indices:
        _reject_unused_times(table, table.header, indices, options)
    return indices


def list_unused_columns(table: Table, indices: Mapping[str, int]) -> dict[int, str]:
    """Return the names of the columns that have values and no role."""
    return {
        index: name
        for index, name in enumerate(table.header or ())
        if index not in indices.values() and any(table.get_column(index))
    }


def _find_named_columns(
    table: Table, header: Sequence[str], options: ColumnOptions, is_track: bool
) -> dict[str, int]:
    ignored = {plain(name) for name in options.ignored}
    names = [None if plain(name) in ignored else plain(name) for name in header]
    indices: dict[str, int] = {}
    # A chosen column is not free for another role.
    for role in sorted(COLUMNS, key=lambda role: role not in options.chosen):
        matches = options.find_names(names, role)
        if role == "scene" and is_track and role not in options.chosen:
            matches += [name for name in TRACK_LABELS if name in names]
        if role in options.chosen and not matches:
            raise MetadataError(
                f"{table.path} has no column '{options.chosen[role]}' for {OPTIONS[role]}, only "
                f"{some(header, limit=12)}."
            )
        if role in TIME_ROLES:
            matches = [name for name in matches if names.index(name) not in indices.values()]
        if role == "scene" and is_track:  # Raven saves an empty Annotation beside added columns.
            matches.sort(key=lambda name: not any(table.get_column(names.index(name))))
        if matches and names.count(matches[0]) > 1:
            name = header[names.index(matches[0])]
            raise MetadataError(f"{table.path} has two columns called '{name}'.")
        if matches:
            indices[role] = names.index(matches[0])
    return indices


def _assign_time_roles(indices: dict[str, int], options: ColumnOptions) -> None:
    """Leave a start with an end or a duration, a duration alone, or no time at all."""
    if "offset" in indices:
        index = indices.pop("offset")
        if "start" in indices:
            indices.setdefault("end", index)
        else:
            indices["start"] = index
    if "end" in indices:
        indices.pop("end" if "duration" in options.chosen else "duration", None)
    if "start" not in indices or indices.keys().isdisjoint(["end", "duration"]):
        for role in ("start", "end", "file_offset"):
            indices.pop(role, None)


def _reject_unused_times(
    table: Table, header: Sequence[str], indices: Mapping[str, int], options: ColumnOptions
) -> None:
    ignored = {plain(name) for name in options.ignored}
    chosen = {plain(name) for role, name in options.chosen.items() if role in TIME_ROLES}
    names = [
        name
        for index, name in list_unused_columns(table, indices).items()
        if plain(name) not in ignored
        and (plain(name) in chosen or _holds_times(name, table.get_column(index)))
    ]
    if names:
        raise MetadataError(
            f"{table.path} has times in {some(f"'{name}'" for name in names)}, which make no span. "
            "Name a span's columns with --start-column and either --end-column or "
            "--duration-column. To use whole files, pass --ignore-column for each."
        )


def _holds_times(name: str, values: Sequence[str]) -> bool:
    """Return whether a column looks like positions in a recording, and not the time of day."""
    filled_values = [value for value in values if value]
    if 2 * sum(map(bool, map(TIME.fullmatch, filled_values))) <= len(filled_values):
        return False
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", name)).lower()
    if BOUNDARY_NAME.search(words):
        return True
    is_clock = all(re.fullmatch(r"\d\d?:\d\d(:\d\d)?|\d{9,}\S*", v) for v in filled_values)
    return bool(TIME_NAME.search(words)) and not is_clock


def _is_split(value: str) -> bool:
    return value.casefold() in SIDE_OF_SPLIT


def _guess_roles(table: Table) -> dict[str, int]:
    """With no header: file, scene and location, among which may be times and a split."""
    column_count = max(map(len, table.rows.values()))
    columns = {index: table.get_column(index) for index in range(1, column_count)}
    columns = {index: values for index, values in columns.items() if any(values)}
    indices = {"filename": 0}
    timed = [index for index, values in columns.items() if all(map(TIME.fullmatch, values))]
    if len(columns) > 2 and (start := next((i for i in timed if i + 1 in timed), None)):
        indices |= {"start": start, "end": start + 1}
    remaining = [index for index in columns if index not in indices.values()]
    splits = [index for index in remaining if all(map(_is_split, columns[index]))]
    if len(remaining) > 1 and splits:  # a lone column is the scene, and `train` is one
        indices["split"] = remaining.pop(remaining.index(splits[-1]))
    return indices | dict(zip(("scene", "location"), remaining, strict=False))
