"""Each stage's time, memory and disk, and the published recipe's cost on the same corpus."""

import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.timing import command, show
from earmark.corpus.demo import SIZES, generate
from earmark.files import read_json
from earmark.inputs.segments import SEGMENTS
from earmark.project.index import Index
from earmark.project.layout import FULL, Project
from earmark.project.params import read_params
from earmark.project.yaml_files import read_yaml


def stages(folder: Path, size: str, scenes: int | None) -> None:
    """Run a project's stages one at a time. If there is none, make one on the demo."""
    if not folder.exists():
        command(Path(), "earmark", "init", folder)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            sets = generate(
                Path(scratch), replace(SIZES[size], scenes=scenes or SIZES[size].scenes)
            )
            use = "data", "use", sets["development"], "--eval", sets["evaluation"]
            command(folder, "earmark", *use)
    show_stages(folder)


def show_stages(folder: Path) -> None:
    rows = []
    for name in ["data.dvc", *read_yaml(folder / "dvc.yaml")["stages"]]:
        before = _disk(folder)
        elapsed, memory = command(folder, "dvc", "repro", "-q", "-s", name)
        rows.append([name, round(elapsed), memory, round((_disk(folder) - before) / 1e6)])
    _, seconds, memory, disk = zip(*rows, strict=True)
    rows.append(["All", sum(seconds), max(memory), sum(disk)])
    show(["Stage", "Seconds", "Peak memory, GB", "Disk, MB"], rows)


def _disk(folder: Path) -> int:
    """`du` counts a file once, though DVC's cache and the workspace share it."""
    return 1024 * int(subprocess.check_output(["du", "-sk", folder]).split()[0])


def published_recipe(project: Project) -> None:
    """Extrapolate from timed slices, over the project's own label trees and split sizes."""
    from benchmarks import features, forests, networks

    params = read_params(project)
    index = Index.read(project, params)
    segments = np.load(SEGMENTS.output(project.work), "r").shape[1]
    summaries = {s: read_json(project.work / "glte" / s / "summary.json") for s in params.splits}
    trees = {
        s: [n for t in summary["label_trees"].values() for n in t]
        for s, summary in summaries.items()
    }

    # A tree's cost is taken as linear in its rows, and timed at a typical node's size.
    share = np.mean([len(set(left) ^ set(right)) for left, right in trees[FULL]]) / len(
        index.scenes
    )
    train, labels, test, truth = forests.node_problem(project)
    kept = np.random.default_rng(0).random(len(train)) < share
    problem = train[kept], labels[kept], test, truth
    fit, predict, _ = forests.measure(RandomForestClassifier, problem, 5, None, 1)
    fit /= kept.sum()

    forest_seconds, scenes = 0.0, len(index.scenes)
    for split, nodes in trees.items():
        rows, tested = len(index.train(split)) * segments, len(index.test(split)) * segments
        for left, right in nodes:
            own, all_ = (
                rows * len(labels) / scenes for labels in ({*left} ^ {*right}, {*left, *right})
            )
            # Two halves for the confusion, two ten-fold views, and a forest for the test clips.
            forest_seconds += 200 * fit * (all_ + 2 * 9 * own + own)
            forest_seconds += 200 * predict * (all_ + 2 * rows + tested)

    steps = networks.pooling_steps(segments, len(trees[FULL])).values()
    # Two views for CNN and ACNN on each split, and one more for each fold for the full + models.
    clips = sum(2 * len(index.train(split)) for split in params.splits)
    clips += (2 + len(params.folds)) * len(index.labels)
    parts = {
        "features": len(index.labels)
        * features.clip_seconds(round(params.general.data.clip_seconds))[1],
        "forests": forest_seconds,
        "networks": 500 * clips / 50 * sum(plain for *_, plain in steps),
    }
    rows = [[name, time / 3600] for name, time in [*parts.items(), ("all", sum(parts.values()))]]
    show(["The published recipe, extrapolated", "Core-hours"], rows)
