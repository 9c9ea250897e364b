"""Add recordings to a stored corpus. Its own files keep their folds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from earmark.corpus.findings import Findings
from earmark.corpus.places import link_files, partition_files
from earmark.corpus.recordings import Recording, RecordingSet, Split


def leave_out_known(new: Findings, old: Findings) -> int:
    """Leave out the audio that the corpus has, or has dropped. Returns how many files that is."""
    known = {**old.corpus.dropped, **old.digests}
    sounds = set(known.values()) - {""}
    # Silence has no digest, so only its name can tell.
    names = {name for filename in known for name in (filename, filename.partition("/")[2])}
    again = [name for name, d in new.digests.items() if (d in sounds if d else name in names)]
    new.leave_out(again)
    return len(again)


def merged(old: Findings, new: Findings) -> Findings:
    """A new file follows the old ones of its location. New locations balance the folds."""
    prefix = _free_prefix(old.corpus, new.corpus)
    added = [replace(r, filename=prefix + r.filename, group="") for r in new.corpus.recordings]
    facts = old.facts | {prefix + name: fact for name, fact in new.facts.items()}
    heard = _infer_locations(old, added, Findings(RecordingSet(()), facts, notes=new.notes))
    members: dict[str, tuple[list[Recording], list[Recording]]] = defaultdict(lambda: ([], []))
    for side, recordings in enumerate((old.corpus.recordings, added)):
        for recording in (r for r in recordings if r.filename in heard):
            members[heard[recording.filename]][side].append(recording)

    dealer, recordings = _Dealer(old.corpus), list(old.corpus.recordings)
    for location, (known, own) in sorted(members.items(), key=lambda item: -len(item[1][1])):
        if own:
            dealer.follow(own, known) if known else dealer.balance(own)
            home = known[0].location if known else location
            recordings += [r if r.identifier == home else replace(r, group=home) for r in own]
    recordings.sort(key=lambda recording: recording.filename)
    corpus = replace(old.corpus, recordings=tuple(recordings), folds=dealer.folds)
    corpus = replace(
        corpus,
        unused=new.corpus.unused,
        rules=new.corpus.rules,
        location_rule=new.corpus.location_rule,
        read_options=new.corpus.read_options,
    )
    ordered = {recording.filename: facts[recording.filename] for recording in recordings}
    return Findings(corpus, ordered, new.problems, new.notes)


def _free_prefix(old: RecordingSet, new: RecordingSet) -> str:
    """A folder for the new files, if any of their names is taken."""
    taken = {name.casefold() for name in (*old.dropped, *(r.filename for r in old.recordings))}
    prefixes = (f"added{number}/" if number else "" for number in count())
    names = [recording.filename.casefold() for recording in new.recordings]
    return next(p for p in prefixes if taken.isdisjoint(p + name for name in names))


def _infer_locations(old: Findings, added: Sequence[Recording], both: Findings) -> dict[str, str]:
    """Return the location of each file, when old and new files are grouped together."""
    old_recordings = old.corpus.recordings
    both.corpus = RecordingSet((*old_recordings, *added))
    # A new name proves a new location only if all of the scene's old files have names too.
    inferred_scenes = {recording.scene for recording in old_recordings if not recording.identifier}
    named = [r for r in added if r.identifier and r.scene not in inferred_scenes]
    fixed = {recording.filename for recording in (*old_recordings, *named)}
    link_files(both, fixed)
    partition_files(both, fixed)
    return {recording.filename: recording.location for recording in both.corpus.recordings}


class _Dealer:
    """Deals new files to the sides of existing folds."""

    def __init__(self, corpus: RecordingSet) -> None:
        self._sides = {name: (set(s.train), set(s.test)) for name, s in corpus.folds.items()}
        tested = frozenset().union(*(split.test for split in corpus.folds.values()))
        # Where a location can go: to one fold's test side, or under "" to none.
        places = {name: split.test for name, split in corpus.folds.items()}
        places[""] = frozenset(r.filename for r in corpus.recordings) - tested
        self._shares = {name: len(files) for name, files in places.items() if files}
        self._counts = {
            name: Counter(r.scene for r in corpus.recordings if r.filename in places[name])
            for name in self._shares
        }

    @property
    def folds(self) -> dict[str, Split]:
        return {name: Split(*map(frozenset, sides)) for name, sides in self._sides.items()}

    def follow(self, new: Sequence[Recording], known: Sequence[Recording]) -> None:
        """A fold that has the known files on both sides gets the new ones on neither."""
        names = {recording.filename for recording in known}
        for name, (train, test) in self._sides.items():
            if names.isdisjoint(train) != names.isdisjoint(test):
                (test if names.isdisjoint(train) else train).update(r.filename for r in new)
            if new[0].filename in test:
                self._counts[name].update(r.scene for r in new)

    def balance(self, new: Sequence[Recording]) -> None:
        scenes = Counter(recording.scene for recording in new)

        def fullness(name: str) -> np.ndarray:
            own = sum(size * (self._counts[name][s] + size / 2) for s, size in scenes.items())
            return np.array([own, self._counts[name].total()]) / self._shares[name]

        chosen = min(self._shares, key=lambda name: fullness(name).tolist())
        self._counts[chosen].update(scenes)
        for name, (train, test) in self._sides.items():
            (test if name == chosen else train).update(recording.filename for recording in new)
