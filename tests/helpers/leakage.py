"""Detect whether anything fitted for fold 1 depends on that fold's test clips."""

from contextlib import chdir
from unittest.mock import patch

import numpy as np

from earmark.learners.network import NetworkLearner
from helpers.audio import write_audio
from helpers.project import create_small_project, run_stages
from helpers.templates import select_first_fold, write_leakage_corpus

FITTED_PATTERNS = ("models/*/fold1/*", "work/glte*/fold1/views.npy", "work/glte*/fold1/embed*.npz")


def train_first_fold(directory, systems, *, replace_test_clips):
    """Train `systems` on fold 1 of the leakage corpus in a new project, and return its root."""
    metadata_path = write_leakage_corpus(directory / "corpus")
    if replace_test_clips:
        _replace_test_clips(metadata_path)
    root = create_small_project(directory / "project").root
    # Only the model of all clips is converted to ONNX, and that model is not compared.
    with chdir(root), patch.object(NetworkLearner, "_light", return_value={}):
        select_first_fold(root, metadata_path, systems)
        run_stages(root, stop_before="evaluate")
    return root


def find_changed_files(first_root, second_root):
    """Return the paths of fold 1's fitted files that differ between two projects."""
    first_files = read_fitted_files(first_root)
    second_files = read_fitted_files(second_root)
    assert first_files.keys() == second_files.keys()
    return {name for name in first_files if first_files[name] != second_files[name]}


def find_leaking_files(directory, systems):
    """Train on the original and on replaced test clips, and return the files that differ."""
    original = train_first_fold(directory / "a", systems, replace_test_clips=False)
    replaced = train_first_fold(directory / "b", systems, replace_test_clips=True)
    assert {name.split("/")[1] for name in read_fitted_files(original)} >= set(systems)
    return find_changed_files(original, replaced)


def read_fitted_files(root):
    paths = [path for pattern in FITTED_PATTERNS for path in root.glob(pattern)]
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def _replace_test_clips(metadata_path):
    """Give fold 1's test clips other labels and other audio."""
    rows = [line.split(",") for line in metadata_path.read_text().splitlines()]
    test_rows = [row for row in rows if row[3] == "1"]
    rotated_scenes = np.roll([row[1] for row in test_rows], 2)
    for row, scene in zip(test_rows, rotated_scenes, strict=True):
        row[1] = scene
        write_audio(metadata_path.parent / row[0])
    metadata_path.write_text("\n".join(",".join(row) for row in rows))
