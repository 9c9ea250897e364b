"""A model's size counts every value that it has fitted."""

import numpy as np
import pytest

import earmark
from earmark.files import read_arrays, read_json
from earmark.project.yaml_files import read_yaml
from helpers.cli import run_cli
from helpers.project import AUTHOR, set_params
from helpers.templates import NON_ENCODER_SYSTEMS


def test_kernel_model_counts_its_scaler_projection_landmarks_and_weights(mislabelled_project):
    arrays = read_arrays(mislabelled_project / "models/modulation/full/network.npz")
    feature_count, direction_count = arrays["whitening"].shape
    landmark_count = len(arrays["landmarks"])
    expected = feature_count * (2 + direction_count) + landmark_count * (direction_count + 3)

    metrics = read_json(mislabelled_project / "results/modulation/metrics.json")

    assert metrics["parameter_count"] == expected
    assert metrics["parameter_bytes"] == 4 * expected + 4 * arrays["weights"].size


@pytest.mark.parametrize("system", [*NON_ENCODER_SYSTEMS, "trees", "net", "both"])
def test_parameters_fill_most_of_a_models_files(get_template, system):
    directory = get_template("all_systems") / "models" / system / "full"
    stored_arrays = [
        array
        for path in directory.glob("*.npz")
        for name, array in read_arrays(path).items()
        if path.stem not in ("marks", "probe") and name != "graph" and "schema" not in name
    ]
    stored_bytes = sum(array.nbytes for array in stored_arrays)
    assert (
        0.3 * stored_bytes < earmark.load(directory).measure_size().parameter_bytes <= stored_bytes
    )


def test_submission_counts_the_parameters_of_a_stored_classifier(get_release, enter_copy):
    root = enter_copy(get_release("0.2.0") / "project")
    set_params(root, {"submission.challenge": "dcase2018", "submission.authors": [AUTHOR]})
    model = earmark.load("linear@submission")
    [features] = model.inputs([np.ones(model.clip_format.samples, np.float32)]).values()

    run_cli("submit", "linear")

    [path] = root.glob("submission/task1/*/*.meta.yaml")
    count = read_yaml(path)["system"]["complexity"]["total_parameters"]
    assert count == pytest.approx(len(model.scenes) * (features.size + 1), abs=5)
