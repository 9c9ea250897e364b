"""Custom systems, from the real `dvc repro` to an export."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import earmark
from earmark.project.yaml_files import read_yaml
from helpers.audio import make_noise
from helpers.cli import predict_json, read_comparison_rows, read_lineage, run_cli
from helpers.custom import LINEAR, write_lab_module
from helpers.processes import run_process
from helpers.project import parse_stage_names, run_dvc_repro, run_stages, set_params

MANUAL_PAGE = Path(__file__).parents[2] / "docs/own.md"


def read_manual_block(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL_PAGE.read_text(), re.DOTALL)[1]


def test_manual_example_trains_promotes_and_exports(imported_project, tmp_path):
    root = write_lab_module(imported_project)
    (root / "lab.py").write_text(read_manual_block("python"))
    params_path = root / "params.yaml"
    params_path.write_text(params_path.read_text() + read_manual_block("yaml"))
    commands = read_manual_block("sh").splitlines()

    outputs = {line: run_process(root, *shlex.split(line)).stdout for line in commands}

    stages = parse_stage_names(outputs["dvc repro"])
    assert {"lab-cepstra", "train-both"} <= set(stages)
    assert stages.index("try-net") < stages.index("index")
    accuracies = {row["system"]: row["accuracy"] for row in read_comparison_rows()}
    assert accuracies == pytest.approx({"trees": 1, "net": 1, "both": 1}, abs=0.1)
    assert "up to date" in run_process(root, "dvc", "status").stdout
    fused_weights = (root / "models/both/full/net.npz").read_bytes()
    assert fused_weights == (root / "models/net/full/network.npz").read_bytes()
    assert read_lineage("both/1")["params"]["own.trees.options.n_estimators"] == 50

    clip = root / "data/development/audio/s1_p0_c0.wav"
    expected = predict_json("both@submission", clip)
    assert expected[0]["scene_label"] == "park"
    (root / "lab.py").unlink()
    exported = run_process(tmp_path, sys.executable, "both/predict.py", "--json", clip)
    assert json.loads(exported.stdout) == expected
    assert predict_json("both@submission", clip) == expected
    assert "skops==" in (tmp_path / "both/requirements.txt").read_text()


def test_code_edit_retrains_and_each_version_keeps_its_code(imported_project, tmp_path):
    root = write_lab_module(imported_project)
    set_params(root, {"own": {"linear": LINEAR, "two": {"fuse": {"linear": 1, "modulation": 1}}}})
    run_cli("systems", "two")
    run_stages(root)
    run_process(root, "dvc", "commit", "--force")
    run_cli("promote", "two")
    assert [row["system"] for row in read_comparison_rows()] == ["two"]

    new_source = "import pytest\nfrom . import more\nBAND_COUNT = more.BAND_COUNT\n"
    (root / "tools/sizes.py").write_text(new_source)
    (root / "tools/more.py").write_text("BAND_COUNT = 20\n")
    assert read_comparison_rows()[0]["is_stale"]
    assert set(run_dvc_repro(root)) == {
        "try-linear",
        "lab-compute_bands",
        "train-linear",
        "train-two",
        "evaluate@two",
        "track",
    }
    assert "tools/more.py" in read_yaml(root / "dvc.yaml")["stages"]["lab-compute_bands"]["deps"]
    run_cli("promote", "two")
    run_cli("export", "two/2", tmp_path / "two")
    assert "pytest==" in (tmp_path / "two/requirements.txt").read_text()

    shutil.rmtree(root / "tools")
    set_params(root, {"own": None})
    models = [earmark.load("two/1"), earmark.load("two/2")]
    features = [model.inputs([make_noise()])["lab.compute_bands"] for model in models]
    assert [array.shape[1] for array in features] == [40, 20]
    assert "stale" in run_cli("compare")
    run_cli("systems", "cnn")
    assert not re.search(r"\blab\b", (root / "dvc.yaml").read_text())
