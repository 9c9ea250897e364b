"""Recognise a scene that has a new name, and apply that name to other sets of recordings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from earmark.corpus.recordings import Recording, RecordingSet


def find_replaced_scenes(old_labels: Iterable[str], new_labels: Iterable[str]) -> dict[str, str]:
    """Map each scene that none of its clips keeps to the label that most of them have now.

    The two sequences hold the labels of the same clips. The result covers renamed scenes and
    scenes that were merged into another.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for old_label, new_label in zip(old_labels, new_labels, strict=True):
        counts[old_label][new_label] += 1
    return {
        scene: label_counts.most_common(1)[0][0]
        for scene, label_counts in counts.items()
        if scene not in label_counts
    }


def rename_labels(recording: Recording, new_names: Mapping[str, str]) -> Recording:
    parts = tuple((start, stop, new_names.get(s, s)) for start, stop, s in recording.parts)
    return replace(
        recording,
        scene=new_names.get(recording.scene, recording.scene),
        imported_scene=new_names.get(recording.imported_scene, recording.imported_scene),
        parts=parts,
    )


def apply_renames(corpus: RecordingSet, new_names: Mapping[str, str]) -> RecordingSet:
    """Give newly read recordings the current names of their scenes."""
    recordings = tuple(
        rename_labels(_add_renamed_locations(recording, new_names), new_names)
        for recording in corpus.recordings
    )
    notes = [
        f"The scene '{scene}' is read under its current name, '{new_names[scene]}'."
        for scene in corpus.scenes
        if scene in new_names
    ]
    return replace(corpus, recordings=recordings, notes=(*corpus.notes, *notes))


def _add_renamed_locations(recording: Recording, new_names: Mapping[str, str]) -> Recording:
    """A subdirectory's location is `<scene>/<name>`, so add it under the scene's other names."""
    scene, _, subdirectory = recording.identifier.rpartition("/")
    current_name = new_names.get(scene, scene)
    former_names = [name for name in new_names if new_names[name] == current_name]
    if not former_names:
        return recording
    aliases = [f"{name}/{subdirectory}" for name in [current_name, *former_names] if name != scene]
    return replace(recording, aliases=(*recording.aliases, *aliases))
