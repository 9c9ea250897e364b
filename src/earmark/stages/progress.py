"""Follow a training stage's tasks, in a progress bar and in MLflow's live curves."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from threading import Event, Thread
from typing import TYPE_CHECKING

from tqdm import tqdm

from earmark.errors import EarmarkError
from earmark.evaluation.record import Plan
from earmark.project.layout import Project
from earmark.project.selection import selected_names
from earmark.registry.database import SERVER_VARIABLE
from earmark.stages.fit import Task

if TYPE_CHECKING:
    from earmark.registry.open_run import OpenRun

REFRESH_SECONDS, QUICK_SECONDS = 2.0, 10.0
TRAINED = "SCHEDULED"  # the status of a run that `track` is to finish


def curves_by_split(tasks: Sequence[Task]) -> dict[str, dict[str, list[dict[str, float]]]]:
    curves: dict[str, dict[str, list[dict[str, float]]]] = {}
    for task in tasks:
        curves.setdefault(task.split, {})[task.name] = task.curve()
    return curves


@contextmanager
def following(project: Project, plan: Plan, tasks: Sequence[Task]) -> Iterator[None]:
    """MLflow takes longer to start than a quick training, whose run is left to `track`."""
    run, started = cache(lambda: _open_run(project, plan)), time.monotonic()
    if is_remote := bool(os.environ.get(SERVER_VARIABLE)):
        run()  # a wrong address should show at once
    elif any(task.member.learner.may_use_gpu for task in tasks):
        # Keras and scikit-learn look for pandas in `sys.modules` without the import lock, so they
        # fail if the thread below is halfway through importing it for MLflow.
        import pandas  # noqa: F401

    def log(status: str = "") -> None:
        is_quick = time.monotonic() - started < QUICK_SECONDS and status in ("", TRAINED)
        if is_quick and not is_remote:
            return
        from earmark.registry.store import explained

        # A server's hiccup must not stop training: `track` fills in what is missing.
        with suppress(EarmarkError), explained():
            if opened := run():
                if status:
                    opened.pause(status)
                opened.log_curves(curves_by_split(tasks))

    def epochs_done() -> int:
        return sum(task.epochs if task.is_done else len(task.curve()) for task in tasks)

    def follow() -> None:
        total, title = sum(task.epochs for task in tasks), f"Training {plan.title}"
        with tqdm(
            desc=title, total=total, initial=epochs_done(), unit="epoch", smoothing=0.1
        ) as bar:
            while not stop.wait(REFRESH_SECONDS):
                # An update by nothing would make tqdm forget how long this epoch has taken.
                if new := epochs_done() - bar.n:
                    bar.update(new)
                bar.refresh()
                log()
            bar.update(epochs_done() - bar.n)

    stop, follower, status = Event(), Thread(target=follow, daemon=True), "FAILED"
    follower.start()
    try:
        yield
        status = TRAINED
    except KeyboardInterrupt:
        status = "KILLED"
        raise
    finally:
        stop.set()
        follower.join()
        log(status)


def _open_run(project: Project, plan: Plan) -> OpenRun | None:
    from earmark.project.tracking import open_runs
    from earmark.registry.open_run import OpenRun, close_abandoned
    from earmark.registry.runs import RECIPE, was_logged

    with open_runs(project) as store:
        close_abandoned(store)
        # Training the same model again must not make a second run.
        is_known = was_logged(store, RECIPE, plan.recipe)
        # One that is trained only to be fused gets no run.
        is_logged = not is_known and plan.system in selected_names(project)
        return OpenRun(store, plan, project.root) if is_logged else None
