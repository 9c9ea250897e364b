"""Each way in, timed as a user would call it, in a project that has trained `cnn`."""

import base64
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import requests
import soundfile

from benchmarks.timing import command, seconds, show
from earmark.audio.names import audio_under
from earmark.project.layout import Project

PORT = 5917
LIBRARIES = "import keras, mlflow, librosa.filters, sklearn.base"
API = """
import pathlib, sys, earmark
earmark.load("cnn@submission").predict(list(pathlib.Path(sys.argv[1]).rglob("*.wav")))
"""
READ_AND_HASH = "find data/development -type f -print0 | xargs -0 md5sum"


def main(project: Project) -> None:
    files = audio_under(project.development)
    predict = "earmark", "predict", "--model", "cnn@submission"
    evaluation = project.evaluation_sets()["evaluation"]
    clips = len(audio_under(evaluation))
    with TemporaryDirectory() as folder:
        hour = _one_hour(files[0], Path(folder, "hour.wav"))
        commands = {
            "earmark --help": ("earmark", "--help"),
            "earmark promote": ("earmark", "promote", "cnn"),
            "earmark compare": ("earmark", "compare"),
            "dvc repro, with nothing to do": ("dvc", "repro", "-q"),
            "earmark predict, one clip": (*predict, files[0]),
            "importing its libraries": (sys.executable, "-c", LIBRARIES),
            f"earmark predict, {clips} clips": (*predict, evaluation),
            f"earmark submit, {clips} clips": ("earmark", "submit", "cnn"),
            f"earmark.load and predict, {clips} clips": (sys.executable, "-c", API, evaluation),
            "earmark predict, one hour": (*predict, hour),
            "earmark data check": ("earmark", "data", "check", project.development),
            "md5sum of the same files": ("sh", "-c", READ_AND_HASH),
        }
        rows = [[name, *command(project.root, *arguments)] for name, arguments in commands.items()]
    rows.append(["earmark serve, one warm clip", _served(project, files[0]), None])
    show(["Command", "Seconds", "Peak memory, GB"], rows)


def _one_hour(clip: Path, path: Path) -> Path:
    waveform, rate = soundfile.read(clip, always_2d=True)
    with soundfile.SoundFile(path, "w", rate, waveform.shape[1]) as file:
        for _ in range(int(np.ceil(3600 * rate / len(waveform)))):
            file.write(waveform)
    return path


def _served(project: Project, clip: Path) -> float:
    url = f"http://127.0.0.1:{PORT}/invocations"
    body = {"dataframe_records": [{"audio": base64.b64encode(clip.read_bytes()).decode()}]}
    arguments = ["earmark", "serve", "cnn@submission", "--port", str(PORT)]
    with subprocess.Popen(arguments, cwd=project.root, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                try:
                    return seconds(
                        lambda: requests.post(url, json=body).raise_for_status(), repeats=15
                    )
                except requests.ConnectionError:
                    time.sleep(1)
            raise SystemExit("The server stopped.")
        finally:
            server.terminate()
