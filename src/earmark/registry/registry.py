"""A project's registry: MLflow's versions and aliases, and the catalogue that git keeps of them.

Either may know more. MLflow does after a promotion or an edit in its pages, and the catalogue does
in a new clone, after a `git pull`, or when `mlruns/` was lost. `reconcile` brings both up to date.
"""

import shlex
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from earmark.errors import EarmarkError, ModelNotFoundError, RegistryConflictError, some
from earmark.evaluation.record import Record
from earmark.registry import naming, restoration, versions
from earmark.registry.aliases import noted_aliases, read_aliases, write_alias
from earmark.registry.catalogue import Alias, Catalogue, Entry, Version
from earmark.registry.model_links import ModelLinks
from earmark.registry.packages import HASH, package_hash
from earmark.registry.restoration import AWAITS_FILES
from earmark.registry.runs import KEY, logged_model
from earmark.registry.store import Store, if_exists
from earmark.registry.version_history import VersionHistory
from earmark.registry.version_tags import get_user_tags, merge_tags, read_merge_base

LAST = "earmark.last_version"  # MLflow never uses a number twice, even that of a deleted version
# A version that is not an Earmark model, or has lost its files, must stop no command.
UNUSABLE_VERSION_ERRORS = (EarmarkError, MlflowException, FileNotFoundError)

StoredVersions = dict[int, ModelVersion]


class Shelf(Protocol):
    """The copies of the versions' packages that DVC keeps."""

    def package(self, package_hash: str) -> Path | None: ...

    def keep(self, package: Path, package_hash: str, record: Record) -> None: ...


