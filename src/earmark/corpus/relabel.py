"""Change or drop labels in a stored corpus. No clip changes its fold."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

from earmark.audio.clips import ClipFormat
from earmark.corpus.decisions import Decision
from earmark.corpus.findings import Findings
from earmark.corpus.listing import Row, read_listing
from earmark.corpus.recordings import DROPPED, Recording
from earmark.corpus.renames import find_replaced_scenes, rename_labels
from earmark.corpus.tables import plain
from earmark.errors import EarmarkError, RelabelError, UsageError, some

DECISIONS = "", "keep", "relabel", "drop"
MAX_LISTED_PROBLEMS = 10


@dataclass(frozen=True)
class Change:
    """One row's effect on a clip. For a decision to keep its label, `new` equals `old`."""

    filename: str
    start: float | None  # of one clip in a longer file
    old: str
    new: str  # or DROPPED
    decided_at: str = field(default="", compare=False)
    is_redundant: bool = field(default=False, compare=False)  # there is nothing to apply or record

    @property
    def clip(self) -> str:
        return self.filename if self.start is None else f"{self.filename}#t={self.start:g}"

    def to_decision(self) -> Decision:
        return Decision(self.clip, self.old, self.new, self.decided_at)

    def __str__(self) -> str:
        return f"{self.clip}: {self.old or 'dropped'}, now {self.new or 'dropped'}"


def read_changes(
    listing: Path,
    found: Findings,
    form: ClipFormat,
    new_scenes: Collection[str],
    applied_decisions: Sequence[Decision],
) -> list[Change]:
    """Return the rows of `listing` that change a label or newly confirm one.

    If any row is invalid, or conflicts with a later edit, raise `RelabelError` for all of them.
    """
    if not listing.is_file():
        raise UsageError(f"{listing} is not a file.")
    corpus = found.corpus
    recordings = {recording.filename: recording for recording in corpus.recordings}
    files = _index_by_suffix([*recordings, *corpus.dropped])
    scenes = {*corpus.scenes, *new_scenes}
    history = defaultdict(list)
    for decision in applied_decisions:
        history[decision.clip].append(decision)

    problems = []
    changes: dict[str, Change] = {}
    for row in read_listing(listing).rows:
        try:
            filename, start = _clip(row.filename, files)
            old = _old(recordings[filename], start, form) if filename in recordings else DROPPED
            change = Change(filename, start, old, old, row.decided_at)
            if row.decided_at and any(d.decided_at == row.decided_at for d in history[change.clip]):
                continue
            change = replace(change, new=_scene(row, scenes))
            if filename in corpus.dropped:
                if change.new != DROPPED:
                    raise RelabelError(f"{filename} was dropped from the corpus")
                continue
            if start is not None:
                _check_clip(found, form, filename, start, change.new)
            _check_previous_label(row, change, history[change.clip])
            if changes.setdefault(change.clip, change) != change:
                raise RelabelError(f"{row.filename} has another label on an earlier line")
            if change.new == old and not _is_new_confirmation(row, change, history[change.clip]):
                changes[change.clip] = replace(change, is_redundant=True)
        except EarmarkError as error:
            problems.append(f"- Line {row.line}: {error}.")
    if len(problems) > MAX_LISTED_PROBLEMS:
        problems[MAX_LISTED_PROBLEMS:] = [f"- And {len(problems) - MAX_LISTED_PROBLEMS} more."]
    if problems:
        raise RelabelError("\n".join([f"{listing} changed nothing:", *problems]))
    return [change for change in changes.values() if not change.is_redundant]


def _index_by_suffix(filenames: Sequence[str]) -> dict[str, list[str]]:
    """Map each path suffix to the files that have it. A whole path names only its own file."""
    files = defaultdict(list)
    for filename in filenames:
        parts = filename.split("/")
        for first_index in range(1, len(parts)):
            files["/".join(parts[first_index:])].append(filename)
    return {**files, **{filename: [filename] for filename in filenames}}


def _check_previous_label(row: Row, change: Change, history: Sequence[Decision]) -> None:
    """Reject a decision that was made about another label than the clip has now."""
    if change.new == change.old:
        return
    current = f"'{change.old}'" if change.old else "dropped"
    previous = row.previous_scene
    if not previous and row.decision.casefold() == "keep":
        previous = change.new
    if previous and change.old not in (previous, previous.removeprefix("'")):
        raise RelabelError(
            f"{change.clip} was '{previous}' when this was decided, and is {current} now. "
            "Remove the line, or review the clip again"
        )
    if not previous and row.decision and any(d.scene_label == change.new for d in history):
        raise RelabelError(
            f"this decision was applied before, and {change.clip} is {current} now. To apply it "
            "again, give its present label in a column `previous_label`"
        )


