"""Every interface gives a model's probabilities, and needs only what the model lists."""

import re
import shutil
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest

import earmark
from earmark.evaluation.scores import Predictions
from earmark.files import read_json, write_json
from helpers.cli import predict_json, run_cli
from helpers.interfaces import (
    assert_all_close,
    get_json_probabilities,
    predict_in_process,
    predict_in_subprocesses,
    predict_with_pyfunc,
    predict_without_onnx,
)
from helpers.processes import run_process
from helpers.templates import EVALUATION_CLIPS, NON_ENCODER_SYSTEMS

# One system for each runtime: Numba, ONNX Runtime and plain NumPy.
SUBPROCESS_SYSTEMS = ["cnn", "dropcnn", "fusion"]
FRAMEWORKS = {"tensorflow", "keras", "jax", "mlflow", "dvc", "librosa", "scikit-learn", "pandas"}
LIST_IMPORTS_SCRIPT = """
import atexit, runpy, sys

atexit.register(lambda: print(*{name.split(".")[0] for name in sys.modules}, file=sys.stderr))
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def find_imported_distributions(cwd, script, *arguments):
    process = run_process(cwd, sys.executable, "-c", LIST_IMPORTS_SCRIPT, script, *arguments)
    distributions = packages_distributions()
    modules = process.stderr.split()
    return {name.lower() for module in modules for name in distributions.get(module, [])}


@pytest.mark.parametrize("system", NON_ENCODER_SYSTEMS)
def test_interfaces_agree_with_the_trained_model(get_template, tmp_path, monkeypatch, system):
    root = get_template("all_systems")
    monkeypatch.chdir(root)  # The template is large, and nothing here changes it.
    clips = sorted(root.glob("data/evaluation/audio/*.wav"))[::9]
    reference = f"{system}@submission"
    export_directory = tmp_path / "export"
    run_cli("export", reference, export_directory)

    probabilities = predict_in_process(reference, export_directory, clips)
    if system in SUBPROCESS_SYSTEMS:
        probabilities |= predict_in_subprocesses(root, reference, export_directory, clips)

    assert_all_close(probabilities, predict_without_onnx(export_directory, clips))
    assert not re.search("earmark|keras", (export_directory / "requirements.txt").read_text())


def test_every_form_of_reference_gives_the_same_model(trained_project, tmp_path):
    expected = get_json_probabilities(predict_json("cnn@submission", *EVALUATION_CLIPS))
    run_cli("export", "models:/cnn@submission", tmp_path / "export")
    references = ["models/cnn/full", (tmp_path / "export").as_uri()]
    probabilities = {
        reference: get_json_probabilities(predict_json(reference, *EVALUATION_CLIPS))
        for reference in references
    }
    probabilities["MLflow"] = predict_with_pyfunc(
        trained_project, "models:/cnn@submission", EVALUATION_CLIPS
    )
    assert_all_close(probabilities, expected)


def test_a_folds_model_reproduces_its_held_out_predictions_from_audio(get_template, tmp_path):
    root = get_template("trained")
    model_directory = tmp_path / "model"
    shutil.copytree(root / "models/cnn/full", model_directory, copy_function=shutil.copyfile)
    shutil.copyfile(root / "models/cnn/fold1/network.npz", model_directory / "network.npz")
    shutil.copyfile(root / "work/glte/fold1/embedder.npz", model_directory / "embedder.npz")
    manifest_path = model_directory / "model.json"
    write_json(manifest_path, read_json(manifest_path) | {"temperature": 1})
    predictions = Predictions.read(root / "results/cnn/predictions.csv")
    expected = predictions.subset(predictions.fold == "1")

    paths = [root / "data/development" / filename for filename in expected.filename]
    table = earmark.load(model_directory).predict(paths)

    assert table["scene_label"].tolist() == expected.predicted.tolist()
    np.testing.assert_allclose(table["probability"], expected.probability, atol=1e-4)


def test_predict_command_imports_no_framework(trained_project):
    program = Path(sys.executable).with_name("earmark")
    arguments = ("predict", "-m", "acnn@submission", EVALUATION_CLIPS[0])
    imported = find_imported_distributions(trained_project, program, *arguments)
    assert "numpy" in imported
    assert not imported & FRAMEWORKS


def test_export_lists_only_what_it_imports(trained_project, tmp_path):
    run_cli("export", "acnn@submission", tmp_path / "export")
    requirements = set(re.findall(r"(.+)==", (tmp_path / "export/requirements.txt").read_text()))
    clip = trained_project / EVALUATION_CLIPS[0]
    imported = find_imported_distributions(tmp_path, "export/predict.py", "--picture", clip)
    assert {"numba"} <= requirements <= imported
    assert not imported & FRAMEWORKS
    assert "mlflow==" in (tmp_path / "export/python_env.yaml").read_text()


def test_read_only_export_caches_its_compiled_code_elsewhere(trained_project, user_cache):
    export_directory = trained_project / "export"
    run_cli("export", "acnn@submission", export_directory)
    for path in list(export_directory.rglob("__init__.py")):
        shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)
        path.with_name("__pycache__").touch()  # Unlike a permission, a file here stops root too.
    command = (sys.executable, "export/predict.py", EVALUATION_CLIPS[0])

    run_process(trained_project, *command)
    second_output = run_process(trained_project, *command, NUMBA_DEBUG_CACHE="1").stdout

    assert list(user_cache.with_name("numba").rglob("vote.count_votes*.nbi"))
    assert "data loaded" in second_output
    assert "data saved" not in second_output
