"""Background noise by minimum statistics (Martin, 2001), and its subtraction.

The constants suit frames 25 ms apart: the minimum spans 8 sub-windows of 8 frames, or 1.6 s.
"""

import numpy as np
from numba import njit

f32 = np.float32

SUB_WINDOWS = 8
SUB_WINDOW_FRAMES = 8
WINDOW_FRAMES = SUB_WINDOWS * SUB_WINDOW_FRAMES
# Martin's M(D), for a window and for a sub-window.
WINDOW_M, SUB_WINDOW_M = 0.846, 0.58
MOST_SMOOTHING, LEAST_SMOOTHING, MOST_MOMENT_SMOOTHING = 0.94, 0.15, 0.7
# Keeps ratios finite and squares normal in digital silence.
TINY = f32(1e-12)

kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "nsz", "nnan"})


def subtract_noise(power: np.ndarray, *, floor: float) -> np.ndarray:
    """Take the noise out of a (frames, bins) spectrum, keeping at least `floor` of each bin."""
    cleaned = estimate_noise(power)
    np.subtract(power, cleaned, out=cleaned)
    return np.maximum(cleaned, f32(floor) * power, out=cleaned)


def estimate_noise(power: np.ndarray) -> np.ndarray:
    """The noise power in each frame and bin."""
    # One frame is too erratic a start: its dips would hold the minimum for a whole window.
    return _follow_minima(power, power[:SUB_WINDOW_FRAMES].mean(axis=0) + TINY)


@kernel
def _follow_minima(power: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    frames, bins = power.shape
    noise = np.empty_like(power)
    floor, mean, square = smooth.copy(), smooth.copy(), smooth * smooth
    spread = np.empty(bins, f32)
    minimum, sub_minimum = np.full(bins, f32(1e30)), np.full(bins, f32(1e30))
    past_minima = np.full((SUB_WINDOWS, bins), f32(1e30))
    is_local_minimum = np.zeros(bins, np.bool_)
    correction = 1.0

    for t in range(frames):
        mismatch = smooth.sum() / (power[t].sum() + TINY) - 1
        correction = 0.7 * correction + 0.3 * max(1 / (1 + mismatch**2), 0.7)
        _smooth(power[t], floor, f32(MOST_SMOOTHING * correction), smooth, mean, square, spread)
        mean_spread = spread.sum() / bins
        inflation = f32(1 + 2.12 * np.sqrt(mean_spread))

        step = t % SUB_WINDOW_FRAMES
        inside = 0 < step < SUB_WINDOW_FRAMES - 1
        for k in range(bins):
            level = smooth[k] * inflation
            candidate = level * _bias(spread[k], WINDOW_FRAMES, WINDOW_M)
            sub_candidate = level * _bias(spread[k], SUB_WINDOW_FRAMES, SUB_WINDOW_M)
            lower = candidate < minimum[k]
            minimum[k] = min(candidate, minimum[k])
            sub_minimum[k] = sub_candidate if lower else sub_minimum[k]
            is_local_minimum[k] = inside if lower else is_local_minimum[k]

        if step == SUB_WINDOW_FRAMES - 1:
            for k in range(bins):
                past_minima[t // SUB_WINDOW_FRAMES % SUB_WINDOWS, k] = minimum[k]
            _close_sub_window(past_minima, sub_minimum, is_local_minimum, mean_spread, floor)
            minimum[:] = 1e30
        elif inside:
            for k in range(bins):
                floor[k] = min(floor[k], sub_minimum[k])
        for k in range(bins):
            noise[t, k] = floor[k]
    return noise


@kernel
def _smooth(
    frame: np.ndarray,
    floor: np.ndarray,
    most: np.float32,
    smooth: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    spread: np.ndarray,
) -> None:
    """Smooth optimally, and update `spread`: the inverse of the equivalent degrees of freedom."""
    for k in range(len(frame)):
        excess = min(smooth[k] / floor[k], f32(1e6)) - f32(1)
        alpha = max(most / (f32(1) + excess * excess), f32(LEAST_SMOOTHING))
        level = alpha * smooth[k] + (f32(1) - alpha) * (frame[k] + TINY)
        beta = min(alpha * alpha, f32(MOST_MOMENT_SMOOTHING))
        first = beta * mean[k] + (f32(1) - beta) * level
        second = beta * square[k] + (f32(1) - beta) * level * level
        variance = max(second - first * first, f32(0))
        smooth[k], mean[k], square[k] = level, first, second
        spread[k] = min(variance / (f32(2) * floor[k] * floor[k]), f32(0.5))


@kernel
def _bias(spread: np.float32, frames: int, m: float) -> np.float32:
    """How far the minimum of so many frames lies below their mean."""
    return f32(1) + f32(2 * (frames - 1) * (1 - m)) * spread / (f32(1) - f32(2 * m) * spread)


@kernel
def _close_sub_window(
    past_minima: np.ndarray,
    sub_minimum: np.ndarray,
    is_local_minimum: np.ndarray,
    mean_spread: float,
    floor: np.ndarray,
) -> None:
    """Take the window's minimum, or a nearby local one so that rising noise is followed sooner."""
    slope = (
        8 if mean_spread < 0.03 else 4 if mean_spread < 0.05 else 2 if mean_spread < 0.06 else 1.2
    )
    floor[:] = 1e30
    for past in past_minima:
        for k in range(len(floor)):
            floor[k] = min(floor[k], past[k])
    for k in range(len(floor)):
        if is_local_minimum[k] & (floor[k] < sub_minimum[k]) & (sub_minimum[k] < slope * floor[k]):
            floor[k] = sub_minimum[k]
            past_minima[:, k] = sub_minimum[k]
    is_local_minimum[:] = False
