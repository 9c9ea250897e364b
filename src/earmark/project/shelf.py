"""The copy of each registered model that DVC keeps, with the recipe that it was trained by."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from earmark import written
from earmark.evaluation.record import Record
from earmark.project.catalogue_file import Outs
from earmark.project.layout import PACKAGE, RECIPE, Project
from earmark.registry.packages import copy_package, package_hash
from earmark.registry.runs import KEY, download_recipe, finished_runs
from earmark.registry.store import Store


@dataclass(frozen=True)
class DvcShelf:
    project: Project
    store: Store
    outs: Outs

    def package(self, expected: str) -> Path | None:
        package = self.project.promoted / expected / PACKAGE
        return package if package_hash(package) == expected else None

    def keep(self, package: Path, expected: str, record: Record) -> None:
        from earmark.project.versioning import dvc_keep

        folder = self.project.promoted / expected
        if not self.package(expected):
            with written.writing(folder) as draft:
                copy_package(package, draft / PACKAGE)
                self.copy_recipe(record, None, draft / RECIPE)
        if (path := folder.relative_to(self.project.root).as_posix()) not in self.outs:
            self.outs[path] = dvc_keep(self.project, folder)

    def copy_recipe(self, record: Record, expected: str | None, folder: Path) -> None:
        """Under other names: DVC would take files of their own names for part of the pipeline."""
        if expected and (kept := self.project.promoted / expected / RECIPE).is_dir():
            shutil.copytree(kept, folder, copy_function=shutil.copyfile)
        elif run := next(finished_runs(self.store, KEY, record.key), None):
            folder.mkdir()
            for name, content in download_recipe(run).items():
                (folder / f"{name}.txt").write_bytes(content)
