"""Make a new version of the corpus, with other labels or more recordings, in the same folds."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from earmark.audio.clips import ClipFormat
from earmark.commands.switch import Version, switch_corpus
from earmark.corpus.check import check_evaluation, check_folds, refuse, untested_scenes
from earmark.corpus.clip_format import evened
from earmark.corpus.decisions import read_decisions
from earmark.corpus.findings import Findings, examine_set
from earmark.corpus.merge import leave_out_known, merged
from earmark.corpus.reading import Reading
from earmark.corpus.recordings import MAX_CLIPS, Recording, RecordingSet, refuse_past
from earmark.corpus.relabel import apply_changes, read_changes
from earmark.corpus.renames import apply_renames, rename_labels
from earmark.corpus.sources import read_source
from earmark.corpus.spans import cut_spans
from earmark.corpus.store import read_skipped
from earmark.corpus.summary import summarise
from earmark.errors import CorpusError, CorpusNotFoundError
from earmark.project.layout import DEVELOPMENT, Project
from earmark.project.params import read_params

MOST_LINES = 50
NEXT = "Next: `dvc repro`, and then `earmark compare --versions`."


def relabel(project: Project, listing: Path, new_scenes: Collection[str]) -> str:
    with switch_corpus(project) as switch:
        switch.prepare(reads_corpus=True)
        found = _examined(_stored(project), listen=False)
        form = read_params(project).general.data
        rows = read_changes(listing, found, form, new_scenes, read_decisions(project.decisions))
        if not rows:
            return "The corpus has had these labels already."
        changes = [row for row in rows if row.new != row.old]
        replaced_scenes = apply_changes(found, changes, form)
        _check(found)
        refuse(found.problems)
        sets = {DEVELOPMENT: found} | _rename_in_evaluation_sets(project, replaced_scenes)
        decisions = [row.to_decision() for row in rows]
        switch.commit(Version(sets, {}, is_amendment=True, decisions=decisions))

    lines = [str(change) for change in changes[:MOST_LINES]]
    if len(changes) > MOST_LINES:
        lines.append("…")
    dropped_count = sum(not change.new for change in changes)
    counts = f"Relabelled {len(changes) - dropped_count}, dropped {dropped_count}"
    if kept_count := len(rows) - len(changes):
        counts += f", kept {kept_count}"
    next_step = NEXT if changes else "Nothing needs retraining. Commit data.dvc."
    return "\n".join([*lines, f"\n{counts}. {next_step}"])


def add_data(project: Project, source: Path, reading: Reading, *, skip_unreadable: bool) -> str:
    with switch_corpus(project) as switch:
        scratch = switch.prepare(reads_corpus=True)
        stored, before = _stored(project), read_params(project).general.data
        known_scenes = [*stored.scenes, *stored.renamed_scenes]
        reading = replace(reading, known_scenes=known_scenes, inherited=stored.read_options)
        corpus = apply_renames(read_source(source, reading), stored.renamed_scenes)
        corpus = cut_spans(corpus, scratch / "spans")
        # New files must follow the locations of dropped files too, which are still scored.
        old = _examined(stored.with_withheld(), listen=True)
        new = examine_set(corpus, listen=True, skip_unreadable=skip_unreadable)
        refuse(new.problems)
        known = leave_out_known(new, old)
        if not new.facts:
            return f"Nothing to add: the corpus has had all {known} files already."
        found = merged(old, new)
        old.withhold_dropped()
        found.withhold_dropped()
        _check(found)
        form = evened(before, old, found)
        clips = sum(form.count_clips(facts.seconds) for facts in found.facts.values())
        refuse_past(MAX_CLIPS, clips, "clips")
        for name, folder in project.evaluation_sets().items():
            evaluation_reading = Reading(is_evaluation=True, inherited=found.corpus.read_options)
            other = check_evaluation(read_source(folder, evaluation_reading), found)
            found.problems += [f"{name}: {problem}" for problem in other.problems]
        refuse(found.problems)
        params = {"data": form.model_dump(include=set(ClipFormat.model_fields))}
        switch.commit(Version({DEVELOPMENT: found}, params, is_amendment=True))
    counts = f"Added {len(found.facts) - len(old.facts)} files"
    counts += f", and passed over {known} that the corpus has had" * bool(known)
    return f"{summarise(found, form)}\n\n{counts}. {NEXT}"


def _stored(project: Project) -> RecordingSet:
    if not project.development.is_dir():
        raise CorpusNotFoundError(
            "There is no corpus. Run `earmark data use SOURCE`, or `dvc pull`."
        )
    return read_source(project.development, Reading())


def _examined(corpus: RecordingSet, *, listen: bool) -> Findings:
    found = examine_set(corpus, listen=listen)
    refuse(found.problems)
    return found


def _check(found: Findings) -> None:
    if not found.facts:
        raise CorpusError("That would leave the corpus empty.")
    check_folds(found)
    found.problems += untested_scenes(found.corpus)


def _rename_in_evaluation_sets(
    project: Project, new_names: Mapping[str, str]
) -> dict[str, Findings]:
    """Return every stored evaluation set with the new scene names, or none if there are none."""
    sets = {}
    for name, directory in project.evaluation_sets().items() if new_names else ():
        corpus = read_source(directory, Reading(is_evaluation=True))
        recordings = tuple(rename_labels(recording, new_names) for recording in corpus.recordings)
        skipped = [
            Recording(filename, directory / filename, new_names.get(scene, scene))
            for filename, scene in read_skipped(directory).items()
        ]
        sets[name] = Findings(replace(corpus, recordings=recordings), {}, skipped=skipped)
    return sets
