"""Open a project's runs, or its registry."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from earmark.project.catalogue_file import read_catalogue, write_catalogue
from earmark.project.git import is_head_detached, run_git
from earmark.project.layout import Project
from earmark.project.selection import system_names
from earmark.project.shelf import DvcShelf
from earmark.registry.registry import Registry
from earmark.registry.store import Store, Tenant, open_store


def open_runs(project: Project) -> AbstractContextManager[Store]:
    def tenant() -> Tenant:
        catalogue, _ = read_catalogue(project.home)
        return Tenant(
            catalogue.project, _recogniser(project.home) if catalogue.has_older_runs else None
        )

    return open_store(project.store, tenant)


@contextmanager
def open_registry(project: Project, *, to_change: bool = False) -> Iterator[Registry]:
    """The registry, up to date. On leaving, `registry.dvc` is too."""
    with open_registry_file(project, to_change=to_change) as (registry, _):
        yield registry


@contextmanager
def open_registry_file(
    project: Project, *, to_change: bool
) -> Iterator[tuple[Registry, Callable[[], None]]]:
    """Yield the registry, and a function that writes its present state to `registry.dvc`."""
    project = project.home
    with open_runs(project) as store:
        catalogue, outs = read_catalogue(project)
        saved_state = catalogue.model_copy(deep=True), {**outs}

        def save() -> None:
            nonlocal saved_state
            # On a visit to an old commit, a changed file would keep git from going back.
            if (catalogue, outs) != saved_state and (to_change or not is_head_detached(project)):
                write_catalogue(project, catalogue, outs)
                saved_state = catalogue.model_copy(deep=True), {**outs}

        registry = Registry(store, catalogue, DvcShelf(project, store, outs), system_names(project))
        registry.reconcile()
        save()
        for message in [*registry.notices, *registry.conflicts.values()]:
            print(message, file=sys.stderr)
        yield registry, save
        save()


def _recogniser(project: Project) -> Callable[[str, str], bool]:
    """A run is this project's if both its commit and its corpus have been here."""
    from earmark.project.versioning import dvc_cache

    locks = [project.hashes, *dvc_cache(project).glob("runs/*/*/*")]
    texts = [path.read_text(errors="replace") for path in locks if path.is_file()]
    texts.append(run_git(project, "log", "--all", "-p", "--format=", "--", project.hashes.name))
    corpora = set(re.findall(r"\b[0-9a-f]{32}\.dir", "\n".join(texts)))
    commits = {"", *run_git(project, "rev-list", "--all", "--reflog").split()}
    return lambda commit, corpus: commit in commits and corpus in corpora
