"""Open a project's MLflow store, or its part of the one that MLFLOW_TRACKING_URI names."""

import logging
import os
import re
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.exceptions import MlflowException
from mlflow.store.entities import PagedList
from mlflow.tracking._model_registry import utils as registry_settings
from mlflow.utils.mlflow_tags import MLFLOW_GIT_COMMIT
from sqlalchemy.exc import SQLAlchemyError

from earmark.errors import ProjectNotFoundError, TrackingError
from earmark.registry.database import (
    DATABASE,
    SERVER_VARIABLE,
    create_if_missing,
    follow_move,
    remove_placeholder_metrics,
    unpooled,
    uri_of,
)

# It prints a traceback for errors that it also raises, and that `explained` puts into words.
logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)

EXPERIMENT_VARIABLE = "MLFLOW_EXPERIMENT_NAME"
REGISTRY_VARIABLE = "MLFLOW_REGISTRY_URI"
DATABASE_SCHEME = re.compile(r"(mssql|mysql|postgresql)(\+\w+)?://")
EXPERIMENT, PROJECT = "earmark", "earmark.project"


@dataclass(frozen=True)
class Tenant:
    """A project, as a store that others share knows it."""

    name: str
    # For a project from before runs named theirs: whether a run's commit and corpus are its own.
    recognises: Callable[[str, str], bool] | None = None


@dataclass
class Store:
    client: MlflowClient
    artifacts: Path | None = None  # where the files go, unless a server decides
    tenant: Tenant | None = None  # only where the store is shared

    @property
    def tags(self) -> dict[str, str]:
        """What marks a run or a model as this project's."""
        return {PROJECT: self.tenant.name} if self.tenant else {}

    @cached_property
    def experiment_id(self) -> str:
        """Where new runs go. It is made when it is first needed."""
        name, found = self._experiment(self._usual_name)
        kind = {"mlflow.experimentKind": "custom_model_development"}  # the UI's table of runs
        location = self.artifacts.as_uri() if self.artifacts else None
        return found or self.client.create_experiment(name, location, kind)

    @property
    def experiment_ids(self) -> list[str]:
        """Those that may hold this project's runs. Asking makes none."""
        own = self._experiment(self._usual_name)[1]
        older = self._experiment(EXPERIMENT)[1] if self.tenant and self.tenant.recognises else ""
        return sorted({own, older} - {""})

    def read_experiment_tags(self) -> dict[str, str]:
        """Return the tags of the project's experiment, and of the deleted ones that it follows."""
        _, experiments = self._list_experiments(self._usual_name)
        return {key: value for e in experiments for key, value in e.tags.items()}

    def runs(
        self,
        query: str,
        *,
        oldest_first: bool = False,
        most: int = 1000,
        view_type: int = ViewType.ACTIVE_ONLY,
    ) -> Iterator[Run]:
        """This project's runs that match, newest first. `most` are fetched at a time."""
        order = [f"start_time {'ASC' if oldest_first else 'DESC'}"]
        if experiments := self.experiment_ids:
            options = {"max_results": most, "order_by": order, "run_view_type": view_type}
            yield from filter(
                self.owns, paged(self.client.search_runs, experiments, query, **options)
            )

    def owns(self, run: Run) -> bool:
        if not self.tenant:
            return True
        if PROJECT in run.data.tags or not self.tenant.recognises:
            return run.data.tags.get(PROJECT) == self.tenant.name
        return self.tenant.recognises(run.data.tags.get(MLFLOW_GIT_COMMIT, ""), corpus_of(run))

    @property
    def _usual_name(self) -> str:
        return f"{EXPERIMENT}/{self.tenant.name}" if self.tenant else EXPERIMENT

    def _experiment(self, usual_name: str) -> tuple[str, str]:
        """Return the name of the active experiment, and its id if it exists."""
        name, experiments = self._list_experiments(usual_name)
        return name, next((e.experiment_id for e in experiments if e.name == name), "")

    def _list_experiments(self, usual_name: str) -> tuple[str, list[Experiment]]:
        """Return the first name that no deleted experiment holds, and the experiments up to it.

        To restore a deleted experiment would bring back its deleted runs too.
        """
        name = stem = os.environ.get(EXPERIMENT_VARIABLE) or usual_name
        experiments = []
        while experiment := self.client.get_experiment_by_name(name):
            experiments.append(experiment)
            if experiment.lifecycle_stage == "active":
                break
            name = f"{stem}-{len(experiments) + 1}"
        return name, experiments


