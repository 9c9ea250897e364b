"""Check a corpus: find every problem at once, and settle folds that cannot leak."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from earmark.corpus.findings import Findings, examine_set
from earmark.corpus.folds import MIN_LOCATIONS, MIN_TRAINING_LOCATIONS, leaking_files, make_folds
from earmark.corpus.marks import Cause, Dependence, Provenance
from earmark.corpus.recordings import RecordingSet, Split, locations_per_scene
from earmark.errors import CorpusError, some

MAX_LEAKING_SHARE = 0.03  # of the corpus, through the locations that the user names
MAX_HEARD_SHARE = 1 / 3  # of a fold's training or test files, through inferred links


def refuse(problems: Iterable[str]) -> None:
    if lines := [f"- {problem}" for problem in problems]:
        raise CorpusError("\n".join(["The corpus cannot be used:", *lines]))


def check_development(corpus: RecordingSet, *, skip_unreadable: bool = False) -> Findings:
    """Check a new corpus, and give it its groups and its folds."""
    from earmark.corpus.places import link_files, partition_files

    corpus = corpus.with_withheld()
    ungrouped = tuple(replace(recording, group="") for recording in corpus.recordings)
    corpus = replace(corpus, recordings=ungrouped)
    found = examine_set(corpus, listen=True, skip_unreadable=skip_unreadable)
    if not found.facts:
        return found
    _close_named_leaks(found)
    link_files(found)
    if not (found.corpus.folds and (found.problems or _close_heard_leaks(found))):
        partition_files(found)
        found.corpus = replace(found.corpus, folds=make_folds(found.corpus.recordings))
        found.notes.append(f"Made {len(found.corpus.folds)} stratified folds by location.")
    found.withhold_dropped()
    found.problems += [*_name_problems(found.corpus), *_fold_problems(found.corpus)]
    found.problems += untested_scenes(found.corpus)
    found.notes += _location_notes(found.corpus)
    return found


def check_stored(corpus: RecordingSet, *, listen: bool = False) -> Findings:
    """Check a project's own corpus, which keeps its groups and its folds."""
    found = examine_set(corpus, listen=listen)
    if found.facts:
        check_folds(found)
    return found


def check_folds(found: Findings) -> None:
    _close_named_leaks(found)
    found.problems += [*_name_problems(found.corpus), *_fold_problems(found.corpus)]
    found.notes += _location_notes(found.corpus)


def check_evaluation(
    corpus: RecordingSet, development: Findings, *, skip_unreadable: bool = False
) -> Findings:
    found = examine_set(corpus, listen=True, skip_unreadable=skip_unreadable)
    known = development.corpus
    dependent = Provenance.from_findings(development).find_dependent_files(found)
    found.problems += _dependence_problems(found, development, dependent)
    strangers = sorted(set(corpus.scenes) - set(known.scenes))
    if strangers and strangers == corpus.scenes:  # folders such as day1 and day2 are not labels
        unlabelled = tuple(replace(recording, scene="") for recording in found.corpus.recordings)
        found.corpus = replace(found.corpus, recordings=unlabelled)
        found.notes.append(f"None of {some(strangers)} is a scene, so the set has no labels.")
    elif strangers:
        found.problems.append(f"The development set lacks the scenes {some(strangers)}.")
    unplaced = sum(not recording.identifier for recording in found.corpus.recordings)
    if unplaced and found.corpus.scenes:
        found.notes.append(
            f"{unplaced} files have no known location. The set's score is optimistic if they come "
            "from development locations; see --location-pattern."
        )
    if similar := [name for name, each in dependent.items() if each.cause is Cause.SIMILAR]:
        found.notes.append(
            f"{len(similar)} files sound like development locations: {some(similar)}. An entry "
            "must list them, but `earmark evaluate` leaves them out of its score."
        )
    return found


def _dependence_problems(
    evaluation: Findings, development: Findings, dependent: Mapping[str, Dependence]
) -> Iterator[str]:
    locations = {
        recording.identifier
        for recording in evaluation.corpus.recordings
        if dependent.get(recording.filename) == Dependence(Cause.LOCATION)
    }
    if locations:
        yield (
            f"The development and evaluation sets share the locations {some(sorted(locations))}. "
            "Take them out of one."
        )
    training_files = list(development.facts)
    duplicates = [
        filename if index is None else f"{filename} (as {training_files[index]})"
        for filename, dependence in dependent.items()
        for index in [dependence.training_index]
        if dependence.cause is Cause.DUPLICATE
    ]
    if duplicates:
        yield (
            f"The development set holds the same audio as the evaluation files {some(duplicates)}. "
            "Take them out of one."
        )


def _name_problems(corpus: RecordingSet) -> Iterator[str]:
    if len(corpus.scenes) < 2:
        yield f"A classifier needs two scenes or more, and there is only '{corpus.scenes[0]}'."
    if twins := _alike(corpus.scenes):
        yield f"Labels differ only in case or spacing: {some(twins)}. Spell each one way."
    if twins := _alike(recording.identifier for recording in corpus.recordings):
        yield f"Locations differ only in case or spacing: {some(twins)}."


