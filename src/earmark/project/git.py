"""Run git in a project."""

import os
import shlex
import subprocess

from earmark.errors import GitError
from earmark.project.layout import Project

# A git hook sets these, and they would redirect every command to the hook's repository.
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
NEGATIVE_STATUS = 1  # how a query such as `rev-parse --verify --quiet` answers "no"


def run_git(project: Project, *arguments: str, is_query: bool = False) -> str:
    """Run git and return its standard output. Raise `GitError` if it fails.

    With `is_query`, git's negative answer is not a failure, and gives an empty string.
    """
    environment = {
        name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES
    }
    process = subprocess.run(
        ["git", *arguments],
        cwd=project.root,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if is_query and process.returncode == NEGATIVE_STATUS:
        return ""
    if process.returncode:
        output = (process.stderr or process.stdout).strip()
        raise GitError(f"`{shlex.join(process.args)}` failed in {project.root}: {output}")
    return process.stdout.strip()


def find_commit(project: Project, revision: str) -> str:
    """Return the commit that `revision` names, or an empty string if there is none."""
    arguments = ("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
    return run_git(project, *arguments, is_query=True)


def get_git_state(project: Project) -> tuple[str, bool]:
    """Return the commit, and whether tracked files other than Earmark's results differ from it."""
    excluded = [f":!{name}" for name in (project.hashes.name, project.catalogue.name, "results")]
    changes = run_git(project, "status", "--porcelain", "-uno", "--", ".", *excluded)
    return find_commit(project, "HEAD"), bool(changes)


def has_repository(project: Project) -> bool:
    """Return False for a copy without `.git`, whose promoted models must still load."""
    return (project.root / ".git").exists()


def is_head_detached(project: Project) -> bool:
    if not has_repository(project):
        return False
    return not run_git(project, "symbolic-ref", "--quiet", "HEAD", is_query=True)


def add_untracked_files(project: Project, *paths: str) -> None:
    """Stage those of `paths` that git neither tracks nor ignores."""
    if not paths or not has_repository(project):
        return
    listing = run_git(project, "ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
    if untracked := [path for path in listing.split("\0") if path]:
        run_git(project, "add", "--", *untracked)
