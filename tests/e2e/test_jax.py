"""Training with Keras's JAX backend."""

import json
import sys
from importlib.util import find_spec

import pytest

from earmark.files import read_json
from helpers.cli import predict_json, run_cli
from helpers.interfaces import get_json_probabilities
from helpers.processes import run_process
from helpers.project import set_params
from helpers.templates import EVALUATION_CLIPS

TRAIN_AND_PREDICT_SCRIPT = """
import json
import sys

import earmark
from earmark.project.layout import Project
from earmark.stages.train import train

clip, *systems = sys.argv[1:]
probabilities = {}
for system in systems:
    train(Project.here(), system)
    table = earmark.load(f"models/{system}/full").predict(clip)
    probabilities[system] = table.filter(like="probability_").iloc[0].tolist()
print(json.dumps(probabilities))
"""


@pytest.mark.skipif(not find_spec("jax"), reason="needs jax")
def test_networks_trained_with_jax_predict_the_same_with_tensorflow(trained_project):
    systems = ("baseline2017", "dropcnn")
    clip = EVALUATION_CLIPS[0]
    run_cli("systems", *systems)
    set_params(trained_project, {"data.folds": ["fold1"], "logmel.fast.hop_seconds": 0.2})
    run_cli("stage", "extract", "logmel")
    run_cli("stage", "extract", "baseline_logmel")
    command = (sys.executable, "-c", TRAIN_AND_PREDICT_SCRIPT, clip, *systems)

    jax_results = json.loads(run_process(trained_project, *command, KERAS_BACKEND="jax").stdout)

    for system in systems:
        training = read_json(trained_project / f"work/training/{system}/training.json")
        assert training["device"] == "CPU (jax)"
        [probabilities] = get_json_probabilities(predict_json(f"models/{system}/full", clip))
        assert jax_results[system] == pytest.approx(probabilities.tolist(), abs=1e-4)
