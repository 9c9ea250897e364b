"""Read a corpus from an official layout, a listing, label tracks, or a folder for each scene."""

import os
from dataclasses import replace
from pathlib import Path

from earmark.corpus.dcase_layout import LISTING_SUFFIXES, SETUP, read_dcase_layout
from earmark.corpus.finding import unlisted
from earmark.corpus.locations import add_inherited_locations, with_locations
from earmark.corpus.reading import Reading
from earmark.corpus.recordings import RecordingSet
from earmark.corpus.source_reader import SourceReader
from earmark.errors import CorpusError, CorpusNotFoundError, some

SYNTHETIC_MARK = "SYNTHETIC"


def read_source(source: Path, reading: Reading) -> RecordingSet:
    needs_labels = not reading.is_evaluation
    if not source.exists():
        raise CorpusNotFoundError(f"{source} does not exist. Give a folder or a listing file.")
    source = Path(os.path.abspath(source))  # noqa: PTH100 (a linked listing stays where it is seen)
    folder = source.parent if source.is_file() else source
    reader = SourceReader(folder.parent if folder.name == SETUP else folder, reading)
    meta = _find_meta_file(source)
    if (folder / SETUP).is_dir() and (meta or (source.is_dir() and not reader.has_top_listing())):
        found = read_dcase_layout(folder, meta, reading)
    elif source.is_file():
        found = reader.read_listing_file(source)
    else:
        found = reader.read_directory()

    unlabelled = [recording.filename for recording in found.recordings if not recording.scene]
    if unlabelled and (needs_labels or len(unlabelled) < len(found.recordings)):
        raise CorpusError(
            f"No scene is given for {some(unlabelled)}. Put each file in its scene's folder, or "
            "list it with a 'scene_label' (--label-column names another column)."
        )
    ordered = tuple(sorted(found.recordings, key=lambda recording: recording.filename))
    paths = [recording.path for recording in found.with_withheld().recordings]
    unused = unlisted(paths, folder) if source.is_file() else {*reader.audio_files} - {*paths}
    found = replace(
        found,
        recordings=ordered,
        is_synthetic=(folder / SYNTHETIC_MARK).exists(),
        unused={path: Path(os.path.relpath(path, folder)).as_posix() for path in unused},
        read_options=reading.options.merge(found.read_options),
    )
    found = with_locations(found, reading.location_pattern, insist=needs_labels)
    has_own_rule = bool(reading.location_pattern) or "location" in reading.columns
    patterns = reading.inherited.location_patterns
    return add_inherited_locations(found, patterns, as_aliases=has_own_rule)


def source_name(source: Path) -> str:
    """That of its folder."""
    if not (path := source.resolve()).is_file():
        return path.name
    return (path.parent.parent if path.parent.name in ("meta", "metadata") else path.parent).name


def _find_meta_file(source: Path) -> Path | None:
    candidates = [source, *(source / f"meta{suffix}" for suffix in LISTING_SUFFIXES)]
    return next((path for path in candidates if path.stem == "meta" and path.is_file()), None)
