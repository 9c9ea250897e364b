"""Find the audio that a listing names, however it spells and places it."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from earmark.audio.names import SUFFIXES, audio_under, is_audio
from earmark.corpus.listing import Row
from earmark.errors import MetadataError, some

SAMPLED_ROWS = 100
MAX_SUFFIX_PARTS = 6
ABSOLUTE_PATH = re.compile(r"/|~|[a-z][a-z0-9]*:/", re.IGNORECASE)  # also C:/ and s3://
ANNOTATION_DIRECTORY = re.compile(r"meta|annot|label|csv|list|table|selection", re.IGNORECASE)


class SuffixIndex:
    """Finds files by the longest suffix that they share with a path from another machine."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._files: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for file in files:
            parts = tuple(map(_folded, file.parts[-MAX_SUFFIX_PARTS:]))
            for first_index in range(len(parts)):
                self._files[parts[first_index:]].append(file)

    def find(self, name: str, other_directories: Collection[str] = ()) -> list[Path]:
        """Return the best matches, less those in a directory that other listed paths name.

        If `park/a.wav` is missing, `tram/a.wav` is a namesake and not the same file.
        """
        parts = tuple(map(_folded, PurePosixPath(name).parts))
        for first_index in range(len(parts)):
            if files := self._files.get(parts[first_index:]):
                depth = len(parts) - first_index
                next_names = [_folded(file.parents[depth - 1].name) for file in files]
                return [
                    file
                    for file, next_name in zip(files, next_names, strict=True)
                    if not first_index or next_name in parts or next_name not in other_directories
                ]
        return []


def locate(
    rows: Sequence[Row], folder: Path, source_directory: Path | None = None
) -> tuple[Path, list[Path]]:
    """Return the folder that names start from, and each row's path, even if it does not exist.

    The first place that holds any of the files is taken for all, so one that is missing is never
    made up for by its namesake in another set. If no place does, or a path is absolute, it is
    matched by its suffix below `source_directory`, or by default below `folder`.
    """
    search = _Search()
    sample = rows[:: max(len(rows) // SAMPLED_ROWS, 1)]
    places = (
        (bases, form)
        for bases, form in _places(folder)
        if any(search.matches(bases, form.format(row=row)) for row in sample)
    )
    place = next(places, None)
    bases, form = place or ((folder,), "{row.filename}")
    get_index = cache(lambda: SuffixIndex(_list_nearby_audio(source_directory or folder)))
    get_directories = cache(lambda: _list_directory_names(rows))
    paths = []
    for row in rows:
        name = form.format(row=row)
        matches = search.matches(bases, name)
        if not matches and (not place or ABSOLUTE_PATH.match(row.filename)):
            matches = get_index().find(row.filename, get_directories())
        if len(matches) > 1:
            raise MetadataError(
                f"Line {row.line} of the listing names {row.filename}, which could be "
                f"{some(matches)}. Write the path in full, or remove one."
            )
        paths.append(Path(os.path.normpath(matches[0] if matches else bases[0] / name)))
    return bases[0] if len(bases) == 1 else bases[0].parent, paths


def _list_nearby_audio(folder: Path) -> list[Path]:
    files = audio_under(folder)
    if not files and ANNOTATION_DIRECTORY.match(folder.name):
        return audio_under(folder.parent)
    return files


def _list_directory_names(rows: Sequence[Row]) -> set[str]:
    directories = {row.filename.rpartition("/")[0] for row in rows}
    return {_folded(name) for directory in directories for name in directory.split("/")}


def unlisted(paths: Sequence[Path], folder: Path) -> list[Path]:
    """The audio that lies among listed files, and is not listed."""
    parents = {path.parent for path in paths}
    top = Path(os.path.commonpath(parents))
    beside = [p for parent in parents for p in parent.glob("[!.]*") if is_audio(p) and p.is_file()]
    return sorted({*beside, *(audio_under(top) if top.is_relative_to(folder) else ())} - {*paths})


def _places(folder: Path) -> Iterator[tuple[tuple[Path, ...], str]]:
    """Beside the listing, as ESC-50 and UrbanSound8K imply, and then in any folder nearby."""
    name, audio = "{row.filename}", folder.parent / "audio"
    for base in folder, folder / "audio", audio:
        yield (base,), name
    yield (audio,), "fold{row.fold}/" + name
    for base in folder, folder / "audio":
        yield (base,), "{row.scene}/" + name
    yield _subfolders(folder), name
    yield (folder.parent,), name
    yield _subfolders(folder.parent), name


def _subfolders(folder: Path) -> tuple[Path, ...]:
    return tuple(sorted(filter(os.path.isdir, folder.glob("[!.]*"))))


class _Search:
    """Each folder is read once."""

    def __init__(self) -> None:
        self._entries = cache(_entries)

    def matches(self, bases: tuple[Path, ...], name: str) -> list[Path]:
        """The file of just that name, or else those that differ in case, accents or extension."""
        if len(bases) == 1 and os.path.isfile(bases[0] / name):  # noqa: PTH113 (never raises)
            return [bases[0] / name]
        *folders, last = Path(name).parts or [""]
        for part in folders:
            if part == ".." or os.path.isabs(part):  # noqa: PTH117
                bases = tuple(dict.fromkeys(Path(os.path.normpath(b / part)) for b in bases))
            else:
                bases = tuple(self._entries(bases).get(_folded(part), ()))
        found = [path for path in self._entries(bases).get(_folded(last), ()) if path.is_file()]
        return [path for path in found if last in (path.name, path.stem)] or found


def _entries(folders: tuple[Path, ...]) -> dict[str, list[Path]]:
    entries = defaultdict(list)
    for folder in folders:
        with suppress(OSError):
            for path in sorted(folder.iterdir()):
                entries[_folded(path.name)].append(path)
                if path.suffix.lower() in SUFFIXES:
                    entries[_folded(path.stem)].append(path)
    return entries


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
