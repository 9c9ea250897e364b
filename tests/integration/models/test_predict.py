"""`earmark predict` and `earmark explain`."""

import csv
import io
import json
import sys

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

import earmark
from earmark.errors import IncompatibleModelError, UnmanagedFileError, UsageError
from earmark.evaluation import timeline_picture
from earmark.evaluation.masking import evidence_for
from earmark.files import read_json
from earmark.systems.many_files import MANY_FILES
from helpers.audio import make_noise, make_pulsed_noise, make_tone, write_audio
from helpers.cli import invoke_cli, predict_json, run_cli
from helpers.interfaces import get_json_probabilities
from helpers.plots import record_figures
from helpers.processes import run_process
from helpers.templates import EVALUATION_CLIPS

SAMPLE_RATE = 16_000


@pytest.fixture
def cnn_directory(get_template):
    return get_template("trained") / "models/cnn/full"


@pytest.fixture
def modulation_directory(get_template):
    return get_template("augmented") / "models/modulation/full"


@pytest.fixture
def clips(get_template):
    return [get_template("trained") / clip for clip in EVALUATION_CLIPS]


@pytest.fixture
def night_recording(clips, tmp_path):
    """18 s: one clip four times, and then silence in which that clip occurs once more."""
    samples, sample_rate = soundfile.read(clips[0])
    waveform = np.concatenate([gain * samples for gain in (1, 1, 1, 1, 0, 0, 1, 0, 0)])
    write_audio(tmp_path / "in/b/night.wav", waveform, sample_rate)
    return write_audio(tmp_path / "in/a/night.wav", waveform, sample_rate)


def test_timeline_has_a_row_for_each_window_despite_an_unreadable_file(
    cnn_directory, clips, tmp_path
):
    waveform = np.concatenate([soundfile.read(clip)[0] for clip in clips])
    write_audio(tmp_path / "in/long.flac", waveform)
    (tmp_path / "in/bad.wav").write_text("-")
    command = ("earmark", "predict", "-m", cnn_directory, "--timeline", tmp_path / "in")

    process = run_process(tmp_path, *command, status=1)

    table = pd.read_csv(io.StringIO(process.stdout))
    expected = pd.DataFrame(predict_json(cnn_directory, *clips))
    assert table["start"].tolist() == [0, 2, 4]
    assert table["stop"].tolist() == [2, 4, 6]
    assert table["scene_label"].tolist() == expected["scene_label"].tolist()
    np.testing.assert_allclose(table["probability"], expected["probability"], atol=1e-5)
    [error_line] = process.stderr.splitlines()
    assert f"{tmp_path}/in/bad.wav" in error_line


def test_segments_are_written_for_audacity_and_raven(cnn_directory, clips, night_recording):
    command = ("predict", "-m", cnn_directory, "--segments", night_recording, "--format")
    scene = predict_json(cnn_directory, clips[0])[0]["scene_label"]

    audacity_text = run_cli(*command, "audacity")
    raven_rows = list(csv.DictReader(io.StringIO(run_cli(*command, "raven")), delimiter="\t"))

    assert audacity_text.splitlines() == [
        f"0.000000\t8.000000\t{scene}",
        "8.000000\t12.000000\tunknown",
        f"12.000000\t14.000000\t{scene}",
        "14.000000\t18.000000\tunknown",
    ]
    assert [row["End Time (s)"] for row in raven_rows] == ["8", "12", "14", "18"]
    assert [row["Annotation"] for row in raven_rows] == [scene, "unknown"] * 2
    table = earmark.load(cnn_directory).timeline(night_recording, segments=True)
    assert table["stop"].tolist() == [8, 12, 14, 18]


def test_hop_sets_the_number_of_windows(cnn_directory, night_recording):
    assert len(predict_json(cnn_directory, "--hop", 0.5, night_recording)) == 33


def test_label_files_need_an_output_directory_and_preserve_edits(
    cnn_directory, night_recording, tmp_path
):
    command = ("predict", "-m", cnn_directory, "--segments", "--format", "audacity")
    with pytest.raises(UsageError, match="--output"):
        run_cli(*command, tmp_path / "in")

    run_cli(*command, "-o", tmp_path / "out", tmp_path / "in")
    label_path = tmp_path / "out/b/night.wav.labels.txt"
    assert label_path.read_text() == run_cli(*command, night_recording)

    label_path.write_text("0\t1\tedited\n")
    with pytest.raises(UnmanagedFileError, match=r"b/night\.wav\.labels\.txt"):
        run_cli(*command, "-o", tmp_path / "out", tmp_path / "in")


def test_timeline_picture_shows_each_segment_in_its_lane(cnn_directory, night_recording, tmp_path):
    options = ("--segments", "--picture", "-o", tmp_path / "out")
    run_cli("predict", "-m", cnn_directory, *options, tmp_path / "in")
    pixels = np.asarray(Image.open(tmp_path / "out/a/night.wav.timeline.png")).astype(int)
    right = pixels.shape[1] - timeline_picture.MARGIN
    plot = pixels[timeline_picture.MARGIN :, right - timeline_picture.WIDTH : right]
    seconds = np.linspace(0, 18, timeline_picture.WIDTH)

    def get_filled_span(lane_index):
        row = timeline_picture.HEIGHT + 8 + int((lane_index + 0.5) * timeline_picture.LANE)
        filled_seconds = seconds[plot[row].min(axis=1) < 255]
        return filled_seconds.min(), filled_seconds.max()

    assert get_filled_span(0) == pytest.approx((0, 14), abs=0.05)
    assert get_filled_span(1) == pytest.approx((8, 18), abs=0.05)
    brightness = plot[: timeline_picture.HEIGHT].mean(axis=(0, 2))
    is_silent = ((seconds > 8.1) & (seconds < 11.9)) | (seconds > 14.1)
    assert brightness[is_silent].max() < brightness[seconds < 7.9].min()


