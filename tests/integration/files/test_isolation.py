"""Earmark writes into no other repository, registry or program."""

import json
import os
import sys

import pytest
from mlflow import MlflowClient

from earmark.errors import GitError, ProjectNotFoundError
from earmark.project.git import get_git_state
from helpers.cli import predict_json, read_comparison_rows, run_cli
from helpers.files import read_tree
from helpers.processes import run_process

LIST_VARIABLES_SCRIPT = """
import json, os, sys

before = dict(os.environ)
import earmark

earmark.load(sys.argv[1]).predict(sys.argv[2])
print(json.dumps(sorted(dict(os.environ.items() - before.items()))))
"""


def test_another_dvc_repository_is_not_a_project(first_release, tmp_path, monkeypatch):
    run_process(tmp_path, "git", "init")
    run_process(tmp_path, "dvc", "init")
    (tmp_path / "dvc.yaml").write_text("stages:\n  train:\n    cmd: python train.py\n")
    expected = read_tree(tmp_path)
    monkeypatch.chdir(tmp_path)

    with pytest.raises(ProjectNotFoundError):
        predict_json("cnn@submission", first_release / "clips")
    with pytest.raises(ProjectNotFoundError):
        run_cli("systems", "cnn")
    assert len(predict_json(first_release / "export", first_release / "clips")) == 2

    assert read_tree(tmp_path) == expected


def test_inherited_variables_do_not_redirect_a_project(released_project, tmp_path, monkeypatch):
    other = tmp_path / "other"
    run_process(tmp_path, "git", "init", other)
    registry_uri = f"sqlite:///{other}/registry.db"
    expected = read_tree(other)
    monkeypatch.setenv("DVC_ROOT", str(other))
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry_uri)

    assert read_comparison_rows()[0]["aliases"] == ["submission"]
    assert "version 1" in run_cli("promote", "cnn", "--back")

    assert read_tree(other) == expected
    assert os.environ["MLFLOW_REGISTRY_URI"] == registry_uri
    own_uri = f"sqlite:///{released_project}/mlruns/mlflow.db"
    assert MlflowClient(own_uri, own_uri).get_registered_model("cnn").aliases == {"submission": 1}


def test_import_and_predict_set_only_the_telemetry_variables(get_release, tmp_path):
    release = get_release("0.2.0")
    script = (sys.executable, "-c", LIST_VARIABLES_SCRIPT, release / "export", release / "clips")
    environment = [f"{name}={os.environ.get(name, '')}" for name in ("HOME", "PYTHONPATH")]
    process = run_process(tmp_path, "env", "-i", *environment, *script)
    names = json.loads(process.stdout)
    assert [name for name in names if not name.startswith("KMP_")] == [  # threadpoolctl sets those
        "DVC_NO_ANALYTICS",
        "HF_HUB_DISABLE_TELEMETRY",
        "MLFLOW_DISABLE_TELEMETRY",
        "ORT_DISABLE_TELEMETRY",
    ]


def test_failure_of_git_is_an_error_with_its_message(project):
    (project.root / ".git/index").write_text("junk")
    with pytest.raises(GitError, match=r"git status.*index"):
        get_git_state(project)
