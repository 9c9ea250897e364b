"""`earmark submit`."""

import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

from earmark.errors import StaleResultError, SubmissionError
from earmark.project.yaml_files import read_yaml
from helpers.audio import write_tone_corpus
from helpers.cli import predict_json, read_lineage, run_cli
from helpers.project import AUTHOR, read_registry_file, set_params
from helpers.templates import DEFAULT_SYSTEMS, NON_ENCODER_SYSTEMS


def test_submit_writes_the_promoted_models_predictions_and_tags_their_scores(trained_project):
    report_path = trained_project / "submission/task1/report.pdf"
    report_path.parent.mkdir(parents=True)
    report_path.write_text("mine")
    for name in ("work", "models", "results"):
        shutil.rmtree(trained_project / name)

    output = run_cli("submit")

    assert "synthetic" in output
    assert "(48 clips, 3 scenes, 2 folds), evaluation" in output
    assert report_path.read_text() == "mine"
    output_paths = sorted(trained_project.glob("submission/task1/*/*.output.txt"))
    assert len(output_paths) == 4
    submitted = dict(line.split("\t") for line in output_paths[1].read_text().splitlines())
    assert submitted == {
        row["filename"].removeprefix("data/evaluation/"): row["scene_label"]
        for row in predict_json("acnn@submission", "data/evaluation")
    }
    truth = pd.read_csv("data/evaluation/meta.csv", sep="\t")
    accuracy = np.mean(truth["filename"].map(submitted) == truth["scene_label"])
    assert read_lineage("acnn/1")["tags"]["evaluation_accuracy"] == f"{accuracy:.4f}"


def test_submit_rejects_models_of_another_corpus(released_project, tmp_path):
    evaluation = write_tone_corpus(tmp_path / "later")
    run_cli("data", "use", write_tone_corpus(tmp_path / "other"), "--eval", evaluation)
    with pytest.raises(StaleResultError, match=r"cnn .*\(field, "):
        run_cli("submit")


def test_submit_takes_any_four_systems(all_systems_project):
    systems = [name for name in NON_ENCODER_SYSTEMS if name not in DEFAULT_SYSTEMS]
    with pytest.raises(SubmissionError, match="4 systems"):
        run_cli("submit")

    output = run_cli("submit", *systems[:4]) + run_cli("submit", *systems[4:])

    assert output.count(", evaluation ") == 8
    scores = "trial 100.0% (6 of 24 clips, 3 scenes, 1 of 4 folds), evaluation 100.0% (24 files"
    assert f"Baseline 2017 (version 1), {scores}" in output
    assert f"Fusion (version 1), {scores}" in output
    assert len(list(all_systems_project.glob("submission/task1/*"))) == 4


def test_submit_rejects_placeholder_authors(released_project):
    set_params(released_project, {"submission.authors": [AUTHOR | {"lastname": "Lastname"}]})
    with pytest.raises(SubmissionError, match=r"submission\.authors.*Lastname"):
        run_cli("submit")


def test_submit_records_the_model_versions(released_project):
    # A file that DVC ignores does not make it another corpus.
    (released_project / ".dvcignore").write_text("*.bak\n")
    (released_project / "data/development/meta.bak").touch()
    run_cli("submit")
    package_hash = read_registry_file(released_project).models["cnn"].versions[2].hash
    assert read_yaml(released_project / "submission/Test_Lab_task1.versions.yaml") == {
        "Test_Lab_task1_1": {"model": "cnn", "version": 2, "hash": package_hash}
    }


def test_submit_packages_the_technical_report(released_project):
    assert "submission.report" in run_cli("submit")
    set_params(released_project, {"submission.report": "report.pdf"})
    with pytest.raises(SubmissionError, match=r"report\.pdf"):
        run_cli("submit")
    (released_project / "report.pdf").write_bytes(b"%PDF-1.4 ours")
    assert "submission.report" not in run_cli("submit")
    with zipfile.ZipFile(released_project / "submission/Test_Lab_task1.zip") as archive:
        assert archive.read("task1/Test_Lab_task1.technical_report.pdf") == b"%PDF-1.4 ours"


def test_submit_lists_unreadable_clips(released_project, tmp_path):
    scenes = ("bus", "cafe/restaurant", "park")
    metadata_path = write_tone_corpus(tmp_path / "later", scenes, location_count=1, clip_count=1)
    (metadata_path.parent / "audio/s1_p0_c0.wav").write_text("cut")
    run_cli("data", "use", "--eval", metadata_path, "--skip-unreadable")

    assert "'bus': audio/s1_p0_c0.wav" in run_cli("submit")

    [output_path] = released_project.glob("submission/task1/*/*.output.txt")
    lines = output_path.read_text().splitlines()
    assert len(lines) == 3
    assert lines[1] == "audio/s1_p0_c0.wav\tbus"
