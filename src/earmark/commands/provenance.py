"""Collect what is known about the training data of some models."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from earmark.corpus.findings import Findings, examine_set
from earmark.corpus.marks import Provenance
from earmark.corpus.reading import Reading
from earmark.corpus.sources import read_source
from earmark.project.current import corpus_hash
from earmark.project.layout import Project
from earmark.project.references import Found
from earmark.systems.storage import MARKS, model_folder, read_manifest, read_part


@dataclass(frozen=True)
class TrainingData:
    provenances: list[Provenance]  # one for each model, with the current scene names
    renamed_scenes: dict[str, str]
    notes: list[str]  # what an older model cannot recognise


def load_provenances(models: Mapping[str, Found], project: Project | None) -> TrainingData:
    """Load each model's provenance. The project's corpus supplies what older models lack."""
    corpus = None
    if project and project.development.is_dir():
        corpus = read_source(project.development, Reading())

    @cache
    def examine_corpus() -> Findings:
        assert corpus
        return examine_set(corpus.with_withheld(), listen=True)

    provenances = []
    notes = []
    for reference, model in models.items():
        directory = model_folder(model.package)
        provenance = Provenance()
        if (directory / f"{MARKS}.npz").exists():
            provenance = Provenance.from_arrays(read_part(directory, MARKS))
        if provenance.peaks:
            provenances.append(provenance)
            continue
        if project and corpus and _was_trained_on(model, corpus_hash(project)):
            provenance = Provenance.from_findings(examine_corpus())
        elif provenance.hashes:
            if corpus:
                provenance = provenance.with_fingerprints_from(examine_corpus())
            notes.append(
                f"{reference} is too old to recognise re-encoded copies of all its training audio, "
                "so its score may be optimistic."
            )
        else:
            notes.append(
                f"{reference} does not know its training audio, so its score may be optimistic."
            )
        provenances.append(provenance)

    renames = {old: new for each in provenances for old, new in each.renamed_scenes.items()}
    renames |= corpus.renamed_scenes if corpus else {}
    # A name that a model uses beside its supposed successor is another scene.
    for model in models.values():
        scenes = set(read_manifest(model_folder(model.package))["scenes"])
        renames = {old: new for old, new in renames.items() if not {old, new} <= scenes}
    provenances = [
        replace(each, scenes=[renames.get(scene, scene) for scene in each.scenes])
        for each in provenances
    ]
    return TrainingData(provenances, renames, notes)


def _was_trained_on(model: Found, corpus_hash: str | None) -> bool:
    """A directory of the pipeline is not a package, and has no record to tell."""
    is_packaged = model_folder(model.package) != model.package
    return is_packaged and model.record.corpus.hash == corpus_hash
