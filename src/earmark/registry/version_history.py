"""The versions that a store has had, which tells a deleted one from one that it never got."""

from collections.abc import Mapping

from earmark.hashing import fingerprint
from earmark.registry.catalogue import Version
from earmark.registry.store import Store

TAG_PREFIX = "earmark.version_history."
MAX_VERSION_COUNT = 300  # for each model, since a tag has at most 5000 characters


class VersionHistory:
    """It is kept in tags of the experiment, which outlasts the deletion of a registered model."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tags = store.read_experiment_tags()

    def contains(self, name: str, number: int, version: Version) -> bool:
        return _format_item(number, version) in self._read(name)

    def add(self, name: str, versions: Mapping[int, Version]) -> None:
        new_items = [_format_item(number, version) for number, version in sorted(versions.items())]
        items = list(dict.fromkeys([*self._read(name), *new_items[-MAX_VERSION_COUNT:]]))
        self._write(name, items[-MAX_VERSION_COUNT:])

    def clear(self, name: str) -> None:
        self._write(name, [])

    def _read(self, name: str) -> list[str]:
        return self._tags.get(self._get_key(name), "").split()

    def _write(self, name: str, items: list[str]) -> None:
        if items != self._read(name):
            key = self._get_key(name)
            self._tags[key] = " ".join(items)
            self._store.client.set_experiment_tag(self._store.experiment_id, key, self._tags[key])

    def _get_key(self, name: str) -> str:
        return TAG_PREFIX + fingerprint([self._store.tags, name])


def _format_item(number: int, version: Version) -> str:
    return f"{number}:{version.hash[:8]}"
