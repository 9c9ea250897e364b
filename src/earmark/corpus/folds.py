"""Make folds, and find the leaks in given ones."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from earmark.corpus.blocks import deal_clips, linked, numbered
from earmark.corpus.recordings import Recording, RecordingSet, Split, partition

FOLDS = 5
# Cross-fitting embeds one training location with trees grown on another.
MIN_TRAINING_LOCATIONS = 2
MIN_LOCATIONS = MIN_TRAINING_LOCATIONS + 1

Digests = Mapping[str, str]  # of each file's audio, by file name


def linked_locations(recordings: Sequence[Recording], digests: Digests) -> np.ndarray:
    """Number the files so that those which share a location or their audio share a number."""
    places = np.array([recording.location for recording in recordings])
    return linked(places, np.array([digests.get(r.filename) or r.filename for r in recordings]))


def make_folds(recordings: Sequence[Recording]) -> dict[str, Split]:
    """Stratified folds that share no location: five, or fewer if a scene has fewer locations.

    They depend on the corpus alone, so that runs with different seeds can be compared.
    """
    groups = numbered(np.array([recording.location for recording in recordings]))
    labels = numbered(np.array([recording.scene for recording in recordings]))
    fewest = min(Counter(label for label, _ in set(zip(labels, groups, strict=True))).values())
    count = min(max(fewest, MIN_LOCATIONS), FOLDS)

    def imbalance(folds: np.ndarray) -> tuple[int, int, float]:
        table = np.zeros((labels.max() + 1, count))
        np.add.at(table, (labels, folds), 1)
        places = np.zeros_like(table)
        np.add.at(places, (labels[firsts], folds[firsts]), 1)
        thin = places.sum(axis=1, keepdims=True) - places < MIN_TRAINING_LOCATIONS
        shares = table / table.sum(axis=1, keepdims=True)
        return int(thin.sum()), int((table == 0).sum()), shares.var()

    firsts = np.unique(groups * (labels.max() + 1) + labels, return_index=True)[1]
    rng = np.random.default_rng(0)
    best = min((deal_clips(groups, labels, count, rng) for _ in range(50)), key=imbalance)
    return partition({r.filename: int(fold) + 1 for r, fold in zip(recordings, best, strict=True)})


def leaking_files(
    corpus: RecordingSet, digests: Digests | None = None
) -> dict[str, frozenset[str]]:
    """The training files that are linked to a test file, for each fold that has any."""
    groups = linked_locations(corpus.recordings, digests or {}).tolist()
    group_of_file = {r.filename: g for r, g in zip(corpus.recordings, groups, strict=True)}
    leaks = {}
    for name, split in corpus.folds.items():
        tested = {group_of_file[filename] for filename in split.test}
        leaks[name] = frozenset(file for file in split.train if group_of_file[file] in tested)
    return {name: files for name, files in leaks.items() if files}
