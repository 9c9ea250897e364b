"""The links from a logged model's page to its versions, which only MLflow's server sets itself."""

import json
from collections import defaultdict
from collections.abc import Iterable

from mlflow.entities import LoggedModel
from mlflow.entities.model_registry import ModelVersion
from mlflow.utils.mlflow_tags import MLFLOW_MODEL_VERSIONS

from earmark.registry.store import Store, if_exists
from earmark.registry.versions import get_model_id

Link = tuple[str, str]  # a registered model's name, and a version number


class ModelLinks:
    def __init__(self, store: Store, logged_models: Iterable[LoggedModel]) -> None:
        self._store = store
        self._links = {model.model_id: _read_links(model) for model in logged_models}

    def update(self, versions: Iterable[ModelVersion]) -> None:
        """Make each logged model link to those of `versions` that it is the source of."""
        expected_links: dict[str, set[Link]] = defaultdict(set)
        for version in versions:
            if model_id := get_model_id(version):
                expected_links[model_id].add((version.name, str(version.version)))
        client = self._store.client
        for model_id in sorted({*self._links, *expected_links}):
            links = expected_links[model_id]
            if links == self._links.get(model_id):
                continue
            if if_exists(client.get_logged_model, model_id):
                items = [{"name": name, "version": number} for name, number in sorted(links)]
                client.set_logged_model_tags(model_id, {MLFLOW_MODEL_VERSIONS: json.dumps(items)})
            self._links[model_id] = links


def _read_links(model: LoggedModel) -> set[Link]:
    items = json.loads(model.tags.get(MLFLOW_MODEL_VERSIONS, "[]"))
    return {(item["name"], str(item["version"])) for item in items}
