"""Fit each split's label trees and forests, and write its views."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from earmark.files import write_arrays, write_json
from earmark.inputs.embedding import (
    GLTE_SETTINGS,
    Channel,
    Embedder,
    embed_channel,
)
from earmark.inputs.segments import CHANNELS
from earmark.inputs.views import GLTE_VIEWS, SUMMARY, TEST, VIEWS, Views
from earmark.learners.examples import Examples
from earmark.learners.learner import seed_for
from earmark.project.index import Index
from earmark.project.layout import FULL, Project
from earmark.project.params import ProjectParams, read_params
from earmark.stages.workers import spread, threads_for_each
from earmark.written import writing


def glte(project: Project, variant: str = "") -> None:
    reads = GLTE_VIEWS.with_copies() if variant else GLTE_VIEWS
    for folder, index, split, results in by_split(project, reads, fit_channel):
        fitted, views, audits, tests = zip(*results, strict=True)
        embedder = Embedder(dict(zip(CHANNELS, fitted, strict=True)))
        write_arrays(folder / reads.embedder_file, embedder.to_arrays())
        summary = write_views(folder, embedder, views, labels := index.labels[index.train(split)])
        if split != FULL:
            np.save(folder / TEST, test := np.concatenate(tests, axis=-1))
            test_labels = index.labels[index.test(split)]
            summary["test"] = embedder.agreement(test[: len(test_labels)], test_labels)
            summary["audit"] = embedder.agreement(np.concatenate(audits, axis=-1), labels)
        write_json(folder / SUMMARY, summary | {"label_trees": embedder.label_trees()})


def by_split(
    project: Project, views: Views, job: Callable[..., Any]
) -> Iterator[tuple[Path, Index, str, list[Any]]]:
    """Run a job for each channel of each split, and yield each split's results."""
    params = read_params(project)
    index = Index.read(project, params)
    threads = threads_for_each(len(params.splits) * len(CHANNELS))
    jobs = [
        (project.work, views, params, index, split, channel, threads)
        for split in params.splits
        for channel in CHANNELS
    ]
    results = iter(tqdm(spread(job, jobs, in_threads=True), views.name, len(jobs), unit="channel"))
    with writing(views.output(project.work)) as draft:
        for split in params.splits:
            (draft / split).mkdir(parents=True)
            yield draft / split, index, split, [next(results) for _ in CHANNELS]
        next(results, None)  # lets the workers and the progress bar finish


def fit_channel(
    work: Path,
    reads: Views,
    params: ProjectParams,
    index: Index,
    split: str,
    name: str,
    threads: int,
) -> tuple[Any, np.ndarray, np.ndarray | None, np.ndarray | None]:
    seed = seed_for(params.general.seed, GLTE_VIEWS.name, split, name)
    channel = training_channel(work, reads, index, split, name)
    transformer, views = channel.fit(GLTE_SETTINGS.read(params.sections), seed, threads)
    if split == FULL:
        return transformer.fitted(), views, None, None
    [features], rows = reads.features.test(work, split, index.scored(split))
    test = embed_channel(fitted := transformer.fitted(), features[rows, :, CHANNELS[name]])
    return fitted, views, channel.audit(transformer, seed_for(seed, "audit")), test


def training_channel(work: Path, reads: Views, index: Index, split: str, name: str) -> Channel:
    versions, rows = reads.features.training(work, split, train := index.train(split))
    facts = index.labels[train], index.column("location")[train]
    own = [version[..., CHANNELS[name]] for version in versions]
    examples = Examples.of(own, rows, *facts, len(index.scenes))
    features = examples.read(np.arange(len(train)), np.arange(len(own))[:, None])
    return Channel(features.reshape(len(own), len(train), *examples.shape), *facts)


def write_views(
    folder: Path, embedder: Embedder, channels: Any, labels: np.ndarray
) -> dict[str, Any]:
    np.save(folder / VIEWS, views := np.concatenate(channels, axis=-1))
    agreements = [embedder.agreement(view, labels) for view in views]
    return {"views": agreements, "test": None, "audit": None}
