"""Run commands and servers in processes of their own."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

LOOPBACK = "127.0.0.1"


def run_process(cwd, *command, status=0, **environment):
    """Run `command`, and assert that it exits with `status` and prints no traceback."""
    process = subprocess.run(
        command, cwd=cwd, capture_output=True, text=True, env=os.environ | environment
    )
    assert process.returncode == status, process.stdout + process.stderr
    assert "Traceback" not in process.stderr, process.stderr
    return process


@contextmanager
def run_in_background(cwd, *command, port=None, **environment):
    """Yield a running process, once it listens on `port`. Its process group is killed on exit."""
    process = subprocess.Popen(
        [str(word) for word in command],
        cwd=cwd,
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        if port:
            wait_until(lambda: process.poll() is not None or _is_listening(port))
            assert process.poll() is None, f"{command} exited with {process.returncode}"
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def run_mlflow_server(directory, database_uri="sqlite:///server.db"):
    """Yield the URL of an MLflow server that stores its artifacts in `directory`."""
    port = find_free_port()
    options = ("--backend-store-uri", database_uri, "--port", port, "--workers", 1)
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with run_in_background(directory, "mlflow", "server", *options, port=port, **environment):
        yield f"http://{LOOPBACK}:{port}"


@contextmanager
def serve_model(root, reference, *options):
    """Yield the URL at which `earmark serve` runs the model `reference`."""
    port = find_free_port()
    with run_in_background(
        root, "earmark", "serve", reference, "--port", port, *options, port=port
    ):
        yield f"http://{LOOPBACK}:{port}"


def find_free_port():
    with socket.create_server((LOOPBACK, 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, timeout=180):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"The condition was still false after {timeout} s."
        time.sleep(0.05)


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0
