"""Recognise the files of one recording by their names, as in `rec06_0.wav` and `rec06_1.wav`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

COUNTER = re.compile(r"[ ._-]+\(?(?:c|chunk|clip|part|seg|segment)?[ ._-]?\d+\)?$", re.IGNORECASE)
MAX_COUNTERS = 2  # A start and an end time.

# Stems count only if a file's nearest neighbour shares its stem more often than by chance: by
# this fraction of what is possible (Cohen's kappa), and by this many standard errors.
MIN_KAPPA = 0.25
MIN_STANDARD_ERRORS = 2.5


def find_recording_stems(
    filenames: Sequence[str], scenes: Sequence[str], neighbour_pairs: np.ndarray
) -> list[str] | None:
    """Return a name for each file's recording, or None if the names do not identify recordings.

    `neighbour_pairs` holds file indices, each with that of its nearest neighbour in its scene.
    A stem that covers a whole scene, such as `dog` in `dog_12.wav`, identifies no recording.
    """
    names = [str(PurePosixPath(filename).with_suffix("")) for filename in filenames]
    scene_sizes = Counter(scenes)
    for _ in range(MAX_COUNTERS):
        names = [COUNTER.sub("", name) for name in names]
        stems = [f"{scene}\t{name}" for scene, name in zip(scenes, names, strict=True)]
        stem_sizes = Counter(stems)
        chances = np.array(
            [(stem_sizes[stems[i]] - 1) / (scene_sizes[scenes[i]] - 1) for i, _ in neighbour_pairs]
        )
        match_count = sum(stems[first] == stems[second] for first, second in neighbour_pairs)
        if _is_above_chance(match_count, chances):
            return [
                filename if stem_sizes[stem] == scene_sizes[scene] else stem
                for filename, scene, stem in zip(filenames, scenes, stems, strict=True)
            ]
    return None


def _is_above_chance(match_count: int, chances: np.ndarray) -> bool:
    """`chances` holds each pair's probability of a match if names and sound were unrelated."""
    excess = match_count - chances.sum()
    possible_excess = (1 - chances[chances > 0]).sum()
    standard_error = np.sqrt((chances * (1 - chances)).sum())
    return excess > max(MIN_KAPPA * possible_excess, MIN_STANDARD_ERRORS * standard_error, 0.5)
