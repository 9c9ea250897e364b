"""Clocks and tables for the benchmarks."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
from tabulate import tabulate


def seconds(action: Callable[[], object], *, repeats: int = 3, warm: bool = True) -> float:
    """The median time of an action, after one run that is not counted."""
    times = []
    for _ in range(repeats + warm):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return median(times[warm:])


def command(folder: Path, *arguments: object, **variables: str) -> tuple[float, float]:
    """A command's seconds, and the peak gigabytes of all its processes (proportional set size)."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        list(map(str, arguments)), cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
            process.wait(1)
    if process.returncode:
        raise SystemExit(f"{arguments} failed.")
    return time.perf_counter() - started, peak / 1e9


def show(headers: Sequence[str], rows: Sequence[Sequence[object]], *, digits: int = 3) -> None:
    print(tabulate(rows, headers, "github", floatfmt=f".{digits}g"), end="\n\n", flush=True)
