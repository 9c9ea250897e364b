"""Project and server fixtures for the integration and end-to-end tiers.

Unit tests load this plugin too, so it imports DVC and MLflow only inside its fixtures.
"""

import shutil
import tarfile
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock

from helpers.processes import run_mlflow_server

ARCHIVE_DIRECTORY = Path(__file__).parents[1] / "released"
SLOW_TEMPLATES = {"all_systems", "trained"}


def build_once(directory, build):
    """Return `directory`, which the first worker fills with `build` while the others wait."""
    with FileLock(f"{directory}.lock"):
        marker = directory.with_name(f"{directory.name}.done")
        if not marker.exists():
            shutil.rmtree(directory, ignore_errors=True)
            build(directory)
            marker.touch()
    return directory


def is_being_built(directory):
    return directory.exists() and not directory.with_name(f"{directory.name}.done").exists()


def extract_release(version, directory):
    with tarfile.open(ARCHIVE_DIRECTORY / f"{version}.tar.xz") as archive:
        archive.extractall(directory, filter="tar")


@pytest.fixture(scope="session")
def shared_directory(tmp_path_factory, worker_id):
    """A directory that all of pytest's workers share."""
    base = tmp_path_factory.getbasetemp()
    return base if worker_id == "master" else base.parent


@pytest.fixture(scope="session")
def get_template(shared_directory):
    """A function from a template's name, such as "trained", to its read-only project."""
    from helpers import templates

    def get_directory(name):
        return shared_directory / f"{name} café"

    def build(name):
        return build_once(get_directory(name), getattr(templates, f"build_{name}_project"))

    def get(name):
        # While another worker builds one slow template, build the other instead of waiting.
        if name in SLOW_TEMPLATES and is_being_built(get_directory(name)):
            for other_name in SLOW_TEMPLATES - {name}:
                build(other_name)
        return build(name)

    return get


@pytest.fixture(scope="session")
def get_release(shared_directory):
    """A function from a version to the read-only directory of what that release stored."""

    def get(version):
        directory = build_once(shared_directory / version, partial(extract_release, version))
        return directory / "released"

    return get


@pytest.fixture
def enter_copy(tmp_path, monkeypatch):
    """A function that copies a project, makes the copy the working directory and returns it."""

    def enter(template, name="project"):
        root = shutil.copytree(template, tmp_path / name, symlinks=True)
        monkeypatch.chdir(root)
        return root

    return enter


@pytest.fixture
def project(get_template, enter_copy):
    """A `Project` with small params and no corpus."""
    from earmark.project.layout import Project

    return Project(enter_copy(get_template("empty")))


@pytest.fixture
def imported_project(get_template, enter_copy):
    return enter_copy(get_template("imported"))


@pytest.fixture
def trained_project(get_template, enter_copy):
    return enter_copy(get_template("trained"), "copy é")


@pytest.fixture
def all_systems_project(get_template, enter_copy):
    return enter_copy(get_template("all_systems"))


@pytest.fixture
def mislabelled_project(get_template, enter_copy):
    return enter_copy(get_template("mislabelled"))


@pytest.fixture
def augmented_project(get_template, enter_copy):
    return enter_copy(get_template("augmented"))


@pytest.fixture
def first_release(get_release):
    return get_release("0.1.0")


@pytest.fixture
def released_project(first_release, enter_copy):
    """The project of 0.1.0, which has two versions of `cnn` and needs no training."""
    return enter_copy(first_release / "project")


@pytest.fixture(scope="session")
def server_url(tmp_path_factory):
    with run_mlflow_server(tmp_path_factory.mktemp("server")) as url:
        yield url


@pytest.fixture
def server_client(server_url, monkeypatch):
    """A client of an MLflow server without models or experiments, which commands will use."""
    from mlflow import MlflowClient

    client = MlflowClient(server_url)
    for model in client.search_registered_models():
        client.delete_registered_model(model.name)
    for experiment in client.search_experiments(filter_string="name LIKE 'earmark%'"):
        client.rename_experiment(experiment.experiment_id, f"old-{experiment.experiment_id}")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server_url)
    return client
