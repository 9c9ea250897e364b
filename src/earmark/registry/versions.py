"""Registered models and their versions in MLflow."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import batched
from pathlib import Path

from mlflow.entities import LoggedModel
from mlflow.entities.model_registry import ModelVersion

from earmark.errors import ModelNotFoundError, some
from earmark.registry.packages import HASH, fetch
from earmark.registry.reference import MODELS, Reference
from earmark.registry.store import PROJECT, Store, if_exists, paged

RUNS_IN_A_QUERY = 100  # a server takes a query in its address


def versions_of(store: Store, name: str) -> dict[int, ModelVersion]:
    quoted = f'"{name}"' if "'" in name else f"'{name}'"
    found = paged(store.client.search_model_versions, f"name = {quoted}")
    return {int(version.version): version for version in found}


def list_model_names(store: Store, prefix: str) -> set[str]:
    """Return the names that start with `prefix`. Servers before 3.17 reject `name IN (...)`."""
    models = paged(store.client.search_registered_models, f"name LIKE '{prefix}%'", 1000)
    return {model.name for model in models if model.name.startswith(prefix)}


def list_own_logged_models(store: Store) -> list[LoggedModel]:
    if not (experiments := store.experiment_ids):
        return []
    models = paged(store.client.search_logged_models, experiments, max_results=1000)
    return [model for model in models if _is_own_model(store, model)]


def search_by_logged_models(store: Store, models: Iterable[LoggedModel]) -> Iterator[ModelVersion]:
    """Yield the versions of the models' runs, under whatever name they were registered."""
    run_ids = sorted({model.source_run_id for model in models if model.source_run_id})
    for batch in batched(run_ids, RUNS_IN_A_QUERY, strict=False):
        query = f"run_id IN ({', '.join(map(repr, batch))})"
        yield from paged(store.client.search_model_versions, query)


def get_model_id(version: ModelVersion) -> str:
    """Return the id of the version's logged model, or "" if it has another kind of source."""
    match = re.fullmatch(rf"{MODELS}(m-\w+)", version.source or "")
    return match[1] if match else ""


def _is_own_model(store: Store, model: LoggedModel) -> bool:
    if not store.tenant:
        return True
    if PROJECT in model.tags:
        return model.tags[PROJECT] == store.tenant.name
    # The first release's models name no project, so they are judged by their runs.
    run = if_exists(store.client.get_run, model.source_run_id) if model.source_run_id else None
    return run is not None and store.owns(run)


def tag_version(store: Store, version: ModelVersion, tags: Mapping[str, str]) -> None:
    for key, value in tags.items():
        if version.tags.get(key) != value:
            store.client.set_model_version_tag(version.name, version.version, key, value)
            version.tags[key] = value


def find_version(store: Store, name: str, reference: Reference) -> ModelVersion:
    """The version of the model `name` that `...@submission` or `.../3` names."""
    shown, alias, number = reference.name, reference.alias, reference.number
    if not (model := if_exists(store.client.get_registered_model, name)):
        raise ModelNotFoundError(f"'{shown}' is not registered. Promote it first.")
    if alias and alias not in model.aliases:
        known = some(model.aliases) or "none"
        raise ModelNotFoundError(f"{shown} has no alias '{alias}'. Its aliases: {known}.")
    if not (
        version := if_exists(store.client.get_model_version, name, number or model.aliases[alias])
    ):
        known = some(sorted(versions_of(store, name))) or "none"
        raise ModelNotFoundError(f"{shown} has no version {number}. Its versions: {known}.")
    return version


def names_on_server(store: Store, name: str) -> list[str]:
    """Every registered model that a short name could mean, outside any project."""
    pattern = re.sub(r"[^\w -]", "_", name)
    models = paged(store.client.search_registered_models, f"name LIKE '%{pattern}'")
    return [m.name for m in models if m.name in (name, f"{m.tags.get(PROJECT)}.{name}")]


def fetch_version(store: Store, version: ModelVersion) -> Path:
    uri = store.client.get_model_version_download_uri(version.name, version.version)
    return fetch(uri, version.tags.get(HASH), name=f"{version.name}/{version.version}")
