"""The fixed conditions under which `earmark stress` hears the test clips."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from earmark.audio import degrade
from earmark.audio.samples import resampled


@dataclass(frozen=True)
class Heard:
    """One test clip, and what a condition may do with it."""

    waveform: np.ndarray
    rate: int
    rng: Generator
    other: np.ndarray  # another test clip


@dataclass(frozen=True)
class Condition:
    name: str
    title: str
    apply: Callable[[Heard], np.ndarray]
    is_untrained: bool = False  # augmentation never uses this kind, or this strength


def _stored(waveform: np.ndarray) -> np.ndarray:
    return np.rint(waveform * 2**15) / 2**15


def _as_8_khz_file(clip: Heard) -> np.ndarray:
    narrow = _stored(np.concatenate(list(resampled([clip.waveform], clip.rate, 8000))))
    return np.resize(np.concatenate(list(resampled([narrow], 8000, clip.rate))), len(clip.waveform))


def _with_hum(clip: Heard) -> np.ndarray:
    turns = 2 * np.pi * 50 * np.arange(len(clip.waveform)) / clip.rate
    hum = sum(np.sin(n * turns + clip.rng.uniform(0, 7)) / n for n in range(1, 8))
    return degrade.mixed(clip.waveform, np.asarray(hum), below_db=10)


def _device(spread_db: float) -> Callable[[Heard], np.ndarray]:
    return lambda c: degrade.through_device(c.waveform, c.rate, c.rng, spread_db=spread_db)


def _noise(below_db: float) -> Callable[[Heard], np.ndarray]:
    return lambda c: degrade.with_noise(c.waveform, c.rate, c.rng, below_db=below_db)


RECORDED = Condition("recorded", "As recorded", lambda clip: clip.waveform)
CONDITIONS = (
    RECORDED,
    Condition("microphone", "Another microphone", _device(5)),
    Condition(
        "quiet", "30 dB quieter", lambda c: _stored(degrade.amplified(c.waveform, decibels=-30))
    ),
    Condition("noise", "Noise 15 dB below", _noise(15)),
    Condition("8_khz", "An 8 kHz file", _as_8_khz_file),
    Condition("poor_microphone", "A very poor microphone", _device(12), True),
    Condition("loud_noise", "Noise 3 dB below", _noise(3), True),
    Condition(
        *("other_sound", "Another clip 15 dB below"),
        *(lambda c: degrade.mixed(c.waveform, c.other, below_db=15), True),
    ),
    Condition("hum", "Mains hum 10 dB below", _with_hum, True),
    Condition(
        *("hall", "A hall's 1.5 s of echo"),
        *(lambda c: degrade.reverberated(c.waveform, c.rate, c.rng, seconds=1.5), True),
    ),
    Condition(
        *("codec", "Opus at 8 kbit/s"),
        *(lambda c: degrade.through_codec(c.waveform, c.rate, kilobits=8), True),
    ),
)
