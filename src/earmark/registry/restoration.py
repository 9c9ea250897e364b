"""Create in MLflow a version that only `registry.dvc` has, with its logged model and its run."""

import re
from pathlib import Path

from mlflow.entities import LoggedModel, Run, ViewType
from mlflow.entities.model_registry import ModelVersion

from earmark.evaluation.record import Record
from earmark.registry.catalogue import Version
from earmark.registry.open_run import OpenRun
from earmark.registry.packages import HASH, upload
from earmark.registry.runs import KEY, RESTORED_KEY, add_run_output, find_restored_run
from earmark.registry.store import Store, if_exists, paged
from earmark.registry.versions import get_model_id

AWAITS_FILES = "earmark.awaits_files"
NO_HASH = "none"


def create_awaiting_version(store: Store, name: str, version: Version) -> ModelVersion:
    """Create the next version of `name`. It has no files until `fill_version` gives it them."""
    logged_model = _find_logged_model(store, version.hash)
    run_id = logged_model.source_run_id if logged_model else None
    # MLflow cannot give a version its run later, so the run is made first, even if it is empty.
    run_id = run_id or _get_or_create_run(store, name, version.key).info.run_id
    logged_model = logged_model or _create_logged_model(store, name, version.hash, run_id)
    tags = version.tags | {HASH: version.hash, KEY: version.key, AWAITS_FILES: "yes"}
    return _create_version(store, name, logged_model, tags)


def skip_version_number(store: Store, name: str) -> int:
    """Use up the next number of `name` and return it. MLflow does not let a client choose one."""
    logged_model = _find_logged_model(store, NO_HASH)
    logged_model = logged_model or _create_logged_model(store, name, NO_HASH, run_id=None)
    version = _create_version(store, name, logged_model, {})
    store.client.delete_model_version(name, version.version)
    store.client.delete_logged_model(logged_model.model_id)
    return int(version.version)


def fill_version(store: Store, version: ModelVersion, package: Path) -> None:
    """Upload the files of an awaiting version, and fill its run from the record among them."""
    record = Record.of_package(package)
    logged_model = if_exists(store.client.get_logged_model, get_model_id(version))
    if logged_model and logged_model.status != "READY":
        upload(store, logged_model.model_id, package)
    run = find_restored_run(store, record.key)
    if run and logged_model and logged_model.source_run_id == run.info.run_id:
        store.client.set_logged_model_tags(logged_model.model_id, {KEY: record.key})
        add_run_output(store, run.info.run_id, logged_model.model_id)
        OpenRun(store, record, root=None, restored_run=run).finish_with_record(record)
    store.client.delete_model_version_tag(version.name, version.version, AWAITS_FILES)
    del version.tags[AWAITS_FILES]


def _get_or_create_run(store: Store, name: str, key: str) -> Run:
    for tag in (KEY, RESTORED_KEY):
        if run := next(store.runs(f"tags.`{tag}` = '{key}'", view_type=ViewType.ALL), None):
            return run
    tags = store.tags | {RESTORED_KEY: key}
    run = store.client.create_run(store.experiment_id, tags=tags, run_name=name)
    store.client.update_run(run.info.run_id, "SCHEDULED")
    return run


def _find_logged_model(store: Store, package_hash: str) -> LoggedModel | None:
    query = f"tags.`{HASH}` = '{package_hash}'"
    return next(paged(store.client.search_logged_models, [store.experiment_id], query), None)


def _create_logged_model(
    store: Store, name: str, package_hash: str, run_id: str | None
) -> LoggedModel:
    tags = store.tags | {HASH: package_hash}
    valid_name = re.sub(r"\W", "_", name)
    return store.client.create_logged_model(store.experiment_id, valid_name, run_id, tags)


def _create_version(
    store: Store, name: str, logged_model: LoggedModel, tags: dict[str, str]
) -> ModelVersion:
    return store.client.create_model_version(
        name,
        logged_model.model_uri,
        tags=tags,
        model_id=logged_model.model_id,
        await_creation_for=0,
    )
