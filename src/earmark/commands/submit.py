"""Write the challenge package from the promoted models."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from earmark import written
from earmark.commands.answers import best_scenes
from earmark.corpus.reading import Reading
from earmark.corpus.recordings import RecordingSet
from earmark.corpus.sources import read_source
from earmark.corpus.store import count_folds, read_skipped
from earmark.errors import (
    CorpusNotFoundError,
    ModelNotFoundError,
    StaleResultError,
    SubmissionError,
    some,
)
from earmark.evaluation.authors import SubmissionSettings
from earmark.evaluation.scores import clip_weights
from earmark.evaluation.submission import (
    LEADERBOARD,
    MAX_ENTRIES,
    Entry,
    packaged_files,
    write_package,
)
from earmark.files import write_text
from earmark.project.corpus_version import require_current_corpus
from earmark.project.current import corpus_hash
from earmark.project.layout import Project
from earmark.project.params import read_params
from earmark.project.references import Found, find_model, in_registry
from earmark.project.tracking import open_registry
from earmark.project.yaml_files import yaml_text
from earmark.registry.packages import package_hash
from earmark.registry.reference import Reference
from earmark.systems.model import Model


@dataclass(frozen=True)
class EvaluationSet:
    readable: RecordingSet
    skipped: dict[str, str]  # the scenes of the files that `--skip-unreadable` left out

    @classmethod
    def read(cls, folder: Path) -> EvaluationSet:
        return cls(read_source(folder, Reading(is_evaluation=True)), read_skipped(folder))

    @property
    def scenes(self) -> dict[str, str]:
        """Of every file, in order. They are empty if the set has no labels."""
        known = {recording.filename: recording.scene for recording in self.readable.recordings}
        return dict(sorted((self.skipped | known).items()))


def submit(
    project: Project, references: Sequence[str], *, alias: str, name: str | None
) -> list[str]:
    require_current_corpus(project)
    settings = read_params(project).general.submission
    folders = project.evaluation_sets()
    name = name or ("evaluation" if "evaluation" in folders else next(iter(folders), None))
    if name is None or name not in folders:
        raise SubmissionError(
            f"There is no such evaluation set (there are: {some(folders) or 'none'}). "
            "Add one with `earmark data use --eval SOURCE`."
        )
    models = _models(project, references, alias)
    if (left := settings.placeholders()) and not models[0].record.corpus.is_synthetic:
        raise SubmissionError(
            f"submission.authors in params.yaml still has the placeholders {some(sorted(left))}. "
            "Fill in the real authors."
        )
    report = _report(project, settings)
    names = {name, LEADERBOARD} if settings.challenge == "dcase2018" else {name}
    sets = {n: EvaluationSet.read(folders[n]) for n in sorted(names & set(folders))}

    entries = []
    for found in models:
        model, record = found.load(), found.record
        # The first release's records do not say whether they left folds out.
        record.corpus.all_folds = record.corpus.all_folds or count_folds(project.development)
        answers = {name: _answers(model, each) for name, each in sets.items()}
        parameter_count = model.measure_size().parameter_count
        entries.append(Entry(record, model.system.description, answers, parameter_count))
    folder = project.submission
    unnoted = [] if written.has_note(folder) else packaged_files(folder)
    with FileLock(project.lock("submit")), written.writing(folder, also_own=unnoted) as draft:
        archive = write_package(draft, settings, entries, name, list(sets[name].scenes), report)
        write_text(draft / f"{settings.stem}.versions.yaml", _versions(settings, models))

    lines = [
        f"{settings.stem}_{number}: {_scored(project, found, entry, name, sets[name])}"
        for number, (found, entry) in enumerate(zip(models, entries, strict=True), 1)
    ]
    lines += dict.fromkeys(caveat for entry in entries for caveat in entry.record.corpus.caveats)
    if any(entry.record.corpus.is_trial for entry in entries):
        lines.append("A trial's meta.yaml has no development score. For one, train on all folds.")
    lines += [
        f"Every clip must be listed, so the unreadable files of the {n} set got the guess "
        f"'{entries[0].record.corpus.scenes[0]}': {some(s.skipped, limit=20)}."
        for n, s in sets.items()
        if s.skipped
    ]
    if not report:
        lines.append("The package has no technical report. Name its PDF in submission.report.")
    return [*lines, f"Wrote submission/{archive}."]


def _models(project: Project, references: Sequence[str], alias: str) -> list[Found]:
    if not references:
        with open_registry(project) as registry:
            names = dict.fromkeys([*registry.systems, *registry.catalogue.models])
            references = [name for name in names if registry.has_alias(name, alias)]
    if not references:
        raise ModelNotFoundError(f"No model has the alias '{alias}'. Run `earmark promote SYSTEM`.")
    if len(references) > MAX_ENTRIES:
        raise SubmissionError(
            f"The challenge takes {MAX_ENTRIES} systems, not all of {', '.join(references)}. "
            f"Name the ones to submit: `earmark submit {' '.join(references[:2])}`."
        )
    models = [_find(project, reference, alias) for reference in references]
    if not (corpus := corpus_hash(project)):
        raise CorpusNotFoundError(
            "There is no corpus. Run `earmark data use SOURCE`, or `dvc pull`."
        )
    for reference, found in zip(references, models, strict=True):
        if (trained_on := found.record.corpus).hash != corpus:
            raise StaleResultError(
                f"{reference} was trained on a different development set ({trained_on.name}, "
                f"{trained_on.hash[:8]}) from the one in data/. Run `dvc repro` and promote it "
                "again, or name the models to submit."
            )
    return models


def _find(project: Project, reference: str, alias: str) -> Found:
    if any(mark in reference for mark in "@/:"):
        return find_model(reference)
    with open_registry(project) as registry:
        return in_registry(registry, Reference(reference, alias))


def _report(project: Project, settings: SubmissionSettings) -> bytes | None:
    if not settings.report:
        return None
    path = project.root / Path(settings.report).expanduser()
    if not path.is_file() or b"%PDF-" not in (content := path.read_bytes())[:1024]:
        raise SubmissionError(f"submission.report names {path}, which is missing or is not a PDF.")
    return content


def _versions(settings: SubmissionSettings, models: Sequence[Found]) -> str:
    """Which model stands behind each entry."""
    return yaml_text(
        {
            f"{settings.stem}_{number}": {
                "model": found.version.name if found.version else found.record.system,
                "version": int(found.version.version) if found.version else None,
                "hash": package_hash(found.package),
            }
            for number, found in enumerate(models, 1)
        }
    )


def _answers(model: Model, evaluation: EvaluationSet) -> dict[str, str]:
    heard = best_scenes(model, evaluation.readable.recordings)
    answers = {recording.filename: scene for recording, scene, _ in heard}
    return dict.fromkeys(evaluation.scenes, model.scenes[0]) | answers


def _scored(
    project: Project, found: Found, entry: Entry, name: str, evaluation: EvaluationSet
) -> str:
    """Score finished answers where the set has labels, and record that on the model version."""
    score = entry.record.score
    version = f" (version {found.version.version})" if found.version else ""
    basis = score.corpus.tested
    if score.imported_accuracy is not None:
        basis += f"; {score.imported_accuracy:.1%} as imported, before {score.corpus.edits}"
    line = f"{entry.record.title}{version}, {score.kind} {score.accuracy:.1%} ({basis})"
    if not evaluation.readable.scenes:
        return line
    truth = np.array(list(evaluation.scenes.values()))
    correct = truth == np.array(list(entry.outputs[name].values()))
    accuracy = clip_weights(truth, np.zeros(len(truth))) @ correct
    if found.version:
        with open_registry(project) as registry:
            registry.tag(found.version, score.tags | {f"{name}_accuracy": f"{accuracy:.4f}"})
    return f"{line}, {name} {accuracy:.1%} ({len(truth)} files, {len(set(truth))} scenes)"
