"""A setting in a profile's block shapes a system as it does above that block."""

import shutil

import pytest

import earmark
from earmark.files import read_json, write_json
from earmark.project.params import read_params
from earmark.project.yaml_files import read_yaml
from helpers.cli import run_cli
from helpers.custom import LINEAR
from helpers.project import run_stages, set_params


@pytest.mark.parametrize(("profile", "is_augmented"), [("fast", True), ("paper", False)])
def test_augment_applies_under_its_own_profile_only(project, profile, is_augmented):
    own = {"linear": LINEAR | {"input": "logmel", "fast": {"augment": True}}}
    set_params(project.root, {"profile": profile, "cnn.fast.augment": True, "own": own})
    run_cli("systems", "cnn", "linear")
    stages = read_yaml(project.pipeline)["stages"]
    assert ("glte_copies" in stages, "logmel_copies" in stages) == (is_augmented, is_augmented)


def test_weight_is_validated_before_it_selects_a_fusions_members(project):
    set_params(project.root, {"fusion.glte_weight": "0"})
    system = read_params(project).systems.find("fusion")
    assert [part.name for part in system.parts] == ["modulation", "texture"]


def test_cnn_with_augment_in_its_profile_trains_on_copies_and_loads(imported_project):
    set_params(imported_project, {"cnn.fast.augment": True, "data.folds": ["fold1"]})
    run_cli("systems", "cnn")
    run_stages(imported_project, stop_before="evaluate")
    model = earmark.load("models/cnn/full")
    assert [feature.name for feature in model.system.inputs] == ["glte_copies"]


def test_stored_cnn_whose_augment_was_ignored_loads(get_release, tmp_path):
    release = get_release("0.2.0")
    directory = shutil.copytree(release / "models/cnn", tmp_path / "cnn")
    expected = earmark.load(directory).predict(release / "clips")
    manifest = read_json(directory / "model.json")
    manifest["params"]["cnn"]["augment"] = True
    write_json(directory / "model.json", manifest)
    assert earmark.load(directory).predict(release / "clips").equals(expected)
