"""Describe a corpus in its clip format."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from tabulate import tabulate

from earmark.audio.clips import ClipFormat
from earmark.audio.names import printable
from earmark.corpus.clip_format import format_notes
from earmark.corpus.findings import Findings
from earmark.corpus.recordings import Recording
from earmark.corpus.shortcuts import average_scene_accuracy, find_shortcut, warning
from earmark.errors import some


def summarise(found: Findings, form: ClipFormat) -> str:
    """Clips, hours and locations for each scene and fold, then the notes."""
    corpus = found.corpus

    def totals(recordings: Iterable[Recording]) -> list[str]:
        chosen = list(recordings)
        seconds = [found.facts[recording.filename].seconds for recording in chosen]
        clips, places = sum(map(form.count_clips, seconds)), len({r.location for r in chosen})
        return [str(clips), f"{sum(seconds) / 3600:.2f}", str(places)]

    def table(first: str, rows: list[list[str]]) -> str:
        headers = [first, "clips", "hours", "locations"]
        return tabulate(rows, headers, disable_numparse=True, colalign=["left", *["right"] * 3])

    scenes = [[s, *totals(r for r in corpus.recordings if r.scene == s)] for s in corpus.scenes]
    sides = [
        [f"{name} {side}", *totals(r for r in corpus.recordings if r.filename in filenames)]
        for name, split in corpus.folds.items()
        for side, filenames in (("train", split.train), ("test", split.test))
    ]
    parts = [table("scene", [*scenes, ["all", *totals(corpus.recordings)]])]
    parts += [table("split", sides)] if sides else []
    return "\n\n".join([*parts, "\n".join(_notes(found, form))]).rstrip()


def figures(found: Findings, form: ClipFormat) -> dict[str, Any]:
    corpus = found.corpus
    clips = {filename: form.count_clips(facts.seconds) for filename, facts in found.facts.items()}
    return {
        "files": len(corpus.recordings),
        "seconds": round(sum(facts.seconds for facts in found.facts.values()), 3),
        "clips": sum(clips.values()),
        "scenes": corpus.scenes,
        "locations": len({recording.location for recording in corpus.recordings}),
        "folds": {name: sum(map(clips.__getitem__, s.test)) for name, s in corpus.folds.items()},
        "devices": _count_devices(found),
        "channels": _count_channels(found),
        "unused": sorted(map(printable, corpus.unused.values())),
        "notes": list(_notes(found, form)) if found.facts else [],
    }


def _count_devices(found: Findings) -> dict[str, int]:
    return dict(sorted(Counter(r.device for r in found.corpus.recordings if r.device).items()))


def _count_channels(found: Findings) -> dict[int, int]:
    """Return the number of files with each number of channels. A span has its source's."""
    counts = Counter(
        recording.channel_count or found.facts[recording.filename].channels
        for recording in found.corpus.recordings
    )
    return dict(sorted(counts.items()))


def _notes(found: Findings, form: ClipFormat) -> Iterator[str]:
    corpus = found.corpus
    if example := next((r for r in corpus.recordings if r.identifier), None):
        yield (
            f"Locations come from {corpus.location_rule}: {example.filename} is at "
            f"'{example.identifier}'."
        )
    if unused := sorted(map(printable, corpus.unused.values())):
        yield f"{len(unused)} audio files are not listed, and so are unused: {some(unused)}."
    if devices := _count_devices(found):
        counts = (f"{name} ({count} files)" for name, count in devices.items())
        yield f"Devices: {some(counts, limit=12)}."
    for channel_count, file_count in _count_channels(found).items():
        if channel_count > 1:
            yield f"{file_count} files have {channel_count} channels, which are mixed to mono."
    yield from [*found.notes, *_length_notes(found, form)]
    if corpus.folds and not found.problems and (shortcut := find_shortcut(found, form)).properties:
        yield warning(shortcut.properties, average_scene_accuracy(shortcut.accuracy.values()))
    yield from corpus.rules
    if corpus.is_synthetic:
        yield "This audio is synthetic."


def _length_notes(found: Findings, form: ClipFormat) -> list[str]:
    if not found.corpus.folds:  # an evaluation set is heard whole
        return []
    lengths = [facts.seconds for facts in found.facts.values()]
    excess = [seconds - form.count_clips(seconds) * form.clip_seconds for seconds in lengths]
    slack = 0.02 * form.clip_seconds
    sided = frozenset().union(*(split.train | split.test for split in found.corpus.folds.values()))
    counts = {
        "are cut into several clips": sum(form.count_clips(seconds) > 1 for seconds in lengths),
        "are repeated to fill a clip": sum(s < form.clip_seconds - slack for s in lengths),
        "end in a piece of half a clip or less, which is not used": sum(s > slack for s in excess),
        "are in no fold, and train only the full model": len(lengths) - len(sided),
    }
    return [
        *format_notes(found, form),
        *(f"{count} files {what}." for what, count in counts.items() if count),
    ]
