"""How inferred locations compare with the true ones, and how long inferring them takes."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import command, seconds, show
from earmark.audio.facts import AudioFacts
from earmark.audio.imprint import AMBIENCE_SIZE, Imprint
from earmark.corpus.findings import Findings
from earmark.corpus.places import link_files, partition_files
from earmark.corpus.reading import Reading
from earmark.corpus.recordings import Recording, RecordingSet
from earmark.corpus.sources import read_source
from earmark.evaluation.spreadsheet import csv_text
from earmark.files import read_json

SCENE_COUNT = 10
FILES_PER_LOCATION = 20
PEAKS_PER_FILE = 150


def compare_accuracy(
    corpus: Path, systems: Sequence[str], draw_count: int, scene_count: int
) -> None:
    """Score a corpus with its locations and without them. Each draw labels them at random."""
    recordings = read_source(corpus, Reading()).recordings
    labellings = {"as given": recordings}
    if draw_count:
        labellings = {
            f"draw {draw}": _draw_labels(recordings, scene_count, draw)
            for draw in range(draw_count)
        }
    rows = []
    with TemporaryDirectory() as scratch:
        root = Path(scratch, "project")
        command(Path(scratch), "earmark", "init", root)
        command(root, "earmark", "systems", *systems)
        for name, labelled in labellings.items():
            declared = _measure_accuracy(root, labelled, systems, with_locations=True)
            inferred = _measure_accuracy(root, labelled, systems, with_locations=False)
            rows += [[name, system, declared[system], inferred[system]] for system in systems]
    show(["Labels", "System", "True locations, %", "Inferred, %"], rows)


def time_clustering(file_count: int) -> None:
    """Time the inference alone, on random fingerprints, at `file_count` files and a tenth of it."""

    def infer_locations(found: Findings) -> None:
        found = replace(found, notes=[])
        link_files(found)
        partition_files(found)

    infer_locations(_make_findings(500))  # This loads the libraries and the compiled code.
    rows = []
    for count in (file_count // 10, file_count):
        found = _make_findings(count)
        rows.append([count, seconds(lambda f=found: infer_locations(f), repeats=1, warm=False)])
    show(["Files", "Seconds"], rows)


def _draw_labels(recordings: Sequence[Recording], scene_count: int, seed: int) -> list[Recording]:
    locations = sorted({recording.location for recording in recordings})
    numbers = np.random.default_rng(seed).permutation(len(locations)) % scene_count
    scenes = {location: f"s{number}" for location, number in zip(locations, numbers, strict=True)}
    return [replace(recording, scene=scenes[recording.location]) for recording in recordings]


def _measure_accuracy(
    root: Path, recordings: Sequence[Recording], systems: Sequence[str], *, with_locations: bool
) -> dict[str, float]:
    """Import the recordings under names that hide their locations, and train on new folds."""
    with TemporaryDirectory() as source:
        rows = [("filename", "scene_label", "identifier")]
        for index, recording in enumerate(recordings):
            filename = f"{index}{recording.path.suffix}"
            shutil.copyfile(recording.path, Path(source, filename))
            rows.append((filename, recording.scene, recording.location if with_locations else ""))
        Path(source, "meta.csv").write_text(csv_text(rows), encoding="utf-8")
        command(root, "earmark", "data", "use", source)
    command(root, "dvc", "repro", "evaluate")
    metrics = {system: read_json(root / "results" / system / "metrics.json") for system in systems}
    return {system: 100 * metrics[system]["accuracy"] for system in systems}


def _make_findings(file_count: int) -> Findings:
    rng = np.random.default_rng(0)
    location_spectra = rng.normal(0, 3, (file_count // FILES_PER_LOCATION + 1, AMBIENCE_SIZE))
    recordings = []
    facts = {}
    for index in range(file_count):
        location = index // FILES_PER_LOCATION
        spectrum = location_spectra[location] + rng.normal(0, 1, AMBIENCE_SIZE)
        peaks = rng.integers(1, [300, 256, 500], (PEAKS_PER_FILE, 3), dtype=np.int32)
        imprint = Imprint(spectrum.astype(np.float16), peaks[np.argsort(peaks[:, 0])], band=8000)
        filename = f"{index}.wav"
        recordings.append(Recording(filename, Path(filename), f"s{location % SCENE_COUNT}"))
        facts[filename] = AudioFacts(
            rate=16_000,
            channels=1,
            codec="pcm_s16le",
            seconds=5,
            digest=filename,
            level_db=-30,
            imprint=imprint,
        )
    return Findings(RecordingSet(tuple(recordings)), facts)
