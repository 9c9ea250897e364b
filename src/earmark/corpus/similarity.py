"""Compare files by their long-term spectra, which depend mostly on the location and the device.

A spectrum array has one row for each file: its mean spectrum, then its noise floor, in dB. The
row of a silent file is NaN. docs/method.md explains the thresholds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.audio.facts import AudioFacts
from earmark.audio.imprint import AMBIENCE_SIZE, BAND_EDGES, FRAME, RATE

MEAN_SPECTRUM = 0
NOISE_FLOOR = 1
BAND_COUNT = AMBIENCE_SIZE // 2
BANDS_PER_WIDE_BAND = 8
MIN_WIDE_BANDS = 5
COMPONENT_COUNT = 60
COHORT_SIZE = 8
MAX_COHORT_CANDIDATES = 2000
MAX_EXACT_SEARCH_FILES = 2000

SAME_LOCATION_DB = 2.0  # the largest `measure_level_distances` between files of one location
SAME_LOCATION_DISTANCE = 1.0  # the largest distance between their unit-length embeddings
# Embeddings are noisy in short clips, so levels alone decide if they are this close, both in dB
# and as a fraction of the scene's spread.
IDENTICAL_LEVELS_DB = 0.6
IDENTICAL_LEVELS_FRACTION = 0.33


@dataclass(frozen=True)
class SpectrumFeatures:
    """Descriptions of each file's spectra."""

    embeddings: np.ndarray  # unit vectors that separate the locations within a scene
    levels: np.ndarray  # the spectra in wide bands, in dB, for distances on an absolute scale
    scene_spreads: np.ndarray  # the median level distance from the centre of the file's scene

    @classmethod
    def from_spectra(cls, spectra: np.ndarray, scenes: np.ndarray, bandwidth_hz: float) -> Self:
        """Use the bands below `bandwidth_hz`. A silent file has a zero embedding and NaN levels."""
        band_count = np.searchsorted(BAND_EDGES[1:] * RATE / FRAME, bandwidth_hz, side="right")
        wide_band_count = max(int(band_count) // BANDS_PER_WIDE_BAND, MIN_WIDE_BANDS)
        bands = spectra.reshape(len(spectra), 2, BAND_COUNT)
        bands = bands[..., : wide_band_count * BANDS_PER_WIDE_BAND]

        levels = bands.reshape(len(spectra), 2, wide_band_count, BANDS_PER_WIDE_BAND).mean(axis=-1)
        levels -= np.median(levels, axis=-1, keepdims=True)
        is_audible = ~np.isnan(spectra[:, 0])
        embeddings = np.zeros((len(spectra), 2, COMPONENT_COUNT), np.float32)
        if is_audible.sum() > 1:
            for part in (MEAN_SPECTRUM, NOISE_FLOOR):
                audible = _embed_spectra(bands[is_audible, part], scenes[is_audible])
                embeddings[is_audible, part, : audible.shape[1]] = audible
        embeddings = normalize_rows(embeddings.reshape(len(spectra), -1))
        levels = levels.reshape(len(spectra), -1)
        scene_spreads = np.zeros(len(spectra))
        for scene in np.unique(scenes[is_audible]):
            scene_levels = levels[is_audible & (scenes == scene)]
            distances = measure_level_distances(scene_levels, scene_levels.mean(axis=0))
            scene_spreads[scenes == scene] = np.median(distances)
        return cls(embeddings, levels, scene_spreads)

    def are_similar(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return whether each pair of files, given by index, sounds like one location."""
        distances = np.linalg.norm(self.embeddings[first] - self.embeddings[second], axis=-1)
        level_distances = measure_level_distances(self.levels[first], self.levels[second])
        is_close = (distances < SAME_LOCATION_DISTANCE) & (level_distances < SAME_LOCATION_DB)
        limits = IDENTICAL_LEVELS_FRACTION * self.scene_spreads[first]
        return is_close | (level_distances < np.minimum(limits, IDENTICAL_LEVELS_DB))


def stack_spectra(facts: Sequence[AudioFacts]) -> np.ndarray:
    spectra = np.full((len(facts), AMBIENCE_SIZE), np.nan, np.float32)
    for row, fact in zip(spectra, facts, strict=True):
        if fact.imprint and len(fact.imprint.ambience):
            row[:] = fact.imprint.ambience
    return spectra


def estimate_shared_bandwidth(facts: Sequence[AudioFacts]) -> float:
    """Return the frequency that nearly all files reach. Above it, formats differ, not locations."""
    return float(np.quantile([fact.band for fact in facts], 0.05, method="lower"))


def measure_level_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the median difference in dB over the last axis, which ignores a tone or a hum."""
    return np.median(np.abs(first - second), axis=-1)


def find_similar_files(
    *,
    reference_spectra: np.ndarray,
    reference_scenes: np.ndarray,
    query_spectra: np.ndarray,
    query_scenes: np.ndarray,
    bandwidth_hz: float,
) -> dict[int, int]:
    """Map each query file that sounds like a reference file of its scene to that file's index."""
    scenes = np.concatenate([reference_scenes, query_scenes])
    spectra = np.concatenate([reference_spectra, query_spectra])
    features = SpectrumFeatures.from_spectra(spectra, scenes, bandwidth_hz)
    matches: dict[int, int] = {}
    for scene in np.intersect1d(reference_scenes, query_scenes):
        references = np.flatnonzero(reference_scenes == scene)
        query_indices = np.flatnonzero(query_scenes == scene)
        queries = query_indices + len(reference_scenes)
        nearest = find_nearest(features.embeddings, queries, references)
        is_similar = features.are_similar(queries, nearest)
        matches |= zip(
            query_indices[is_similar].tolist(), nearest[is_similar].tolist(), strict=True
        )
    return matches


def find_nearest(points: np.ndarray, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return the nearest of `candidates` to each of `queries`. All are indices of `points`."""
    from sklearn.metrics import pairwise_distances_argmin

    return candidates[pairwise_distances_argmin(points[queries], points[candidates])]


def find_neighbour_pairs(points: np.ndarray, indices: np.ndarray, count: int) -> np.ndarray:
    """Pair each of `indices` with its `count` nearest others among them: (pairs, 2).

    A large set is searched cell by cell, which keeps the time nearly linear.
    """
    from sklearn.neighbors import NearestNeighbors

    pairs = [np.empty((0, 2), np.intp)]
    for cell in _split_into_cells(points, indices):
        if neighbour_count := min(count, len(cell) - 1):
            search = NearestNeighbors(n_neighbors=neighbour_count, algorithm="brute")
            neighbours = search.fit(points[cell]).kneighbors(return_distance=False)
            pairs.append(np.column_stack([cell.repeat(neighbour_count), cell[neighbours.ravel()]]))
    return np.concatenate(pairs)


def quantize_points(points: np.ndarray, cell_count: int) -> np.ndarray:
    """Return a cell index for each point, so that each cell is compact and none is very large."""
    from sklearn.cluster import BisectingKMeans

    # A little noise lets k-means split identical points, such as those of silent files.
    jitter = np.random.default_rng(0).normal(0, 1e-4, points.shape).astype(points.dtype)
    k_means = BisectingKMeans(cell_count, bisecting_strategy="largest_cluster", random_state=0)
    return k_means.fit_predict(points + jitter)


def normalize_rows(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)


def _split_into_cells(points: np.ndarray, indices: np.ndarray) -> Iterator[np.ndarray]:
    if len(indices) <= MAX_EXACT_SEARCH_FILES:
        yield indices
        return
    cells = quantize_points(points[indices], len(indices) // MAX_EXACT_SEARCH_FILES + 1)
    for cell in np.unique(cells):
        yield indices[cells == cell]


def _embed_spectra(spectra: np.ndarray, scenes: np.ndarray) -> np.ndarray:
    """Partly whiten by PCA, subtract each file's cohort and its scene's mean, and normalize."""
    from sklearn.decomposition import PCA
    from sklearn.neighbors import NearestNeighbors

    spectra = spectra - spectra.mean(axis=1, keepdims=True)
    pca = PCA(min(COMPONENT_COUNT, *spectra.shape), svd_solver="covariance_eigh")
    with np.errstate(invalid="ignore"):  # Identical files have no variance to explain.
        points = pca.fit_transform(spectra)
    variances = pca.explained_variance_
    points /= (variances + variances.sum() / 1000 + 1e-9) ** 0.25

    # The nearest files of other scenes are from other locations, so what a file shares with them,
    # such as its device, does not identify its own.
    directions = normalize_rows(points)
    order = np.random.default_rng(0).permutation(len(points))
    residuals = points.copy()
    for scene in np.unique(scenes):
        is_in_scene = scenes == scene
        candidates = order[~is_in_scene[order]][:MAX_COHORT_CANDIDATES]
        if len(candidates) > COHORT_SIZE:
            search = NearestNeighbors(n_neighbors=COHORT_SIZE, algorithm="brute")
            search.fit(directions[candidates])
            cohorts = candidates[search.kneighbors(directions[is_in_scene], return_distance=False)]
            centres = points[cohorts].mean(axis=1)
            # Subtracting a cohort that does not resemble the file would only add noise.
            cosines = np.sum(normalize_rows(centres) * directions[is_in_scene], axis=1)
            residuals[is_in_scene] -= centres * np.maximum(cosines, 0)[:, None]
        residuals[is_in_scene] -= residuals[is_in_scene].mean(axis=0)
    return normalize_rows(residuals)
