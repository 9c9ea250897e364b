"""Read a source that is not in the DCASE layout, and leave no annotation in it unaccounted for."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from earmark.audio.decode import MAX_HOURS, measure
from earmark.audio.names import is_audio
from earmark.corpus.annotations import (
    AUDIO_NAME,
    TABLE_SUFFIXES,
    AnnotationFiles,
    AudioNames,
    classify_files,
    read_head,
)
from earmark.corpus.columns import OPTIONS
from earmark.corpus.dcase_layout import SETUP
from earmark.corpus.finding import SuffixIndex, locate
from earmark.corpus.folders import Chain, apply_directories, find_scene_directories, list_chains
from earmark.corpus.listing import Listing, Row, read_listing
from earmark.corpus.locations import scheme_matches
from earmark.corpus.reading import Reading
from earmark.corpus.recordings import MAX_FILES, RecordingSet, refuse_past
from earmark.corpus.rows import listed_set, stored_name
from earmark.corpus.tables import DELIMITERS, MAX_TITLE_LINES
from earmark.corpus.tracks import IGNORE_HINT, find_track_audio, name_rows, read_track
from earmark.errors import AudioError, CorpusError, EarmarkError, MetadataError, UsageError, some
from earmark.files import files_under

SKIPPED = "skipped.txt"  # in a stored evaluation set
CHECKED_DURATION_COUNT = 20
DURATION_TOLERANCE_SECONDS = 1.0  # so that durations may be rounded to whole seconds


class SourceReader:
    """It collects the `rules` that it applies, and `notes` on what it does not use."""

    def __init__(self, directory: Path, reading: Reading) -> None:
        self.directory = directory
        self.reading = reading
        self.options = reading.column_options
        self.rules: list[str] = []
        self.notes: list[str] = []

    @cached_property
    def files(self) -> list[Path]:
        return files_under(self.directory)

    @cached_property
    def audio_files(self) -> list[Path]:
        return [file for file in self.files if is_audio(file)]

    def read_directory(self) -> RecordingSet:
        """Read the listings in the directory, or else its tracks, or else its scenes' names."""
        audio_names = AudioNames(self.audio_files)
        files = [file for file in self.files if file.parent.name != SETUP]
        annotations = self._classify(files, audio_names)
        listings = self._find_listings(annotations.tables)
        if listings:
            self._reject_tracks(annotations.tracks, listings[0][0].path)
            self._reject_unlabelled([listing for listing, _, _ in listings])
            self._report_unused("in a format that Earmark does not read", annotations.documents)
            return self._read_listings(listings)
        if annotations.documents:
            raise MetadataError(
                f"{self._format(annotations.documents)} may hold labels, in a format that Earmark "
                f"does not read. Save it as CSV or JSON Lines. {IGNORE_HINT}"
            )
        if not self.audio_files:
            raise CorpusError(f"{self.directory} holds no audio files.")
        return self._read_tracks(annotations.tracks, audio_names) or self._read_scene_directories()

    def read_listing_file(self, path: Path) -> RecordingSet:
        """Read one listing. Other listings are not looked at, but tracks of its audio are."""
        listing = read_listing(path, self.options)
        refuse_past(MAX_FILES, len(listing.rows), "files")
        base, paths = locate(listing.rows, self.directory)
        audio_names = AudioNames(set(paths))
        neighbours = [
            file
            for parent in sorted({audio_path.parent for audio_path in paths})
            for file in parent.glob("[!.]*")
            if file != path and not is_audio(file) and audio_names.find_candidates(file)
        ]
        self._reject_tracks(self._classify(sorted(neighbours), audio_names).tracks, path)
        return self._read_listings([(listing, base, paths)])

    def has_top_listing(self) -> bool:
        """Return whether a CSV or TSV file at the top of the directory lists its audio."""
        tables = [p for p in self.directory.glob("[!.~]*") if p.suffix.lower() in TABLE_SUFFIXES]
        return bool(self._find_listings(sorted(tables)))

    def _classify(self, files: Iterable[Path], audio_names: AudioNames) -> AnnotationFiles:
        candidates = [
            file
            for file in files
            if not (is_audio(file) or file.name == SKIPPED or self.reading.is_ignored(file))
        ]
        annotations = classify_files(candidates, audio_names, self.options)
        if annotations.unsupported:
            raise MetadataError(
                f"{self._format(annotations.unsupported)} has annotations in a format that Earmark "
                f"does not read. Export them as Audacity labels or CSV. {IGNORE_HINT}"
            )
        self._report_unused("as files with no spans beside their audio", annotations.sidecars)
        return annotations

    def _find_listings(self, tables: Sequence[Path]) -> list[tuple[Listing, Path, list[Path]]]:
        """Return each table that names the audio, with its base directory and its rows' paths."""
        listings = []
        other_tables = []
        for path in tables:
            is_table = path.suffix.lower() in TABLE_SUFFIXES or path.stem == "meta"
            try:
                listing = read_listing(path, self.options)
                base, paths = locate(listing.rows, path.parent, self.directory)
            except EarmarkError:
                if self._is_meant_as_listing(path, is_table):
                    raise
            else:
                has_audio = any(map(os.path.isfile, paths)) or (is_table and not self.audio_files)
                if has_audio and (is_table or any(row.scene for row in listing.rows)):
                    refuse_past(MAX_FILES, len(listing.rows), "files")
                    listings.append((listing, base, paths))
                    continue
            if is_table or AUDIO_NAME.search(read_head(path)):
                other_tables.append(path)
        self._report_unused("as no listing of this audio", other_tables)

        counts = Counter(listing.path.parent for listing, _, _ in listings)
        if rivals := [item.path for item, _, _ in listings if counts[item.path.parent] > 1]:
            raise CorpusError(
                f"{self.directory} holds {self._format(rivals)}. Give the one to use as the "
                "SOURCE, or leave the others out with --ignore-file."
            )
        return listings

    def _is_meant_as_listing(self, path: Path, is_table: bool) -> bool:
        """Return whether a file that cannot be read as a listing names audio files."""
        head = read_head(path)
        if not is_table:  # A README may mention a file or two.
            return 2 * len(AUDIO_NAME.findall(head)) > len(head.splitlines()) > 2
        lines = head.splitlines()[:MAX_TITLE_LINES]
        cells = [cell for line in lines for cell in _split_cells(line)]
        return bool(AUDIO_NAME.search(head)) or self.options.has_role(cells, "filename")

    def _reject_unlabelled(self, listings: Sequence[Listing]) -> None:
        paths = [item.path for item in listings if not any(row.scene for row in item.rows)]
        if paths and not self.reading.is_evaluation:
            raise MetadataError(
                f"No scene is given in {self._format(paths)}. Name its column of scenes with "
                f"--label-column. {IGNORE_HINT}"
            )

    def _reject_tracks(self, tracks: Sequence[Path], listing_path: Path) -> None:
        if tracks:
            raise MetadataError(
                f"Both {listing_path} and the label tracks {self._format(tracks)} annotate this "
                "audio. Leave one kind out with --ignore-file, which takes a name or a pattern."
            )

    def _read_listings(self, listings: Sequence[tuple[Listing, Path, list[Path]]]) -> RecordingSet:
        rows = [row for listing, _, _ in listings for row in listing.rows]
        paths = [path for _, _, listed_paths in listings for path in listed_paths]
        for listing, _, listed_paths in listings:
            _check_file_durations(listing, listed_paths)
        self._report_columns([listing for listing, _, _ in listings])
        base = listings[0][1] if len(listings) == 1 else self.directory
        top = Path(os.path.commonpath([base, *{path.parent for path in paths}]))
        return self._make_set(rows, paths, base, list_chains(paths, top))

    def _read_tracks(self, paths: Sequence[Path], audio_names: AudioNames) -> RecordingSet | None:
        tracks = [read_track(path, self.options) for path in paths]
        if point_count := sum(track.point_count for track in tracks):
            self.notes.append(f"{point_count} marks at a single moment have no audio to use.")
        if not (tracks := [track for track in tracks if track.rows]):
            return None
        if not any(track.used_columns for track in tracks):
            self._reject_column_options("Audacity label tracks have")
        index = SuffixIndex(self.audio_files)
        audio_paths = [p for track in tracks for p in find_track_audio(track, audio_names, index)]
        rows = name_rows([row for track in tracks for row in track.rows], audio_paths)
        self._check_track_coverage(tracks, set(audio_paths))
        self.rules.append(f"The spans of {len(set(audio_paths))} files come from label tracks.")
        self._report_columns(tracks)

        if not any(row.scene for row in rows):
            scenes, chains = self._find_scenes(audio_paths)
            rows = [replace(row, scene=scene) for row, scene in zip(rows, scenes, strict=True)]
            return self._make_set(rows, audio_paths, self.directory, chains)
        if blank_rows := [row for row in rows if not row.scene]:
            lines = some(f"{self._format([r.source or Path()])} line {r.line}" for r in blank_rows)
            self.notes.append(f"{len(blank_rows)} spans have no label, and are unused: {lines}.")
        audio_paths = [path for path, row in zip(audio_paths, rows, strict=True) if row.scene]
        rows = [row for row in rows if row.scene]
        chains = list_chains(audio_paths, self.directory)
        return self._make_set(rows, audio_paths, self.directory, chains)

    def _check_track_coverage(self, tracks: Sequence[Listing], annotated: set[Path]) -> None:
        """A few tracks in a tree of directories may be its labels, or may be notes."""
        is_tree = len({file.parent for file in self.audio_files}) > 1
        if is_tree and 2 * len(annotated) <= len(self.audio_files) and not self.reading.spans_only:
            raise MetadataError(
                f"Only {len(annotated)} of {len(self.audio_files)} audio files have a label track: "
                f"{self._format([track.path for track in tracks])}. To use only their spans, pass "
                "--spans-only. To use whole files, leave the tracks out with --ignore-file."
            )

    def _read_scene_directories(self) -> RecordingSet:
        self._reject_column_options(f"{self.directory} has no listing, and so")
        scenes, chains = self._find_scenes(self.audio_files)
        filenames = [stored_name(path.relative_to(self.directory)) for path in self.audio_files]
        if duplicates := [name for name, count in Counter(filenames).items() if count > 1]:
            raise CorpusError(
                f"{self.directory} holds two spellings of {some(duplicates)}. Rename one."
            )
        rows = [Row(0, name, scene) for name, scene in zip(filenames, scenes, strict=True)]
        return self._make_set(rows, self.audio_files, self.directory, chains)

    def _find_scenes(self, paths: Sequence[Path]) -> tuple[list[str], list[Chain]]:
        reading = self.reading
        scenes, chains = find_scene_directories(
            self.directory, paths, reading.known_scenes, is_evaluation=reading.is_evaluation
        )
        if any(scenes):
            self.rules.append("The scenes come from the directories' names.")
        return scenes, chains

    def _make_set(
        self, rows: Sequence[Row], paths: Sequence[Path], base: Path, chains: Sequence[Chain]
    ) -> RecordingSet:
        reading = self.reading
        # File names say more about locations than directories do.
        has_named_locations = reading.location_pattern or scheme_matches([p.name for p in paths])
        directories = apply_directories(
            rows,
            chains,
            known_scenes=reading.known_scenes,
            uses_folds=reading.keeps_folds,
            uses_locations=not has_named_locations,
            allows_few_locations=reading.is_evaluation or bool(reading.known_scenes),
        )
        corpus = listed_set(
            self.directory, directories.rows, paths, base, keeps_folds=reading.keeps_folds
        )
        return replace(
            corpus,
            rules=(*self.rules, *directories.rules),
            notes=(*self.notes, *corpus.notes),
            location_rule=directories.location_rule or corpus.location_rule,
        )

    def _reject_column_options(self, subject: str) -> None:
        if chosen := self.options.chosen:
            options = some(f"{OPTIONS[role]} '{name}'" for role, name in chosen.items())
            raise UsageError(f"{subject} no named column for {options}.")

    def _report_columns(self, listings: Sequence[Listing]) -> None:
        paths_by_description: dict[str, list[Path]] = {}
        for listing in listings:
            if listing.used_columns:
                roles = [
                    f"'{name}' is the {role.replace('_', ' ')}"
                    for role, name in listing.used_columns.items()
                ]
                description = ", ".join(roles)
                if listing.unused_columns:
                    description += f". Not used: {some(listing.unused_columns, limit=30)}"
                paths_by_description.setdefault(description, []).append(listing.path)
        for description, paths in paths_by_description.items():
            self.rules.append(f"In {self._format(paths, limit=2)}, {description}.")

    def _report_unused(self, reason: str, paths: Sequence[Path]) -> None:
        if paths:
            self.notes.append(f"Passed over, {reason}: {self._format(paths)}.")

    def _format(self, paths: Iterable[Path], limit: int = 5) -> str:
        names = (stored_name(Path(os.path.relpath(path, self.directory))) for path in paths)
        return some(names, limit=limit)


def _split_cells(line: str) -> list[str]:
    return re.split(f"[{re.escape(DELIMITERS)}]", line)


def _check_file_durations(listing: Listing, paths: Sequence[Path]) -> None:
    """A duration with no start must be the whole file's, or it would describe a span."""
    pairs = [(r, p) for r, p in zip(listing.rows, paths, strict=True) if r.file_seconds is not None]
    for row, path in pairs[:: len(pairs) // CHECKED_DURATION_COUNT + 1]:
        with suppress(AudioError):  # The check of the audio will name the file.
            seconds = measure(path, up_to=MAX_HOURS * 3600)
            if abs(seconds - (row.file_seconds or 0)) >= DURATION_TOLERANCE_SECONDS:
                raise MetadataError(
                    f"{listing.path}, line {row.line}: '{listing.used_columns['duration']}' is "
                    f"{row.file_seconds:g} s, but {row.filename} is {seconds:.2f} s long. Name the "
                    "spans' starts with --start-column, or pass --ignore-column to use whole files."
                )
