"""Write `0.2.0.tar.xz`. This script runs on that release's source and tests: see README.md."""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

from projects import cli, commit, new_project, run, run_stages, set_params
from sounds import listed_corpus, noise, tone, write

from earmark.learners import kernel

SAMPLE_RATE = 4000
SCENES = ("bus", "cafe/restaurant", "park")
SMALL_PARAMS = {
    "glte.fast.deals": 1,
    "cnn.filters": 4,
    "acnn.filters": 4,
    "baseline_logmel.bands": 10,
}
AUTHOR = {
    "lastname": "Test",
    "firstname": "A",
    "email": "test@example.com",
    "affiliation": {"abbreviation": "Lab", "institute": "Lab"},
}
CUSTOM_MODULE = """\
import numpy as np


def compute_bands(waveform, sample_rate):
    spectrum = np.abs(np.fft.rfft(waveform))[:2000]
    return np.log(spectrum.reshape(20, -1).max(axis=1))


def build_network(shape, scene_count):
    import keras

    layers = [keras.layers.Dense(8, "relu"), keras.layers.Dense(scene_count)]
    return keras.Sequential([keras.Input(shape), *layers])
"""
CUSTOM_SYSTEMS = {
    "linear": {
        "input": "lab.compute_bands",
        "classifier": "sklearn.linear_model.LogisticRegression",
    },
    "perceptron": {"input": "lab.compute_bands", "network": "lab.build_network", "epochs": 20},
    "combined": {"fuse": {"linear": 1, "perceptron": 0.5}},
}
STORED_SYSTEMS = (
    "cnn",
    "acnn",
    "cnn_plus",
    "modulation",
    "fusion",
    "dropcnn",
    "dropcnn_partial",
    "baseline2017",
    *CUSTOM_SYSTEMS,
)
# One whole span and one clip of a longer span get a new label, and one span is dropped.
DECISIONS = """\
filename,scene_label,decision
day0_0.wav@0-1.wav,park,relabel
day1_0.wav@1.5-3.5.wav#t=1,bus,relabel
day2_0.wav@0-1.wav,,drop
"""


def predict_probabilities(reference, clips_directory):
    rows = json.loads(cli("predict", "--json", "--model", reference, clips_directory))
    return {Path(row["filename"]).name: row["probabilities"] for row in rows}


def write_span_corpus(directory):
    """Write four recordings for each scene, with two spans each. The last has no location."""
    lines = ["filename,start,end,scene_label,identifier"]
    for label, scene in enumerate(SCENES):
        for index in range(4):
            filename = f"day{label}_{index}.wav"
            waveform = noise(3.5, SAMPLE_RATE, seed=[label, index])
            waveform += tone(300 * (label + 1), 3.5, SAMPLE_RATE)
            write(directory / filename, waveform, SAMPLE_RATE, subtype="PCM_U8")
            location = f"site{label}_{index}" if index < 3 else ""
            lines.append(f"{filename},0,1,{scene},{location}")
            lines.append(f"{filename},1.5,3.5,{scene},{location}")
    metadata_path = directory / "list.csv"
    metadata_path.write_text("\n".join(lines) + "\n")
    return metadata_path


def create_project(root, development, evaluation):
    new_project(root, **SMALL_PARAMS)
    os.chdir(root)
    clip_options = ("--sample-rate", SAMPLE_RATE, "--clip-seconds", 1)
    cli("data", "use", development, "--eval", evaluation, *clip_options)
    (root / "lab.py").write_text(CUSTOM_MODULE)
    set_params(root, {"submission.authors": [AUTHOR], "own": CUSTOM_SYSTEMS, "logged_clips": 1})


def store_models(root, output_directory):
    """Train each of STORED_SYSTEMS, copy its model, and return the probabilities by path."""
    # The default of 512 principal components takes several megabytes for each kernel model.
    kernel.DIRECTIONS = 8
    set_params(root, {"data.folds": ["fold1"]})
    cli("systems", *STORED_SYSTEMS)
    run_stages(root, until="train")
    probabilities = {}
    for name in STORED_SYSTEMS:
        model_directory = output_directory / "models" / name
        shutil.copytree(root / "models" / name / "full", model_directory)
        probabilities[f"models/{name}"] = predict_probabilities(
            model_directory, output_directory / "clips"
        )
    return probabilities


def train_and_promote(root):
    run(root, "dvc", "repro")
    cli("promote", "cnn", "linear")
    commit(root)


def strip_owner(entry):
    if "__pycache__" in entry.name:
        return None
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def write_archive(scratch_directory, archive_path):
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull  # Keep the user's git identity out of the archive.
    output_directory = scratch_directory / "released"
    clips_directory = output_directory / "clips"
    write(clips_directory / "short.wav", noise(0.6, seed=1) + tone(300, 0.6))
    long_waveform = noise(2.3, 11_025, seed=2) + tone(750, 2.3, 11_025)
    write(clips_directory / "long.flac", long_waveform, 11_025)
    development = write_span_corpus(scratch_directory / "field")
    evaluation = listed_corpus(scratch_directory / "later", SCENES, locations=1, clips=1)

    create_project(scratch_directory / "all", development, evaluation)
    probabilities = store_models(scratch_directory / "all", output_directory)

    root = output_directory / "project"
    create_project(root, development, evaluation)
    cli("systems", "cnn", "linear")
    train_and_promote(root)
    decisions_path = scratch_directory / "decisions.csv"
    decisions_path.write_text(DECISIONS)
    cli("data", "relabel", decisions_path)
    train_and_promote(root)
    cli("submit")
    commit(root)
    for reference in ("cnn/1", "cnn/2", "linear/1", "linear/2"):
        probabilities[reference] = predict_probabilities(reference, clips_directory)

    cli("export", "cnn@submission", output_directory / "export")
    (output_directory / "answers.json").write_text(json.dumps(probabilities, indent=2))
    (output_directory / "comparison.json").write_text(cli("compare", "--all", "--json"))
    (root / "src/earmark").unlink()  # The link holds the path of this installation.
    shutil.rmtree(root / ".git/hooks")
    with tarfile.open(archive_path, "w:xz", preset=9) as archive:
        archive.add(output_directory, output_directory.name, filter=strip_owner)


if __name__ == "__main__":
    write_archive(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
