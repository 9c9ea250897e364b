"""Log one run, with its folds as child runs. Once finished, it never changes."""

import json
import os
import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.utils.mlflow_tags import MLFLOW_GIT_COMMIT, MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NOTE

from earmark.evaluation.record import Plan, Record
from earmark.hashing import fingerprint
from earmark.registry import naming
from earmark.registry.runs import CONDITIONS, KEY, RECIPE, SYSTEM
from earmark.registry.store import Store, corpus_of

OWNER, SPLIT, WORKSPACE = (f"earmark.{name}" for name in ("owner", "split", "workspace"))

Curves = Mapping[str, Sequence[Mapping[str, float]]]  # by member


class OpenRun:
    """The unfinished run of a plan. It carries on one that was interrupted in the same folder."""

    def __init__(
        self, store: Store, plan: Plan, root: Path | None, restored_run: Run | None = None
    ) -> None:
        """Continue the interrupted run of the project in `root`, or else `restored_run`."""
        self.store, self.client = store, store.client
        tags = {RECIPE: plan.recipe, SYSTEM: plan.system}
        run = restored_run
        if root:
            tags[WORKSPACE] = _workspace(store, root)
            run = self._find(tags, "status != 'FINISHED'") or restored_run
        name = run.info.run_name if run and SYSTEM in run.data.tags else _name(store, plan)
        self.id = self._start(run, plan, name, tags)
        self.ids = {"full": self.id}
        for fold in plan.corpus.folds:
            tags = {MLFLOW_PARENT_RUN_ID: self.id, SPLIT: fold}
            self.ids[fold] = self._start(self._find(tags), plan, fold, tags)
        self._logged_epochs: dict[tuple[str, str], int] = {}

    def log_curves(self, curves_by_split: Mapping[str, Curves]) -> None:
        """Log the epochs that the runs do not have yet."""
        for split, curves in curves_by_split.items():
            self._log_new_epochs(split, curves)

    def _log_new_epochs(self, split: str, curves: Curves) -> None:
        run_id, now = self.ids[split], int(time.time() * 1000)
        for member, curve in curves.items():
            for name in curve[0] if curve else ():
                key = name if len(curves) == 1 else f"{name}/{member}"
                if (run_id, key) not in self._logged_epochs:
                    history = self.client.get_metric_history(run_id, key)
                    self._logged_epochs[run_id, key] = len(history)
                first = self._logged_epochs[run_id, key]
                points = [Metric(key, p[name], now, n) for n, p in enumerate(curve, 1) if n > first]
                if points:
                    self.client.log_batch(run_id, points)
                    self._logged_epochs[run_id, key] = len(curve)

    def pause(self, status: str) -> None:
        for run_id in self.ids.values():
            self.client.update_run(run_id, status)

    def finish(self, record: Record, artifacts: Path, model: Path) -> None:
        """Log everything. The status changes last, so a finished run is always whole."""
        from earmark.registry.packaging import log_model

        self._log_record(record)
        self.client.log_artifacts(self.id, str(artifacts))
        log_model(self.store, self.id, record, model)
        tags = [RunTag(KEY, record.key), RunTag(CONDITIONS, record.conditions)]
        self.client.log_batch(self.id, tags=tags)
        self.client.set_terminated(self.id)

    def finish_with_record(self, record: Record) -> None:
        """Log the scores and curves alone. Without its predictions, `compare` skips the run."""
        self._log_record(record)
        self.client.set_terminated(self.id)

    def _log_record(self, record: Record) -> None:
        # MLflow's comparison page opens on the metric that was logged first.
        self._log_metrics(self.id, naming.run_metrics(record))
        self.log_curves(record.curves)
        for fold in record.corpus.folds:
            self._log_metrics(self.ids[fold], naming.fold_metrics(record, fold))
            self.client.set_terminated(self.ids[fold])
        tags = [
            RunTag(MLFLOW_RUN_NOTE, naming.description(record)),
            RunTag("device", record.device),
        ]
        self.client.log_batch(self.id, tags=tags)

    def _find(self, tags: Mapping[str, str], *conditions: str) -> Run | None:
        tagged = [f"tags.`{key}` = '{value}'" for key, value in tags.items()]
        return next(self.store.runs(" AND ".join([*tagged, *conditions])), None)

    def _start(self, earlier: Run | None, plan: Plan, name: str, tags: dict[str, str]) -> str:
        run = earlier or self.client.create_run(
            self.store.experiment_id, run_name=name, tags=tags | self.store.tags | {OWNER: _owner()}
        )
        run_id, corpus = run.info.run_id, plan.corpus
        facts = {
            **tags,
            OWNER: _owner(),
            MLFLOW_GIT_COMMIT: plan.commit,
            "dirty": plan.is_dirty,
            **corpus.flags,
            **naming.outside_data_tag(plan),
        }
        self.client.update_run(run_id, "RUNNING", name)
        self.client.log_batch(
            run_id,
            params=[Param(key, value) for key, value in naming.run_params(plan).items()],
            tags=[RunTag(key, str(value)) for key, value in facts.items()],
        )
        source = json.dumps({"uri": "data/development"})
        dataset = Dataset(
            corpus.name + " (synthetic)" * corpus.is_synthetic, corpus.hash, "local", source
        )
        context = InputTag("mlflow.data.context", "training")
        self.client.log_inputs(run_id, [DatasetInput(dataset, [context])])
        return run_id

    def _log_metrics(self, run_id: str, metrics: Mapping[str, float]) -> None:
        now, logged = int(time.time() * 1000), self.client.get_run(run_id).data.metrics
        points = [Metric(key, v, now, 0) for key, v in metrics.items() if logged.get(key) != v]
        self.client.log_batch(run_id, points)


def close_abandoned(store: Store) -> None:
    """Mark the runs whose process died on this machine."""
    for run in list(store.runs(f"status = 'RUNNING' AND tags.`{OWNER}` LIKE '%'")):
        owner = run.data.tags[OWNER]
        host, pid, _ = owner.split(" ")
        if host == socket.gethostname() and owner != _owner(int(pid)):
            store.client.set_terminated(run.info.run_id, "KILLED")


def _workspace(store: Store, root: Path) -> str:
    """Tells apart the clones and trials that use one store. A project's own store moves with it."""
    if store.tenant or not store.artifacts:
        return fingerprint([socket.gethostname(), str(root)])
    return fingerprint(os.path.relpath(root.resolve(), store.artifacts))


def _name(store: Store, plan: Plan) -> str:
    query = f"tags.{SYSTEM} = '{plan.system}' AND status != 'FAILED' AND status != 'KILLED'"
    first = next(store.runs(query, oldest_first=True, most=1), None)
    return naming.run_name(plan, (first.data.params, corpus_of(first)) if first else None)


def _owner(pid: int | None = None) -> str:
    """Names a live process. Its start time tells it from a later one with the same number."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return f"{socket.gethostname()} {process.pid} {process.create_time():.0f}"
    return ""
