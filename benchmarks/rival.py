"""autrainer beside Earmark on one fold of ESC-10: accuracy against wall time, features included.

Two things favour autrainer. It is scored on the test fold as it trains, and its best score counts.
And it runs on one thread, whose time is divided by the cores, as if it used them all perfectly.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import psutil
import soundfile
import soxr
from joblib import cpu_count

from benchmarks.timing import command, show
from earmark.evaluation.spreadsheet import csv_text
from earmark.files import read_json, write_text
from earmark.project.yaml_files import read_yaml, yaml_text

PACKAGES = "autrainer==0.10.0", "torch==2.9.1", "torchvision==0.24.1", "torchaudio==2.9.1"
PACKAGES += ("numpy<2.4",)  # the last that its Numba runs on
FOLD, SECONDS = 5, 5
CLASSIFIER = "ModulationClassifier"
UNAUGMENTED = "-unaugmented"  # as the rival is
SYSTEMS = "modulation", "fusion", "pretrained", f"pretrained{UNAUGMENTED}", "cnn"
RECIPES: dict[str, dict[str, Any]] = {
    "Cnn10": {
        "rate": 32_000,
        "data": {
            "features_subdir": "log_mel_32k",
            "file_type": "npy",
            "file_handler": "autrainer.datasets.utils.NumpyFileHandler",
            "transform": {"type": "grayscale"},
        },
        # 30 epochs, with a score after each.
        "run": {"batch_size": 16, "learning_rate": 1e-3, "iterations": 600, "eval_frequency": 20},
    },
    "Whisper-FFNN-Small-T": {
        "rate": 16_000,
        "data": {
            "features_subdir": "default",
            "file_type": "wav",
            "file_handler": "autrainer.datasets.utils.AudioFileHandler",
            "transform": {"type": "raw"},
        },
        # One epoch, with two scores: each of its clips is padded to 30 s, so that takes hours.
        "run": {"batch_size": 4, "learning_rate": 5e-5, "iterations": 80, "eval_frequency": 40},
    },
}


def main(corpus: Path, folder: Path, names: list[str], minutes: float) -> None:
    """`corpus` has a `meta.csv` with folds. A rival whose curve is in `folder` is not run again."""
    rows = []
    for name in names or [*RECIPES, CLASSIFIER, *SYSTEMS]:
        if name not in RECIPES:
            figures = _classifier(corpus) if name == CLASSIFIER else _earmark(corpus, name)
            rows.append([f"Earmark: {name}", *figures, None])
            continue
        if not (curve := folder / name / "curve.csv").exists():
            _autrainer(corpus, folder, name, minutes)
        points = pd.read_csv(curve)
        seconds = points.core_seconds / cpu_count()
        best = points.accuracy.argmax()
        rows.append([f"autrainer: {name}", points.accuracy[best], seconds[best], seconds.max()])
    show(["System", "Best accuracy", "Seconds to it", "Seconds in all"], rows, digits=4)


def _classifier(corpus: Path) -> tuple[float, float]:
    started = time.perf_counter()
    script = Path(__file__).with_name("one_fold.py")
    accuracy = subprocess.check_output([sys.executable, script, corpus, str(FOLD)])
    return 100 * float(accuracy), time.perf_counter() - started


def _earmark(corpus: Path, name: str) -> tuple[float, float]:
    system = name.removesuffix(UNAUGMENTED)
    with TemporaryDirectory() as scratch:
        command(Path(), "earmark", "init", root := Path(scratch, "project"))
        command(root, "earmark", "systems", system)
        seconds, _ = command(root, "earmark", "data", "use", corpus)
        params = read_yaml(root / "params.yaml")
        params["data"]["folds"] = [f"fold{FOLD}"]
        if system != name:
            params[system]["augment"] = False
        write_text(root / "params.yaml", yaml_text(params))
        command(root, "earmark", "systems", system)
        seconds += command(root, "dvc", "repro", "-q", f"evaluate@{system}")[0]
        return 100 * read_json(root / "results" / system / "metrics.json")["accuracy"], seconds


def _autrainer(corpus: Path, folder: Path, model: str, minutes: float) -> None:
    if not (program := folder / "environment/bin/autrainer").exists():
        # autrainer does not support 3.14.
        command(Path(), "uv", "venv", "--python", "3.13", folder / "environment")
        command(Path(), "uv", "pip", "install", "--python", folder / "environment", *PACKAGES)
    _lay_out(corpus, root := folder / model, RECIPES[model]["rate"])
    _configure(root / "conf", model)
    before, curve = _busy(psutil.Process()), {}
    options: dict[str, Any] = {"cwd": root, "env": os.environ | {"OMP_NUM_THREADS": "1"}}
    if RECIPES[model]["data"]["file_type"] == "npy":
        subprocess.run([program, "preprocess"], stdout=subprocess.DEVNULL, **options, check=True)
    prepared = _busy(psutil.Process()) - before
    process = psutil.Popen([program, "train"], stdout=subprocess.DEVNULL, **options)
    while process.poll() is None and (busy := prepared + _busy(process)) < 60 * minutes:
        for path in root.glob("results/*/training/*/step_*/dev.yaml"):
            if path not in curve and path.stat().st_size:
                score = read_yaml(path)
                curve[path] = score["iteration"], round(busy), 100 * score["accuracy"]["all"]
                rows = [("step", "core_seconds", "accuracy"), *curve.values()]
                write_text(root / "curve.csv", csv_text(rows))
        with suppress(psutil.TimeoutExpired):
            process.wait(1)
    if process.poll() is None:
        process.kill()
    elif process.returncode:
        raise SystemExit(f"autrainer failed on {model}.")


def _busy(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:4])


def _lay_out(corpus: Path, root: Path, rate: int) -> None:
    """As WAV files of its own rate and of one length. That is not counted in its time."""
    listing = pd.read_csv(corpus / "meta.csv", sep="\t")
    (audio := root / "data/default").mkdir(parents=True, exist_ok=True)
    for number, filename in enumerate(listing.filename):
        waveform, own_rate = soundfile.read(corpus / filename)
        clip = np.resize(soxr.resample(waveform, own_rate, rate), SECONDS * rate)
        soundfile.write(audio / f"{number}.wav", clip, rate)
    listing["filename"], is_test = [f"{n}.wav" for n in listing.index], listing.fold == FOLD
    for part, rows in {"train": ~is_test, "dev": is_test, "test": is_test}.items():
        listing[rows].to_csv(root / f"data/{part}.csv", index=False)


def _configure(conf: Path, model: str) -> None:
    recipe, accuracy = RECIPES[model], "autrainer.metrics.Accuracy"
    run, chosen = recipe["run"], {"dataset": "ESC", "model": model, "scheduler": "Cosine"}
    files = {
        "dataset/ESC": recipe["data"]
        | {"id": "ESC", "_target_": "autrainer.datasets.BaseClassificationDataset", "path": "data"}
        | {"index_column": "filename", "target_column": "scene_label"}
        | {"criterion": "autrainer.criterions.CrossEntropyLoss"}
        | {"metrics": [accuracy], "tracking_metric": accuracy},
        "scheduler/Cosine": {"id": "Cosine", "T_max": run["iterations"], "step_frequency": "batch"}
        | {"_target_": "torch.optim.lr_scheduler.CosineAnnealingLR"},
        "config": {"defaults": ["_autrainer_", "_self_"], "hydra": {"sweeper": {"params": chosen}}}
        | {"results_dir": "results", "experiment_id": "rival", "seed": 1, "device": "cpu"}
        | {"training_type": "step", "save_frequency": run["iterations"], "progress_bar": False}
        | run,
    }
    for name, content in files.items():
        write_text(conf / f"{name}.yaml", yaml_text(content))
