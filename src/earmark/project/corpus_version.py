"""Check that `data/` holds the version of the corpus that `data.dvc` names.

`dvc repro` rewrites the hash in `data.dvc` to match `data/`, even if `data/` is merely outdated.
It keeps the file's `meta` block, so Earmark stores the version there too.
"""

from pathlib import Path

from earmark import written
from earmark.errors import OutdatedCorpusError, reading
from earmark.files import write_text
from earmark.project.layout import Project
from earmark.project.yaml_files import RESTORE, read_yaml, yaml_text

META_KEY = "earmark"
HASH_KEYS = ("md5", "size", "nfiles")
OUTDATED_MESSAGE = (
    "data/ does not match data.dvc, as after `git pull`, `git revert` or `git checkout`. "
    "Run `dvc pull`, or `dvc checkout` if this clone has had that version."
)


def record_version(version_path: Path, data_directory: Path) -> None:
    """Record in a `.dvc` file that its present hash is a version that Earmark wrote."""
    content = read_yaml(version_path)
    recorded = {key: content["outs"][0][key] for key in HASH_KEYS}
    recorded["manifest"] = written.digest(data_directory / written.NOTE)
    content.setdefault("meta", {})[META_KEY] = recorded
    write_text(version_path, yaml_text(content))


def record_older_version(project: Project) -> None:
    """Record the version in the `data.dvc` of an earlier release, if `data/` matches it."""
    if not (project.data_version.exists() and written.has_note(project.data)):
        return
    if "meta" not in read_yaml(project.data_version) and _has_matching_hash(project):
        record_version(project.data_version, project.data)


def require_current_corpus(project: Project) -> None:
    """Raise if `data/` is another version than `data.dvc` names. This hashes no audio."""
    if project.is_switching_corpus or not project.data_version.exists():
        return
    content = read_yaml(project.data_version)
    with reading(project.data_version.name, RESTORE):
        recorded = content.get("meta", {}).get(META_KEY)
        if not recorded or not written.has_note(project.data):
            return
        if recorded["manifest"] == written.digest(project.data / written.NOTE):
            return
        output = content["outs"][0]
        if output["md5"] != recorded["md5"]:
            output.update({key: recorded[key] for key in HASH_KEYS})
            write_text(project.data_version, yaml_text(content))
    raise OutdatedCorpusError(OUTDATED_MESSAGE)


def require_exact_corpus(project: Project) -> None:
    """Raise if any file in `data/` differs from `data.dvc`. A new version may then build on it."""
    require_current_corpus(project)
    if project.data_version.exists() and project.data.is_dir() and not _has_matching_hash(project):
        raise OutdatedCorpusError(OUTDATED_MESSAGE)


def _has_matching_hash(project: Project) -> bool:
    from earmark.project.versioning import dvc_hash

    with reading(project.data_version.name, RESTORE):
        expected = read_yaml(project.data_version)["outs"][0]["md5"]
    return dvc_hash(project, project.data) == expected
