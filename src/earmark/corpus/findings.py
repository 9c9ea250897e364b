"""Decode every file of a set, and keep what that shows."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from joblib import Parallel, delayed
from tqdm import tqdm

from earmark.audio.decode import NO_AUDIO
from earmark.audio.facts import AudioFacts, examine
from earmark.corpus.recordings import Recording, RecordingSet
from earmark.errors import AudioError, some

MANY_FILES = 10_000  # repay starting processes, as threads wait on each other over short files


@dataclass
class Findings:
    """A set less its unreadable files, with what is wrong (problems) or worth knowing (notes)."""

    corpus: RecordingSet
    facts: dict[str, AudioFacts]  # in the order of the recordings
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped: list[Recording] = field(default_factory=list)

    @property
    def digests(self) -> dict[str, str]:
        return {filename: facts.digest for filename, facts in self.facts.items()}

    def leave_out(self, filenames: Collection[str]) -> None:
        self.corpus = self.corpus.without(filenames)
        self.facts = {r.filename: self.facts[r.filename] for r in self.corpus.recordings}

    def withhold_dropped(self) -> None:
        self.corpus = self.corpus.withhold_dropped()
        self.leave_out(())


def examine_set(corpus: RecordingSet, *, listen: bool, skip_unreadable: bool = False) -> Findings:
    backend = "loky" if len(corpus.recordings) > MANY_FILES else "threading"
    jobs = Parallel(-1, backend, return_as="generator")(
        delayed(_facts_or_fault)(recording, listen) for recording in corpus.recordings
    )
    outcomes = tqdm(jobs, "Checking audio", len(corpus.recordings), unit="file", delay=2)
    facts, faulty = {}, defaultdict(list)
    for outcome, recording in zip(outcomes, corpus.recordings, strict=True):
        if isinstance(outcome, AudioFacts):
            facts[recording.filename] = outcome
        else:
            faulty[outcome].append(recording.filename)

    unreadable = [filename for filenames in faulty.values() for filename in filenames]
    found = Findings(corpus.without(unreadable), facts, notes=list(corpus.notes))
    found.skipped = [r for r in corpus.recordings if r.filename not in facts]
    for fault, filenames in faulty.items():
        if fault == NO_AUDIO and facts:
            found.notes.append(f"{len(filenames)} files hold no audio: {some(filenames)}.")
        elif skip_unreadable and facts:
            found.notes.append(f"Skipped because {fault}: {', '.join(filenames)}.")
        else:
            found.problems.append(
                f"Cannot be read because {fault}: {some(filenames, limit=20)}. "
                "Mend such files, or pass --skip-unreadable to `earmark data use`."
            )
    return found


def _facts_or_fault(recording: Recording, listen: bool) -> AudioFacts | str:
    try:
        return examine(recording.path, listen=listen)
    except AudioError as error:
        return str(error)
