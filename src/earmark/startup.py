"""Settings for the processes that Earmark owns, which a program that imports it must not get."""

import atexit
import gc
import os
import signal
from contextlib import suppress
from threading import Thread

# Or glibc gives each clip's arrays back to the system, and asks for them again.
KEEP_FREED_MEMORY = dict.fromkeys(["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"], str(2**25))
LIBRARY_VARIABLES = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_MODEL_CATALOG_URI": "",  # or MLflow's server fetches a catalogue from GitHub
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "1",  # twice as fast, but by default only with AVX-512
}


def configure_libraries() -> None:
    """Set the variables that MLflow and TensorFlow read as they load, unless the user has."""
    for name, value in LIBRARY_VARIABLES.items():
        os.environ.setdefault(name, value)


def collect_garbage_rarely() -> None:
    """MLflow and Keras load so many objects that searching them is a third of a command."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
    atexit.register(gc.freeze)


def start_worker(parent: int) -> None:
    """End this worker with its parent, or it would linger, and write over the next attempt."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    collect_garbage_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the parent stops its workers
    Thread(target=watch, daemon=True).start()
