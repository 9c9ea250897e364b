"""Aliases in MLflow, each with the history that MLflow does not keep."""

import re

from mlflow.entities.model_registry import RegisteredModel

from earmark.errors import UsageError
from earmark.registry.catalogue import Alias
from earmark.registry.store import Store

STATE, EARLIER = "earmark.alias.", "earmark.earlier."  # the first release wrote the second
AUTOMATIC = re.compile(r"Version \d+, the latest")


def check_alias(alias: str) -> None:
    if not re.fullmatch(r"(?!(latest|v\d+)$)[\w-]{1,200}", alias, re.IGNORECASE | re.ASCII):
        raise UsageError(
            f"'{alias}' cannot be an alias. Use letters, digits, - and _, but not 'latest' or 'v1'."
        )


def noted_aliases(model: RegisteredModel) -> dict[str, Alias]:
    """Each alias as Earmark last left it."""
    found = {
        key.removeprefix(EARLIER): Alias(earlier=[int(number) for number in value.split()])
        for key, value in model.tags.items()
        if key.startswith(EARLIER)
    }
    return found | {
        key.removeprefix(STATE): Alias.model_validate_json(value)
        for key, value in model.tags.items()
        if key.startswith(STATE)
    }


def read_aliases(model: RegisteredModel) -> dict[str, Alias]:
    """Each alias as it is. If it is not where Earmark left it, somebody has moved it by hand."""
    noted = noted_aliases(model)
    return {
        name: noted.get(name, Alias()).moved_to(int(model.aliases.get(name, 0)) or None)
        for name in sorted({*noted, *model.aliases})
    }


def write_alias(store: Store, model: RegisteredModel, name: str, alias: Alias) -> None:
    """The note comes last. A move that is cut off before it counts as one made by hand."""
    if alias.version:
        store.client.set_registered_model_alias(model.name, name, str(alias.version))
        _describe(store, model, alias.version)
    elif name in model.aliases:
        store.client.delete_registered_model_alias(model.name, name)
    recent = alias.model_copy(update={"earlier": alias.earlier[-500:]})  # a tag holds only so much
    store.client.set_registered_model_tag(model.name, STATE + name, recent.model_dump_json())


def _describe(store: Store, model: RegisteredModel, number: int) -> None:
    text = store.client.get_model_version(model.name, str(number)).description
    if text and (not model.description or AUTOMATIC.match(model.description)):  # keep a user's
        heading = f"Version {number}, the latest to be promoted:"
        store.client.update_registered_model(model.name, f"{heading} {text}")
