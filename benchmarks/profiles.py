"""The accuracy of `cnn` on each profile's cross-fitting. The network's settings stay the same."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from joblib import cpu_count

from benchmarks.timing import show
from earmark.inputs.segments import CHANNELS
from earmark.inputs.views import GLTE_VIEWS
from earmark.learners.examples import Examples
from earmark.learners.learner import MAIN, Job, seed_for
from earmark.project.index import Index
from earmark.project.layout import Project
from earmark.project.params import PROFILES, ProjectParams, read_params
from earmark.project.yaml_files import read_yaml
from earmark.stages.glte import fit_channel
from earmark.systems.glte_cnn import CNN_SETTINGS


def fold_accuracy(project: Project, params: ProjectParams, fold: str) -> float:
    """As the pipeline's stages would score it, with the same seeds."""
    index, seed = Index.read(project, params), params.general.seed
    channels = [
        fit_channel(project.work, GLTE_VIEWS, params, index, fold, name, cpu_count())
        for name in CHANNELS
    ]
    views, test = (np.concatenate([each[part] for each in channels], axis=-1) for part in (1, 3))
    train, network = index.train(fold), CNN_SETTINGS.read(params.sections)
    labels, locations = index.labels[train], index.column("location")[train]
    examples = Examples.of(views, np.arange(len(train)), labels, locations, len(index.scenes))
    with TemporaryDirectory() as folder:
        seeds = seed_for(seed, fold), seed_for(seed, fold, "network")
        arrays = network.fit(examples, Job(*seeds, Path(folder, "checkpoint"), lambda _: None))
    guesses = network.restore(arrays)(test)[MAIN].argmax(axis=1)
    return 100 * np.mean(guesses == index.labels[index.test(fold)])


def main(project: Project, seeds: Sequence[int]) -> None:
    base, glte = read_params(project), read_yaml(project.params)["glte"]
    for seed in seeds:
        rows = []
        for profile in PROFILES:
            sections = base.sections | {"glte": base.sections["glte"] | glte[profile]}
            general = base.general.model_copy(update={"seed": seed})
            params, started = replace(base, general=general, sections=sections), time.process_time()
            folds = [fold_accuracy(project, params, fold) for fold in params.folds]
            rows.append([profile, *folds, np.mean(folds), time.process_time() - started])
        show([f"Seed {seed}", *base.folds, "Mean", "Core-seconds"], rows, digits=4)
