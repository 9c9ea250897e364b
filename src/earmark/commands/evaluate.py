"""Score models on the labelled recordings that are independent of all their training data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from earmark.commands.answers import best_scenes
from earmark.commands.provenance import load_provenances
from earmark.corpus.check import refuse
from earmark.corpus.findings import Findings, examine_set
from earmark.corpus.marks import Cause, Provenance
from earmark.corpus.places import link_files, partition_files
from earmark.corpus.read_options import ReadOptions
from earmark.corpus.reading import Reading
from earmark.corpus.renames import apply_renames
from earmark.corpus.sources import read_source, source_name
from earmark.corpus.spans import cut_spans
from earmark.errors import CorpusError, some
from earmark.evaluation.report import Report, Result
from earmark.evaluation.scores import Predictions
from earmark.project.layout import Project
from earmark.project.references import Found, find_model
from earmark.project.tracking import open_registry
from earmark.registry.naming import metric_name
from earmark.systems.model import Model


def evaluate(
    references: Sequence[str], source: Path, reading: Reading, *, skip_unreadable: bool
) -> Report:
    resolved = {reference: find_model(reference) for reference in references}
    models = {reference: each.load() for reference, each in resolved.items()}
    project = Project.around(Path.cwd())
    training_data = load_provenances(resolved, project)
    renames = training_data.renamed_scenes
    scenes = {
        reference: sorted({renames.get(scene, scene) for scene in model.scenes})
        for reference, model in models.items()
    }
    known_scenes = set.intersection(*(set(names) for names in scenes.values()))
    stored_options = [provenance.read_options for provenance in training_data.provenances]
    reading = replace(
        reading,
        known_scenes=sorted(known_scenes | renames.keys()),
        inherited=reduce(ReadOptions.merge, stored_options),
    )

    with TemporaryDirectory() as scratch:
        corpus = cut_spans(apply_renames(read_source(source, reading), renames), Path(scratch))
        test = examine_set(corpus, listen=True, skip_unreadable=skip_unreadable)
        refuse(test.problems)
        test.notes += training_data.notes
        trained_on = _leave_out_dependent_files(test, training_data.provenances)
        unknown_labels = _leave_out_unknown_labels(test, known_scenes)
        if not test.facts:
            raise CorpusError(" ".join(["Nothing is left to score.", *test.notes]))
        partition_files(test)  # The intervals resample locations.
        results = [
            Result(reference, _predict(model, test, renames), scenes[reference])
            for reference, model in models.items()
        ]

    if not test.corpus.has_locations:
        test.notes.append(
            "Some files name no location. The scores are optimistic if they come from the "
            "training locations."
        )
    if test.corpus.is_synthetic:
        test.notes.append("The audio is synthetic.")
    results.sort(key=lambda result: -result.accuracy)
    report = Report(source_name(source), results, trained_on, unknown_labels, test.notes)
    if project:
        _tag_versions(project, report, resolved)
    return report


def _leave_out_dependent_files(test: Findings, provenances: Sequence[Provenance]) -> list[str]:
    """Remove each location with a file that depends on training data. Return the files' names."""
    dependences = [provenance.find_dependent_files(test) for provenance in provenances]
    link_files(test)
    recordings = test.corpus.recordings
    locations = {r.location for r in recordings if any(r.filename in d for d in dependences)}
    filenames = [recording.filename for recording in recordings if recording.location in locations]
    test.leave_out(filenames)
    if filenames:
        test.notes.append(
            f"Left out {len(filenames)} files, whose audio or location a model was trained on: "
            f"{some(filenames, limit=10)}."
        )
    if any(each.cause is Cause.SIMILAR for d in dependences for each in d.values()):
        test.notes.append(
            "Where a file or a training file names no location, a similar long-term spectrum "
            "counts as the same location. Name the locations of both to decide by name."
        )
    return filenames


def _leave_out_unknown_labels(test: Findings, known_scenes: set[str]) -> dict[str, int]:
    """Remove the files with other labels, and return their number for each label."""
    recordings = [r for r in test.corpus.recordings if r.scene not in known_scenes]
    test.leave_out([recording.filename for recording in recordings])
    counts = Counter(recording.scene for recording in recordings)
    if counts:
        labels = some((f"{scene} ({count})" for scene, count in counts.items()), limit=20)
        test.notes.append(f"Left out the labels that a model does not know: {labels}.")
    return dict(counts)


def _predict(model: Model, test: Findings, renames: Mapping[str, str]) -> Predictions:
    recordings, scenes, probabilities = zip(
        *best_scenes(model, test.corpus.recordings), strict=True
    )
    return Predictions(
        filename=np.array([recording.filename for recording in recordings]),
        fold=np.full(len(recordings), ""),
        scene_label=np.array([recording.scene for recording in recordings]),
        predicted=np.array([renames.get(scene, scene) for scene in scenes]),
        probability=np.array(probabilities),
        identifier=np.array([recording.location for recording in recordings]),
        device=np.array([recording.device for recording in recordings]),
    )


def _tag_versions(project: Project, report: Report, resolved: Mapping[str, Found]) -> None:
    with open_registry(project) as registry:
        for result in report.results:
            if version := resolved[result.reference].version:
                low, high = result.interval
                file_count = len(result.clips.fold)
                score = f"{result.accuracy:.4f} ({low:.4f} to {high:.4f}, {file_count} files)"
                registry.tag(version, {metric_name("accuracy_on", report.name): score})
