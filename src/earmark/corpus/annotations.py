"""Sort the files that lie among audio into listings, label tracks and everything else."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from earmark.audio.names import SUFFIXES
from earmark.corpus.columns import ColumnOptions, is_selection_table
from earmark.corpus.tables import find_table_start
from earmark.corpus.times import TIME
from earmark.errors import MetadataError, some

TABLE_SUFFIXES = {".csv", ".tsv", ".jsonl"}
TEXT_SUFFIXES = {*TABLE_SUFFIXES, ".txt", ".lab", ".ann"}
# Praat, ELAN, Sonic Visualiser, JAMS, NIST and subtitle files.
UNSUPPORTED_SUFFIXES = {".textgrid", ".eaf", ".svl", ".jams", ".rttm", ".srt", ".vtt"}
BINARY_SUFFIXES = {".xlsx", ".xls", ".ods", ".parquet"}
DOCUMENT_SUFFIXES = {".json", ".xml", ".yaml", ".yml", *BINARY_SUFFIXES}
HEAD_BYTES = 2**16
# What tools put between the audio's name and a track's suffix.
TRACK_ENDING = re.compile(
    r"(\.[a-z].*|([ ._-]+(selections?|labels?|annotations?|regions?|table|track|birdnet).*))",
    re.IGNORECASE,
)
AUDIO_NAME = re.compile(rf"\w({'|'.join(map(re.escape, sorted(SUFFIXES)))})\b", re.IGNORECASE)
TIME_KEY = re.compile(r"""(start|onset|begin|xmin)\w*["']?\s*[:=>]""", re.IGNORECASE)
ANNOTATION_WORD = re.compile(r"label|annot|selection", re.IGNORECASE)


class AudioNames:
    """Finds the audio file that a track is named after."""

    def __init__(self, audio_files: Iterable[Path]) -> None:
        self._files: dict[str, list[Path]] = defaultdict(list)
        for file in audio_files:
            self._files[file.name.casefold()].append(file)
            self._files[file.stem.casefold()].append(file)

    def find_candidates(self, track: Path) -> list[Path]:
        """Return the files with the longest name that `track` extends."""
        stem = track.stem.casefold()
        boundaries = [match.start() for match in re.finditer(r"[ ._-]|$", stem)]
        for end in reversed(boundaries):
            if stem[:end] in self._files and (end == len(stem) or TRACK_ENDING.match(stem[end:])):
                return self._files[stem[:end]]
        return []


def choose_nearest(candidates: Sequence[Path], track: Path) -> Path:
    """Prefer audio beside the track, then in directories of the same names, then the closest."""

    def count_equal(first: Iterable[str], second: Iterable[str]) -> int:
        pairs = zip(first, second, strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

    def rank(file: Path) -> tuple[int, int]:
        ours, theirs = track.parent.parts, file.parent.parts
        return count_equal(reversed(ours), reversed(theirs)), count_equal(ours, theirs)

    best_rank = max(map(rank, candidates))
    nearest = [file for file in candidates if rank(file) == best_rank]
    if len(nearest) > 1:
        raise MetadataError(f"{track} could be for {some(nearest)}. Rename or move one.")
    return nearest[0]


@dataclass
class AnnotationFiles:
    tracks: list[Path] = field(default_factory=list)  # spans, with or without file names
    tables: list[Path] = field(default_factory=list)  # may list audio files
    unsupported: list[Path] = field(default_factory=list)  # spans in a format that is not read
    documents: list[Path] = field(default_factory=list)  # may hold labels, in such a format
    sidecars: list[Path] = field(default_factory=list)  # named after audio, but with no times


def classify_files(
    files: Iterable[Path], audio_names: AudioNames, options: ColumnOptions
) -> AnnotationFiles:
    result = AnnotationFiles()
    for path in files:
        suffix = path.suffix.lower()
        if path.name.startswith("~") or not path.is_file():
            continue
        if suffix in UNSUPPORTED_SUFFIXES:
            result.unsupported.append(path)
        elif suffix in TEXT_SUFFIXES:
            _classify_text(path, bool(audio_names.find_candidates(path)), options, result)
        elif suffix in DOCUMENT_SUFFIXES:
            head = read_head(path)
            if audio_names.find_candidates(path):
                (result.unsupported if TIME_KEY.search(head) else result.sidecars).append(path)
            elif AUDIO_NAME.search(head) or _is_named_as_annotation(path):
                result.documents.append(path)
    return result


def split_track_line(line: str) -> list[str]:
    """Split a line of a track with no header. Audacity uses tabs, and other tools do not."""
    if "\t" in line:
        cells = line.rstrip("\n").split("\t")
    else:
        cells = re.split(r"\s*;\s*" if ";" in line else r"\s*,\s*|\s+", line.strip(), maxsplit=2)
    # A spreadsheet may quote every cell. Audacity quotes none, so its labels keep their quotes.
    return [cell.strip('"') for cell in cells] if line.startswith('"') else cells


def starts_with_times(line: str) -> bool:
    cells = [cell.strip() for cell in split_track_line(line)]
    return len(cells) >= 2 and all(map(TIME.fullmatch, cells[:2]))


def read_head(path: Path) -> str:
    """Return the ASCII text at the start of a file, whatever its encoding."""
    with path.open("rb") as file:
        return file.read(HEAD_BYTES).replace(b"\0", b"").decode("ascii", "ignore")


def _is_named_as_annotation(path: Path) -> bool:
    """A text file called `metadata` that names no audio describes only the set as a whole."""
    is_binary_metadata = path.suffix.lower() in BINARY_SUFFIXES and "meta" in path.stem.casefold()
    return is_binary_metadata or bool(ANNOTATION_WORD.search(path.stem))


def _classify_text(
    path: Path, has_audio: bool, options: ColumnOptions, result: AnnotationFiles
) -> None:
    lines = [line for line in read_head(path).splitlines() if line.strip(" \t,;")]
    if not lines:
        result.tables.append(path)
        return
    start = None
    if not starts_with_times(lines[0]):
        start = find_table_start(
            lines, lambda cells: options.has_role(cells, "filename") or options.has_times(cells)
        )
    header = (start and start[2]) or []
    if path.suffix.lower() == ".jsonl":
        is_track = False
    elif start and options.has_times(header):
        is_track = (
            is_selection_table(header) or has_audio or not options.has_role(header, "filename")
        )
    else:
        # A table of numbers is a track only if it has labels, or is named after audio.
        lines = [line for line in lines if not line.startswith("\\")]  # Audacity's frequencies
        timed_lines = list(filter(starts_with_times, lines))
        has_labels = any(not TIME.fullmatch(split_track_line(line)[-1]) for line in timed_lines)
        is_timed = 2 * len(timed_lines) > len(lines) and (has_audio or has_labels)
        is_track = is_timed and not start
    if is_track:
        result.tracks.append(path)
    elif has_audio and not start:
        has_times = any(map(starts_with_times, lines)) or TIME_KEY.search("\n".join(lines))
        (result.unsupported if has_times else result.sidecars).append(path)
    else:
        result.tables.append(path)
