"""A stage of each kind that Dask spreads, with one worker and with two, each on one thread."""

import os

from distributed import LocalCluster

from benchmarks.timing import command, show
from earmark.project.layout import Project
from earmark.stages.workers import SCHEDULER_VARIABLE
from earmark.startup import KEEP_FREED_MEMORY

WORKERS = 1, 2
STAGES = "features", "glte", "train-cnn"


def main(project: Project) -> None:
    """In a project that has trained `cnn`. Its stages run again."""
    os.environ.update(KEEP_FREED_MEMORY)  # as in the manual
    times: dict[str, list[float]] = {name: [] for name in STAGES}
    for workers in WORKERS:
        with LocalCluster(
            n_workers=workers, threads_per_worker=1, dashboard_address="127.0.0.1:0"
        ) as cluster:
            address = {SCHEDULER_VARIABLE: cluster.scheduler_address}
            for name in STAGES:
                seconds, _ = command(project.root, "dvc", "repro", "-qfs", name, **address)
                times[name].append(seconds)
    times["All"] = [sum(column) for column in zip(*times.values(), strict=True)]
    rows = [[name, one, two, one / two] for name, (one, two) in times.items()]
    show(["Stage", "One worker, s", "Two, s", "Ratio"], rows)
