"""`earmark.load` and `earmark.compare`."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import earmark
from earmark.errors import (
    AudioError,
    CorruptFileError,
    FormatVersionError,
    IncompatibleModelError,
    ModelNotFoundError,
)
from earmark.files import write_json
from earmark.inputs import segments
from helpers.audio import make_noise, make_tone, write_audio
from helpers.cli import read_comparison_rows
from helpers.interfaces import get_probabilities
from helpers.templates import EVALUATION_CLIPS

MANUAL_PAGE = Path(__file__).parents[3] / "docs/python.md"


@pytest.fixture
def model(get_template):
    return earmark.load(get_template("trained") / "models/cnn/full")


@pytest.fixture
def clips(get_template):
    return [get_template("trained") / clip for clip in EVALUATION_CLIPS]


@pytest.fixture
def export_directory(first_release, tmp_path):
    return shutil.copytree(first_release / "export", tmp_path / "export")


def test_predict_accepts_paths_bytes_and_arrays(model, clips):
    samples, sample_rate = soundfile.read(clips[0])
    pcm_samples, _ = soundfile.read(clips[0], dtype="int16", always_2d=True)
    sources = [str(clips[0]), clips[0].read_bytes(), samples, pcm_samples, pcm_samples.T]
    probabilities = get_probabilities(model.predict(sources, sample_rate))
    np.testing.assert_allclose(probabilities, probabilities[[0] * 5], atol=1e-5)


def test_embed_depends_on_the_audio_and_not_on_its_form(model, clips):
    samples, sample_rate = soundfile.read(clips[0])
    sources = [clips[0], clips[0].read_bytes(), samples, clips[1]]
    from_path, from_bytes, from_array, other = model.embed(sources, sample_rate)
    assert np.allclose(from_path, from_bytes)
    assert np.allclose(from_path, from_array)
    assert not np.allclose(from_path, other)


@pytest.mark.parametrize(
    ("samples", "sample_rate", "keyword"),
    [
        (np.zeros((2, 2, 9)), 8000, "axes"),
        (np.full(99, np.nan), 8000, "finite"),
        (np.zeros(99), None, "sample_rate"),
    ],
)
def test_predict_rejects_invalid_arrays(model, samples, sample_rate, keyword):
    with pytest.raises(AudioError, match=keyword):
        model.predict(samples, sample_rate)


def test_compare_returns_the_commands_table(trained_project):
    expected = [row["accuracy"] for row in read_comparison_rows()]
    assert earmark.compare()["accuracy"].tolist() == expected


def test_manual_examples_run(trained_project):
    for name, clip in zip(("a.wav", "b.flac", "night.flac"), EVALUATION_CLIPS, strict=True):
        write_audio(trained_project / name, *soundfile.read(clip))
    rows = np.random.default_rng(0).normal(size=(20, 4))
    namespace = {
        "waveforms": [
            make_tone(300 * (1 + index % 2), 1, 16_000) + make_noise(1, 16_000, index)
            for index in range(20)
        ],
        "labels": np.arange(20) % 2,
        "locations": np.arange(20) // 2,
        "segments": rows,
        "new_segments": rows,
    }
    for block in re.findall(r"```python\n(.*?)```", MANUAL_PAGE.read_text(), re.DOTALL):
        # MLflow's example changes global state, so test_interfaces.py runs it in a subprocess.
        if "mlflow" not in block:
            exec(block, namespace)
    assert namespace["table"]["filename"].tolist() == ["a.wav", "b.flac"]
    assert namespace["scores"].tolist() == [1] * 5


def test_load_rejects_truncated_weights(export_directory):
    weights_path = export_directory / "data/model/network.npz"
    weights_path.write_bytes(weights_path.read_bytes()[:999])
    with pytest.raises(CorruptFileError, match=r"network\.npz"):
        earmark.load(export_directory)


def test_load_rejects_a_later_format(export_directory):
    write_json(export_directory / "data/model/model.json", {"format": 9})
    with pytest.raises(FormatVersionError, match="format 9"):
        earmark.load(export_directory)


def test_load_rejects_a_model_whose_features_have_changed(export_directory, monkeypatch):
    monkeypatch.setattr(segments, "FRAME_SECONDS", 0.04)
    with pytest.raises(IncompatibleModelError, match="'features'"):
        earmark.load(export_directory)


@pytest.mark.parametrize(
    ("reference", "named_value"), [("cnn", "'cnn'"), ("rnn/1", "'rnn'"), ("cnn@x", "'x'")]
)
def test_load_rejects_an_unknown_reference(released_project, reference, named_value):
    with pytest.raises(ModelNotFoundError, match=named_value):
        earmark.load(reference)
