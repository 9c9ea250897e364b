"""How a corpus's sources were read, which also applies to the recordings that follow."""

from pydantic import BaseModel


class ReadOptions(BaseModel, frozen=True):
    location_patterns: tuple[str, ...] = ()  # the newest first
    columns: dict[str, tuple[str, ...]] = {}  # for each role, its header names, the newest first
    ignored_columns: tuple[str, ...] = ()

    def merge(self, older: ReadOptions) -> ReadOptions:
        """Return these options, followed by those of `older` that they lack."""
        columns = {
            role: _join_unique(self.columns.get(role, ()), older.columns.get(role, ()))
            for role in sorted(self.columns.keys() | older.columns.keys())
        }
        patterns = _join_unique(self.location_patterns, older.location_patterns)
        ignored = _join_unique(self.ignored_columns, older.ignored_columns)
        return ReadOptions(location_patterns=patterns, columns=columns, ignored_columns=ignored)


def _join_unique(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(first + second))
