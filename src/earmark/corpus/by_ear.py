"""Cluster one scene's files by their spectra, so that a location's files share a cluster."""

import numpy as np

from earmark.corpus.blocks import numbered
from earmark.corpus.folds import FOLDS, MIN_LOCATIONS
from earmark.corpus.similarity import (
    SAME_LOCATION_DB,
    SpectrumFeatures,
    measure_level_distances,
    normalize_rows,
    quantize_points,
)

MAX_SAMPLED_FILES = 200
MAX_GRAPH_NODES = 600
LOCAL_SCALE_FRACTION = 0.06  # of a scene's nodes, whose farthest sets a node's kernel width
MIN_LOCAL_SCALE_RANK = 3

# A cluster is one recording if its mean distance is small, both in dB and beside the distance
# to the nearest other file, and if splitting it would not reduce that mean by much.
MAX_SOLE_RECORDING_DB = 1.1  # stricter, as a real scene's locations can all be within 1.5 dB
MIN_SEPARATION_RATIO = 2.0
MIN_SPLIT_RATIO = 0.7
MIN_FILES_PER_RECORDING = 3  # Fewer can be close by chance.


def partition_scene(
    features: SpectrumFeatures, files: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Return one of three to five spectral clusters for each of `files`, which are indices.

    `groups` has an entry for each of them, and files of one group stay together.
    """
    from sklearn.cluster import spectral_clustering

    groups = numbered(groups)
    location_count = _estimate_location_count(features.levels[files])
    cluster_count = int(np.clip(round(location_count), MIN_LOCATIONS, FOLDS))
    if groups.max() + 1 <= cluster_count:
        return groups
    points = features.embeddings[files]
    if groups.max() + 1 > MAX_GRAPH_NODES:
        groups = numbered(quantize_points(_average_by(groups, points), MAX_GRAPH_NODES))[groups]
    if len(files) > MAX_GRAPH_NODES:
        affinity = _compute_affinity(_average_by(groups, points))
    else:
        # A location may have too few groups to set a kernel width, but it has enough files.
        membership = np.eye(groups.max() + 1)[groups]
        affinity = membership.T @ _compute_affinity(points) @ membership
    clusters = spectral_clustering(
        affinity, n_clusters=cluster_count, assign_labels="cluster_qr", random_state=0
    )
    if len(set(clusters)) < cluster_count:  # QR can leave a cluster empty, and k-means cannot.
        clusters = spectral_clustering(affinity, n_clusters=cluster_count, random_state=0)
    return clusters[groups]


def find_few_recordings(levels: np.ndarray, is_in_scene: np.ndarray) -> np.ndarray | None:
    """If a scene's files are cut from one or two recordings, return the recording of each.

    `levels` describes the whole corpus. A background that other scenes share identifies no
    recording.
    """
    is_audible = ~np.isnan(levels[:, 0])
    scene_levels = _sample_rows(levels[is_in_scene & is_audible])
    other_levels = _sample_rows(levels[~is_in_scene & is_audible])
    if len(scene_levels) < MIN_FILES_PER_RECORDING or not len(other_levels):
        return None
    if _is_one_recording(scene_levels, other_levels, MAX_SOLE_RECORDING_DB):
        return np.zeros(is_in_scene.sum(), np.intp)
    halves = _split_in_two(scene_levels)
    if min(map(len, halves)) < MIN_FILES_PER_RECORDING:
        return None
    for half, other_half in (halves, halves[::-1]):
        if not _is_one_recording(
            half, np.concatenate([other_half, other_levels]), SAME_LOCATION_DB
        ):
            return None
    centres = np.array([half.mean(axis=0) for half in halves])
    return measure_level_distances(levels[is_in_scene][:, None], centres).argmin(axis=1)


def _estimate_location_count(levels: np.ndarray) -> float:
    """Return the number of distinguishable locations, as an inverse Simpson index."""
    levels = _sample_rows(levels)
    is_same_location = measure_level_distances(levels[:, None], levels) < SAME_LOCATION_DB
    np.fill_diagonal(is_same_location, True)
    return float(1 / is_same_location.mean())


def _compute_affinity(points: np.ndarray) -> np.ndarray:
    """Return a kernel whose width is scaled to each point's neighbourhood."""
    from sklearn.metrics import euclidean_distances

    distances = euclidean_distances(normalize_rows(points).astype(np.float64))
    rank = max(round(LOCAL_SCALE_FRACTION * len(points)), MIN_LOCAL_SCALE_RANK)
    scales = np.sort(distances, axis=1)[:, rank] + 1e-9
    affinity = np.exp(-((distances**2 / np.outer(scales, scales)) ** 3))
    return (affinity + affinity.T) / 2 + 1e-6  # The constant keeps the graph connected.


def _is_one_recording(levels: np.ndarray, other_levels: np.ndarray, max_spread_db: float) -> bool:
    spread = _measure_spread(levels)
    nearest_distances = _measure_shape_distances(levels, other_levels).min(axis=1)
    if spread > max_spread_db or np.median(nearest_distances) <= MIN_SEPARATION_RATIO * spread:
        return False
    if len(levels) < 4:
        return True
    larger_half = max(_split_in_two(levels), key=len)
    return _measure_spread(larger_half) >= MIN_SPLIT_RATIO * spread


def _measure_shape_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the distance in dB between each pair of rows, at the offset that fits them best.

    A tone shifts the level that a spectrum was normalized by, and with it all the other bands.
    """
    differences = (first[:, None] - second).reshape(len(first), len(second), 2, -1)
    differences -= np.median(differences, axis=-1, keepdims=True)
    return np.median(np.abs(differences), axis=(-2, -1))


def _measure_spread(levels: np.ndarray) -> float:
    """Return the mean distance in dB between two different rows."""
    pair_count = len(levels) * (len(levels) - 1)
    return float(measure_level_distances(levels[:, None], levels).sum() / max(pair_count, 1))


def _split_in_two(levels: np.ndarray) -> list[np.ndarray]:
    from sklearn.cluster import AgglomerativeClustering

    clusters = AgglomerativeClustering(n_clusters=2).fit_predict(levels)
    return [levels[clusters == 0], levels[clusters == 1]]


def _sample_rows(rows: np.ndarray) -> np.ndarray:
    return rows[np.random.default_rng(0).permutation(len(rows))[:MAX_SAMPLED_FILES]]


def _average_by(groups: np.ndarray, points: np.ndarray) -> np.ndarray:
    totals = np.zeros((groups.max() + 1, points.shape[1]), points.dtype)
    np.add.at(totals, groups, points)
    return totals / np.bincount(groups)[:, None].astype(points.dtype)
