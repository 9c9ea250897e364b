"""Add a view for each fold, under each split's label trees."""

from pathlib import Path

import numpy as np

from earmark.corpus.blocks import deal_clips
from earmark.files import write_json
from earmark.glte import GLTE
from earmark.inputs.embedding import GLTE_SETTINGS, restore_channel
from earmark.inputs.views import GLTE_PLUS_VIEWS, SUMMARY, Views
from earmark.learners.learner import seed_for
from earmark.project.index import Index
from earmark.project.layout import Project
from earmark.project.params import ProjectParams
from earmark.stages.glte import by_split, training_channel, write_views

OWN_FOLDS = 4


def glte_plus(project: Project, variant: str = "") -> None:
    reads = GLTE_PLUS_VIEWS.with_copies() if variant else GLTE_PLUS_VIEWS
    for folder, index, split, views in by_split(project, reads, _fold_views):
        [fitted] = reads.fitted_files(project.work, split)
        embedder = reads.read_embedder(fitted.parent)
        labels = index.labels[index.train(split)]
        write_json(folder / SUMMARY, write_views(folder, embedder, views, labels))


def _fold_views(
    work: Path,
    reads: Views,
    params: ProjectParams,
    index: Index,
    split: str,
    name: str,
    threads: int,
) -> np.ndarray:
    settings = GLTE_SETTINGS.read(params.sections).for_transformer()
    with np.load(reads.fitted_files(work, split)[0]) as fitted:
        transformer = GLTE.restored(restore_channel(fitted, name), **settings, n_jobs=threads)
    channel, train = training_channel(work, reads, index, split, name), index.train(split)
    # The other folds' test lists, cut down to this split's training clips.
    others = [np.isin(train, index.test(fold)) for fold in index.splits if fold != split]
    tested = [clips for clips in others if 0 < clips.mean() < 1]
    if len(tested) < 2:
        rng = np.random.default_rng(seed_for(params.general.seed, GLTE_PLUS_VIEWS.name, split))
        blocks = deal_clips(channel.locations, channel.labels, OWN_FOLDS, rng)
        tested = [blocks == block for block in range(OWN_FOLDS)]
    seed = seed_for(params.general.seed, GLTE_PLUS_VIEWS.name, split, name)
    return channel.fold_views(transformer, tested, seed)