class Registry:
    def __init__(
        self, store: Store, catalogue: Catalogue, shelf: Shelf, systems: Collection[str]
    ) -> None:
        self.store = store
        self.client = store.client
        self.catalogue = catalogue
        self.shelf = shelf
        self.systems = systems
        self.history = VersionHistory(store)
        self.conflicts: dict[str, RegistryConflictError] = {}  # by the model's name
        self.notices: list[str] = []  # what reconciling has restored, or found deleted
        self._logged_models = versions.list_own_logged_models(store)
        self._links = ModelLinks(store, self._logged_models)
        self._stored: dict[str, StoredVersions] = {}  # by the name in the store
        self._by_hand: set[str] = set()  # names that a user chose, which a server has as they are

    def name_in_store(self, name: str) -> str:
        is_plain = not self.store.tenant or name in self._by_hand
        return name if is_plain else f"{self.catalogue.project}.{name}"

    def reconcile(self) -> None:
        """Reconcile every model. A conflict is kept in `conflicts`, and affects only its name."""
        prefix = self.name_in_store("")
        for version in versions.search_by_logged_models(self.store, self._logged_models):
            self._stored.setdefault(version.name, {})[int(version.version)] = version
        own_names = set(self._stored)
        self._by_hand = {n for n in own_names if n not in self.systems and not n.startswith(prefix)}
        if prefix:
            for name in own_names.intersection(self.systems) - self.catalogue.models.keys():
                self._inherit(name, self._stored[name])

        names = {name.removeprefix(prefix) for name in own_names if name.startswith(prefix)}
        registered_names = versions.list_model_names(self.store, prefix)
        names |= {name for name in self.systems if prefix + name in registered_names}
        for name in sorted({*names, *self._by_hand, *self.catalogue.models}):
            try:
                self._reconcile_model(name, self._stored[name] if name in self._by_hand else None)
            except RegistryConflictError as error:
                self.conflicts[name] = error
        self._update_links()

    def reconcile_model(self, name: str) -> None:
        self._reconcile_model(name)
        self.conflicts.pop(name, None)
        self._update_links()

    def raise_if_conflicted(self, name: str) -> None:
        if name in self.conflicts:
            raise self.conflicts[name]

    def register(self, run_id: str, record: Record, tags: Mapping[str, str]) -> int:
        """The number of the version that holds a run's model. It is made only if there is none."""
        name = record.system
        self.raise_if_conflicted(name)
        model = self._get_or_create_model(name)
        stored = self._reconcile_model(name)  # The numbers of a deleted model are not used again.
        version = next((v for v in stored.values() if v.tags.get(KEY) == record.key), None)
        tags = naming.version_tags(record) | {**tags}
        if not version:
            if not (logged := logged_model(self.store, run_id)):
                raise ModelNotFoundError(
                    f"The model of run {run_id[:8]} was deleted from MLflow. To train it again, "
                    "go back to its params and run `dvc repro`."
                )
            tags |= {KEY: record.key} | {k: v for k, v in logged.tags.items() if k == HASH}
            version = self.client.create_model_version(
                model.name, logged.model_uri, run_id, tags, model_id=logged.model_id
            )
        versions.tag_version(self.store, version, tags)
        self._identify(version)
        self._record(name, version).is_deleted = False
        self.reconcile_model(name)
        return int(version.version)

    def alias(self, name: str, alias: str) -> Alias:
        self.raise_if_conflicted(name)
        return self.catalogue.models.get(name, Entry()).aliases.get(alias, Alias())

    def has_alias(self, name: str, alias: str) -> bool:
        """Return whether either side has the alias, even if the name has a conflict."""
        if self.catalogue.models.get(name, Entry()).aliases.get(alias, Alias()).version:
            return True
        return name in self.conflicts and alias in self._get_or_create_model(name).aliases

    def get_aliases_by_key(self) -> dict[str, list[str]]:
        """Return the aliases of each run's model, leaving out the names that have a conflict."""
        aliases: dict[str, list[str]] = {}
        for name, entry in self.catalogue.models.items():
            for alias_name, alias in entry.aliases.items():
                if alias.version in entry.versions and name not in self.conflicts:
                    aliases.setdefault(entry.versions[alias.version].key, []).append(alias_name)
        return aliases

    def move_alias(self, name: str, alias: str, state: Alias) -> None:
        write_alias(self.store, self._get_or_create_model(name), alias, state)
        self.catalogue.models[name].aliases[alias] = state

    def numbers(self, name: str) -> set[int]:
        stored = versions.versions_of(self.store, self.name_in_store(name))
        return stored.keys() & self.catalogue.models.get(name, Entry()).versions.keys()

    def tag(self, version: ModelVersion, tags: Mapping[str, str]) -> None:
        version = self.client.get_model_version(version.name, version.version)
        versions.tag_version(self.store, version, tags)
        for name, entry in self.catalogue.models.items():
            if self.name_in_store(name) == version.name and int(version.version) in entry.versions:
                merge_tags(self.store, version, entry.versions[int(version.version)])

    def package(self, version: ModelVersion) -> Path:
        if HASH in version.tags and (kept := self.shelf.package(version.tags[HASH])):
            return kept
        if AWAITS_FILES in version.tags:
            raise ModelNotFoundError(
                f"The files of {version.name}/{version.version} are not here. Run `dvc pull`, or "
                "`dvc checkout --force registry.dvc` if this project has had them."
            )
        return versions.fetch_version(self.store, version)

    def _reconcile_model(self, name: str, stored: StoredVersions | None = None) -> StoredVersions:
        name_in_store = self.name_in_store(name)
        stored = stored or versions.versions_of(self.store, name_in_store)
        self._stored[name_in_store] = stored
        model = if_exists(self.client.get_registered_model, name_in_store)
        self._record_stored_versions(name, model, stored)
        if not (entry := self.catalogue.models.get(name)):
            return stored
        self._record_deletions(name, entry, model, stored)
        if entry.is_deleted and not model:
            return stored
        model = model or self._get_or_create_model(name)
        self._restore_versions(name, entry, model, stored)
        self.history.add(name, {n: v for n, v in entry.versions.items() if n in stored})
        has_new_files = self._fill_versions(stored)
        self._reconcile_aliases(name, model, stored, rewrite=has_new_files)
        return stored

    def _record_stored_versions(
        self, name: str, model: RegisteredModel | None, stored: StoredVersions
    ) -> None:
        for version in stored.values():
            with suppress(*UNUSABLE_VERSION_ERRORS):
                self._identify(version)
        identified = {n: version for n, version in sorted(stored.items()) if HASH in version.tags}
        entry = self.catalogue.models.get(name)
        if entry and entry.is_deleted and identified and model and LAST not in model.tags:
            del self.catalogue.models[name]  # A user has given a deleted model's name to another.
        elif entry:
            for number, version in identified.items():
                if number in entry.versions and entry.versions[number].hash != version.tags[HASH]:
                    raise _make_conflict_error(name, number)
        for version in identified.values():
            with suppress(*UNUSABLE_VERSION_ERRORS):
                self._record(name, version)

    def _identify(self, version: ModelVersion) -> None:
        """Give a version that a user or an earlier release registered its hash and key."""
        if HASH not in version.tags:
            package = self.package(version)
            tags = {KEY: Record.of_package(package).key, HASH: package_hash(package)}
            versions.tag_version(self.store, version, tags)

    def _record(self, name: str, version: ModelVersion) -> Version:
        number = int(version.version)
        recorded = self.catalogue.models.get(name, Entry()).versions.get(number)
        if not recorded:
            recorded = Version(
                hash=version.tags[HASH],
                key=version.tags[KEY],
                tags=get_user_tags(version),
                revision=read_merge_base(version).revision,
            )
            if AWAITS_FILES not in version.tags:
                package = self.package(version)
                record = Record.of_package(package)
                self.shelf.keep(package, recorded.hash, record)
                self._describe(version, record)
            self.catalogue.models.setdefault(name, Entry()).versions[number] = recorded
        merge_tags(self.store, version, recorded)
        return recorded

    def _record_deletions(
        self, name: str, entry: Entry, model: RegisteredModel | None, stored: StoredVersions
    ) -> None:
        numbers = [
            number
            for number, version in entry.versions.items()
            if number not in stored
            and not version.is_deleted
            and self.history.contains(name, number, version)
        ]
        if not numbers:
            return
        for number in numbers:
            entry.versions[number].is_deleted = True
        noted = noted_aliases(model) if model else {}
        for alias_name, alias in entry.aliases.items():
            # An alias that a colleague has moved there since is left, and becomes a conflict.
            if alias.version in numbers and alias.moves <= noted.get(alias_name, alias).moves:
                entry.aliases[alias_name] = alias.moved_to(None)
        references = some(f"{name}/{number}" for number in numbers)
        self.notices.append(f"Deleted in MLflow, and marked so in registry.dvc: {references}.")
        if entry.is_deleted:
            self.notices.append(f"To undo that, run `{_format_resolve_command(name)} file`.")

    def _restore_versions(
        self, name: str, entry: Entry, model: RegisteredModel, stored: StoredVersions
    ) -> None:
        last_number = max([int(model.tags.get(LAST, 0)), *stored])
        restored_references = []
        for number in range(last_number + 1, max(entry.versions, default=0) + 1):
            recorded = entry.versions.get(number)
            if recorded and not recorded.is_deleted:
                version = restoration.create_awaiting_version(self.store, model.name, recorded)
                last_number = int(version.version)
                if last_number == number:
                    merge_tags(self.store, version, recorded)
                    stored[number] = version
                    restored_references.append(f"{name}/{number}")
                else:
                    self.client.delete_model_version(model.name, version.version)
            else:
                last_number = restoration.skip_version_number(self.store, model.name)
            if last_number != number:
                raise _make_conflict_error(name, number)
        if str(last_number) != model.tags.get(LAST):
            self.client.set_registered_model_tag(model.name, LAST, last_number)
        if restored_references:
            references = some(restored_references)
            self.notices.append(f"Restored from registry.dvc, as MLflow lacked it: {references}.")

    def _fill_versions(self, stored: StoredVersions) -> bool:
        """Give MLflow the files that DVC has brought for restored versions, if there are any."""
        has_new_files = False
        for version in stored.values():
            if AWAITS_FILES in version.tags and (package := self.shelf.package(version.tags[HASH])):
                self._describe(version, Record.of_package(package))
                restoration.fill_version(self.store, version, package)
                has_new_files = True
        return has_new_files

    def _reconcile_aliases(
        self, name: str, model: RegisteredModel, stored: StoredVersions, *, rewrite: bool
    ) -> None:
        entry = self.catalogue.models[name]
        stored_aliases = read_aliases(model)
        noted = noted_aliases(model)
        for alias_name in sorted({*stored_aliases, *entry.aliases}):
            in_store = stored_aliases.get(alias_name, Alias())
            in_file = entry.aliases.get(alias_name, Alias())
            state = in_store if in_store.moves > in_file.moves else in_file
            if state != in_store and state.version and state.version not in stored:
                raise _make_conflict_error(name, state.version)
            entry.aliases[alias_name] = state
            if rewrite or not state == in_store == noted.get(alias_name):
                write_alias(self.store, model, alias_name, state)

    def _inherit(self, name: str, stored: StoredVersions) -> None:
        """Record this project's share of a name that the first release let projects share."""
        self._record_stored_versions(name, None, stored)
        if entry := self.catalogue.models.get(name):
            for alias, state in read_aliases(self.client.get_registered_model(name)).items():
                holders = [n for n in [*state.earlier, state.version] if n in entry.versions]
                if holders and state.version:
                    entry.aliases[alias] = Alias(version=holders[-1], earlier=holders[:-1], moves=1)

    def _update_links(self) -> None:
        self._links.update(v for stored in self._stored.values() for v in stored.values())

    def _describe(self, version: ModelVersion, record: Record) -> None:
        if not version.description:
            text = naming.version_description(record, f"{version.name}/{version.version}")
            self.client.update_model_version(version.name, version.version, text)

    def _get_or_create_model(self, name: str) -> RegisteredModel:
        name_in_store = self.name_in_store(name)
        model = if_exists(self.client.get_registered_model, name_in_store)
        return model or self.client.create_registered_model(name_in_store, self.store.tags)


def _format_resolve_command(name: str) -> str:
    return shlex.join(["earmark", "resolve", name, "--keep"])


def _make_conflict_error(name: str, number: int) -> RegistryConflictError:
    command = _format_resolve_command(name)
    return RegistryConflictError(
        f"{name}/{number} is not the same model in registry.dvc and in MLflow. Choose with "
        f"`{command} file` or `{command} mlflow`."
    )
