"""How well strange audio and wrong labels are found, in a project that has trained `fusion`."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.timing import command, show
from earmark.evaluation.spreadsheet import csv_text, read_csv
from earmark.learners.examples import Examples
from earmark.learners.learner import MAIN, Job
from earmark.project.index import Index
from earmark.project.layout import Project
from earmark.project.params import read_params
from earmark.stages.fit import score_member
from earmark.systems.calibration import familiarity

SHARE, PLANTED, HEARD = 0.05, 40, 50


def unknown(project: Project) -> None:
    """Each quarter of the scenes is left out of one fold. Its threshold comes from the others."""
    params = read_params(project)
    index, system = Index.read(project, params), params.systems.find("fusion")

    def familiar(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        scenes, labels = np.unique(index.labels[train], return_inverse=True)
        facts, scores = (labels, index.column("location")[train], len(scenes)), {}
        for name, member in system.members(params.of(system), len(scenes)).items():
            examples = Examples.of(*member.input.training(project.work, "", train), *facts)
            arrays = member.learner.fit(examples, Job(0, 0, Path(), lambda _: None))
            scores[name] = score_member(project.work, member, "", test, arrays)
        return familiarity(system.combine(params.of(system), scores)[MAIN])

    rows = []
    quarters = np.array_split(np.random.default_rng(1).permutation(len(index.scenes)), 4)
    for fold, left_out in zip(params.folds, quarters, strict=False):
        strange = np.flatnonzero(np.isin(index.labels, left_out))
        train, known = (np.setdiff1d(side(fold), strange) for side in (index.train, index.test))
        inner = [np.intersect1d(train, index.test(f)) for f in params.folds if f != fold]
        held_out = np.concatenate([familiar(np.setdiff1d(train, own), own) for own in inner])
        heard = familiar(train, np.r_[known, strange])
        is_known, is_rejected = (
            np.arange(len(heard)) < len(known),
            heard < np.quantile(held_out, SHARE),
        )
        shares = is_rejected[is_known].mean(), is_rejected[~is_known].mean()
        rows.append([roc_auc_score(is_known, heard), *shares])
    show(["AUROC", "Known clips rejected", "Strange ones"], [*rows, np.mean(rows, axis=0).tolist()])


def suspects(original: Project, seeds: Sequence[int]) -> None:
    """Plant wrong labels with `data relabel`, train `modulation` again, and look for them."""
    rows = []
    with TemporaryDirectory() as folder:
        root = shutil.copytree(original.root, Path(folder, "p"), symlinks=True)
        index = Index.read(original, read_params(original))
        command(root, "earmark", "systems", "modulation")
        for seed in seeds:
            rng, labels = np.random.default_rng(seed), index.labels.copy()
            planted = rng.choice(len(labels), PLANTED, replace=False)
            labels[planted] += rng.integers(1, len(index.scenes), PLANTED)
            scenes = np.array(index.scenes)[labels % len(index.scenes)].tolist()
            listing = zip(index.clips["filename"], scenes, strict=True)
            (file := root.with_name("labels.csv")).write_text(
                csv_text([("filename", "scene_label"), *listing])
            )
            steps = ("earmark", "data", "relabel", file), ("dvc", "repro"), ("earmark", "review")
            times = [command(root, *step)[0] for step in steps]
            first = read_csv(root / "review/suspects.csv")["filename"][:HEARD]
            rows.append([seed, np.isin(index.column("filename")[planted], first).sum(), *times])
    show(["Seed", f"Of {PLANTED}, in the first {HEARD}", "relabel, s", "repro", "review"], rows)
