"""Which runs match the params, the corpus and the code as they stand."""

from contextlib import suppress
from functools import cached_property

from earmark.errors import EarmarkError
from earmark.evaluation.record import RECORD, Record, conditions_key
from earmark.project.code import scoring_hash, training_hash
from earmark.project.layout import Project
from earmark.project.params import read_params
from earmark.project.pipeline import is_outdated
from earmark.project.selection import selected_names
from earmark.project.yaml_files import read_yaml
from earmark.registry.runs import CONDITIONS, KEY, Run, finished_runs
from earmark.registry.store import Store


class Present:
    """A project as it stands."""

    def __init__(self, project: Project) -> None:
        self.project, self.params = project, read_params(project)
        project.link_code()  # so that DVC too sees the code that is running

    @cached_property
    def corpus(self) -> str | None:
        return corpus_hash(self.project)

    def run(self, store: Store, name: str) -> Run | None:
        """A system's current run. Of several, it is the one in `results/`, or else the newest."""
        if name not in self.params.systems.names:
            return None
        system = self.params.systems.find(name)
        if any(section.name not in self.params.sections for section in system.all_sections):
            return None
        hashes = {"corpus": self.corpus, "code": training_hash(system), "scoring": scoring_hash()}
        key = conditions_key(self.params.flattened(system), self.params.general.data.name, hashes)
        runs, on_disk = list(finished_runs(store, CONDITIONS, key)), key_on_disk(self.project, name)
        return max(runs, key=lambda run: run.data.tags[KEY] == on_disk, default=None)


def corpus_hash(project: Project) -> str | None:
    """Of the development set. Where it has not been pulled, `dvc.lock` knows it."""
    if project.development.is_dir():
        from earmark.project.versioning import dvc_hash

        return dvc_hash(project, project.development)
    with suppress(EarmarkError, LookupError):
        path = project.development.relative_to(project.root).as_posix()
        deps = read_yaml(project.hashes, plain=True)["stages"]["index"]["deps"]
        return {dep["path"]: dep["md5"] for dep in deps}[path]
    return None


def key_on_disk(project: Project, name: str) -> str | None:
    path = project.results(name) / RECORD
    return Record.read(path).key if path.exists() else None


def how_to_train(project: Project, names: list[str]) -> str:
    selected = selected_names(project)
    if set(names) <= set(selected) and not is_outdated(project):
        return "`dvc repro`"
    return f"`earmark systems {' '.join(dict.fromkeys([*selected, *names]))}` and `dvc repro`"