def _is_new_confirmation(row: Row, change: Change, history: Sequence[Decision]) -> bool:
    """Return whether a row that changes no label is a decision that the corpus lacks."""
    is_recorded = any(decision.scene_label == change.new for decision in history[-1:])
    return bool(row.decided_at) or (bool(row.decision) and not is_recorded)


def apply_changes(found: Findings, changes: Sequence[Change], form: ClipFormat) -> dict[str, str]:
    """Edit the corpus. Return the scenes that no longer exist, each with the one that replaces it.

    A renamed scene is the same scene, so its new name also replaces its imported labels.
    """
    new_labels = {change.filename: change.new for change in changes if change.start is None}
    kept = [r for r in found.corpus.recordings if new_labels.get(r.filename) != DROPPED]
    replaced_scenes = find_replaced_scenes(
        old_labels=[recording.scene for recording in kept],
        new_labels=[new_labels.get(recording.filename, recording.scene) for recording in kept],
    )
    successors = Counter(replaced_scenes.get(scene, scene) for scene in found.corpus.scenes)
    renames = {old: new for old, new in replaced_scenes.items() if successors[new] == 1}

    corpus = found.corpus.with_withheld()
    recordings = {r.filename: rename_labels(r, renames) for r in corpus.recordings}
    dropped = dict(corpus.dropped)
    for change in changes:
        recording = recordings[change.filename]
        if change.start is not None:
            part = (change.start, change.start + form.clip_seconds, change.new)
            recordings[change.filename] = replace(recording, parts=(*recording.parts, part))
        elif change.new == DROPPED:
            dropped[change.filename] = found.facts[change.filename].digest
        else:
            recordings[change.filename] = _relabel(recording, change.new)

    former_names = {
        old: replaced_scenes.get(new, new) for old, new in corpus.renamed_scenes.items()
    }
    former_names |= replaced_scenes
    scenes = {r.scene for r in recordings.values() if r.filename not in dropped}
    found.corpus = replace(
        corpus,
        recordings=tuple(recordings.values()),
        dropped=dropped,
        renamed_scenes={old: new for old, new in former_names.items() if old not in scenes},
    )
    found.withhold_dropped()
    return replaced_scenes


def _relabel(recording: Recording, scene: str) -> Recording:
    imported_scene = recording.imported_scene or recording.scene
    if imported_scene == scene:
        return replace(recording, scene=scene, imported_scene="")
    return replace(recording, scene=scene, imported_scene=imported_scene)


def _clip(name: str, files: dict[str, list[str]]) -> tuple[str, float | None]:
    """A file's name may lack its folders, or have the apostrophe that guards a spreadsheet."""
    for filename, start in _readings(name):
        if len(matches := files.get(filename, [])) > 1:
            raise RelabelError(f"{name} could be {some(matches, limit=3)}")
        if matches:
            return matches[0], start
    raise RelabelError(f"the corpus has no file {name}")


def _readings(name: str) -> Iterator[tuple[str, float | None]]:
    for text in name.removeprefix("'"), name:
        yield text.removeprefix("./"), None
        if match := re.fullmatch(r"(.+)#t=(\d+\.?\d*)", text):
            yield match[1], float(match[2])


def _scene(row: Row, scenes: Collection[str]) -> str:
    if row.decision.casefold() not in DECISIONS:
        raise RelabelError(f"the decision is '{row.decision}', and not keep, relabel or drop")
    if row.decision.casefold() == "drop":
        return DROPPED
    if known := next((s for s in (row.scene.removeprefix("'"), row.scene) if s in scenes), None):
        return known
    if not row.scene:
        raise RelabelError(f"{row.filename} has no scene_label")
    spellings = {plain(scene): scene for scene in scenes}
    hints = [
        f"did you mean '{spellings[s]}'? "
        for s in get_close_matches(plain(row.scene), spellings, 1)
    ]
    raise RelabelError(
        f"'{row.scene}' is not a scene: {''.join(hints)}To make it one, pass --new-scene"
    )


def _check_clip(found: Findings, form: ClipFormat, filename: str, start: float, new: str) -> None:
    number = start / form.clip_seconds
    is_inside = round(number) < form.count_clips(found.facts[filename].seconds)
    if abs(number - round(number)) > 0.1 or not is_inside:
        raise RelabelError(f"no clip of {filename} starts at {start:g} s")
    if new not in (DROPPED, *found.corpus.scenes):
        raise RelabelError(f"the new scene '{new}' needs whole files")


def _old(recording: Recording, start: float | None, form: ClipFormat) -> str:
    return recording.scene if start is None else recording.scene_at(start + form.clip_seconds / 2)
