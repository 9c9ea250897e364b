"""Every interface verifies a model, and treats silence, `unknown` and arrays alike."""

import base64
import shutil

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import requests

import earmark
from earmark.errors import AudioError, CorruptFileError
from earmark.registry.versions import fetch_version
from helpers.audio import make_pulsed_noise, make_tone, write_audio
from helpers.cli import run_cli
from helpers.interfaces import get_probabilities
from helpers.processes import serve_model
from helpers.project import open_store

SAMPLE_RATE = 16_000
REFERENCE = "modulation@submission"


@pytest.fixture
def model(get_template):
    return earmark.load(get_template("augmented") / "models/modulation/full")


@pytest.fixture
def unfamiliar_clip(tmp_path):
    return write_audio(tmp_path / "tone.wav", make_tone(700, 1, SAMPLE_RATE), SAMPLE_RATE)


def test_pyfunc_keeps_the_index_and_flags_unknown(augmented_project, unfamiliar_clip):
    with open_store(augmented_project):
        model = mlflow.pyfunc.load_model(f"models:/{REFERENCE}")
    clip = augmented_project / "data/development/1.wav"  # Its scene is named "unknown".
    audio = [clip.read_bytes(), unfamiliar_clip.read_bytes()]

    table = model.predict(pd.DataFrame({"audio": audio}, index=[7, 3]), {"unknown": 0.01})

    assert table["scene_label"].tolist() == ["unknown", "unknown"]
    assert table["is_unknown"].to_dict() == {7: False, 3: True}
    lines = run_cli("predict", "-m", REFERENCE, "--unknown", 0.01, clip, unfamiliar_clip).split()
    assert [line.split(",")[-1] for line in lines] == ["is_unknown", "False", "True"]


def test_pyfunc_and_exports_reject_changed_weights(augmented_project, tmp_path):
    run_cli("export", REFERENCE, tmp_path / "export")
    other_weights = augmented_project / "models/modulation/fold1/network.npz"
    with open_store(augmented_project) as store:
        version = store.client.get_model_version("modulation", "1")
        for package in (fetch_version(store, version), tmp_path / "export"):
            shutil.copyfile(other_weights, package / "data/model/network.npz")
        with pytest.raises(CorruptFileError, match=r"network\.npz"):
            mlflow.pyfunc.load_model(f"models:/{REFERENCE}")
    with pytest.raises(CorruptFileError, match=r"network\.npz"):
        earmark.load(tmp_path / "export")


def test_server_takes_unknown_wherever_a_request_puts_it(augmented_project, unfamiliar_clip):
    audio = unfamiliar_clip.read_bytes()
    body = {"dataframe_records": [{"audio": base64.b64encode(audio).decode()}]}
    with serve_model(augmented_project, REFERENCE) as url:

        def post(path, **options):
            return requests.post(url + path, timeout=100, **options)

        def is_unknown(response):
            return response.json()["predictions"][0]["is_unknown"]

        responses = [
            post("/predict?unknown=0.05", data=audio),
            post("/predict", files={"audio": audio}, data={"unknown": 0.05}),
            post("/invocations?unknown=0.05", json=body),
            post("/invocations", json=body | {"unknown": 0.05}),
            post("/invocations", json=body | {"params": {"unknown": 0.05}}),
        ]
        assert [is_unknown(response) for response in responses] == [True] * 5
        assert not is_unknown(post("/invocations", json=body))
        assert post("/invocations?unknown=0.1", json=body | {"unknown": 0.2}).status_code == 400
        assert post("/invocations?unknown=2", json=body).status_code == 400


def test_silent_windows_do_not_vote(model):
    waveform = make_pulsed_noise(3, seed=99)[: model.clip_format.samples]
    padded = np.concatenate([waveform, np.zeros(9 * len(waveform), np.float32)])
    table = model.predict([waveform, padded], SAMPLE_RATE)
    np.testing.assert_allclose(*get_probabilities(table), atol=1e-5)


def test_array_with_many_rows_must_say_whether_they_are_clips(model):
    batch = np.array([make_pulsed_noise(3, seed=seed) for seed in range(30)])
    with pytest.raises(AudioError, match=r"\(30, \d+\).*list\(array\)"):
        model.predict(batch, SAMPLE_RATE)
    forms = [list(batch), [batch], batch.T, batch[:2]]
    assert [len(model.predict(form, SAMPLE_RATE)) for form in forms] == [30, 1, 1, 1]
