"""What a model made of a recording, window by window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

SWITCH_COST = 4.0  # the log probability that a change of scene must gain, in whole windows
CONFIDENT_PROBABILITY = 0.95  # from which a window keeps its scene, however short its segment
PROBABILITY_FLOOR = 1e-3


@dataclass(frozen=True, slots=True)
class WindowScore:
    start: float
    stop: float
    probabilities: np.ndarray
    familiarity: float
    is_silent: bool
    band: float
    abstains: bool = False  # it is digital silence, and the model was trained on none


@dataclass(frozen=True, slots=True)
class Hearing:
    """The windows of a recording, or of a stretch of one."""

    windows: Sequence[WindowScore]
    start: float
    stop: float

    @classmethod
    def of(cls, windows: Sequence[WindowScore]) -> Hearing:
        return cls(windows, windows[0].start, windows[-1].stop)

    @property
    def voting_windows(self) -> Sequence[WindowScore]:
        """The windows that do not abstain, or all of them if all do."""
        return [window for window in self.windows if not window.abstains] or self.windows

    @property
    def probabilities(self) -> np.ndarray:
        return np.mean([window.probabilities for window in self.voting_windows], axis=0)

    def is_unknown(self, min_familiarity: float) -> bool:
        if all(window.abstains for window in self.windows):
            return True
        return bool(np.mean([w.familiarity for w in self.voting_windows]) < min_familiarity)

    def each_window(self) -> list[Hearing]:
        return [Hearing.of([window]) for window in self.windows]

    def segments(self, is_unknown: Sequence[bool]) -> Iterator[Hearing]:
        """Yield runs of one scene, or of unknown windows. They meet halfway between windows."""
        start = self.start
        stop_index = 0
        for _, run in groupby(self._label_windows(np.array(is_unknown))):
            start_index = stop_index
            stop_index += len(list(run))
            stop = self.windows[stop_index - 1].stop
            if stop_index < len(self.windows):
                stop = (stop + self.windows[stop_index].start) / 2
            yield Hearing(self.windows[start_index:stop_index], start, stop)
            start = stop

    def _label_windows(self, is_unknown: np.ndarray) -> list[int]:
        """Return each window's smoothed scene index, or the scene count if it is unknown.

        Smoothing never changes a window that is confident or unknown.
        """
        probabilities = np.array([window.probabilities for window in self.windows])
        evidence = np.log(probabilities + PROBABILITY_FLOOR)
        best = probabilities.max(axis=1, keepdims=True)
        evidence[(best >= CONFIDENT_PROBABILITY) & (probabilities < best)] = -np.inf
        evidence[is_unknown] = -np.inf
        evidence = np.c_[evidence, np.where(is_unknown, 0, -np.inf)]

        # Windows that overlap repeat each other's evidence.
        first, second = self.windows[0], self.windows[:2][-1]
        overlap = (first.stop - first.start) / (second.start - first.start or 1)
        labels = np.array(steadiest(evidence, SWITCH_COST * max(overlap, 1)))

        # A segment is reported under its highest mean probability, which may be a neighbour's.
        for indices in np.split(np.arange(len(labels)), np.flatnonzero(np.diff(labels)) + 1):
            if not is_unknown[indices[0]]:
                labels[indices] = probabilities[indices].mean(axis=0).argmax()
        return labels.tolist()


def steadiest(evidence: np.ndarray, cost: float) -> list[int]:
    """The state at each step with the most evidence in all, less `cost` a change (Viterbi)."""
    totals, states = evidence[0], np.arange(evidence.shape[1])
    origins = np.empty(evidence.shape, np.int16)
    for step in range(1, len(evidence)):
        origins[step] = np.where(totals >= totals.max() - cost, states, totals.argmax())
        totals = np.maximum(totals, totals.max() - cost) + evidence[step]
    path = [int(totals.argmax())]
    for origin in origins[:0:-1]:
        path.append(int(origin[path[-1]]))
    return path[::-1]
