"""A seeded generator of synthetic scenes, in the DCASE 2017 layout.

A scene is a background spectrum and a mix of events. Each location bends both and colours all
that is heard there, so clips of one location resemble each other more than their scene.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.fft
import soundfile
from joblib import Parallel, delayed
from tqdm import tqdm

from earmark.corpus.dcase_layout import SETUP
from earmark.corpus.store import mark_synthetic, need_space, write_rows

SCENES = (
    *("beach", "bus", "cafe/restaurant", "car", "city_center", "forest_path", "grocery_store"),
    *("home", "library", "metro_station", "office", "park", "residential_area", "train", "tram"),
)
FOLDS = 4
EVENT_KINDS = 24
SPECTRUM_KNOTS = 12
SCENE_DB, LOCATION_DB, CLIP_DB = 4.0, 3.0, 1.0


@dataclass(frozen=True)
class DemoSize:
    scenes: int
    locations: int  # of each scene
    clips: int  # at each location
    evaluation_locations: int
    evaluation_clips: int
    seconds: int = 10
    rate: int = 44_100
    channels: int = 2


SIZES = {
    "tiny": DemoSize(3, 8, 2, 2, 2, seconds=2, rate=8000, channels=1),
    "small": DemoSize(15, 8, 4, 3, 2, seconds=4, rate=16_000),
    "tenth": DemoSize(15, 8, 4, 3, 4),
    "full": DemoSize(15, 13, 24, 6, 18),
}


def generate(folder: Path, size: DemoSize, *, seed: int = 0) -> dict[str, Path]:
    """Write a development and an evaluation set, and return their folders."""
    development, evaluation = folder / "development", folder / "evaluation"
    scenes = [*SCENES, *(f"scene_{n}" for n in range(len(SCENES), size.scenes))][: size.scenes]
    places = range(size.scenes * size.locations)
    unseen = range(len(places), len(places) + size.scenes * size.evaluation_locations)
    starts = range(0, size.clips * size.seconds, size.seconds)
    named = {p: [f"audio/s{p:03}_{t}_{t + size.seconds}.wav" for t in starts] for p in places}
    numbers = np.random.default_rng(seed).permutation(len(unseen) * size.evaluation_clips) + 1
    anonymous = {
        place: [f"audio/{number}.wav" for number in row]
        for place, row in zip(unseen, numbers.reshape(len(unseen), -1), strict=True)
    }

    def listed(clips: dict[int, list[str]]) -> list[list[str]]:
        return [[name, scenes[p % size.scenes], f"s{p:03}"] for p in clips for name in clips[p]]

    write_rows(development / "meta.txt", listed(named))
    for fold in range(FOLDS):
        tested = {
            p: named[p] for p in places if (p // size.scenes + p % size.scenes) % FOLDS == fold
        }
        trained = {p: named[p] for p in places if p not in tested}
        for side, clips, columns in (
            ("train", trained, 2),
            ("test", tested, 1),
            ("evaluate", tested, 2),
        ):
            rows = [row[:columns] for row in listed(clips)]
            write_rows(development / SETUP / f"fold{fold + 1}_{side}.txt", rows)
    for side, columns in ("test", 1), ("evaluate", 2):
        write_rows(evaluation / SETUP / f"{side}.txt", [row[:columns] for row in listed(anonymous)])

    paths: dict[int, list[Path]] = {}
    for target, clips in (development, named), (evaluation, anonymous):
        mark_synthetic(target)
        (target / "audio").mkdir(exist_ok=True)
        paths |= {place: [target / name for name in names] for place, names in clips.items()}
    count = len(places) * size.clips + len(numbers)
    need_space(folder, count * size.seconds * size.rate * size.channels * 2)
    jobs = (delayed(_record_location)(place, files, size, seed) for place, files in paths.items())
    done = Parallel(-1, prefer="threads", return_as="generator")(jobs)
    list(tqdm(done, "Generating synthetic audio", len(paths), unit="location", delay=2))
    return {"development": development, "evaluation": evaluation}


def _record_location(place: int, paths: list[Path], size: DemoSize, seed: int) -> None:
    scene_rng = np.random.default_rng([seed, 1, place % size.scenes])
    rng = np.random.default_rng([seed, 2, place])
    samples = size.seconds * size.rate
    background = _gain(scene_rng, SCENE_DB, samples) / np.sqrt(np.arange(samples // 2 + 1) + 50)
    background *= 0.01 * np.sqrt(samples / 2 / np.square(background).sum())
    colouring = _gain(rng, LOCATION_DB, samples) * 10 ** (rng.normal(0, 4) / 20)
    liking = scene_rng.dirichlet(np.full(EVENT_KINDS, 0.25)) * rng.lognormal(0, 0.8, EVENT_KINDS)
    events_per_second = scene_rng.uniform(0.5, 1.5) * rng.lognormal(0, 0.3)

    for path in paths:
        events = np.zeros((size.channels, samples), np.float32)
        count = rng.poisson(events_per_second * size.seconds)
        for kind in rng.choice(EVENT_KINDS, count, p=liking / liking.sum()):
            start = rng.integers(samples)
            sound = _event(np.random.default_rng([seed, 3, kind]), rng, size.rate)[
                : samples - start
            ]
            events[:, start : start + len(sound)] += rng.uniform(0.3, 1, (size.channels, 1)) * sound
        noise = scipy.fft.rfft(rng.standard_normal(events.shape, np.float32))
        spectrum = noise * (background * _gain(rng, CLIP_DB, samples)) + scipy.fft.rfft(events)
        waveform = scipy.fft.irfft(spectrum * colouring, samples)
        soundfile.write(path, np.clip(waveform.T, -1, 1), size.rate, "PCM_16")


def _gain(rng: np.random.Generator, decibels: float, samples: int) -> np.ndarray:
    """A smooth random gain for each frequency of a real FFT."""
    bins = samples // 2 + 1
    knots = np.geomspace(bins / 200, bins, SPECTRUM_KNOTS)
    gains = 10 ** (rng.normal(0, decibels, SPECTRUM_KNOTS) / 20)
    return np.interp(np.arange(bins), knots, gains).astype(np.float32)


def _event(kind_rng: np.random.Generator, rng: np.random.Generator, rate: int) -> np.ndarray:
    """A gliding, pulsing tone that is more or less rough."""
    pitch = 120 * 2 ** (kind_rng.uniform(0, 3.5) + rng.normal(0, 0.1))
    seconds = kind_rng.uniform(0.15, 0.9) * rng.uniform(0.8, 1.25)
    glide, pulses, roughness = kind_rng.uniform([-0.4, 0, 0], [0.4, 14, 1])
    time = np.arange(int(seconds * rate)) / rate
    drift = rng.normal(0, 60 * roughness**2 / np.sqrt(rate), len(time))
    phase = np.cumsum(2 * np.pi * pitch / rate * 2 ** (glide * time / seconds) + drift)
    tone = np.sin(phase) + kind_rng.uniform(0, 0.7) * np.sin(2 * phase)
    envelope = np.sin(np.pi * time / seconds) * (1 + np.cos(2 * np.pi * pulses * time))
    return rng.lognormal(np.log(0.008), 0.5) * envelope * tone
