"""Make a new project."""

import os
import shutil
from pathlib import Path

from earmark.errors import MissingDependencyError, UnmanagedFileError
from earmark.project.catalogue_file import start_catalogue
from earmark.project.git import run_git
from earmark.project.layout import STORE_LINK_TARGET, Project
from earmark.project.pipeline import refuse_new_outputs, select_systems
from earmark.project.versioning import start_dvc
from earmark.systems.table import DEFAULT_SYSTEMS
from earmark.written import LITTER

PARAMS_TEMPLATE = Path(__file__).with_name("params.yaml")
FIRST_MESSAGE = "Start an Earmark project"
GIT_IGNORED = [
    *("/data", "/work/", "/models/", "/results/*/*", "!/results/*/metrics.json"),
    *("/mlruns/*", "!/mlruns/.gitkeep", "/submission/", "/dvc_plots/", ".draft-*"),
]
DVC_IGNORED = ["__pycache__", *(f"{start}*" for start in LITTER)]


def create_project(folder: Path) -> Project:
    project = Project(folder.resolve())
    if not shutil.which("git"):
        raise MissingDependencyError("Earmark needs git. Install it, and run the command again.")
    own = project.params, project.pipeline, project.hashes, project.catalogue, project.data_version
    for path in *own, project.incoming, project.store_link:
        if os.path.lexists(path):
            raise UnmanagedFileError(f"{path} exists already. Choose another folder.")
    refuse_new_outputs(project, list(DEFAULT_SYSTEMS))
    project.root.mkdir(parents=True, exist_ok=True)
    run_git(project, "init")
    start_dvc(project)
    _append(project.root / ".gitignore", [*GIT_IGNORED, "/src/earmark"])
    _append(project.root / ".dvcignore", DVC_IGNORED)
    project.receipt.parent.mkdir(exist_ok=True)
    (project.receipt.parent / ".gitkeep").touch()
    project.store_link.symlink_to(STORE_LINK_TARGET)
    shutil.copyfile(PARAMS_TEMPLATE, project.params)
    select_systems(project, [system.name for system in DEFAULT_SYSTEMS])
    start_catalogue(project)

    # Runs record their commit, and `dvc exp run` needs one.
    files = [".dvc/.gitignore", ".dvc/config", ".dvcignore", ".gitignore", "mlruns/.gitkeep"]
    files.append(project.store_link.name)
    files += [path.name for path in (project.params, project.pipeline, project.catalogue)]
    run_git(project, "add", "--force", *files)
    run_git(project, *_get_identity_options(project), "commit", "-m", FIRST_MESSAGE, *files)
    return project


def _get_identity_options(project: Project) -> list[str]:
    """Return git's options for a default author, unless the user has configured one."""
    keys = ("user.name", "user.email")
    if all(run_git(project, "config", key, is_query=True) for key in keys):
        return []
    return ["-c", "user.name=Earmark", "-c", "user.email=earmark@localhost"]


def _append(path: Path, lines: list[str]) -> None:
    old = path.read_bytes() if path.exists() else b""
    new = [line.encode() + b"\n" for line in lines if line.encode() not in old.splitlines()]
    with path.open("ab") as file:
        file.writelines([b"\n", *new] if old and not old.endswith(b"\n") else new)
