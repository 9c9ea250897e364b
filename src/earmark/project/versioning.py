"""What Earmark asks of DVC."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from dvc.lock import LockError, make_lock
from dvc.repo import Repo
from dvc.rwlock import RWLOCK_LOCK
from dvc.schema import COMPILED_LOCKFILE_SCHEMA
from dvc.utils import strictyaml
from dvc_data.hashfile.build import build
from dvc_data.hashfile.cache import Cache, Timeout
from dvc_data.hashfile.transfer import transfer

from earmark.errors import DiskSpaceError, DvcError
from earmark.files import read_json
from earmark.project.layout import Project

logging.getLogger("dvc").setLevel(logging.ERROR)  # its hints are for its own commands

DVC_CONFIG = {
    "core": {"analytics": False, "check_update": False},
    "cache": {"type": "reflink,hardlink,copy"},
}
FREE_SPACE = "Free some disk space, and run the command again."


def start_dvc(project: Project) -> None:
    if not (project.root / ".dvc").exists():
        Repo.init(str(project.root)).close()
    with _repo(project) as repo, repo.config.edit() as config:
        for section, values in DVC_CONFIG.items():
            config[section] = values | config[section]


def dvc_hash(project: Project, path: Path) -> str:
    """The hash that DVC knows a file or folder by. DVC remembers those of unchanged files."""
    with _repo(project) as repo:
        return _built(repo, path, dry_run=True)[2].hash_info.value


def dvc_add(project: Project, path: Path) -> None:
    """Put a folder in DVC's cache, and write its `.dvc` file beside it."""
    with _repo(project) as repo:
        repo.add(str(path))


def dvc_keep(project: Project, folder: Path) -> dict[str, Any]:
    """Put a folder in DVC's cache, and return its entry for the `outs` of a `.dvc` file."""
    with _repo(project) as repo:
        staging, meta, tree = _built(repo, folder, dry_run=False)
        if transfer(staging, repo.cache.local, {tree.hash_info}, shallow=False).failed:
            raise DiskSpaceError(f"DVC could not keep a copy of {folder}. {FREE_SPACE}")
    path = folder.relative_to(project.root).as_posix()
    return {"path": path, "hash": "md5", "md5": tree.hash_info.value, "size": meta.size}


def hash_paths(project: Project, paths: Iterable[str]) -> dict[str, str]:
    """Return DVC's hash of each of `paths` that exists. They are relative to the project."""
    with _repo(project) as repo:
        return {
            path: _built(repo, project.root / path, dry_run=True)[2].hash_info.value
            for path in paths
            if (project.root / path).exists()
        }


def list_cached_files(
    project: Project, directory_hash: str, *, is_verified: bool = True
) -> dict[str, Path]:
    """Map each file of a cached directory to its object in DVC's cache.

    The result is empty if the listing is missing, or with `is_verified` if any object is.
    """
    with _repo(project) as repo:
        cache = repo.cache.local
        listing_path = Path(cache.oid_to_path(directory_hash))
        if not directory_hash.endswith(".dir") or not listing_path.exists():
            return {}
        hashes = {entry["relpath"]: entry["md5"] for entry in read_json(listing_path)}
        if is_verified and set(hashes.values()) - set(cache.oids_exist(list(hashes.values()))):
            return {}
        return {name: Path(cache.oid_to_path(file_hash)) for name, file_hash in hashes.items()}


def dvc_cache(project: Project) -> Path:
    with _repo(project) as repo:
        return Path(repo.cache.local_cache_dir)


def dvc_copy_data(project: Project, cache: Path) -> None:
    """Fill a project's `data/` from another project's cache, which is only read."""
    with _repo(project, remote={"original": {"url": str(cache)}}) as repo:
        repo.pull([str(project.data_version)], remote="original")


def dvc_accepts_lock(project: Project) -> bool:
    try:
        strictyaml.load(str(project.hashes), COMPILED_LOCKFILE_SCHEMA)
    except DvcException:
        return False
    return True


def with_dvc_idle(project: Project, action: Callable[[], None]) -> None:
    """Act while no DVC command can write its own files, or not at all if one is at work."""
    project.dvc_locks.parent.mkdir(exist_ok=True)
    with _repo(project) as repo, suppress(LockError), repo.lock:
        hardlink = repo.config["core"].get("hardlink_lock", False)
        guard = str(project.dvc_locks.with_name(RWLOCK_LOCK))
        with make_lock(guard, tmp_dir=repo.tmp_dir, hardlink_lock=hardlink):
            action()


def _built(repo: Repo, path: Path, *, dry_run: bool) -> Any:
    return build(
        repo.cache.local, str(path), repo.fs, "md5", dry_run=dry_run, ignore=repo.dvcignore
    )


@contextmanager
def _repo(project: Project, **config: Any) -> Iterator[Repo]:
    try:
        with Repo(str(project.root), config=config) as repo:
            yield repo
    except DvcException as error:
        raise DvcError(f"DVC says: {error}") from error
    except (sqlite3.Error, Timeout) as error:
        raise DiskSpaceError(f"DVC cannot write its database of hashes. {FREE_SPACE}") from error


def _transact_once(cache: Cache, retry: bool = False, filename: str | None = None) -> Any:
    """DVC's database retries for ever, even on a full disk. One try waits a minute for a lock."""
    return super(Cache, cache)._transact(False, filename)


Cache._transact = _transact_once
