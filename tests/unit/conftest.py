"""Keep this tier fast: its tests start no process and import no slow framework."""

import subprocess
import sys
from pathlib import Path

import pytest

FORBIDDEN_MODULES = {"dvc", "keras", "mlflow", "tensorflow", "transformers"}
FORBIDDEN_PROGRAMS = ("dvc", "earmark", "git", "python")


@pytest.fixture(scope="session")
def is_unit_session(request):
    """Whether only unit tests were collected, so that no other tier has imported anything."""
    unit_directory = Path(__file__).parent
    return all(item.path.is_relative_to(unit_directory) for item in request.session.items)


@pytest.fixture(autouse=True)
def forbid_frameworks(is_unit_session):
    yield
    if is_unit_session:
        imported = FORBIDDEN_MODULES & sys.modules.keys()
        assert not imported, f"Tests that import {imported} belong in tests/integration."


@pytest.fixture(autouse=True)
def forbid_subprocesses(monkeypatch):
    original_init = subprocess.Popen.__init__

    def check_program(process, args, *other_arguments, **options):
        if Path(args[0]).name.startswith(FORBIDDEN_PROGRAMS):
            pytest.fail(f"Tests that run {args[0]} belong in tests/integration.")
        original_init(process, args, *other_arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", check_program)
