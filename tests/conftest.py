"""The environment and the fixtures that every tier shares."""

import os
import shutil
import sys
from pathlib import Path

import coverage
import pytest
from platformdirs import user_cache_path

from earmark.startup import configure_libraries

configure_libraries()  # Commands run in the tests' own process, without `main`.

pytest.register_assert_rewrite("helpers")
pytest_plugins = ["helpers.fixtures"]

USER_VARIABLES = (
    "EARMARK_DASK_SCHEDULER",
    "MLFLOW_EXPERIMENT_NAME",
    "MLFLOW_REGISTRY_URI",
    "MLFLOW_TRACKING_URI",
)
MAX_HUB_TIMEOUT_SECONDS = 1_000_000
MEMORY_DIRECTORY = Path("/dev/shm")
MIN_FREE_BYTES = 4 * 10**9

os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for variable in USER_VARIABLES:
    os.environ.pop(variable, None)

# Each test has its own XDG_CACHE_HOME, but downloaded models and the font list are kept.
os.environ.setdefault("HF_HOME", str(user_cache_path("huggingface")))
os.environ.setdefault("MPLCONFIGDIR", str(user_cache_path("matplotlib")))

# The hub's client passes this timeout to epoll, which overflows past 24 days.
if timeout := os.environ.get("HF_HUB_ETAG_TIMEOUT"):
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(timeout), MAX_HUB_TIMEOUT_SECONDS))

# The jobs in tests are too small for worker processes or threads, and pytest uses every core.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# TensorFlow's sums depend on its thread count, which the first test to use it would otherwise fix.
os.environ["TF_NUM_INTRAOP_THREADS"] = "1"
os.environ["TF_NUM_INTEROP_THREADS"] = "1"

# Without bytecode, each of the many subprocesses compiles Earmark again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Earmark and SQLite flush every file to disk, which leaves the cores idle unless the files
# are in memory.
if MEMORY_DIRECTORY.is_dir() and shutil.disk_usage(MEMORY_DIRECTORY).free > MIN_FREE_BYTES:
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY_DIRECTORY))
    os.environ.setdefault("TMPDIR", str(MEMORY_DIRECTORY))


def pytest_sessionfinish():
    """Save coverage now, as xdist kills a worker that is slow to unload TensorFlow."""
    if measurement := coverage.Coverage.current():
        measurement.save()


def pytest_addoption(parser):
    parser.addoption("--trials", type=int, default=5, help="the number of fault trials to run")


@pytest.fixture
def tmp_path(tmp_path):
    """A directory without siblings, since a metadata file's audio is searched for nearby."""
    directory = tmp_path / "isolated"
    directory.mkdir()
    return directory


@pytest.fixture(autouse=True)
def user_cache(tmp_path_factory, monkeypatch):
    """Earmark's cache directory, which is empty at the start of each test."""
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(directory))
    return directory / "earmark"


@pytest.fixture
def shared_data():
    directory = Path(__file__).parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("needs the ESC and DCASE files that docs/contributing.md describes")
    return directory
