"""Compare runs on two versions of a corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from earmark.corpus.renames import find_replaced_scenes
from earmark.errors import RunNotFoundError
from earmark.evaluation.comparison import Comparison, ScoredRun, compare
from earmark.evaluation.scores import Predictions


def across_versions(newer: Sequence[ScoredRun], older: Sequence[ScoredRun]) -> Comparison:
    """Compare on the clips that both versions tested in the same fold, under the newer labels."""
    corpus = newer[0].record.corpus
    newer = [run for run in newer if run.record.corpus.test_key == corpus.test_key]
    _, new_rows, old_rows = np.intersect1d(
        _get_clip_keys(newer[0].predictions),
        _get_clip_keys(older[0].predictions),
        return_indices=True,
    )
    if not len(new_rows):
        raise RunNotFoundError("The two versions of the corpus have no test clip in common.")
    clips = newer[0].predictions.subset(new_rows)
    old_labels = older[0].predictions.scene_label[old_rows]
    new_names = find_replaced_scenes(old_labels.tolist(), clips.scene_label.tolist())
    counts = {"tested_clips": len(new_rows), "tested_scenes": len(set(clips.scene_label))}

    def restrict(run: ScoredRun, predicted: np.ndarray, suffix: str) -> ScoredRun:
        predictions = replace(clips, predicted=predicted)
        metrics = {name: value for name, value in run.record.metrics.items() if name != "log_loss"}
        changes = {
            "corpus": corpus.model_copy(update=counts),
            "title": run.record.title + suffix,
            "metrics": metrics | {"accuracy": predictions.mean(predictions.correct)},
        }
        record = run.record.model_copy(update=changes)
        return replace(run, record=record, predictions=predictions, version_suffix=suffix)

    old_hash = older[0].record.corpus.hash[:8]
    runs = [restrict(run, run.predictions.predicted[new_rows], "") for run in newer]
    for run in older:
        predicted = _rename(run.predictions.predicted[old_rows], new_names)
        runs.append(replace(restrict(run, predicted, f" on {old_hash}"), is_current=True))
    [comparison] = compare(runs)

    changed_count = int(np.sum(clips.scene_label != _rename(old_labels, new_names)))
    notes = [f"These are the clips that {old_hash} tested too."]
    notes += [f"Its scene '{old}' counts as '{new}'." for old, new in new_names.items()]
    notes.append(f"Labels that changed: {changed_count}.")
    if changed_count:
        notes.append("Correcting labels towards a model's predictions favours that model.")
    if any(row.differing_params for row in comparison.rows):
        notes.append("The params in parentheses differ too, so a lead may not be the corpus's.")
    return replace(comparison, published=[], note=" ".join(notes))


def _get_clip_keys(clips: Predictions) -> np.ndarray:
    return np.char.add(np.char.add(clips.fold, "/"), clips.filename)


def _rename(labels: np.ndarray, new_names: Mapping[str, str]) -> np.ndarray:
    return np.array([new_names.get(label, label) for label in labels.tolist()])
