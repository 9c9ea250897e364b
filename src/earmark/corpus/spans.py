"""Cut a set's spans out of their recordings, so that each is a file like any other."""

import io
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from joblib import Parallel, delayed
from tqdm import tqdm

from earmark.audio.decode import opened
from earmark.corpus.recordings import RecordingSet
from earmark.corpus.times import Span
from earmark.errors import AudioError, MetadataError

SLACK_SECONDS = 0.5  # by which a time that was rounded may pass the end
PRECUT_TOLERANCE_SECONDS = 0.1


class SourceInfo(NamedTuple):
    seconds: float
    channel_count: int


def cut_spans(corpus: RecordingSet, folder: Path) -> RecordingSet:
    """Each recording is decoded once. One that cannot be stays, for the check to name."""
    spans_by_path: dict[Path, dict[Path, Span]] = defaultdict(dict)
    for recording in corpus.recordings:
        if recording.span:
            spans_by_path[recording.path][folder / recording.filename] = recording.span
    jobs = (delayed(_cut_file)(path, spans) for path, spans in spans_by_path.items())
    results = Parallel(-1, backend="threading", return_as="generator")(jobs)
    results = tqdm(results, "Cutting spans", len(spans_by_path), unit="file", delay=2)
    sources = {path: info for info, path in zip(results, spans_by_path, strict=True) if info}
    durations = {path: info.seconds for path, info in sources.items()}
    precut_paths = _find_precut_files(spans_by_path, durations)
    recordings = []
    for recording in corpus.recordings:
        if recording.span and recording.path in durations and recording.path not in precut_paths:
            _validate_span(recording.origin, recording.span, durations[recording.path])
            channel_count = sources[recording.path].channel_count
            path = folder / recording.filename
            recording = replace(recording, path=path, channel_count=channel_count)
        recordings.append(recording)
    notes = list(corpus.notes)
    if precut_paths:
        notes.append(f"{len(precut_paths)} files have been cut to their spans, and are used whole.")
    return replace(corpus, recordings=tuple(recordings), notes=tuple(notes))


def _cut_file(path: Path, spans: dict[Path, Span]) -> SourceInfo | None:
    with suppress(AudioError):
        return _write_spans(path, spans)
    return None


def _find_precut_files(
    spans_by_path: Mapping[Path, Mapping[Path, Span]], durations: Mapping[Path, float]
) -> set[Path]:
    """Return the files that are their one span, whose times are those of an uncut original.

    Where most files are, so is one that is shorter than its span, as at the end of an original.
    """
    precut_paths = set()
    short_paths = set()
    for path, seconds in durations.items():
        (start, end), *other_spans = spans_by_path[path].values()
        if other_spans or not start:
            continue
        if abs(end - start - seconds) < PRECUT_TOLERANCE_SECONDS and _is_late(start, end, seconds):
            precut_paths.add(path)
        elif seconds < end - start + PRECUT_TOLERANCE_SECONDS:
            short_paths.add(path)
    return precut_paths | short_paths if len(precut_paths) > len(short_paths) else precut_paths


def _is_late(start: float, end: float, seconds: float) -> bool:
    return start >= seconds or end > seconds + SLACK_SECONDS


def _validate_span(filename: str, span: Span, seconds: float) -> None:
    start, end = span
    if _is_late(start, end, seconds):
        raise MetadataError(
            f"{filename} is {seconds:.2f} s long, but has the span {start:g} to {end:g} s. Times "
            "must be in seconds from the start of their own file. A Raven table that covers "
            "several audio files needs the columns 'Begin File' and 'File Offset (s)'."
        )


def _write_spans(path: Path, times: dict[Path, Span]) -> SourceInfo:
    targets, position = list(times), 0
    with opened(path) as sound:
        starts, ends = np.rint(np.array(list(times.values())).T * sound.rate).astype(np.int64)
        for block in sound.blocks:
            for span in np.flatnonzero((starts < position + len(block)) & (ends > position)):
                piece = block[max(starts[span] - position, 0) : ends[span] - position]
                _append(targets[span], piece, sound.rate, is_first=starts[span] >= position)
            position += len(block)
    return SourceInfo(position / sound.rate, sound.channels)


def _append(path: Path, samples: np.ndarray, rate: int, *, is_first: bool) -> None:
    """As RF64, since a plain WAV of floats would hold the date, and so never hash the same."""
    if is_first:
        # Through a buffer, as soundfile would wait for the disk after each of many small files.
        buffer = io.BytesIO()
        soundfile.write(buffer, samples, rate, "FLOAT", format="RF64")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(buffer.getvalue())
        return
    with soundfile.SoundFile(path, "r+") as file:
        file.seek(0, soundfile.SEEK_END)
        file.write(samples)
