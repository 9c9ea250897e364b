"""The source that each stage depends on: whatever its own module and its parts import."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from earmark.hashing import source_hash
from earmark.imports import closure
from earmark.inputs.input import Input, with_sources
from earmark.project.layout import INSTALLED
from earmark.systems.system import System

# Stages use these, but not for their results: one lists every system, and the rest log runs.
NOT_FOLLOWED = "__init__.py", "systems/table.py", "stages/progress.py"


def stage_code(stage: str, parts: Iterable[Path] = ()) -> list[Path]:
    """Earmark's files, and then the user's."""
    files = [INSTALLED / "stages" / f"{stage}.py", *parts]
    ours = frozenset(filter(is_earmarks, files))
    return [*_with_imports(ours), *sorted(set(files) - ours)]


def is_earmarks(file: Path) -> bool:
    return str(file).startswith(f"{INSTALLED}{os.sep}")


def input_code(reads: Input) -> list[Path]:
    return stage_code(reads.command.split()[0], reads.code)


def training_code(system: System) -> list[Path]:
    """That of earlier stages too, so that DVC and a run's record agree on what is up to date."""
    inputs = [file for each in with_sources(system.inputs) for file in input_code(each)]
    return stage_code("train", [*stage_code("index"), *inputs, *system.code])


def training_hash(system: System) -> str:
    return source_hash(training_code(system))


def scoring_hash() -> str:
    return source_hash(stage_code("evaluate"))


@cache
def _with_imports(files: frozenset[Path]) -> list[Path]:
    leaves = {INSTALLED / name for name in NOT_FOLLOWED}
    # An installed Earmark lies among other packages.
    found = closure(files, INSTALLED.parent, lambda file: is_earmarks(file) and file not in leaves)
    return list(filter(is_earmarks, found))
