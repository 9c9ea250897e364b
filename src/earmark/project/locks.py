"""Keep a change of corpus and the stages that read it apart. A lock dies with its process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from earmark.errors import ProjectLockedError
from earmark.hashing import fingerprint
from earmark.project.layout import Project


@contextmanager
def running_stage(project: Project, command: Sequence[str]) -> Iterator[None]:
    """Wait for a copy of the same stage, which can outlive a killed `dvc repro`."""
    with FileLock(project.lock(f"stage-{fingerprint(command)}")):
        if _is_held(project.lock("data")):
            raise ProjectLockedError(
                "`earmark data use` is running. Run `dvc repro` when it has ended."
            )
        yield


@contextmanager
def changing_corpus(project: Project) -> Iterator[None]:
    with FileLock(lock := project.lock("data")):
        if any(map(_is_held, lock.parent.glob("stage-*"))):
            raise ProjectLockedError(
                "`dvc repro` is reading the corpus. Let it end, or stop it, first."
            )
        yield


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=1):  # another command may be looking too
            return False
    except Timeout:
        return True
