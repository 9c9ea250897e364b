"""Find the files that a user's code reads, so that none can change a model after its training."""

import os
import sys
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from earmark.systems.user_code import PREFIX

SYSTEM_DIRECTORIES = ("/etc", "/proc", "/sys", "/usr")
CACHE_VARIABLES = (
    "HF_HOME",
    "HF_HUB_CACHE",
    "KERAS_HOME",
    "MPLCONFIGDIR",
    "NUMBA_CACHE_DIR",
    "TORCH_HOME",
    "XDG_CACHE_HOME",
)


@dataclass
class ReadRecorder:
    """Collects the files that users' modules read, and that would not travel with their model."""

    project_directory: Path
    carried_files: Collection[Path]
    undeclared_files: set[str] = field(default_factory=set)
    written_files: set[Path] = field(default_factory=set)

    def record_open(self, name: str, flags: int) -> None:
        path = Path(name).resolve()
        if flags & (os.O_WRONLY | os.O_CREAT):
            self.written_files.add(path)
            return
        # A relative path would find another file once the model runs in another directory.
        is_carried = path in self.carried_files and Path(name).is_absolute()
        if is_carried or path in self.written_files or self._belongs_to_a_library(path):
            return
        if path.is_file() and _is_called_from_user_code():
            self.undeclared_files.add(name)

    def _belongs_to_a_library(self, path: Path) -> bool:
        directories = [sys.prefix, sys.base_prefix, *sys.path, *SYSTEM_DIRECTORIES]
        directories += [os.environ.get(name, "") for name in CACHE_VARIABLES]
        for directory in map(_resolve_directory, filter(os.path.isabs, directories)):
            if path.is_relative_to(directory) and not self._holds_project_file(directory, path):
                return True
        if "__pycache__" in path.parts:
            return True
        is_hidden = any(part.startswith(".") for part in path.parts)  # such as ~/.cache
        return is_hidden and not path.is_relative_to(self.project_directory)

    def _holds_project_file(self, directory: Path, path: Path) -> bool:
        project = self.project_directory
        return project.is_relative_to(directory) and path.is_relative_to(project)


_active_recorders: list[ReadRecorder] = []


@contextmanager
def record_reads(project_directory: Path, carried_files: Collection[Path]) -> Iterator[set[str]]:
    """Yield a set that collects the undeclared files that users' modules open through Python."""
    _install_audit_hook()
    resolved_files = {file.resolve() for file in carried_files}
    recorder = ReadRecorder(project_directory.resolve(), resolved_files)
    _active_recorders.append(recorder)
    try:
        yield recorder.undeclared_files
    finally:
        _active_recorders.pop()


@cache
def _install_audit_hook() -> None:
    """A hook cannot be removed, so one serves every recorder."""

    def handle_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _active_recorders and not isinstance(arguments[0], int):
            name, _, flags = arguments
            _active_recorders[-1].record_open(os.fsdecode(name), flags)

    sys.addaudithook(handle_event)


@cache
def _resolve_directory(name: str) -> Path:
    return Path(name).resolve()


def _is_called_from_user_code() -> bool:
    frames = (frame for frame, _ in traceback.walk_stack(None))
    return any(frame.f_globals.get("__name__", "").startswith(PREFIX) for frame in frames)
