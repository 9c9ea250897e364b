"""Systems that a user defines under `own:` in `params.yaml`."""

import pytest

from earmark.errors import (
    CustomCodeError,
    FeatureError,
    ParamsError,
    PipelineError,
    UnknownSystemError,
)
from earmark.files import read_json
from helpers.cli import run_cli
from helpers.custom import LINEAR, write_lab_module
from helpers.project import run_stages, set_params

NETWORKS_MODULE = """
from keras import Sequential, layers


SHARED_LAYER = layers.Dense(2)


def build_shared(shape, scene_count):
    return Sequential([layers.Flatten(), SHARED_LAYER])


def build_softmax(shape, scene_count):
    return Sequential([layers.Flatten(), layers.Dense(scene_count, "softmax")])


def build_wide(shape, scene_count):
    return Sequential([layers.Flatten(), layers.Dense(9)])
"""


def select_and_try(name):
    run_cli("systems", name)
    run_cli("stage", "trial", name)


@pytest.fixture
def root(imported_project):
    return write_lab_module(imported_project)


def test_changed_input_requires_new_stages_and_removes_the_old_ones(root):
    set_params(root, {"own": {"linear": LINEAR}})
    run_cli("systems", "linear")
    set_params(root, {"own.linear.input": "logmel"})
    with pytest.raises(PipelineError, match="`earmark systems linear`"):
        run_cli("stage", "prepare")

    run_cli("systems", "linear")

    assert "lab." not in (root / "dvc.yaml").read_text()
    run_stages(root, stop_before="evaluate")
    assert read_json(root / "models/linear/full/model.json")["params"]["logmel"]["bands"] == 20


@pytest.mark.parametrize(
    ("body", "error_class", "named_value"),
    [
        (
            "return 1 / 0",
            CustomCodeError,
            r"(?s)s0_p0_c0\.wav.*lab\.py\", line 3.*return 1 / 0.*ZeroDivisionError",
        ),
        ("return np.full(3, np.nan)", CustomCodeError, "lab.compute_bands.*NaN"),
        ("return None", CustomCodeError, "lab.compute_bands.*None"),
        ("return np.flatnonzero(waveform > 0)", FeatureError, r"lab.compute_bands.*\(\d+,\)"),
        ("return (", CustomCodeError, r"(?s)lab\.py.*SyntaxError"),
        ("import nowhere", CustomCodeError, "'nowhere'"),
    ],
)
def test_trial_names_the_fault_in_a_feature_function(root, body, error_class, named_value):
    source = f"import numpy as np\ndef compute_bands(waveform, sample_rate):\n    {body}\n"
    (root / "lab.py").write_text(source)
    set_params(root, {"own": {"linear": LINEAR}})
    with pytest.raises(error_class, match=named_value):
        select_and_try("linear")


@pytest.mark.parametrize(
    ("systems", "error_class", "named_value"),
    [
        ({"a/b": LINEAR}, ParamsError, "'a/b'"),
        ({"CNN": LINEAR}, ParamsError, "'CNN'"),
        ({"a": {"input": "lab.compute_bands"}}, ParamsError, "own.a .*classifier"),
        ({"a": LINEAR | {"input": "mfcc"}}, ParamsError, "own.a.input.*'mfcc'"),
        ({"a": LINEAR | {"input": "lab.band"}}, CustomCodeError, "lab.band,"),
        ({"a": LINEAR | {"classifier": "sklearn.Forest"}}, CustomCodeError, "sklearn.Forest,"),
        ({"a": LINEAR | {"classifier": "builtins.dict"}}, CustomCodeError, "builtins.dict.* dict"),
        ({"a": LINEAR | {"option": {}}}, ParamsError, r"own.a.option .*options\?"),
        ({"a": LINEAR | {"options": {"depth": 1}}}, CustomCodeError, "'depth'"),
        ({"a": {"fuse": {"b": 1}}, "b": {"fuse": {"a": 1}}}, ParamsError, "a to b to a"),
        ({"a": {"input": "logmel", "network": "nets.build_shared"}}, CustomCodeError, "layers"),
        ({"a": {"fuse": {"rnn": 1}}}, UnknownSystemError, "'rnn'"),
        ({"a": {"input": "logmel", "network": "nets.build_softmax"}}, CustomCodeError, "logits"),
        (
            {"a": {"input": "glte", "network": "nets.build_wide"}},
            CustomCodeError,
            r"\(9,\).*\(2,\)",
        ),
    ],
)
def test_invalid_custom_system_names_its_cause(root, systems, error_class, named_value):
    (root / "nets.py").write_text(NETWORKS_MODULE)
    set_params(root, {"own": systems})
    with pytest.raises(error_class, match=named_value):
        select_and_try(next(iter(systems)))