@pytest.mark.parametrize("system", ["acnn", "baseline2017", "fusion"])
def test_explain_plots_the_occlusion_scores(first_release, tmp_path, system):
    model_directory = first_release / "models" / system
    clip = first_release / "clips/short.wav"
    scene = predict_json(model_directory, clip)[0]["scene_label"]

    with record_figures() as figures:
        output = run_cli("explain", "--model", model_directory, clip, "-o", tmp_path / "why.png")

    model = earmark.load(model_directory)
    [window] = model.windows(clip)
    expected = evidence_for(model, window.waveform, model.scenes.index(scene))
    _, frequency_axes, time_axes, _ = figures["why.png"].axes
    assert scene in output
    assert scene in figures["why.png"].get_suptitle()
    assert [bar.get_height() for bar in time_axes.patches] == pytest.approx(expected.in_time)
    assert [bar.get_width() for bar in frequency_axes.patches] == pytest.approx(
        expected.in_frequency
    )
    assert Image.open(tmp_path / "why.png").format == "PNG"


def test_real_dcase_clips_get_probabilities(first_release, shared_data):
    rows = predict_json(first_release / "export", shared_data / "dcase-clips")
    assert get_json_probabilities(rows).sum(axis=1) == pytest.approx([1, 1, 1])


def test_unknown_rejects_out_of_distribution_audio_in_each_interface(
    augmented_project, tmp_path, monkeypatch
):
    waveforms = [
        make_pulsed_noise(3, seed=100),
        make_pulsed_noise(12, seed=101),
        make_tone(900, 1, SAMPLE_RATE),
        np.zeros(SAMPLE_RATE),
    ]
    paths = [
        write_audio(tmp_path / f"{index}.wav", waveform, SAMPLE_RATE)
        for index, waveform in enumerate(waveforms)
    ]
    expected_labels = ["slow", "unknown", "unknown", "unknown"]

    default_rows = predict_json("modulation/1", *paths)
    assert [row["is_unknown"] for row in default_rows] == [False, False, False, True]
    rows = predict_json("modulation/1", "--unknown", 0.01, *paths)
    assert [row["is_unknown"] for row in rows] == [False, False, True, True]
    assert [row["scene_label"] for row in rows] == expected_labels

    model = earmark.load("modulation/1")
    assert model.predict(paths, unknown=0.01)["scene_label"].tolist() == expected_labels
    with pytest.raises(UsageError, match=r"unknown .* 5"):
        model.predict(paths, unknown=5)

    run_cli("export", "modulation/1", tmp_path / "export")
    monkeypatch.setattr(sys, "path", sys.path.copy())  # MLflow prepends the export's code.
    pyfunc_model = mlflow.pyfunc.load_model(tmp_path / "export")
    table = pd.DataFrame({"audio": [path.read_bytes() for path in paths]})
    result = pyfunc_model.predict(table, {"unknown": 0.01})
    assert result["scene_label"].tolist() == expected_labels


def test_format_1_model_labels_silence_and_rejects_unknown(first_release, tmp_path):
    silence = write_audio(tmp_path / "silence.wav", np.zeros(8000))
    model_directory = first_release / "models/fusion"
    assert not predict_json(model_directory, silence)[0]["is_unknown"]
    with pytest.raises(IncompatibleModelError, match="unknown"):
        predict_json(model_directory, "--unknown", 0.05, silence)


@pytest.mark.parametrize(("sample_rate", "warning_count"), [(8000, 1), (SAMPLE_RATE, 0)])
def test_narrowband_files_cause_one_warning(
    modulation_directory, tmp_path, sample_rate, warning_count
):
    for index in range(2):
        write_audio(tmp_path / f"{index}.wav", make_noise(1, sample_rate, index), sample_rate)
    result = invoke_cli("predict", "--json", "-m", modulation_directory, tmp_path)
    assert len(json.loads(result.stdout)) == 2
    assert result.stderr.count("bandwidth") == warning_count
    assert read_json(modulation_directory / "model.json")["band"] == 8000


def test_worker_processes_predict_as_one_process_does(augmented_project, tmp_path):
    for index in range(MANY_FILES):
        waveform = np.tile(make_pulsed_noise(2 + index % 11, seed=index), 1 + index % 2)
        write_audio(tmp_path / f"in/{index}.wav", waveform, SAMPLE_RATE)
    (tmp_path / "in/7.wav").write_bytes(b"")
    run_cli("export", "modulation/1", tmp_path / "export")
    options = ("--json", "--hop", "0.5", tmp_path / "in")

    serial = invoke_cli("predict", "-m", "modulation/1", *options)
    parallel = run_process(
        tmp_path, sys.executable, "export/predict.py", *options, status=1, LOKY_MAX_CPU_COUNT="2"
    )

    expected = pd.json_normalize(json.loads(serial.stdout))
    assert expected["filename"].nunique() == MANY_FILES - 1
    assert "7.wav" in parallel.stderr
    pd.testing.assert_frame_equal(
        pd.json_normalize(json.loads(parallel.stdout)), expected, atol=1e-5
    )
