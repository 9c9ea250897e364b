"""Restore a stage's outputs from DVC's cache if it has run on the same inputs before.

DVC turns its own run cache off for stages with persistent outputs. Each entry of this one maps a
stage's command, params and dependencies to the hashes of its outputs.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from earmark import written
from earmark.corpus.store import link_or_copy
from earmark.files import read_json, write_json
from earmark.hashing import fingerprint
from earmark.project.layout import Project
from earmark.project.stage_edits import path_of
from earmark.project.versioning import hash_paths, list_cached_files
from earmark.project.yaml_files import read_lock_stages
from earmark.stages.edits import guard_against_edits, read_stage_params


def run_or_restore(
    project: Project, name: str, stage: Mapping[str, Any], run: Callable[[], None]
) -> None:
    """Restore the outputs of `stage`, which is `name` in `dvc.yaml`, or else call `run`."""
    with guard_against_edits(project, name, stage):
        params = read_stage_params(project, stage)
        dependency_hashes = hash_paths(project, stage["deps"])
        entry_path = _get_entry_path(project, stage["cmd"], params, dependency_hashes)
        locked_entry_path = _archive_locked_run(project, name)
        if entry_path.exists():
            output_hashes = read_json(entry_path)
            is_present = hash_paths(project, output_hashes) == output_hashes
            is_forced = is_present and entry_path == locked_entry_path
            if not is_forced and (is_present or _restore_directories(project, output_hashes)):
                print("Restored from DVC's cache. To compute it again, run `dvc repro --force`.")
                return
        run()
    _write_entry(entry_path, hash_paths(project, map(path_of, stage["outs"])))


def _archive_locked_run(project: Project, name: str) -> Path | None:
    """Make an entry of the run in `dvc.lock`, which may be a colleague's. Return its path."""
    locked_run = read_lock_stages(project.hashes).get(name)
    if not locked_run:
        return None

    def get_hashes(key: str) -> dict[str, str]:
        return {item["path"]: item.get("md5", "") for item in locked_run.get(key, [])}

    params = locked_run.get("params", {}).get(project.params.name, {})
    path = _get_entry_path(project, locked_run["cmd"], params, get_hashes("deps"))
    if output_hashes := get_hashes("outs"):
        _write_entry(path, output_hashes)
    return path


def _get_entry_path(
    project: Project, command: str, params: Mapping[str, Any], dependency_hashes: Mapping[str, str]
) -> Path:
    key = fingerprint([command, params, dependency_hashes])
    return project.home.run_cache / f"{key}.json"


def _write_entry(path: Path, output_hashes: Mapping[str, str]) -> None:
    with FileLock(path.with_name(".lock")):  # Experiments share their project's entries.
        write_json(path, output_hashes)


def _restore_directories(project: Project, output_hashes: Mapping[str, str]) -> bool:
    """Return False, and change nothing, if DVC's cache lacks any of the files."""
    cached_files = {
        directory: list_cached_files(project, directory_hash)
        for directory, directory_hash in output_hashes.items()
    }
    if not all(cached_files.values()):
        return False
    for directory, files in cached_files.items():
        _fill_directory(project.root / directory, files)
    return True


def _fill_directory(directory: Path, cached_files: Mapping[str, Path]) -> None:
    with written.writing(directory) as draft:
        for name, cached_path in cached_files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            link_or_copy(cached_path, draft / name)
