"""Hear a list of files on all cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import batched
from pathlib import Path

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from earmark.errors import AudioError
from earmark.startup import KEEP_FREED_MEMORY, start_worker
from earmark.systems.hearing import Hearing
from earmark.systems.model import LEAST_PART, Model
from earmark.systems.requirements import further_packages

MANY_FILES = 150  # repay starting processes
# A process answers for a few files at once, so long ones would hold up the output and Ctrl-C.
SHORT_FILE_BYTES = 4_000_000
WORKER_VARIABLES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **KEEP_FREED_MEMORY}


def hear_files(
    model: Model,
    files: Sequence[Path],
    hop: float | None = None,
    report: Callable[[float], None] = lambda seconds: None,
) -> Iterator[Hearing | AudioError]:
    """Threads wait on each other over NumPy's short calls, so a light model gets processes."""
    if not (cpu_count() > 1 and are_many_and_short(files) and is_light(model)):
        yield from model.hear(files, hop, report)
        return
    parts = list(batched(files, LEAST_PART, strict=False))
    start = {"initializer": start_worker, "initargs": (os.getpid(),), "env": WORKER_VARIABLES}
    with ProcessPoolExecutor(min(cpu_count(), len(parts)), **start) as workers:
        for hearings in workers.map(partial(_hear, model.folder, hop), parts):
            yield from hearings


def are_many_and_short(files: Sequence[Path]) -> bool:
    sizes = (file.stat().st_size for file in files if file.is_file())
    return len(files) >= MANY_FILES and all(size <= SHORT_FILE_BYTES for size in sizes)


def is_light(model: Model) -> bool:
    """Quick enough to load, and small enough, to have on every core."""
    has_network = any(member.learner.may_use_gpu for member in model.members.values())
    return not has_network and further_packages(model.folder) <= {"numba"}


def _hear(folder: Path, hop: float | None, files: Sequence[Path]) -> list[Hearing | AudioError]:
    return list(_model(folder).hear(files, hop))


@cache
def _model(folder: Path) -> Model:
    return Model(folder)
