"""Keep users' files out of the stages' outputs, which DVC caches, pushes and checks out whole."""

from collections.abc import Iterable
from pathlib import Path

from earmark import written
from earmark.project.layout import Project
from earmark.project.stage_edits import is_earmarks
from earmark.project.yaml_files import read_lock_stages

CURE = "DVC would take it for a stage's output. Move it away, and run the command again."


def refuse_foreign(project: Project, outputs: Iterable[Path], *, new: Iterable[Path] = ()) -> None:
    """Check the outputs that are folders, and also the files that are about to become outputs."""
    locked = _locked(project)
    obstacles = [path for path in new if path.is_file() and path not in locked]
    for folder in filter(Path.is_dir, outputs):
        obstacles += written.foreign(folder, also_own=_unnoted(project, folder, locked))
    written.refuse(obstacles, CURE)


def claim_outputs(project: Project, outputs: Iterable[Path]) -> None:
    """Check that a stage may replace everything in those of `outputs` that are directories."""
    directories = [path for path in outputs if path.is_dir()]
    locked = _locked(project) if directories else {}
    for directory in directories:
        older_files = [file for file in _unnoted(project, directory, locked) if file.is_file()]
        written.adopt(directory, older_files)
        written.discard_dvc_temporary_files(directory)
        written.refuse(written.foreign(directory), CURE)


def remove_outputs(project: Project, folders: Iterable[Path]) -> None:
    """Remove what the stages wrote in these folders. Anything else stays."""
    locked = _locked(project)
    for folder in folders:
        inside = [path for path in locked if path.is_relative_to(folder)]
        for output in dict.fromkeys([*filter(Path.is_dir, inside), folder]):
            files = [path for path in inside if path.parent == output and path.is_file()]
            written.remove(output, also_own=[*files, *_unnoted(project, output, locked)])


def _locked(project: Project) -> dict[Path, str]:
    """The outputs that Earmark's stages last wrote, with their hashes."""
    return {
        project.root / output["path"]: str(output.get("md5", ""))
        for stage in read_lock_stages(project.hashes).values()
        if is_earmarks(stage)
        for output in stage.get("outs", [])
    }


def _unnoted(project: Project, folder: Path, locked: dict[Path, str]) -> list[Path]:
    """The first release left no notes, but DVC has listed what its stages wrote."""
    if written.has_note(folder) or not locked.get(folder, "").endswith(".dir"):
        return []
    from earmark.project.versioning import list_cached_files

    return [folder / name for name in list_cached_files(project, locked[folder], is_verified=False)]
