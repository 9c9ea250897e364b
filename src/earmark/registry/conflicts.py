"""Resolve a name under which `registry.dvc` and MLflow have different models."""

from collections.abc import Callable, Mapping
from typing import Literal

from earmark.errors import ModelNotFoundError, RegistryConflictError, some
from earmark.registry.catalogue import Alias, Entry
from earmark.registry.registry import LAST, Registry
from earmark.registry.store import if_exists
from earmark.registry.versions import versions_of

Side = Literal["file", "mlflow"]


def resolve_conflict(
    registry: Registry, name: str, keep: Side, save_catalogue: Callable[[], None]
) -> dict[int, int]:
    """Make both sides agree with `keep`. The other side's models get new version numbers.

    Return the new number of each renumbered version, by its old one.
    """
    models = registry.catalogue.models
    if name not in models:
        raise ModelNotFoundError(f"registry.dvc has no model '{name}', only {some(models)}.")
    file_entry = models.pop(name)
    registry.reconcile_model(name)
    store_entry = models.get(name, Entry())
    if keep == "mlflow":
        _mark_deleted_versions(registry, name, file_entry, store_entry)
        model = if_exists(registry.client.get_registered_model, registry.name_in_store(name))
        last_number = int(model.tags.get(LAST, 0)) if model else 0
        models[name], new_numbers = merge_entries(store_entry, file_entry, last_number)
        registry.reconcile_model(name)
    else:
        _undelete_versions(file_entry)
        models[name], new_numbers = merge_entries(file_entry, store_entry, last_number=0)
        _replace_registered_model(registry, name, store_entry, new_numbers, save_catalogue)
    return {old: new for old, new in new_numbers.items() if old != new}


def merge_entries(winner: Entry, loser: Entry, last_number: int) -> tuple[Entry, dict[int, int]]:
    """Return `winner` with the versions and aliases that only `loser` has, and their new numbers.

    A version keeps its number if that is above `last_number` and above all of `winner`'s.
    """
    merged = winner.model_copy(deep=True)
    last_number = max([last_number, *winner.versions])
    merged.versions |= {n: version for n, version in loser.versions.items() if n > last_number}
    new_numbers = {}
    for number, version in sorted(loser.versions.items()):
        if version.is_deleted:
            continue
        matches = [n for n, other in merged.versions.items() if other.hash == version.hash]
        free_number = max([last_number, *merged.versions]) + 1
        new_number = number if number in matches else min(matches, default=free_number)
        merged.versions.setdefault(new_number, version).is_deleted = False
        new_numbers[number] = new_number

    for name in {*winner.aliases, *loser.aliases}:
        other = loser.aliases.get(name, Alias())
        alias = merged.aliases.setdefault(name, Alias(version=new_numbers.get(other.version or 0)))
        alias.moves = max(alias.moves, other.moves) + 1  # so that other clones follow
    merged.aliases = dict(sorted(merged.aliases.items()))
    merged.versions = dict(sorted(merged.versions.items()))
    return merged, new_numbers


def _mark_deleted_versions(
    registry: Registry, name: str, file_entry: Entry, store_entry: Entry
) -> None:
    for number, version in file_entry.versions.items():
        stored = store_entry.versions.get(number)
        if not stored or stored.hash != version.hash:
            version.is_deleted |= registry.history.contains(name, number, version)


def _undelete_versions(entry: Entry) -> None:
    """Bring back a deleted model as a whole, and any deleted version that has an alias."""
    if entry.is_deleted:
        for version in entry.versions.values():
            version.is_deleted = False
        for name, alias in entry.aliases.items():
            if not alias.version:
                entry.aliases[name] = alias.moved_back(set(entry.versions)) or alias
    for alias in entry.aliases.values():
        if alias.version in entry.versions:
            entry.versions[alias.version].is_deleted = False


def _replace_registered_model(
    registry: Registry,
    name: str,
    store_entry: Entry,
    new_numbers: Mapping[int, int],
    save_catalogue: Callable[[], None],
) -> None:
    """Delete the registered model, and create it again from the catalogue, with its texts."""
    client = registry.client
    name_in_store = registry.name_in_store(name)
    old_model = if_exists(client.get_registered_model, name_in_store)
    old_versions = versions_of(registry.store, name_in_store)
    if unknown_numbers := sorted(old_versions.keys() - store_entry.versions.keys()):
        raise RegistryConflictError(
            f"MLflow's version {some(unknown_numbers)} of {name} is not an Earmark model, or has "
            "lost its files, so it would be lost. Delete it or rename the model in MLflow first."
        )
    save_catalogue()  # It now lists the store's versions too, so an interruption loses none.
    registry.history.clear(name)
    if old_model:
        client.delete_registered_model(name_in_store)
        tags = {k: v for k, v in old_model.tags.items() if not k.startswith("earmark.")}
        client.create_registered_model(
            name_in_store, tags | registry.store.tags, old_model.description
        )
    registry.reconcile_model(name)
    for number, version in old_versions.items():
        if version.description:
            new_reference = f"{name_in_store}/{new_numbers[number]}"
            text = version.description.replace(f"{name_in_store}/{number}", new_reference)
            client.update_model_version(name_in_store, str(new_numbers[number]), text)
