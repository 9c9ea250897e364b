"""`params.yaml`, `dvc.yaml` and `earmark systems`."""

import re
from pathlib import Path

import pytest

from earmark.errors import ParamsError
from earmark.glte import GLTE
from earmark.project.layout import Project
from earmark.project.params import read_params
from earmark.project.yaml_files import read_yaml, yaml_text
from earmark.systems.table import SYSTEMS
from helpers.cli import run_cli
from helpers.processes import run_process
from helpers.project import set_params


@pytest.fixture
def project(get_template, enter_copy):
    return Project(enter_copy(get_template("default")))


@pytest.mark.parametrize(
    ("key", "value", "named_values"),
    [
        ("sead", 1, ["sead", "seed?"]),
        ("cnn.filtres", 1, ["cnn.filtres", "filters?"]),
        ("glte.paper.dels", 1, ["glte.paper.dels"]),
        ("cnn.epochs", 1, ["cnn.epochs", "cnn.fast.epochs"]),
        ("acnn.fast.epochs", 0, ["acnn.fast.epochs", "0"]),
        ("acnn.dropout", 1, ["acnn.dropout", "1"]),
        ("cnn.filters", True, ["cnn.filters", "True"]),
        ("glte.ambiguity_threshold", "0,2", ["glte.ambiguity_threshold", "'0,2'"]),
        ("glte.fast.views", [], ["glte.fast.views", "[]"]),
        ("data.clip_seconds", float("nan"), ["data.clip_seconds", "nan"]),
        ("profile", "quick", ["profile", "'quick'"]),
        ("seed", -1, ["seed", "-1"]),
        ("cnn", None, ["cnn:"]),
    ],
)
def test_read_params_names_an_invalid_param(project, key, value, named_values):
    set_params(project.root, {key: value})
    with pytest.raises(ParamsError, match=".*".join(map(re.escape, named_values))):
        read_params(project)


def test_paper_profile_has_the_reports_settings(project):
    set_params(project.root, {"profile": "paper"})
    expected = {
        "epochs": 500,
        "learning_rate": 1e-4,
        "widths": [3, 5, 7],
        "glte.blocks": 10,
        "glte.trees_per_block": 200,
    }
    params = read_params(project).flattened(SYSTEMS["cnn"])
    assert {key: params[key] for key in expected} == expected


def test_glte_defaults_equal_the_fast_profile(project):
    settings = read_params(project).sections["glte"]
    del settings["views"]
    assert settings.items() <= GLTE().get_params().items()


@pytest.mark.parametrize("filename", ["params.yaml", "dvc.yaml"])
def test_repository_has_the_files_that_init_writes(project, filename):
    committed_text = run_process(Path(__file__).parent, "git", "show", f"HEAD:{filename}").stdout
    assert committed_text == (project.root / filename).read_text()


def test_systems_writes_only_the_needed_stages_and_keeps_the_users(project):
    pipeline = read_yaml(project.pipeline)
    assert not [name for name in pipeline["stages"] if "logmel" in name]
    pipeline["stages"]["mine"] = {"cmd": "echo"}
    project.pipeline.write_text(yaml_text(pipeline))

    assert "* dropcnn " in run_cli("systems", "dropcnn")

    expected = ["prepare", "index", "logmel", "train-dropcnn", "evaluate", "track", "mine"]
    assert list(read_yaml(project.pipeline)["stages"]) == expected
    assert project.pipeline.read_text().count("`earmark systems` writes") == 1


def test_systems_adds_missing_params_and_keeps_the_others(project):
    assert "dropcnn" not in project.params.read_text()
    project.params.write_text(project.params.read_text().replace("  svm_c: 0.1\n", "", 1))
    set_params(project.root, {"cnn.filters": 7})

    run_cli("systems", "cnn", "dropcnn")

    sections = read_params(project).sections
    assert sections["cnn"]["filters"] == 7
    assert sections["cnn"]["svm_c"] == 0.1
    assert sections["logmel"]["bands"] == 100
    assert "# 1 gives the plain label tree" in project.params.read_text()
