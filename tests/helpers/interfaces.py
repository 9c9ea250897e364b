"""Get a promoted model's probabilities through each interface, as (clips, scenes) arrays."""

import base64
import io
import json
import shutil
import sys

import numpy as np
import pandas as pd
import requests

import earmark
from earmark.files import read_arrays, write_arrays
from earmark.registry.pyfunc import _load_pyfunc
from helpers.cli import predict_json
from helpers.processes import run_process, serve_model

PYFUNC_SCRIPT = """
import sys
from pathlib import Path

import mlflow
import pandas

audio = [Path(path).read_bytes() for path in sys.argv[2:]]
print(mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.DataFrame({"audio": audio})).to_csv())
"""


def get_probabilities(table):
    return pd.DataFrame(table).filter(like="probability_").to_numpy()


def get_json_probabilities(rows):
    """Return the probabilities in the output of `earmark predict --json`."""
    return np.array([list(row["probabilities"].values()) for row in rows])


def predict_with_pyfunc(cwd, model_uri, clips):
    output = run_process(cwd, sys.executable, "-c", PYFUNC_SCRIPT, model_uri, *clips).stdout
    return get_probabilities(pd.read_csv(io.StringIO(output)))


def post_records(url, contents):
    """Post the bytes of audio files in MLflow's JSON format."""
    records = [{"audio": base64.b64encode(content).decode()} for content in contents]
    return requests.post(f"{url}/invocations", json={"dataframe_records": records}, timeout=100)


def predict_in_process(reference, export_directory, clips):
    """Return the probabilities of each interface that needs no new process, by name."""
    table = pd.DataFrame({"audio": [clip.read_bytes() for clip in clips]})
    pyfunc_model = _load_pyfunc(str(export_directory / "data/model"))
    return {
        "Python": get_probabilities(earmark.load(reference).predict(clips)),
        "command": get_json_probabilities(predict_json(reference, *clips)),
        "pyfunc": get_probabilities(pyfunc_model.predict(table)),
    }


def predict_in_subprocesses(root, reference, export_directory, clips):
    """Return the probabilities of the export's script, MLflow and the server, by name."""
    script = run_process(export_directory, sys.executable, "predict.py", "--json", *clips)
    probabilities = {
        "script": get_json_probabilities(json.loads(script.stdout)),
        "MLflow": predict_with_pyfunc(export_directory, export_directory, clips),
    }
    contents = [clip.read_bytes() for clip in clips]
    with serve_model(root, reference) as url:
        uploads = [("audio", content) for content in contents]
        responses = {
            "JSON body": [post_records(url, contents)],
            "form": [requests.post(f"{url}/predict", files=uploads)],
            "raw body": [requests.post(f"{url}/predict", data=content) for content in contents],
        }
    for name, response_list in responses.items():
        rows = [row for response in response_list for row in response.json()["predictions"]]
        probabilities[name] = get_probabilities(rows)
    return probabilities


def predict_without_onnx(export_directory, clips):
    """Return the probabilities of the model as it was trained, with its networks run by Keras."""
    model_directory = export_directory.with_name(f"{export_directory.name}-keras")
    shutil.copytree(export_directory / "data/model", model_directory)
    for path in model_directory.glob("*.npz"):
        arrays = read_arrays(path)
        arrays.pop("graph", None)
        write_arrays(path, arrays)
    return get_probabilities(earmark.load(model_directory).predict(clips))


def assert_all_close(probabilities_by_interface, expected):
    assert len(expected) > 1
    for name, probabilities in probabilities_by_interface.items():
        np.testing.assert_allclose(probabilities, expected, atol=1e-4, err_msg=name)
