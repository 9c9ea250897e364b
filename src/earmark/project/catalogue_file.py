"""`registry.dvc`: the project's name, its versions and aliases, and DVC's hashes of their files.

As a `.dvc` file it makes a bare `dvc push` or `dvc pull` carry every promoted model.
"""

import re
import secrets
import unicodedata
from typing import Any

from filelock import FileLock
from ruamel.yaml import YAML

from earmark.errors import reading
from earmark.files import write_text
from earmark.project.git import add_untracked_files, has_repository, is_head_detached, run_git
from earmark.project.layout import Project
from earmark.project.yaml_files import read_yaml, yaml_text
from earmark.registry.catalogue import Catalogue

HEADER = "# The registry: Earmark writes it. Commit it, and `dvc push`, after each promotion.\n"
Outs = dict[str, dict[str, Any]]  # by path


def start_catalogue(project: Project) -> None:
    letters = unicodedata.normalize("NFKD", project.root.name).encode("ascii", "ignore").decode()
    words = "-".join(re.findall(r"[a-z0-9]+", letters.lower()))[:40] or "project"
    write_catalogue(project, Catalogue(project=f"{words}-{secrets.token_hex(3)}"), {})


def read_catalogue(project: Project) -> tuple[Catalogue, Outs]:
    with FileLock(project.lock("catalogue")):
        if project.catalogue.exists():
            return _parsed(project, read_yaml(project.catalogue))
        found = _from_history(project) or (_for_an_older_project(project), {})
        if not is_head_detached(project):
            write_catalogue(project, *found)
        return found


def write_catalogue(project: Project, catalogue: Catalogue, outs: Outs) -> None:
    is_new = not project.catalogue.exists()
    content = {"meta": catalogue.model_dump(exclude_defaults=True), "outs": list(outs.values())}
    write_text(project.catalogue, HEADER + yaml_text(content))
    if is_new:
        add_untracked_files(project, project.catalogue.name)  # or `git commit -a` would skip it


def _parsed(project: Project, content: Any) -> tuple[Catalogue, Outs]:
    with reading(project.catalogue.name, "Restore it with git."):
        outs = {out["path"]: dict(out) for out in content.get("outs") or []}
        return Catalogue.model_validate(content["meta"]), outs


def _from_history(project: Project) -> tuple[Catalogue, Outs] | None:
    """The file was deleted, or an old commit is checked out. The project is still the same."""
    name = project.catalogue.name
    commits = _list_commits(project, name, "--diff-filter=AM", "-1", "--all")
    if not commits:
        return None
    return _parsed(project, YAML().load(run_git(project, "show", f"{commits[0]}:{name}")))


def _for_an_older_project(project: Project) -> Catalogue:
    """Clones that upgrade apart must agree on a name. Their first training is theirs alone."""
    commits = _list_commits(
        project, project.hashes.name, "--diff-filter=A", "--ignore-missing", "HEAD"
    )
    mark = commits[-1][:8] if commits else secrets.token_hex(4)
    return Catalogue(project=f"project-{mark}", has_older_runs=True)


def _list_commits(project: Project, filename: str, *options: str) -> list[str]:
    if not has_repository(project):
        return []
    return run_git(project, "log", *options, "--format=%H", "--", filename).split()
