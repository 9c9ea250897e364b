"""MLflow's own pages, opened at a project's runs."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from urllib.parse import urlsplit

import psutil
import requests

from earmark.errors import TrackingError
from earmark.registry.store import REGISTRY_VARIABLE, Store

HOST, VIEW = "127.0.0.1", "earmark"
COLUMNS = {
    "attributes": ["Dataset"],
    "metrics": [
        "accuracy",
        "accuracy_low",
        "accuracy_high",
        "imported_accuracy",
        "log_loss",
        "training_seconds",
    ],
    "params": ["seed"],
}


def runs_page(store: Store) -> str:
    """Save a view of the runs, the best first and without their folds, and return its path."""
    view = {
        "orderByKey": "metrics.`accuracy`",
        "orderByAsc": False,
        "searchFilter": "tags.system LIKE '%'",
        "selectedColumns": [f"{kind}.`{n}`" for kind, names in COLUMNS.items() for n in names],
    }
    experiment = store.experiment_id
    store.client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{VIEW}", json.dumps(view))
    return (
        f"/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={VIEW}"
    )


@contextmanager
def serving_pages(uri: str, port: int) -> Iterator[tuple[str, subprocess.Popen[bytes] | None]]:
    """The address of a store's pages, and the process that serves them if it has no server."""
    if (parts := urlsplit(uri)).scheme in ("http", "https"):
        without_password = parts._replace(netloc=parts.netloc.rpartition("@")[2])
        yield without_password.geturl().rstrip("/"), None
        return
    with socket.create_server((HOST, port)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": uri,
        "MLFLOW_REGISTRY_STORE_URI": uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        REGISTRY_VARIABLE: uri,
    }
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the server is stopped too
    with TemporaryFile() as log:
        server = subprocess.Popen(
            [*command, "--workers", "1"], env=os.environ | settings, stdout=log, stderr=log
        )
        try:
            while not _answers(address := f"http://{HOST}:{port}"):
                if server.poll() is not None:
                    log.seek(0)
                    *_, last = b"", *log.read().splitlines()
                    raise TrackingError(f"MLflow did not start: {last.decode(errors='replace')}")
                time.sleep(0.1)
            yield address, server
        finally:
            _stop(server)


def _answers(address: str) -> bool:
    with requests.Session() as session, suppress(requests.RequestException):
        session.trust_env = False  # a proxy cannot reach this machine's loopback
        return session.get(f"{address}/health", timeout=5).ok
    return False


def _stop(server: subprocess.Popen[bytes]) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in [*psutil.Process(server.pid).children(recursive=True), server]:
            process.terminate()
    server.wait()
