"""Score one system's held-out predictions, and write its results and its record."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean

import numpy as np

from earmark.evaluation import pictures
from earmark.evaluation.intervals import accuracy_interval
from earmark.evaluation.record import IMPORTED_ACCURACY, RECORD, Record, Training
from earmark.evaluation.scores import Predictions
from earmark.evaluation.spreadsheet import csv_text
from earmark.files import read_arrays, read_json, write_json, write_text
from earmark.learners.learner import MAIN
from earmark.probabilities import log_softmax
from earmark.project.code import scoring_hash
from earmark.project.index import Index
from earmark.project.layout import DROPPED_SCORES, HELD_OUT, LABEL_TREES, TRAINING, Project
from earmark.project.params import read_params
from earmark.written import writing


def evaluate(project: Project, name: str) -> None:
    params, results = read_params(project), project.results(name)
    index = Index.read(project, params)
    training = Training(**read_json(project.training(name) / TRAINING))
    training.corpus.name = params.general.data.name
    training.hashes["scoring"] = scoring_hash()
    scores = read_arrays(project.training(name) / HELD_OUT)

    folds = training.corpus.folds
    test_rows = {fold: index.test(fold) for fold in folds}
    clips = _make_predictions(index, test_rows, scores[MAIN], index.column("scene"))

    labels = index.labels[np.concatenate(list(test_rows.values()))]
    log_probabilities = log_softmax(scores[MAIN].astype(np.float64))
    values = {"accuracy": clips.correct, "log_loss": -log_probabilities[range(len(labels)), labels]}
    values |= {f"{h}_accuracy": s.argmax(axis=1) == labels for h, s in scores.items() if h != MAIN}
    record = _record(training, clips, values)
    if training.corpus.is_edited:
        dropped_logits = read_arrays(project.training(name) / DROPPED_SCORES)[MAIN]
        record.metrics |= _score_as_imported(index, folds, scores[MAIN], dropped_logits)
    corpus = record.corpus
    flags = corpus.flags | corpus.model_dump(include={"tested_clips", "tested_scenes"})
    if corpus.is_edited:
        flags |= corpus.model_dump(include={"relabelled_clips", "dropped_clips"})
    devices = {"device_accuracy": record.device_accuracy} if record.device_accuracy else {}
    write_json(results / "metrics.json", record.metrics | record.size_metrics | flags | devices)
    write_text(results / "predictions.csv", clips.to_csv())
    write_text(results / "curves.csv", csv_text([("epoch", "loss"), *_mean_losses(training)]))
    with writing(results / "pictures") as folder:
        _draw(folder, record, clips, project.training(name) / LABEL_TREES)
    write_json(results / RECORD, record.model_dump())
    print(f"{record.title}: {record.score}", *corpus.caveats)


def _make_predictions(
    index: Index, rows_by_fold: Mapping[str, np.ndarray], logits: np.ndarray, scenes: np.ndarray
) -> Predictions:
    """`logits` has a row for each clip in `rows_by_fold`, and `scenes` labels the whole index."""
    rows = np.concatenate(list(rows_by_fold.values()))
    fold_numbers = [fold.removeprefix("fold") for fold in rows_by_fold]
    log_probabilities = log_softmax(logits.astype(np.float64))
    return Predictions(
        filename=index.column("filename")[rows],
        fold=np.repeat(fold_numbers, [len(fold_rows) for fold_rows in rows_by_fold.values()]),
        scene_label=scenes[rows],
        predicted=np.array(index.scenes)[log_probabilities.argmax(axis=1)],
        probability=np.exp(log_probabilities.max(axis=1)),
        identifier=index.column("location")[rows],
        device=index.column("device")[rows],
    )


def _score_as_imported(
    index: Index, folds: Sequence[str], test_logits: np.ndarray, dropped_logits: np.ndarray
) -> dict[str, float]:
    """Score the test clips and the dropped clips against their imported labels."""
    scenes = np.array(index.imported_scenes)
    tested = _make_predictions(index, {f: index.test(f) for f in folds}, test_logits, scenes)
    dropped = _make_predictions(index, {f: index.dropped(f) for f in folds}, dropped_logits, scenes)
    clips = tested.concatenate(dropped)
    low, high = accuracy_interval(clips, clips.correct)
    return {
        IMPORTED_ACCURACY: round(clips.mean(clips.correct), 12),
        f"{IMPORTED_ACCURACY}_low": round(low, 12),
        f"{IMPORTED_ACCURACY}_high": round(high, 12),
    }


def _record(training: Training, clips: Predictions, values: dict[str, np.ndarray]) -> Record:
    low, high = accuracy_interval(clips, clips.correct)
    by_fold = {name: clips.mean_by(clips.fold, value) for name, value in values.items()}
    has_devices = len(set(clips.device)) > 1
    metrics = {name: clips.mean(value) for name, value in values.items()}
    metrics |= {"accuracy_low": low, "accuracy_high": high}
    metrics["shortcut_accuracy"] = training.corpus.shortcut_accuracy
    return Record(
        **training.model_dump(),
        metrics={name: round(value, 12) for name, value in metrics.items()},
        fold_metrics={
            f"fold{fold}": {name: by_fold[name][fold] for name in values}
            for fold in by_fold["accuracy"]
        },
        scene_accuracy=dict(sorted(clips.mean_by(clips.scene_label, clips.correct).items())),
        device_accuracy=clips.mean_by(clips.device, clips.correct) if has_devices else {},
    )


def _mean_losses(training: Training) -> list[tuple[int, float]]:
    losses = defaultdict(list)
    for curves in training.curves.values():
        for curve in curves.values():
            for epoch, point in enumerate(curve, 1):
                losses[epoch].append(point["loss"])
    return [(epoch, mean(values)) for epoch, values in losses.items()]


def _draw(folder: Path, record: Record, clips: Predictions, label_trees: Path) -> None:
    corpus = record.corpus
    title = f"{record.title} on {corpus.name}" + " (synthetic)" * corpus.is_synthetic
    if corpus.is_edited:
        title += f"\n{record.score.edit_summary}"
    pictures.draw_confusion(folder / "confusion.png", title, clips, corpus.scenes)
    pictures.draw_scene_accuracy(folder / "scene_accuracy.png", title, clips)
    pictures.draw_worst_locations(folder / "worst_locations.png", title, clips)
    if label_trees.exists():
        channel, nodes = next(iter(read_json(label_trees).items()))
        title = f"{title.splitlines()[0]}, {channel} channel"
        pictures.draw_label_tree(folder / "label_tree.png", title, nodes, corpus.scenes)