def _alike(names: Iterable[str]) -> list[str]:
    spellings = defaultdict(set)
    for name in names:
        spellings[" ".join(name.casefold().split())].add(f"'{name}'")
    return [" and ".join(sorted(ways)) for ways in spellings.values() if len(ways) > 1]


def _location_notes(corpus: RecordingSet) -> Iterator[str]:
    unplaced = [recording for recording in corpus.recordings if not recording.identifier]
    if corpus.has_inferred_locations:
        sizes = Counter(recording.group for recording in unplaced)
        largest = [f"{size} with {name}" for name, size in sizes.most_common(3) if size > 1]
        yield (
            f"{len(unplaced)} files have no known location. By their sound they form {len(sizes)} "
            "clusters, each of which counts as one"
            + f"; the largest have {', '.join(largest)}" * bool(largest)
            + ". Named locations are surer: see --location-pattern."
        )
    elif unplaced:
        yield (
            f"{len(unplaced)} files have no known location, so each counts as its own. "
            "`earmark data use` on their source would cluster them by sound."
        )


def _close_named_leaks(found: Findings) -> None:
    leaks = leaking_files(found.corpus, found.digests)
    for name, files in leaks.items():
        what = (
            f"{name}: {len(files)} training files share a location or their audio with test files "
            f"({some(sorted(files))})."
        )
        if len(files) > MAX_LEAKING_SHARE * len(found.facts):
            found.problems.append(f"{what} Pass --new-folds to make folds by location.")
        else:
            found.notes.append(f"{what} They are left off its training side.")
            found.corpus = _untrained(found.corpus, {name: files})


def _close_heard_leaks(found: Findings) -> bool:
    """Whether the given folds can do without the training files that sound like test files."""
    if not (leaks := leaking_files(found.corpus)):
        return True
    folds, closed = found.corpus.folds, _untrained(found.corpus, leaks)
    locations = {recording.filename: recording.location for recording in found.corpus.recordings}

    def measure_linked_fraction(subset: frozenset[str], leaking: frozenset[str]) -> float:
        leaking_locations = {locations[filename] for filename in leaking}
        return sum(locations[filename] in leaking_locations for filename in subset) / len(subset)

    largest_fraction = max(
        measure_linked_fraction(subset, files)
        for name, files in leaks.items()
        for subset in (folds[name].train, folds[name].test)
    )
    if largest_fraction > MAX_HEARD_SHARE or any(_fold_problems(closed)):
        found.notes.append("The given folds test much of what they train on, so they are not used.")
        return False
    found.corpus, counts = closed, [f"{len(files)} in {name}" for name, files in leaks.items()]
    found.notes.append(
        "Training files that share a sound or a place with a fold's test files are left off its "
        f"training side: {some(counts, limit=10)}."
    )
    return True


def _untrained(corpus: RecordingSet, files: dict[str, frozenset[str]]) -> RecordingSet:
    folds = {n: Split(corpus.folds[n].train - files[n], corpus.folds[n].test) for n in files}
    return replace(corpus, folds=corpus.folds | folds)


def _fold_problems(corpus: RecordingSet) -> Iterator[str]:
    overall = locations_per_scene(corpus.recordings)
    rare = [scene for scene in corpus.scenes if overall[scene] < MIN_LOCATIONS]
    if rare:
        yield (
            f"Too few locations for {some(f'{scene} ({overall[scene]})' for scene in rare)}. Each "
            f"scene needs {MIN_LOCATIONS}: two to train on and one to test."
        )
    inferred = {r.scene for r in corpus.recordings if r.group and not r.identifier}
    if inferred_rare := [scene for scene in rare if scene in inferred]:
        yield (
            f"The files of {some(inferred_rare)} come from fewer than {MIN_LOCATIONS} "
            "distinguishable recordings. Add recordings from other locations, or declare the "
            "locations with --location-column or --location-pattern. If each file is a separate "
            "recording, pass --location-pattern '.*/.*'."
        )
    for name, split in corpus.folds.items():
        counts = locations_per_scene(r for r in corpus.recordings if r.filename in split.train)
        thin = [s for s in corpus.scenes if counts[s] < MIN_TRAINING_LOCATIONS and s not in rare]
        if not split.test:
            yield f"{name} has no test files. Pass --new-folds."
        elif thin:
            yield (
                f"{name} trains on too few locations of {some(thin)}: each scene needs "
                f"{MIN_TRAINING_LOCATIONS}. Pass --new-folds, or add recordings."
            )


def untested_scenes(corpus: RecordingSet) -> Iterator[str]:
    files = frozenset().union(*(split.test for split in corpus.folds.values()))
    tested = {recording.scene for recording in corpus.recordings if recording.filename in files}
    if files and (untested := [scene for scene in corpus.scenes if scene not in tested]):
        yield f"No fold tests {some(untested)}, so no score would cover that. Pass --new-folds."