def corpus_of(run: Run) -> str:
    inputs = run.inputs.dataset_inputs if run.inputs else []
    return next((each.dataset.digest for each in inputs), "")


def paged[T](search: Callable[..., PagedList[T]], *arguments: Any, **options: Any) -> Iterator[T]:
    """Every result of one of MLflow's searches, fetched as it is needed."""
    page = search(*arguments, **options)
    yield from page
    while page.token:
        page = search(*arguments, **options, page_token=page.token)
        yield from page


def if_exists[T](get: Callable[..., T], *arguments: Any) -> T | None:
    try:
        return get(*arguments)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None


def has_server() -> bool:
    return bool(os.environ.get(SERVER_VARIABLE))


@contextmanager
def open_store(folder: Path, tenant: Callable[[], Tenant]) -> Iterator[Store]:
    """Hold the store of the project whose `mlruns` is `folder`. Other commands wait meanwhile."""
    folder.mkdir(exist_ok=True)
    uri, database = os.environ.get(SERVER_VARIABLE) or uri_of(folder / DATABASE), None
    if match := re.fullmatch(r"sqlite:///([^?]+)(\?.*)?", uri):
        # From the project, and not the current folder, which may be a trial's throwaway copy.
        database = (folder.parent / unquote(match[1])).resolve()
        uri = uri_of(database) + (match[2] or "")
    with FileLock(folder / ".lock"), explained(), _tracking_to(uri):
        if database:
            create_if_missing(database)
        if database == (folder / DATABASE).resolve():
            follow_move(folder)
            remove_placeholder_metrics(database)
            with unpooled():
                yield Store(MlflowClient(), folder / "artifacts")
        elif database:
            yield Store(MlflowClient(), database.with_name("mlartifacts"), tenant())
        else:
            # With no server to decide, MLflow would put artifacts under the current directory.
            artifacts = folder / "artifacts" if DATABASE_SCHEME.match(uri) else None
            yield Store(MlflowClient(), artifacts, tenant())


@contextmanager
def open_server() -> Iterator[Store]:
    """Outside a project, only a server will do."""
    if not has_server():
        raise ProjectNotFoundError(
            f"Run this inside the model's project, or set {SERVER_VARIABLE}."
        )
    with explained(), _tracking_to(os.environ[SERVER_VARIABLE]):
        yield Store(MlflowClient())


@contextmanager
def explained() -> Iterator[None]:
    """Turn MLflow's errors into sentences that hold no password."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error) as error:
        server, message = os.environ.get(SERVER_VARIABLE), str(error).partition("\n[SQL")[0]
        cause = f"MLflow says: {message}"
        if server and re.search("Max retries|Connection|timeout", message):
            cause = f"Cannot reach the MLflow server at {server}. Check {SERVER_VARIABLE}."
        elif re.search("disk is full|disk I/O|unable to open", message):
            cause += ". Free some disk space, and run the command again."
        elif re.search("not a database|malformed", message):
            cause = f"mlruns/{DATABASE} is damaged. Restore mlruns/ from a backup, or move it away."
        raise TrackingError(re.sub(r"//\S+@", "//", cause)) from None


@contextmanager
def _tracking_to(uri: str) -> Iterator[None]:
    """Point MLflow's global tracking and registry settings at `uri`, and restore them afterwards.

    MLflow resolves model URIs through them. Setting one sets its environment variable too.
    """
    variables = {name: os.environ.pop(name, "") for name in (SERVER_VARIABLE, REGISTRY_VARIABLE)}
    if variables[REGISTRY_VARIABLE] not in ("", uri):
        print(
            f"{REGISTRY_VARIABLE} is not used: Earmark registers models where it logs runs. To "
            f"choose a server, set {SERVER_VARIABLE}.",
            file=sys.stderr,
        )
    tracking_uri = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    registry_uri = registry_settings._registry_uri  # The public getter substitutes a default.
    mlflow.set_tracking_uri(uri)
    mlflow.set_registry_uri(uri)
    try:
        yield
    finally:
        mlflow.set_tracking_uri(tracking_uri)  # type: ignore[arg-type]  # None unsets it
        mlflow.set_registry_uri(registry_uri)  # type: ignore[arg-type]
        for name, value in variables.items():
            os.environ.pop(name, None)
            if value:
                os.environ[name] = value
