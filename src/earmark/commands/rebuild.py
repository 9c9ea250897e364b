"""Train a model again in a clone of its project."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from earmark import written
from earmark.errors import DvcError, RebuildError
from earmark.evaluation.record import RECORD, Record
from earmark.files import files_under, write_text
from earmark.project.catalogue_file import read_catalogue, write_catalogue
from earmark.project.git import find_commit, run_git
from earmark.project.layout import Project
from earmark.project.pipeline import select_systems
from earmark.project.references import Found, find_model
from earmark.project.selection import selected_names
from earmark.project.shelf import DvcShelf
from earmark.project.tracking import open_runs
from earmark.project.versioning import dvc_cache, dvc_copy_data
from earmark.registry.packages import package_hash
from earmark.systems.storage import PACKAGED, USER_CODE
from earmark.systems.table import SYSTEMS


def rebuild(project: Project, reference: str, directory: Path) -> str:
    """Clone the project, put the model's params and corpus in the clone, and train there."""
    model = find_model(reference)
    record = model.record
    commit = find_commit(project, record.commit)
    if not commit:
        commit = "HEAD"
        print(
            f"git does not have the run's commit '{record.commit[:8]}', so the clone starts from "
            "HEAD. The params, the corpus and your modules are still the model's own.",
            file=sys.stderr,
        )
    with written.creating_directory(directory) as draft:
        _make_clone(project, Project(draft), model, commit)

    clone = Project(directory.resolve())
    command = (sys.executable, "-m", "dvc", "repro", f"evaluate@{record.system}")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if subprocess.run(command, cwd=clone.root, env=os.environ | {"PATH": path}).returncode:
        raise RebuildError(f"Training stopped. To carry on, run `dvc repro` in {directory}.")

    new_record = Record.read(clone.results(record.system) / RECORD)
    summary = f"Rebuilt {record.title} in {directory}, with {new_record.score}"
    return f"{summary}\nThe original has {record.score}"


def _make_clone(project: Project, clone: Project, model: Found, commit: str) -> None:
    recipe = _read_recipe(project, model)
    run_git(project, "clone", "--no-checkout", "--", ".", str(clone.root))
    run_git(clone, "checkout", "-B", "rebuild", commit)
    for filename, text in recipe.items():
        write_text(clone.root / filename, text)
    write_catalogue(clone, *read_catalogue(project))
    code_directory = model.package / PACKAGED / USER_CODE
    for file in files_under(code_directory):
        with written.replacing(clone.root / file.relative_to(code_directory)) as draft:
            draft.write_bytes(file.read_bytes())
    # The modules of other custom systems may be missing from the clone.
    built_in_names = [name for name in selected_names(clone) if name in SYSTEMS]
    select_systems(clone, [*built_in_names, model.record.system])
    try:
        dvc_copy_data(clone, dvc_cache(project))
    except DvcError as error:
        raise RebuildError(
            f"DVC's cache lacks the model's corpus ({model.record.corpus.hash[:8]}), as after "
            "`dvc gc`. Fetch it with `dvc fetch --all-commits data.dvc`, if a remote has it."
        ) from error


def _read_recipe(project: Project, model: Found) -> dict[str, str]:
    with open_runs(project) as store, TemporaryDirectory() as scratch:
        directory = Path(scratch, "recipe")
        shelf = DvcShelf(project, store, {})
        shelf.copy_recipe(model.record, package_hash(model.package), directory)
        if files := list(directory.glob("*.txt")):
            return {file.stem: file.read_text(encoding="utf-8") for file in files}
    raise RebuildError("This project has neither that model's run nor its recipe. Try `dvc pull`.")
