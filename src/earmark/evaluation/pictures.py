"""The pictures that are logged with each run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.lines import Line2D

from earmark.evaluation.canvas import BLUE, GREY, RED, picture, short
from earmark.evaluation.scores import Predictions, clip_weights

ROW_INCHES = 0.26
WORST_LOCATIONS = 15


def draw_confusion(path: Path, title: str, clips: Predictions, scenes: Sequence[str]) -> None:
    counts = np.zeros((len(scenes), len(scenes)))
    cells = np.searchsorted(scenes, clips.scene_label), np.searchsorted(scenes, clips.predicted)
    np.add.at(counts, cells, clip_weights(clips.scene_label, clips.fold))
    percent = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
    side = 3 + ROW_INCHES * len(scenes)
    with picture(
        path, f"{title}\nPercent of each true scene, mean over folds", side, side
    ) as figure:
        axes = figure.subplots()
        axes.imshow(percent, cmap="Blues", vmin=0, vmax=100)
        names = [short(scene) for scene in scenes]
        axes.set_xticks(range(len(scenes)), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(scenes)), names)
        axes.set(xlabel="Predicted", ylabel="True")
        for row, column in np.argwhere(percent > 0.5):
            value = percent[row, column]
            colour = "white" if value > 55 else "black"
            axes.text(column, row, f"{value:.0f}", ha="center", va="center", size=8, color=colour)


def draw_scene_accuracy(path: Path, title: str, clips: Predictions) -> None:
    accuracy = clips.mean_by(clips.scene_label, clips.correct)
    scenes = sorted(accuracy, key=accuracy.__getitem__, reverse=True)
    bars = [(short(s), 100 * accuracy[s], f"{100 * accuracy[s]:.1f}") for s in scenes]
    overall = clips.mean(clips.correct)
    heading = f"{title}\nAccuracy by scene, mean over folds (balanced accuracy {overall:.1%})"
    _draw_bars(path, heading, bars, "Accuracy in percent", BLUE)


def draw_worst_locations(path: Path, title: str, clips: Predictions) -> None:
    places, errors = np.unique(clips.identifier[~clips.correct], return_counts=True)
    bars = []
    for index in np.argsort(-errors, kind="stable")[:WORST_LOCATIONS]:
        here = clips.identifier == places[index]
        wrong = here & ~clips.correct
        scene, heard = _commonest(clips.scene_label[wrong]), _commonest(clips.predicted[wrong])
        note = f"{errors[index]} of {here.sum()}, mostly as {short(heard)}"
        bars.append((f"{short(places[index])} ({short(scene)})", errors[index], note))
    heading = "Locations with the most errors" if bars else "No location has an error"
    _draw_bars(path, f"{title}\n{heading}", bars, "Misclassified clips", RED)


def draw_label_tree(
    path: Path, title: str, nodes: Sequence[Sequence[Sequence[int]]], scenes: Sequence[str]
) -> None:
    """One row for each split node, joined to its parent, and one column for each scene."""
    row_of = {frozenset([*left, *right]): row for row, (left, right) in enumerate(nodes)}
    children = [[row_of.get(frozenset(side)) for side in node] for node in nodes]
    depths, order, links = {0: 0}, [], []

    def visit(row: int) -> None:
        for side, child in enumerate(children[row]):
            if child is None:
                order.append(nodes[row][side][0])
            elif child not in depths:  # a repeated label set was pruned, and is drawn once
                depths[child] = depths[row] + 1
                links.append((row, child, side))
                visit(child)

    visit(0)
    column_of = {label: column for column, label in enumerate(dict.fromkeys(order))}
    margin = 0.6 * max(depths.values()) + 1.5
    size = 2 + ROW_INCHES * (len(scenes) + margin), 2.4 + 0.8 * ROW_INCHES * len(nodes)
    marks = {"left": ("<", BLUE), "right": (">", GREY), "ambiguous: goes both ways": ("D", RED)}
    with picture(path, f"{title}\nLabel tree: one row for each split node", *size) as figure:
        axes = figure.subplots()
        for parent, child, side in links:
            xs = 0.6 * np.array([depths[parent], depths[parent], depths[child]]) - margin
            axes.plot(xs, [parent, child, child], color=(BLUE, GREY)[side], zorder=2 - side / 2)
        for row, (left, right) in enumerate(map(set, node) for node in nodes):
            start = 0.6 * depths[row] - margin
            axes.plot([start, len(scenes) - 0.5], [row, row], color="#e4e4e4", zorder=0)
            axes.plot(start, row, "ko", markersize=4)
            groups = left - right, right - left, left & right
            for labels, (marker, colour) in zip(groups, marks.values(), strict=True):
                xs = np.array([column_of[label] for label in labels])
                axes.plot(xs, [row] * len(xs), marker, color=colour)
        axes.set_xticks(range(len(scenes)), [short(scenes[i]) for i in column_of], rotation=90)
        axes.tick_params(labeltop=True, labelbottom=False, length=0)
        axes.grid(axis="x", color="#f0f0f0")
        axes.set(yticks=[], ylim=(len(nodes) - 0.5, -0.7), frame_on=False, axisbelow=True)
        keys = [Line2D([], [], marker=m, color=c, linestyle="") for m, c in marks.values()]
        figure.legend(keys, list(marks), loc="outside lower center", ncols=3, frameon=False)


def _draw_bars(
    path: Path, title: str, bars: Sequence[tuple[str, float, str]], unit: str, colour: str
) -> None:
    with picture(path, title, 7, 1.4 + ROW_INCHES * max(len(bars), 2)) as figure:
        axes = figure.subplots()
        drawn = axes.barh(range(len(bars)), [length for _, length, _ in bars], color=colour)
        axes.bar_label(drawn, [note for *_, note in bars], padding=3)
        axes.set_yticks(range(len(bars)), [name for name, *_ in bars])
        axes.locator_params(axis="x", integer=True)
        axes.set(xlabel=unit, xlim=(0, None), ylim=(max(len(bars), 1) - 0.4, -0.6))


def _commonest(values: np.ndarray) -> str:
    distinct, counts = np.unique(values, return_counts=True)
    return str(distinct[counts.argmax()])
