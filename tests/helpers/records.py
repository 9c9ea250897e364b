"""Build predictions and run records without training anything."""

import numpy as np

from earmark.evaluation.comparison import ScoredRun
from earmark.evaluation.record import Corpus, Record
from earmark.evaluation.scores import Predictions

# Each has characters that are special in a path, LaTeX, HTML, a spreadsheet or Markdown.
SPECIAL_LABELS = sorted(["cafe/restaurant", "a_b&c", "<b>", "=1+1", "$x^{$", "a|b"])
# These test the escaping and the truncation of labels in MLflow's metric names.
METRIC_LABELS = [*SPECIAL_LABELS, "a_b_c", "..", "/", "a//b", "café", "x" * 300, "x" * 301]


def make_predictions(is_correct, scenes=SPECIAL_LABELS):
    """Return predictions in four folds. A misclassified clip gets the next label in `scenes`.

    `is_correct` has shape (scene_count, location_count, clip_count).
    """
    labels, location_indices, _ = np.indices(is_correct.shape).reshape(3, -1)
    predicted_labels = np.where(is_correct.ravel(), labels, (labels + 1) % len(scenes))
    scene_names = np.array(scenes)
    return Predictions(
        filename=np.arange(len(labels)).astype(str),
        fold=(location_indices % 4 + 1).astype(str),
        scene_label=scene_names[labels],
        predicted=scene_names[predicted_labels],
        probability=np.ones(len(labels)),
        identifier=(labels * 1000 + location_indices).astype(str),
        device=np.full(len(labels), ""),
    )


def make_scored_run(system="cnn", accuracy=0.9, *, seed=0, corpus_hash="abc", **params):
    """Return a run on SPECIAL_LABELS in which each clip is correct with probability `accuracy`."""
    is_correct = np.random.default_rng(seed).random((6, 8, 5)) < accuracy
    predictions = make_predictions(is_correct)
    corpus = Corpus(
        name="c",
        hash=corpus_hash,
        scenes=SPECIAL_LABELS,
        is_synthetic=False,
        has_locations=True,
        folds=["fold1", "fold2", "fold3", "fold4"],
        clip_seconds=10,
        clips=is_correct.size,
    )
    record = Record.model_construct(
        system=system,
        title=system.upper(),
        summary="A system",
        params={"seed": seed, "data.sample_rate": 44_100, **params},
        corpus=corpus,
        hashes={"code": "0"},
        metrics={
            "accuracy": predictions.mean(predictions.correct),
            "log_loss": 1.0,
            "accuracy_low": 0.0,
            "accuracy_high": 1.0,
        },
        scene_accuracy=predictions.mean_by(predictions.scene_label, predictions.correct),
        device_accuracy={},
        seconds={"full": 1.0},
        model_bytes=1,
        model_parameters=7,
    )
    return ScoredRun(run_id=f"{system}{seed}", record=record, predictions=predictions)
