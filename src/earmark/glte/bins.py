"""Features as quantile bins, and as one bitset of rows for each test that a tree can make."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.compiled import kernel
from earmark.errors import LimitError

BINS = 32
MAX_FEATURES = 2**16 // BINS  # a test is stored in 16 bits
QUANTILE_ROWS = 20_000
# A chunk of rows is voted on at once. At this size its bitsets stay in the processor's cache.
CHUNK_WORDS = 32


def quantile_edges(rows: np.ndarray) -> np.ndarray:
    """Edges that fill each feature's bins evenly: (features, BINS - 1)."""
    if rows.shape[1] > MAX_FEATURES:
        raise LimitError(f"A forest takes at most {MAX_FEATURES} features, not {rows.shape[1]}.")
    sample = rows[np.linspace(0, len(rows) - 1, min(len(rows), QUANTILE_ROWS)).astype(int)]
    # One SIMD sort is several times quicker than the selections of np.quantile.
    ordered, ranks = np.sort(np.ascontiguousarray(sample.T)), np.arange(len(sample))
    wanted = np.arange(1, BINS) / BINS * ranks[-1]
    return np.array([np.interp(wanted, ranks, values) for values in ordered], np.float32)


@dataclass(frozen=True)
class Binned:
    """Rows as bin numbers: (rows, features)."""

    bins: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, edges: np.ndarray) -> Binned:
        return cls(_digitize(np.ascontiguousarray(rows, np.float32), edges))

    def __len__(self) -> int:
        return len(self.bins)

    @cached_property
    def passes(self) -> np.ndarray:
        """The rows with bin <= b in feature f, as test f * BINS + b: (chunks, tests, words)."""
        chunks, words = chunking(len(self))
        # Unlike Numba, NumPy asks for huge pages.
        passes = np.empty((chunks, self.bins.shape[1] * BINS, words), np.uint64)
        _fill_passes(self.bins, passes)
        return passes


def chunking(rows: int) -> tuple[int, int]:
    """The number of chunks that hold so many rows, and the 64-bit words in each."""
    words = max(1, -(-rows // 64))
    return -(-words // CHUNK_WORDS), min(words, CHUNK_WORDS)


def bitsets(flags: np.ndarray) -> np.ndarray:
    """Pack (sets, rows) flags in the layout of `Binned.passes`: (sets, chunks, words)."""
    chunks, words = chunking(flags.shape[1])
    packed = np.packbits(flags, axis=1, bitorder="little")
    padded = np.zeros((len(flags), chunks * words * 8), np.uint8)
    padded[:, : packed.shape[1]] = packed
    return padded.view("<u8").reshape(len(flags), chunks, words)


@kernel
def _digitize(rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
    bins = np.empty(rows.shape, np.uint8)
    levels = np.ascontiguousarray(edges.T)
    for row in range(len(rows)):
        for feature in range(rows.shape[1]):
            below = np.int32(0)
            for level in range(BINS - 1):  # unrolled, so that SIMD runs across the features
                below = np.int32(below + (rows[row, feature] > levels[level, feature]))
            bins[row, feature] = below
    return bins


@kernel
def _fill_passes(bins: np.ndarray, passes: np.ndarray) -> None:
    _, tests, words = passes.shape
    marks = np.empty(tests, np.uint64)
    for word in range(len(passes) * words):
        rows = bins[word * 64 : (word + 1) * 64]
        marks[:] = 0
        for row in range(len(rows)):
            bit = np.uint64(1) << np.uint64(row)
            for feature in range(bins.shape[1]):
                marks[np.uint32(feature * BINS + rows[row, feature])] |= bit
        column = passes[word // words, :, word % words]
        for feature in range(bins.shape[1]):
            passed = np.uint64(0)
            for level in range(BINS):
                passed |= marks[feature * BINS + level]
                column[feature * BINS + level] = passed
