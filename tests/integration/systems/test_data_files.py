"""A file that a user's code reads is declared and travels with the model, or is rejected."""

import numpy as np
import pytest

import earmark
from earmark.errors import CustomCodeError, IncompatibleModelError, ParamsError
from earmark.project.yaml_files import read_yaml
from helpers.audio import write_audio
from helpers.cli import predict_json, read_comparison_rows, run_cli
from helpers.custom import LINEAR
from helpers.processes import run_process
from helpers.project import run_stages, set_params

MODULE = """
import os
from pathlib import Path

import numpy as np
import soundfile

HERE = Path(__file__).parent
{statement}


def compute_bands(waveform, sample_rate):
    bands = np.log(np.abs(np.fft.rfft(waveform))[:4000].reshape(40, -1).max(axis=1))
    return bands * {expression}
"""
CLIP = "data/development/audio/s1_p0_c0.wav"
READ_GAINS = "np.load(HERE / 'tables/gains.npy')"


def select_system(root, expression, *, statement="", files=()):
    (root / "tables").mkdir()
    np.save(root / "tables/gains.npy", np.ones(40))
    write_audio(root / "response.wav")
    (root / "lab.py").write_text(MODULE.format(statement=statement, expression=expression))
    own = {"linear": LINEAR | {"files": list(files)}}
    set_params(root, {"own": own, "data.folds": ["fold1"]})
    run_cli("systems", "linear")


@pytest.mark.parametrize(
    ("expression", "statement", "files", "named_value"),
    [
        (READ_GAINS, "", [], "gains.npy"),
        ("GAINS", f"GAINS = {READ_GAINS}", [], "gains.npy"),
        (f"({READ_GAINS} if (HERE / 'tables').exists() else 1)", "", [], "gains.npy"),
        ("np.load('tables/gains.npy')", "", ["tables"], "gains.npy"),
        ("np.load('{root}/tables/gains.npy')", "", ["tables"], "gains.npy"),
        ("np.load('{root}/../outside.npy')", "", [], "outside.npy"),
        ("soundfile.read('response.wav')[0][:40]", "", [], "response.wav"),
        ("np.random.default_rng().random()", "", [], "random"),
    ],
)
def test_trial_rejects_a_read_that_would_not_travel(
    imported_project, expression, statement, files, named_value
):
    np.save(imported_project.with_name("outside.npy"), np.ones(40))
    expression = expression.format(root=imported_project)
    select_system(imported_project, expression, statement=statement, files=files)
    with pytest.raises(CustomCodeError, match=rf"(?s){named_value}.*own\.linear\.files"):
        run_cli("stage", "trial", "linear")


@pytest.mark.parametrize("path", ["missing.npy", "../outside.npy", "/etc/hosts"])
def test_invalid_entry_of_files_is_named(imported_project, path):
    select_system(imported_project, "1", files=[path])
    with pytest.raises(ParamsError, match=f"own.linear.files.*{path}"):
        run_cli("stage", "trial", "linear")


def test_declared_file_is_a_dependency_and_each_version_keeps_its_own(imported_project, tmp_path):
    root = imported_project
    select_system(root, READ_GAINS, files=["tables"])
    run_stages(root)
    run_cli("promote", "linear")
    expected = run_cli("predict", "-m", "linear/1", CLIP)
    stages = read_yaml(root / "dvc.yaml")["stages"]
    assert "tables/gains.npy" in stages["lab-compute_bands"]["deps"]

    np.save(root / "tables/gains.npy", -np.ones(40))

    assert read_comparison_rows()[0]["is_stale"]
    assert run_process(root, "earmark", "predict", "-m", "linear/1", CLIP).stdout == expected
    run_stages(root)
    run_cli("promote", "linear")
    waveform = np.random.default_rng(0).normal(size=8000)
    first, second = (earmark.load(f"linear/{n}").inputs([waveform]) for n in (1, 2))
    np.testing.assert_allclose(first["lab.compute_bands"], -second["lab.compute_bands"])


def test_model_rejects_a_custom_feature_whose_values_have_changed(imported_project, monkeypatch):
    select_system(imported_project, "float(os.environ.get('LAB_GAIN', 1))")
    run_stages(imported_project, stop_before="evaluate")
    assert predict_json("models/linear/full", CLIP)[0]["scene_label"] == "park"
    monkeypatch.setenv("LAB_GAIN", "1.1")
    with pytest.raises(IncompatibleModelError, match=r"'lab\.compute_bands'"):
        earmark.load("models/linear/full")
