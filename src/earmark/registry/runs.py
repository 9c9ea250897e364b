"""Find finished runs, and read their files."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities import LoggedModel, LoggedModelOutput, Metric, Run, ViewType

from earmark.errors import reading
from earmark.evaluation.record import RECORD, Record
from earmark.evaluation.scores import Predictions
from earmark.registry.naming import metric_name
from earmark.registry.store import Store, paged

KEY, CONDITIONS, RECIPE = (f"earmark.{name}" for name in ("key", "conditions", "recipe"))
RESTORED_KEY = "earmark.restored_key"  # on a run that was made for a restored version
SYSTEM, STRESS = "system", "stress"


def finished_runs(
    store: Store, tag: str = KEY, value: str | None = None, *, most: int = 1000
) -> Iterator[Run]:
    """Earmark's finished runs, newest first. `value` is one of its own keys."""
    condition = f"= '{value}'" if value else "LIKE '%'"
    runs = store.runs(f"attributes.status = 'FINISHED' AND tags.`{tag}` {condition}", most=most)
    return (run for run in runs if KEY in run.data.tags)


def was_logged(store: Store, tag: str, value: str) -> bool:
    """Return whether the store has such a finished run, even one that a user has deleted."""
    query = f"attributes.status = 'FINISHED' AND tags.`{tag}` = '{value}'"
    return any(KEY in run.data.tags for run in store.runs(query, view_type=ViewType.ALL))


def find_restored_run(store: Store, key: str) -> Run | None:
    """Return the run that was made for a restored version, unless it has got its results since."""
    runs = store.runs(f"tags.`{RESTORED_KEY}` = '{key}'")
    return next((r for r in runs if KEY not in r.data.tags or r.info.status != "FINISHED"), None)


def add_run_output(store: Store, run_id: str, model_id: str) -> None:
    outputs = store.client.get_run(run_id).outputs
    if model_id not in [output.model_id for output in (outputs.model_outputs if outputs else [])]:
        store.client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])


def logged_models(store: Store, run_id: str) -> Iterator[LoggedModel]:
    query = f"source_run_id = '{run_id}'"
    return paged(store.client.search_logged_models, store.experiment_ids, query)


def logged_model(store: Store, run_id: str) -> LoggedModel | None:
    """A run's whole model, unless somebody has deleted it."""
    return next((model for model in logged_models(store, run_id) if model.status == "READY"), None)


def log_stress(store: Store, run_id: str, figures: Mapping[str, float], picture: Path) -> None:
    now = int(time.time() * 1000)
    metrics = [Metric(metric_name(STRESS, name), value, now, 0) for name, value in figures.items()]
    store.client.log_batch(run_id, metrics)
    store.client.log_artifact(run_id, str(picture), "pictures")


def worst_stress(run: Run) -> float | None:
    return run.data.metrics.get(f"{STRESS}/worst")


def download_recipe(run: Run) -> dict[str, bytes]:
    """The project's text files, as they were when the run trained."""
    with _artifact(run, "recipe") as folder:
        return {path.name: path.read_bytes() for path in sorted(folder.glob("*"))}


def read_record(run: Run) -> Record:
    with _artifact(run, RECORD) as path:
        return Record.parse(path)


def read_predictions(run: Run) -> Predictions:
    with _artifact(run, "predictions.csv") as path:
        return Predictions.read(path)


@contextmanager
def _artifact(run: Run, name: str) -> Iterator[Path]:
    """Fetched by its address, since the client would query the store again for each file."""
    uri = run.info.artifact_uri
    cure = "Restore the store from a backup, or delete that run in MLflow."
    with TemporaryDirectory() as folder, reading(f"A file of run {run.info.run_id}", cure):
        if name in {Path(artifact.path).name for artifact in list_artifacts(uri)}:
            download_artifacts(f"{uri}/{name}", dst_path=folder)
        yield Path(folder, name)
