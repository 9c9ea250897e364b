"""Nothing that is fitted for a fold depends on its test clips. Injected leaks test the check."""

import numpy as np

from earmark.inputs.copies import Copies
from earmark.project.index import Index
from helpers.leakage import (
    find_changed_files,
    find_leaking_files,
    read_fitted_files,
    train_first_fold,
)
from helpers.project import run_keras_eagerly
from helpers.templates import CUSTOM_SYSTEMS, NON_ENCODER_SYSTEMS


def test_no_system_depends_on_a_folds_test_labels_or_audio(get_template, tmp_path):
    systems = [*NON_ENCODER_SYSTEMS, *CUSTOM_SYSTEMS]
    with run_keras_eagerly():
        replaced = train_first_fold(tmp_path, systems, replace_test_clips=True)
    original = get_template("all_systems")

    fitted_names = read_fitted_files(original).keys()
    assert {name.split("/")[1] for name in fitted_names} >= set(systems)
    assert "work/glte_copies/fold1/views.npy" in fitted_names
    assert find_changed_files(original, replaced) == set()


def test_check_detects_a_test_clip_among_the_training_clips(tmp_path, monkeypatch):
    original_train = Index.train

    def add_one_test_clip(index, split):
        return np.union1d(original_train(index, split), index.test(split)[:1])

    monkeypatch.setattr(Index, "train", add_one_test_clip)
    assert find_leaking_files(tmp_path, ["acnn_plus", "fusion", "trees"]) == {
        "models/acnn_plus/fold1/network.npz",
        "models/fusion/fold1/glte.npz",
        "models/fusion/fold1/modulation.npz",
        "models/fusion/fold1/texture.npz",
        "models/modulation/fold1/network.npz",
        "models/texture/fold1/network.npz",
        "models/trees/fold1/classifier.npz",
        "work/glte/fold1/embedder.npz",
        "work/glte/fold1/views.npy",
        "work/glte_copies/fold1/embedder_copies.npz",
        "work/glte_copies/fold1/views.npy",
        "work/glte_plus/fold1/views.npy",
    }


def test_check_detects_a_test_clip_among_the_augmented_samples(tmp_path, monkeypatch):
    original_training = Copies.training

    def add_one_test_sample(feature, work_directory, split, clip_indices):
        (originals, augmented), rows = original_training(
            feature, work_directory, split, clip_indices
        )
        augmented = np.array(augmented)
        training_rows = rows[1]
        test_rows = np.setdiff1d(np.arange(len(augmented)), training_rows)
        augmented[training_rows[0]] = augmented[test_rows.min(initial=training_rows[0])]
        return [originals, augmented], rows

    monkeypatch.setattr(Copies, "training", add_one_test_sample)
    assert find_leaking_files(tmp_path, ["modulation"]) == {"models/modulation/fold1/network.npz"}
