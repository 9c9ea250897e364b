"""Decide which files count as one location.

`link_files` joins files on direct evidence. That finds few of a real location's clips, so
`partition_files` then gives every file without a declared location to one of a few clusters.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from earmark.audio.facts import AudioFacts
from earmark.corpus.blocks import linked, main_labels, numbered
from earmark.corpus.by_ear import find_few_recordings, partition_scene
from earmark.corpus.copies import near_copies
from earmark.corpus.findings import Findings
from earmark.corpus.folds import MIN_LOCATIONS
from earmark.corpus.recordings import Recording, locations_per_scene
from earmark.corpus.similarity import (
    SpectrumFeatures,
    estimate_shared_bandwidth,
    find_nearest,
    find_neighbour_pairs,
    stack_spectra,
)
from earmark.corpus.stems import find_recording_stems
from earmark.errors import some

ATTACHMENT_NEIGHBOURS = 8


def same_audio(facts: Sequence[AudioFacts]) -> np.ndarray:
    """Number the files so that exact and near copies share a number."""
    exact = np.array([fact.digest or str(number) for number, fact in enumerate(facts)])
    return linked(exact, near_copies([fact.imprint.peaks for fact in facts if fact.imprint]))


def link_files(found: Findings, fixed: Collection[str] | None = None) -> None:
    """Group the files that share a location name, their audio or a recording, or sound alike.

    Sound alone never joins the groups of two `fixed` files, which by default are those that have
    a declared location.
    """
    sounds = dict(zip(found.facts, same_audio(list(found.facts.values())).tolist(), strict=True))
    found.notes += _copy_notes(found.corpus.recordings, sounds)
    _keep_enough_locations(found, sounds)
    groups = _by_name_and_copy(found.corpus.recordings, sounds)
    is_fixed = _find_fixed(found, fixed)
    if not is_fixed.all():
        features = _compute_features(found)
        groups = _link_recordings(found, features, groups, is_fixed)
        groups = _link_similar_neighbours(found, features, groups, is_fixed)
    _store_groups(found, groups, is_fixed)


def partition_files(found: Findings, fixed: Collection[str] | None = None) -> None:
    """Merge the groups from `link_files` into a few locations for each scene.

    Where most of a scene is fixed, or any of it if `fixed` is given, its other files join the
    nearest fixed location. Otherwise the scene is clustered.
    """
    is_fixed = _find_fixed(found, fixed)
    if is_fixed.all():
        return
    features = _compute_features(found)
    labels = _get_labels(found)
    groups = numbered(np.array([recording.location for recording in found.corpus.recordings]))
    is_anchored = np.isin(groups, groups[is_fixed])
    group_labels = main_labels(groups, labels)[groups]
    merged_groups = groups.copy()
    for label in np.unique(group_labels[~is_anchored]):
        files = np.flatnonzero(group_labels == label)
        anchors = files[is_anchored[files]]
        is_mostly_fixed = (
            2 * len(anchors) >= len(files) and len(set(groups[anchors])) >= MIN_LOCATIONS
        )
        if is_mostly_fixed or (fixed is not None and len(anchors)):
            merged_groups[files] = _attach_to_fixed(features, files, groups, is_anchored)
        else:
            clusters = numbered(partition_scene(features, files, groups[files]))
            _, first_files = np.unique(clusters, return_index=True)
            merged_groups[files] = groups[files][first_files][clusters]
    _store_groups(found, _keep_enough_groups(labels, groups, merged_groups), is_fixed)


def _link_recordings(
    found: Findings, features: SpectrumFeatures, groups: np.ndarray, is_fixed: np.ndarray
) -> np.ndarray:
    """Join the files that were cut from one recording, as their names or their spectra show."""
    labels = _get_labels(found)
    unfixed = np.flatnonzero(~is_fixed)
    recordings = [found.corpus.recordings[index] for index in unfixed]
    pairs = _find_scene_neighbours(features.embeddings[unfixed], labels[unfixed])
    filenames = [recording.origin or recording.filename for recording in recordings]
    if stems := find_recording_stems(filenames, [r.scene for r in recordings], pairs):
        groups = _join_equal(groups, unfixed, np.array(stems, object))
    for label in np.setdiff1d(labels, labels[is_fixed]):
        recording_indices = find_few_recordings(features.levels, labels == label)
        if recording_indices is not None:
            groups = _join_equal(groups, np.flatnonzero(labels == label), recording_indices)
    return groups


def _link_similar_neighbours(
    found: Findings, features: SpectrumFeatures, groups: np.ndarray, is_fixed: np.ndarray
) -> np.ndarray:
    labels = _get_labels(found)
    pairs = _find_scene_neighbours(features.embeddings, labels)
    pairs = pairs[features.are_similar(pairs[:, 0], pairs[:, 1])]
    return _keep_enough_groups(
        labels, groups, _join_nearest_first(features, pairs, groups, is_fixed)
    )


def _attach_to_fixed(
    features: SpectrumFeatures, files: np.ndarray, groups: np.ndarray, is_fixed: np.ndarray
) -> np.ndarray:
    """Return the group of each of `files` after single linkage has joined it to a fixed one."""
    unfixed = files[~is_fixed[files]]
    nearest_fixed = find_nearest(features.embeddings, unfixed, files[is_fixed[files]])
    neighbour_pairs = find_neighbour_pairs(features.embeddings, unfixed, ATTACHMENT_NEIGHBOURS)
    pairs = np.concatenate([np.column_stack([unfixed, nearest_fixed]), neighbour_pairs])
    return _join_nearest_first(features, pairs, groups, is_fixed)[files]


def _join_nearest_first(
    features: SpectrumFeatures, pairs: np.ndarray, groups: np.ndarray, is_fixed: np.ndarray
) -> np.ndarray:
    """Join the groups of each pair of files, unless both groups then contain a fixed file."""
    offsets = features.embeddings[pairs[:, 0]] - features.embeddings[pairs[:, 1]]
    order = np.argsort(np.linalg.norm(offsets, axis=1), kind="stable")
    sets = DisjointSet(groups.tolist())
    fixed_roots = set(groups[is_fixed].tolist())
    for first, second in groups[pairs[order]].tolist():
        roots = {sets[first], sets[second]}
        if not roots <= fixed_roots:
            sets.merge(first, second)
            if roots & fixed_roots:
                fixed_roots.add(sets[first])
    return np.array([sets[group] for group in groups.tolist()])


def _keep_enough_groups(labels: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Undo the merges that leave a scene too few groups, since they are not proof of one recording.

    `find_few_recordings` and the stems decide that, and their groups are already in `before`.
    """
    is_undone = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        if len(set(after[labels == label])) < MIN_LOCATIONS:
            is_undone |= np.isin(after, after[labels == label])
    return np.where(is_undone, before + after.max() + 1, after)


