"""Run a stage's jobs on this machine's cores, or on the workers of a Dask scheduler."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from joblib import Parallel, cpu_count, delayed, parallel_config

from earmark.errors import ClusterError, MissingDependencyError
from earmark.startup import configure_libraries, start_worker

SCHEDULER_VARIABLE = "EARMARK_DASK_SCHEDULER"


def spread[T](
    job: Callable[..., T],
    arguments: Sequence[tuple[Any, ...]],
    *,
    in_threads: bool = False,
    most: int | None = None,
) -> Iterator[T]:
    """The result of `job` for each set of arguments, in order, as they become ready."""
    local = min(len(arguments), most or cpu_count(), cpu_count())
    processes = {"backend": "loky", "initializer": start_worker, "initargs": (os.getpid(),)}
    with _backend({"backend": "threading"} if in_threads else processes, max(local, 1)):
        parallel = Parallel(return_as="generator", batch_size=1)
        yield from parallel(delayed(job)(*each) for each in arguments)


def threads_for_each(jobs: int) -> int:
    """The cores that are left over for each of so many jobs on this machine."""
    return max(1, cpu_count() // jobs)


@contextmanager
def _backend(local: dict[str, Any], workers: int) -> Iterator[None]:
    if not (address := os.environ.get(SCHEDULER_VARIABLE)):
        with parallel_config(**local, n_jobs=workers):
            yield
        return
    try:
        from distributed import Client

        client = Client(address, timeout=10)
    except ImportError:
        raise MissingDependencyError(
            f"{SCHEDULER_VARIABLE} needs Earmark's `dask` extra."
        ) from None
    except OSError, ValueError:
        raise ClusterError(f"No Dask scheduler answers at {SCHEDULER_VARIABLE}.") from None
    with client, parallel_config("dask", n_jobs=-1):
        client.run(configure_libraries)
        yield
