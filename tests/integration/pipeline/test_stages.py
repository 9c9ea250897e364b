"""The stages' results, and their behaviour under interruption and concurrent commands."""

import sys

import pytest

from earmark.errors import ProjectLockedError
from earmark.evaluation.spreadsheet import read_csv
from earmark.files import read_json
from earmark.project.locks import changing_corpus, running_stage
from helpers.audio import make_noise, make_tone, write_audio, write_tone_corpus
from helpers.cli import read_comparison_rows, run_cli
from helpers.processes import run_in_background, wait_until
from helpers.project import run_stages, set_params
from helpers.runs import DEFAULT_TITLES, get_run_names, list_system_runs

# Logs curves from the start, and blocks after the first split, so that the test can kill it there.
BLOCKING_TRAIN_SCRIPT = """
import threading

from earmark.cli import main
from earmark.stages import progress, train

progress.QUICK_SECONDS = 0
progress.REFRESH_SECONDS = 0.1
run_task = train.run_task


def run_task_and_block(*arguments):
    run_task(*arguments)
    threading.Event().wait()


train.run_task = run_task_and_block
main()
"""


def test_long_recordings_of_unbalanced_scenes_are_cut_scored_and_flagged(project, tmp_path):
    for index in range(10):
        scene, frequency = ("=1+1", 400) if index < 7 else ("<b>a_b&c", 1500)
        waveform = make_noise(3.2, seed=index) + make_tone(frequency, 3.2)
        write_audio(tmp_path / "source" / scene / f"{index}.flac", waveform)
    assert "10 files are cut" in run_cli("data", "use", tmp_path / "source", "--clip-seconds", "1")
    run_cli("systems", "cnn_plus")

    run_stages(project.root)

    predictions_path = project.results("cnn_plus") / "predictions.csv"
    clips = read_csv(predictions_path)
    assert sorted(clips["filename"])[:3] == [f"<b>a_b&c/7.flac#t={start}" for start in range(3)]
    source_files = [filename.partition("#")[0] for filename in clips["filename"]]
    assert len(set(zip(source_files, clips["fold"], strict=True))) == 10
    assert ",'=1+1," in predictions_path.read_text()
    metrics = read_json(project.results("cnn_plus") / "metrics.json")
    assert metrics["accuracy"] == 1
    assert metrics["locations_known"] is False
    caveat = "Locations were inferred by clustering"
    assert caveat in run_cli("compare")
    assert caveat in run_cli("promote", "cnn_plus")
    assert caveat in run_cli("lineage", "cnn_plus@submission")


def test_each_device_has_its_own_accuracy(project, tmp_path):
    """Device "b" has two clips of each scene, and one clip of each has the wrong label."""
    metadata_path = write_tone_corpus(tmp_path / "field", location_count=8)
    header, *rows = metadata_path.read_text().splitlines()
    lines = [f"{header},source_label"]
    for row in rows:
        filename, scene, location, fold = row.split(",")
        if filename.endswith("p0_c0.wav"):
            scene = {"bus": "park", "park": "bus"}[scene]
        device = "b" if "_p0_" in filename else "a"
        lines.append(",".join([filename, scene, location, fold, device]))
    metadata_path.write_text("\n".join(lines))
    run_cli("data", "use", metadata_path)
    run_cli("systems", "modulation")

    run_stages(project.root)

    expected = pytest.approx({"a": 1, "b": 0.5})
    assert read_json(project.results("modulation") / "metrics.json")["device_accuracy"] == expected
    assert read_comparison_rows()[0]["device_accuracy"] == expected


def test_killed_training_has_live_curves_and_resumes_into_the_same_run(trained_project):
    def find_live_run_ids():
        runs = [run for run in list_system_runs(trained_project) if run.info.status == "RUNNING"]
        return [run.info.run_id for run in runs if "loss" in run.data.metrics]

    def find_finished_splits():
        return list(trained_project.glob("work/checkpoints/*/*/full/*.seconds.json"))

    set_params(trained_project, {"acnn.fast.epochs": 4})
    command = (sys.executable, "-c", BLOCKING_TRAIN_SCRIPT, "stage", "train", "acnn")
    with run_in_background(trained_project, *command):
        wait_until(lambda: find_finished_splits() and find_live_run_ids())
        [run_id] = find_live_run_ids()
        full_split_seconds = read_json(find_finished_splits()[0])

    run_cli("stage", "train", "acnn")
    run_cli("stage", "evaluate", "acnn")
    run_cli("stage", "track")

    assert get_run_names(trained_project) == sorted([*DEFAULT_TITLES, "ACNN epochs=4"])
    assert list_system_runs(trained_project)[0].info.run_id == run_id
    record = read_json(trained_project / "results/acnn/record.json")
    assert record["seconds"]["full"] == full_split_seconds


def test_corpus_cannot_change_during_a_stage(project):
    with running_stage(project, ["glte"]), pytest.raises(ProjectLockedError, match="dvc repro"):
        run_cli("data", "use", "demo")


def test_stage_cannot_start_during_a_corpus_change(project):
    with changing_corpus(project), pytest.raises(ProjectLockedError, match="earmark data use"):
        run_cli("stage", "glte")
