"""The entry point that MLflow loads a packaged model through."""

from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from threading import Lock
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from earmark.audio.decode import measure
from earmark.errors import AudioError, AudioTooLongError, EarmarkError
from earmark.systems.model import Model

UNKNOWN_PARAM = "unknown"
# `earmark serve` sets this, since MLflow's handler passes on only the params in a JSON body.
REQUEST_UNKNOWN: ContextVar[float] = ContextVar("REQUEST_UNKNOWN")


class AudioClassifier:
    """Takes a table whose `audio` column holds the bytes of audio files."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.max_minutes: float | None = None  # of all the audio in one call
        self._lock = Lock()  # the server answers in threads, and one batch fills the cores

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        try:
            files = [bytes(audio) for audio in model_input["audio"]]
            unknown = REQUEST_UNKNOWN.get((params or {}).get(UNKNOWN_PARAM, 0))
            return self.classify(files, unknown).set_axis(model_input.index)
        except EarmarkError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def classify(self, files: list[bytes], unknown: float) -> pd.DataFrame:
        if not files:
            raise AudioError("The request holds no audio file.")
        if self.max_minutes:
            self._refuse_past(self.max_minutes, files)
        with self._lock:
            table = self.model.predict(files, unknown=unknown)
        return table.drop(columns="filename")

    def _refuse_past(self, minutes: float, files: list[bytes]) -> None:
        left = 60 * minutes
        for audio in files:
            with suppress(AudioError):  # classifying it will name the fault
                seconds = measure(audio, up_to=left, as_work=True)
                left -= max(seconds, self.model.clip_format.clip_seconds)
            if left < 0:
                raise AudioTooLongError(
                    f"The request's audio is past the limit of {minutes:g} minutes."
                )


def _load_pyfunc(path: str) -> AudioClassifier:
    package = Path(path).parent.parent  # MLflow passes `<package>/data/model`.
    return AudioClassifier(Model.of(package))
