"""Find files that hold the same audio, though it was re-encoded, resampled, filtered or cut.

Three nearby peaks of a spectrogram make a key. Where two files share a key, their other peaks
must coincide too. Sorting the keys brings such files together, so no file is tried against all.
"""

from collections.abc import Sequence

import numpy as np

from earmark.compiled import kernel

FRAME, BIN, STRENGTH = range(3)  # a peak's columns
KEY_FRAMES, KEY_BINS = 32, 63  # how far a key's other peaks may lie from its first
PLACE_BITS = 33  # a key ends in the number of its first peak
RIVALS = 2  # of the files with one key, each is tried against the next few
CONTEXT_FRAMES = 128  # on each side of a shared key
# What must coincide. A brief sound, such as a bark, has fewer moments and needs a larger share.
MIN_PEAKS, MIN_MOMENTS, MIN_SHARE = 12, 6, 0.4
BRIEF_MOMENTS, BRIEF_SHARE = 3, 0.7


def near_copies(peaks: Sequence[np.ndarray]) -> np.ndarray:
    """Given each file's peaks, number the files so that copies share a number."""
    starts = np.cumsum([0, *map(len, peaks)])
    joined = np.concatenate(peaks)
    keys = _keys(joined, starts)
    keys.sort()
    files = np.repeat(np.arange(len(peaks), dtype=np.int32), np.diff(starts))
    return _link(keys, joined, starts, files)


@kernel
def _keys(peaks: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each peak, with each two of the three strongest that soon follow it."""
    keys, count = np.empty(3 * len(peaks), np.int64), 0
    strengths, offsets = np.empty(3, np.int64), np.empty(3, np.int64)
    for file in range(len(starts) - 1):
        for first in range(starts[file], starts[file + 1]):
            strengths[:] = 0
            for other in range(first + 1, starts[file + 1]):
                later = peaks[other, FRAME] - peaks[first, FRAME]
                higher = peaks[other, BIN] - peaks[first, BIN]
                if later >= KEY_FRAMES:
                    break
                if later > 1 and abs(higher) <= KEY_BINS and peaks[other, STRENGTH] > strengths[0]:
                    strengths[0] = peaks[other, STRENGTH]
                    offsets[0] = (higher + KEY_BINS) << 4 | later // 2
                    for n in range(2):  # keeps the weakest in front
                        if strengths[n] > strengths[n + 1]:
                            strengths[n], strengths[n + 1] = strengths[n + 1], strengths[n]
                            offsets[n], offsets[n + 1] = offsets[n + 1], offsets[n]
            for a, b in (0, 1), (0, 2), (1, 2):
                if strengths[a]:
                    pair = min(offsets[a], offsets[b]) << 11 | max(offsets[a], offsets[b])
                    keys[count] = (peaks[first, BIN] << 22 | pair) << PLACE_BITS | first
                    count += 1
    return keys[:count]


@kernel
def _link(keys: np.ndarray, peaks: np.ndarray, starts: np.ndarray, files: np.ndarray) -> np.ndarray:
    leaders = np.arange(len(starts) - 1)
    for at in range(len(keys)):
        for rival in range(at + 1, min(at + 1 + RIVALS, len(keys))):
            if keys[at] >> PLACE_BITS != keys[rival] >> PLACE_BITS:
                break
            a, b = keys[at] % 2**PLACE_BITS, keys[rival] % 2**PLACE_BITS
            one, other = _leader(leaders, files[a]), _leader(leaders, files[b])
            if one != other and _coincide(
                peaks[starts[files[a]] : starts[files[a] + 1]],
                peaks[starts[files[b]] : starts[files[b] + 1]],
                peaks[a, FRAME],
                peaks[b, FRAME],
            ):
                leaders[max(one, other)] = min(one, other)
    return np.array([_leader(leaders, file) for file in range(len(leaders))])


@kernel
def _leader(leaders: np.ndarray, file: int) -> int:
    while leaders[file] != file:
        leaders[file] = leaders[leaders[file]]
        file = leaders[file]
    return file


@kernel
def _coincide(one: np.ndarray, other: np.ndarray, here: int, there: int) -> bool:
    """Whether two files' peaks fall together, around a frame of each."""
    before = min(CONTEXT_FRAMES, here - one[0, FRAME], there - other[0, FRAME])
    after = min(CONTEXT_FRAMES, one[-1, FRAME] - here, other[-1, FRAME] - there)
    one = _between(one, here - before, here + after)
    other = _between(other, there - before, there + after)
    matches, moments, last, first = 0, 0, -CONTEXT_FRAMES, 0
    for peak in range(len(one)):
        frame = one[peak, FRAME] - here + there
        while first < len(other) and other[first, FRAME] < frame - 1:
            first += 1
        for match in range(first, len(other)):
            if other[match, FRAME] > frame + 1:
                break
            if abs(other[match, BIN] - one[peak, BIN]) <= 1:
                matches += 1
                if frame > last + 2:  # one click has many peaks, and proves little
                    moments, last = moments + 1, frame
                break
    share = MIN_SHARE if moments >= MIN_MOMENTS else BRIEF_SHARE
    needed = max(MIN_PEAKS, share * np.sqrt(len(one) * len(other)))
    return matches >= needed and moments >= BRIEF_MOMENTS


@kernel
def _between(peaks: np.ndarray, first: int, last: int) -> np.ndarray:
    frames = peaks[:, FRAME]
    return peaks[np.searchsorted(frames, first) : np.searchsorted(frames, last + 1)]
