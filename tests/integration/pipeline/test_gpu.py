"""The code paths for a GPU, run on the CPU."""

import keras
import pytest

from earmark.files import read_json
from earmark.stages.workers import spread
from helpers.cli import run_cli
from helpers.project import run_keras_eagerly, set_params


def test_mixed_precision_and_xla_train_a_network(trained_project, monkeypatch):
    policy_names = set()
    original_fit = keras.Model.fit

    def record_policy_and_fit(network, *arguments, **options):
        policy_names.add(network.layers[-2].dtype_policy.name)
        return original_fit(network, *arguments, **options)

    monkeypatch.setattr(keras.Model, "fit", record_policy_and_fit)
    monkeypatch.setattr("earmark.learners.networks.device.has_gpu", lambda: True)
    monkeypatch.setattr("earmark.learners.networks.training.has_gpu", lambda: True)
    params = {"data.folds": ["fold1"], "logmel.fast.hop_seconds": 0.2, "dropcnn.fast.epochs": 12}
    set_params(trained_project, params)
    run_cli("stage", "extract", "logmel")

    run_cli("stage", "train", "dropcnn")

    training = read_json(trained_project / "work/training/dropcnn/training.json")
    curve = training["curves"]["full"]["network"]
    assert training["device"] == "GPU (tensorflow)"
    assert curve[-1]["loss"] < curve[0]["loss"]
    assert policy_names == {"mixed_float16"}


@pytest.mark.parametrize(("system", "max_workers"), [("cnn", None), ("baseline2017", 1)])
def test_only_gpu_learners_train_one_at_a_time(trained_project, monkeypatch, system, max_workers):
    worker_limits = []

    def record_limit_and_run(job, arguments, *, most):
        worker_limits.append(most)
        return spread(job, arguments, most=most)

    monkeypatch.setattr("earmark.stages.train._has_gpu", lambda: True)
    monkeypatch.setattr("earmark.stages.train.spread", record_limit_and_run)
    set_params(trained_project, {"data.folds": ["fold1"], "baseline2017.fast.epochs": 1})
    run_cli("stage", "extract", "baseline_logmel")

    with run_keras_eagerly():
        run_cli("stage", "train", system)

    assert worker_limits == [max_workers]
