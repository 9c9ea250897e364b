"""The forest beside scikit-learn's and oneDAL's, on a project's own features."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from benchmarks.timing import seconds, show
from earmark.glte.bins import Binned, quantile_edges
from earmark.glte.forest import Bags, grow_forest
from earmark.inputs.segments import CHANNELS, SEGMENTS
from earmark.project.index import Index
from earmark.project.layout import Project
from earmark.project.params import read_params

PEERS = {"scikit-learn": "sklearn", "oneDAL": "sklearnex"}
SETTINGS = {"full trees": (None, 1), "4000 rows, leaves of 3": (4000, 3)}


class Ours:
    """Earmark's forest behind scikit-learn's interface. Binning counts towards its time."""

    def __init__(
        self, trees: int, *, max_samples: int | None, min_samples_leaf: int, **_: Any
    ) -> None:
        self.trees, self.limits = trees, {"max_rows": max_samples, "min_leaf": min_samples_leaf}

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> None:
        self.edges = quantile_edges(rows)
        bags, rng = Bags.of_all(len(rows), self.trees), np.random.default_rng(0)
        self.forest = grow_forest(Binned.of(rows, self.edges), labels, bags, **self.limits, rng=rng)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.forest.probability(Binned.of(rows, self.edges), 1) > 0.5


def node_problem(project: Project, fold: int = 0) -> tuple[np.ndarray, ...]:
    """A fold's Gammatone segments, with half of the scenes on each side."""
    params = read_params(project)
    index, features = Index.read(project, params), np.load(SEGMENTS.output(project.work), "r")
    arrays = []
    for clips in index.train(params.folds[fold]), index.test(params.folds[fold]):
        arrays.append(features[clips, :, CHANNELS["gammatone"]].reshape(-1, 64))
        arrays.append(np.repeat(index.labels[clips] % 2, features.shape[1]))
    return tuple(arrays)


def measure(
    kind: Callable[..., Any],
    problem: tuple[np.ndarray, ...],
    trees: int,
    rows: int | None,
    leaf: int,
) -> tuple[float, float, float]:
    """Seconds to fit a tree, seconds to put a row through one, and accuracy."""
    train, labels, test, truth = problem
    rows = rows and min(rows, len(train))
    kind(2, max_samples=None, min_samples_leaf=1, n_jobs=1).fit(train[::50], labels[::50])
    forest = kind(trees, max_samples=rows, min_samples_leaf=leaf, n_jobs=1, random_state=0)
    fit = seconds(lambda: forest.fit(train, labels), repeats=1, warm=False)
    predict = seconds(lambda: forest.predict(test), repeats=1)
    return fit / trees, predict / trees / len(test), np.mean(forest.predict(test) == truth)


def main(project: Project, trees: int) -> None:
    kinds = {"Earmark": Ours} | {
        name: import_module(f"{package}.ensemble").RandomForestClassifier
        for name, package in PEERS.items()
        if find_spec(package)
    }
    problems = [node_problem(project, fold) for fold in range(len(read_params(project).folds))]
    rows = []
    for setting, limits in SETTINGS.items():
        # Small trees are quick, and more of them spread the fixed costs as real use does.
        count = trees if limits[0] is None else 101
        results = {
            name: np.mean([measure(kind, problem, count, *limits) for problem in problems], axis=0)
            for name, kind in kinds.items()
        }
        for name, (fit, predict, accuracy) in results.items():
            ratios = fit / results["Earmark"][0], predict / results["Earmark"][1]
            rows.append(
                [f"{count} x {setting}", name, 1e3 * fit, 1e9 * predict, *ratios, 100 * accuracy]
            )
    print(f"The mean of {len(problems)} folds. The first trains on {len(problems[0][0]):,} rows.")
    headers = ["Fit, ms a tree", "Predict, ns a row and tree", "Fit ratio", "Predict ratio"]
    show(["Trees", "Forest", *headers, "Accuracy"], rows)
