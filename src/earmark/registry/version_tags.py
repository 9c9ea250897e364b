"""Merge a version's tags in MLflow with those in `registry.dvc`."""

from contextlib import suppress

from mlflow.entities.model_registry import ModelVersion
from pydantic import BaseModel, ValidationError

from earmark.hashing import fingerprint
from earmark.registry.catalogue import Version
from earmark.registry.store import Store
from earmark.registry.versions import tag_version

BASE_TAG = "earmark.merge_base"


class MergeBase(BaseModel):
    """The tags as they were after the last merge. What differs from it was edited in MLflow."""

    revision: int = 0
    value_hashes: dict[str, str] = {}


def get_user_tags(version: ModelVersion) -> dict[str, str]:
    tags = sorted(version.tags.items())
    return {key: value for key, value in tags if not key.startswith(("earmark.", "mlflow."))}


def read_merge_base(version: ModelVersion) -> MergeBase:
    """Return an empty base, with which no tag counts as deleted, if a user has edited the tag."""
    with suppress(KeyError, ValidationError):
        return MergeBase.model_validate_json(version.tags[BASE_TAG])
    return MergeBase()


def merge_tags(store: Store, version: ModelVersion, recorded: Version) -> None:
    """Give both sides the tags of the later revision, with the edits made in MLflow since."""
    base = read_merge_base(version)
    stored_tags = get_user_tags(version)
    edited_tags = {
        key: value
        for key, value in stored_tags.items()
        if base.value_hashes.get(key) != _hash_value(value)
    }
    deleted_keys = base.value_hashes.keys() - stored_tags.keys()
    if recorded.revision >= base.revision:
        tags = {k: v for k, v in (recorded.tags | edited_tags).items() if k not in deleted_keys}
        is_changed = tags != recorded.tags
    else:  # git has gone back to an earlier `registry.dvc`
        tags = stored_tags
        is_changed = bool(edited_tags or deleted_keys)
    recorded.revision = max(recorded.revision, base.revision) + is_changed
    recorded.tags = dict(sorted(tags.items()))

    for key in stored_tags.keys() - tags.keys():
        store.client.delete_model_version_tag(version.name, version.version, key)
        del version.tags[key]
    value_hashes = {key: _hash_value(value) for key, value in recorded.tags.items()}
    new_base = MergeBase(revision=recorded.revision, value_hashes=value_hashes)
    # The base is written last, so that an interrupted merge is repeated.
    tag_version(store, version, tags | {BASE_TAG: new_base.model_dump_json()})


def _hash_value(value: str) -> str:
    return fingerprint(value)[:8]
