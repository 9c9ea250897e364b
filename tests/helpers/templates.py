"""Projects that are built once for each test run. Tests work in copies of them.

Each function fills `root`. The fixtures in `helpers.fixtures` call them through `build_once`.
"""

import shutil
from contextlib import chdir

from earmark.commands.create import create_project
from earmark.corpus import demo
from earmark.systems.table import SYSTEMS
from helpers import meaningless
from helpers.audio import make_pulsed_noise, write_audio, write_tone_corpus
from helpers.cli import run_cli
from helpers.processes import run_process
from helpers.project import (
    AUTHOR,
    commit_all,
    create_small_project,
    open_store,
    run_keras_eagerly,
    run_stages,
    set_params,
)

DEFAULT_SYSTEMS = ["cnn", "acnn", "cnn_plus", "acnn_plus"]
ENCODER_SYSTEMS = ["embedding", "pretrained"]
NON_ENCODER_SYSTEMS = [name for name in SYSTEMS if name not in ENCODER_SYSTEMS]

EVALUATION_CLIPS = [f"data/evaluation/audio/{number}.wav" for number in (1, 2, 3)]
MEANINGLESS_SITES = range(120)
THREE_SCENES = ("bus", "park", "tram")
MARKUP_SCENE = "=</script><b>tram"
MISLABELLED_FILE = "audio/s0_p1_c0.wav"  # a bus that is labelled "park"

CUSTOM_MODULE = """
import numpy as np


def compute_bands(waveform, sample_rate):
    return np.abs(np.fft.rfft(waveform))[:4000].reshape(40, -1).max(axis=1)


def build_network(shape, scene_count):
    from keras import Sequential, layers

    return Sequential([layers.Flatten(), layers.Dense(scene_count)])
"""
CUSTOM_SYSTEMS = {
    "trees": {
        "input": "lab.compute_bands",
        "classifier": "sklearn.ensemble.ExtraTreesClassifier",
        "options": {"n_estimators": 10},
        "augment": True,
    },
    "net": {"input": "glte", "network": "lab.build_network", "epochs": 2},
    "both": {"fuse": {"trees": 1, "net": 1, "fusion": 1}},
}


def build_default_project(root):
    create_project(root)


def build_empty_project(root):
    create_small_project(root)
    with open_store(root):  # MLflow takes seconds to create its tables.
        pass


def build_imported_project(root):
    """Import a corpus of two scenes with eight locations each, named "old", and train nothing."""
    build_empty_project(root)
    with chdir(root):
        run_cli("data", "use", write_tone_corpus(root.with_name("old"), location_count=8))


def build_trained_project(root):
    """Train the default systems on the tiny demo with the real `dvc repro`, and promote them."""
    sources = generate_two_fold_demo(root.with_name("demo sources"))
    create_small_project(root)
    with chdir(root):
        run_cli("data", "use", sources["development"], "--eval", sources["evaluation"])
        commit_all(root)
        run_process(root, "dvc", "repro")
        run_cli("promote", *DEFAULT_SYSTEMS)


def generate_two_fold_demo(directory):
    """Return the directories of the tiny demo's sets, with two folds instead of four."""
    sources = demo.generate(directory, demo.SIZES["tiny"])
    development = sources["development"].rename(directory / "demo")
    shutil.rmtree(development / "evaluation_setup")
    lines = ["file\tscene\tlocation\tfold"]
    for row in (development / "meta.txt").read_text().splitlines():
        location_index = int(row[-3:])
        lines.append(f"{row}\t{location_index // 3 % 2 + 1}")
    (development / "meta.txt").write_text("\n".join(lines))
    return sources | {"development": development}


def build_all_systems_project(root):
    """Train every system that needs no encoder on the first fold, and promote the built-in ones."""
    sources = root.with_name("all systems sources")
    development = write_leakage_corpus(sources / "corpus")
    evaluation = write_tone_corpus(sources / "later", THREE_SCENES)
    create_small_project(root)
    with chdir(root):
        select_first_fold(root, development, [*NON_ENCODER_SYSTEMS, *CUSTOM_SYSTEMS])
        run_cli("data", "use", "--eval", evaluation)
        with run_keras_eagerly():
            run_stages(root, stop_before="evaluate")
        run_cli("systems", *NON_ENCODER_SYSTEMS)
        for name in NON_ENCODER_SYSTEMS:
            run_cli("stage", "evaluate", name)
        run_cli("promote", *NON_ENCODER_SYSTEMS)


def write_leakage_corpus(directory):
    return write_tone_corpus(directory, THREE_SCENES, location_count=8, clip_count=1)


def select_first_fold(root, metadata_path, systems):
    """Import a corpus, and select `systems`, which may be in CUSTOM_SYSTEMS, for fold 1 only."""
    run_cli("data", "use", metadata_path)
    (root / "lab.py").write_text(CUSTOM_MODULE)
    params = {
        "own": CUSTOM_SYSTEMS,
        "fusion.glte_weight": 0.4,
        "baseline2017.fast.epochs": 12,
        "data.folds": ["fold1"],
        "submission.authors": [AUTHOR],
    }
    set_params(root, params)
    run_cli("systems", *systems)


def build_mislabelled_project(root):
    """Train and promote `modulation` on tones, of which MISLABELLED_FILE has the wrong label."""
    scenes = ("bus", "park", MARKUP_SCENE)
    metadata_path = write_tone_corpus(
        root.with_name("tones"), scenes, location_count=8, clip_count=3
    )
    text = metadata_path.read_text()
    metadata_path.write_text(text.replace(f"{MISLABELLED_FILE},bus", f"{MISLABELLED_FILE},park"))
    create_small_project(root)
    with chdir(root):
        _train_modulation(root, metadata_path)
    run_process(root, "dvc", "commit", "--force")
    commit_all(root)


def build_augmented_project(root):
    """Train and promote `modulation` on pulsed noise. One scene is named "unknown"."""
    source = root.with_name("pulses")
    lines = ["filename,label,identifier,device"]
    for index in range(60):
        scene, pulse_rate = [("slow", 3), ("unknown", 12)][index % 2]
        write_audio(source / f"{index}.wav", make_pulsed_noise(pulse_rate, seed=index), 16_000)
        lines.append(f"{index}.wav,{scene},{index},{'abc'[index % 3]}")
    (source / "list.csv").write_text("\n".join(lines))
    create_small_project(root)
    set_params(root, {"augmentation.copies": 3})
    with chdir(root):
        _train_modulation(root, source)


def build_meaningless_project(root):
    """Train and promote a nearest-neighbour system on locations that a pattern names."""
    source = meaningless.write_sites(root.with_name("sites"), MEANINGLESS_SITES, range(2))
    create_small_project(root)
    with chdir(root):
        run_cli("data", "use", source, "--location-pattern", meaningless.LOCATION_PATTERN)
        meaningless.select_nearest_neighbour(root)
        meaningless.train(root)
        run_cli("promote", meaningless.SYSTEM)


def _train_modulation(root, source):
    run_cli("data", "use", source)
    run_cli("systems", "modulation")
    run_stages(root)
    run_cli("promote", "modulation")
