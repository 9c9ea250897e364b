"""Measure how well the files' technical properties predict their scenes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean

import numpy as np

from earmark.audio.clips import ClipFormat
from earmark.corpus.blocks import numbered
from earmark.corpus.findings import Findings

# An accuracy is clearly above chance if it exceeds it by both of these.
MIN_STANDARD_ERRORS = 2.33
MIN_GAIN = 0.05


@dataclass(frozen=True)
class Shortcut:
    accuracy: dict[str, dict[str, float]]  # from all the properties, by fold and then by scene
    properties: list[str]  # those that score clearly above chance, the best first


def warning(properties: Sequence[str], accuracy: float) -> str:
    return (
        f"The files' {' and '.join(properties)} alone can tell scenes apart: their properties "
        f"score {accuracy:.1%}. A model that relies on this will do worse on other equipment."
    )


def average_scene_accuracy(folds: Iterable[Mapping[str, float]]) -> float:
    """Average each scene's accuracy over the folds that test it, and then average the scenes."""
    values = defaultdict(list)
    for scene_accuracy in folds:
        for scene, accuracy in scene_accuracy.items():
            values[scene].append(accuracy)
    return mean(mean(scene_values) for scene_values in values.values())


def find_shortcut(found: Findings, form: ClipFormat) -> Shortcut:
    """Score a small decision tree on the corpus's folds, as any system is scored."""
    recordings = found.corpus.recordings
    facts = found.facts.values()
    properties = {
        "sample rate": [fact.rate for fact in facts],
        "channels": [fact.channels for fact in facts],
        "codec": [fact.codec for fact in facts],
        "length": [round(fact.seconds, 2) for fact in facts],
        "level": [round(fact.level_db) for fact in facts],
        "device": [recording.device for recording in recordings],
    }
    columns = {name: numbered(np.array(values)) for name, values in properties.items()}
    scenes = np.array([recording.scene for recording in recordings])
    clip_counts = np.array([form.count_clips(fact.seconds) for fact in facts])
    masks = {
        name: (_make_mask(found, split.train), _make_mask(found, split.test))
        for name, split in found.corpus.folds.items()
    }

    def score_folds(names: Iterable[str]) -> dict[str, dict[str, float]]:
        features = np.stack([columns[name] for name in names], axis=1)
        return {
            fold: _score_tree(features, scenes, clip_counts, is_train, is_test)
            for fold, (is_train, is_test) in masks.items()
        }

    is_tested = np.any([is_test for _, is_test in masks.values()], axis=0)
    location_count = len({recordings[index].location for index in np.flatnonzero(is_tested)})
    chance = 1 / len(set(scenes[is_tested]))
    standard_error = np.sqrt(chance * (1 - chance) / location_count)
    threshold = chance + max(MIN_GAIN, MIN_STANDARD_ERRORS * standard_error)
    joint_accuracy = score_folds(columns)
    if average_scene_accuracy(joint_accuracy.values()) <= threshold:
        return Shortcut(joint_accuracy, [])
    single_accuracy = {
        name: average_scene_accuracy(score_folds([name]).values())
        for name, column in columns.items()
        if column.any()
    }
    ranked = sorted(single_accuracy, key=lambda name: -single_accuracy[name])
    clear = [name for name in ranked if single_accuracy[name] > threshold]
    return Shortcut(joint_accuracy, clear or ranked)


def _make_mask(found: Findings, filenames: frozenset[str]) -> np.ndarray:
    return np.array([filename in filenames for filename in found.facts])


def _score_tree(
    features: np.ndarray,
    scenes: np.ndarray,
    clip_counts: np.ndarray,
    is_train: np.ndarray,
    is_test: np.ndarray,
) -> dict[str, float]:
    """Return the accuracy of each tested scene. A file counts once for each of its clips."""
    from sklearn.tree import DecisionTreeClassifier

    labels = numbered(scenes)
    scene_sizes = np.bincount(labels[is_train], clip_counts[is_train])
    weights = clip_counts[is_train] / scene_sizes[labels[is_train]]
    tree = DecisionTreeClassifier(max_leaf_nodes=4 * (labels.max() + 1), random_state=0)
    tree.fit(features[is_train], labels[is_train], weights)
    is_correct = tree.predict(features) == labels
    accuracy = {}
    for scene in np.unique(scenes[is_test]).tolist():
        rows = is_test & (scenes == scene)
        accuracy[scene] = float(np.average(is_correct[rows], weights=clip_counts[rows]))
    return accuracy
