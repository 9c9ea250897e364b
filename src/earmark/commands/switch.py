"""Put a corpus under `data/`, and leave the old one whole until the new one is."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark import written
from earmark.corpus.decisions import Decision, read_decisions, write_decisions
from earmark.corpus.findings import Findings
from earmark.corpus.store import link_or_copy, store_set, stored_files, write_skipped
from earmark.errors import UnmanagedFileError, some
from earmark.files import write_text
from earmark.project.corpus_version import record_version, require_exact_corpus
from earmark.project.layout import DEVELOPMENT, Project
from earmark.project.locks import changing_corpus
from earmark.project.outputs import remove_outputs
from earmark.project.pipeline import refuse_foreign_outputs
from earmark.project.selection import system_names
from earmark.project.versioning import dvc_add, dvc_hash
from earmark.project.yaml_files import on_one_line, read_yaml, yaml_text

FOREIGN_CURE = (
    "Move it out of data/. If it is part of a set, move that set's whole folder out, and give the "
    "new place to `earmark data use`."
)


@dataclass(frozen=True)
class Version:
    sets: dict[str, Findings]
    params: dict[str, Any]  # what it changes in `params.yaml`, by section
    is_amendment: bool = False  # of the present corpus, whose other sets stay
    decisions: Sequence[Decision] = ()  # the review decisions that it applies


@dataclass(frozen=True)
class Switch:
    project: Project

    def prepare(self, *, reads_corpus: bool) -> Path:
        """Refuse what is in the way, and return a scratch directory.

        `reads_corpus` says whether the new version builds on the files in `data/`.
        """
        project = self.project
        if project.data.is_symlink() or project.data.is_file():
            raise UnmanagedFileError(
                "data/ must be a plain folder, for DVC to version it. Move it away."
            )
        written.refuse(written.foreign(project.data, also_own=_unnoted(project)), FOREIGN_CURE)
        if reads_corpus:
            require_exact_corpus(project)
        refuse_foreign_outputs(project)
        # After a crash, git must not be offered the audio. DVC needs git to see its own file.
        write_text(project.incoming / ".gitignore", f"*\n!/{project.data_version.name}\n")
        return project.incoming

    def commit(self, version: Version) -> list[str]:
        """Returns notes for the user."""
        project, unnoted = self.project, _unnoted(self.project)
        notes = _store(project, version)
        written.adopt(project.data, unnoted)
        # From here on the new corpus is whole and in DVC's cache, and only renames are left.
        write_text(project.incoming / project.params.name, yaml_text(version.params))
        return notes


@contextmanager
def switch_corpus(project: Project) -> Iterator[Switch]:
    project.link_code()
    with changing_corpus(project):
        _settle(project)
        try:
            yield Switch(project)
        finally:
            _settle(project)


def _settle(project: Project) -> None:
    """Move an incoming corpus in if it is whole, and discard it if not. A crash can be resumed."""
    if project.is_switching_corpus:
        if (new := project.incoming / project.data.name).exists():
            written.move_in(new, project.data)
        if (version := project.incoming / project.data_version.name).exists():
            write_text(project.data_version, version.read_text(encoding="utf-8"))
        changes = project.incoming / project.params.name
        _change_params(project, read_yaml(changes))
        written.set_aside(changes, project.incoming)
    written.discard(project.incoming)


def _unnoted(project: Project) -> list[Path]:
    """The first release left no note, so its sets are known by their exact form."""
    if written.has_note(project.data) or not project.data_version.exists():
        return []
    files = stored_files(project.development, has_folds=True)
    for folder in project.evaluation_sets().values():
        if not written.foreign(folder, also_own=(own := stored_files(folder, has_folds=False))):
            files += own
    return files


def _store(project: Project, version: Version) -> list[str]:
    new = project.incoming / project.data.name
    for name, found in version.sets.items():
        store_set(found.corpus, new / name, ours=[project.incoming, project.data])
        if name != DEVELOPMENT:
            write_skipped(found.skipped, new / name)
    is_same = project.development.is_dir() and (
        dvc_hash(project, new / DEVELOPMENT) == dvc_hash(project, project.development)
    )
    others = {n: folder for n, folder in project.evaluation_sets().items() if n not in version.sets}
    keeps_others = is_same or version.is_amendment
    if others and not version.is_amendment and is_same:
        require_exact_corpus(project)
    litter = shutil.ignore_patterns(*(f"{start}*" for start in written.LITTER))
    for name, folder in others.items() if keeps_others else ():
        shutil.copytree(folder, new / name, copy_function=link_or_copy, ignore=litter)
    earlier_decisions = read_decisions(project.decisions) if keeps_others else []
    write_decisions(new / project.decisions.name, [*earlier_decisions, *version.decisions])
    written.seal(new)
    # DVC keeps a plain file beside its own copy, but shares one that has a second link.
    with suppress(OSError):
        tables = shutil.ignore_patterns("*.csv", "*.tsv", ".*")
        shutil.copytree(new, project.incoming / "links", copy_function=os.link, ignore=tables)
    dvc_add(project, new)
    record_version(project.incoming / project.data_version.name, new)
    if is_same:
        return []
    # Results of another corpus must not look current. DVC and MLflow still hold them.
    kinds = project.stress, project.results, project.models, project.training
    remove_outputs(project, [kind(name) for name in system_names(project) for kind in kinds])
    lost = [] if keeps_others else list(others)
    return [f"The old corpus took its other sets with it: {some(lost)}."] if lost else []


def _change_params(project: Project, changes: Any) -> None:
    """The file is read only now, as it may have been edited during a long download."""
    params = read_yaml(project.params)
    for name in changes:
        if not isinstance(params.get(name), dict):
            params[name] = {}
        for key, value in changes[name].items():
            if isinstance(value, list) and isinstance(params[name].get(key), list):
                params[name][key][:] = value  # in place, which keeps the comments around it
            else:
                params[name][key] = on_one_line(value) if isinstance(value, list) else value
    write_text(project.params, yaml_text(params))