def _find_scene_neighbours(embeddings: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Pair each file with its nearest neighbour in its scene."""
    scenes = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return np.concatenate([find_neighbour_pairs(embeddings, files, 1) for files in scenes])


def _join_equal(groups: np.ndarray, files: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Join the groups of those `files` that have equal `keys`."""
    all_keys = np.arange(len(groups))
    all_keys[files] = len(groups) + numbered(keys)
    return linked(groups, all_keys)


def _compute_features(found: Findings) -> SpectrumFeatures:
    facts = list(found.facts.values())
    bandwidth_hz = estimate_shared_bandwidth(facts)
    return SpectrumFeatures.from_spectra(stack_spectra(facts), _get_labels(found), bandwidth_hz)


def _get_labels(found: Findings) -> np.ndarray:
    return numbered(np.array([recording.scene for recording in found.corpus.recordings]))


def _find_fixed(found: Findings, fixed: Collection[str] | None) -> np.ndarray:
    recordings = found.corpus.recordings
    return np.array(
        [bool(r.identifier) if fixed is None else r.filename in fixed for r in recordings]
    )


def _store_groups(found: Findings, groups: np.ndarray, is_fixed: np.ndarray) -> None:
    """Name each group after the location of its first file, or of its first fixed file."""
    recordings = found.corpus.recordings
    names: dict[int, str] = {}
    for index in np.argsort(~is_fixed, kind="stable"):
        names.setdefault(groups[index], recordings[index].location)
    grouped = tuple(
        replace(recording, group="" if names[group] == recording.identifier else names[group])
        for recording, group in zip(recordings, groups, strict=True)
    )
    found.corpus = replace(found.corpus, recordings=grouped)


def _by_name_and_copy(recordings: Sequence[Recording], sounds: dict[str, int]) -> np.ndarray:
    """Number the files so that those with a common location name or audio share a number."""
    indices, names = [], []
    for index, recording in enumerate(recordings):
        for name in (recording.location, *recording.location_names):
            indices.append(index)
            names.append(name)
    sound_numbers = np.array([sounds[recording.filename] for recording in recordings])
    _, first_rows = np.unique(indices, return_index=True)
    return linked(np.array(names), sound_numbers[indices])[first_rows]


def _keep_enough_locations(found: Findings, sounds: dict[str, int]) -> None:
    """Copies join their locations into one. That must not leave a scene too few to make folds."""
    recordings = found.corpus.recordings
    groups, before = _by_name_and_copy(recordings, sounds), locations_per_scene(recordings)
    after = Counter(s for s, _ in {(r.scene, g) for r, g in zip(recordings, groups, strict=True)})
    thin = {scene for scene in before if after[scene] < MIN_LOCATIONS <= before[scene]}
    tangled = {group for r, group in zip(recordings, groups, strict=True) if r.scene in thin}
    named = [r for r, g in zip(recordings, groups, strict=True) if g in tangled and r.identifier]
    homes: dict[int, str] = {}
    strays = [r for r in named if homes.setdefault(sounds[r.filename], r.location) != r.location]
    if not strays:
        return
    if 3 * len(strays) < len(named):
        found.leave_out([recording.filename for recording in strays])
        what = some(recording.filename for recording in strays)
        found.notes.append(f"Left out, as copies of audio from other locations: {what}.")
        return
    false = {recording.identifier for recording in named}
    renamed = (replace(r, identifier="") if r.identifier in false else r for r in recordings)
    found.corpus = replace(found.corpus, recordings=tuple(renamed))
    found.notes.append(
        f"{some(sorted(false), limit=3)} hold the same takes, as several microphones would, so "
        "they are not locations."
    )


def _copy_notes(recordings: Sequence[Recording], sounds: dict[str, int]) -> Iterator[str]:
    sets = defaultdict(list)
    for recording in recordings:
        sets[sounds[recording.filename]].append(recording)

    def examples(column: str) -> list[str]:
        apart = ({getattr(r, column): r.filename for r in same} for same in sets.values())
        return [" and ".join(list(files.values())[:2]) for files in apart if len(files) > 1]

    if moved := examples("location"):
        yield f"Copies of the same audio count as one location: {some(moved, limit=3)}."
    if torn := examples("scene"):
        yield f"The same audio has different scenes: {some(torn, limit=3)}. Check their labels."
