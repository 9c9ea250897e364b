"""Give an alias to a system's model, move it back, or take it away."""

from collections.abc import Callable, Sequence

from earmark import written
from earmark.errors import (
    LeakageError,
    ModelNotFoundError,
    RunNotFoundError,
    StaleResultError,
    UsageError,
)
from earmark.evaluation.gate import objection
from earmark.files import read_json, write_json
from earmark.hashing import fingerprint
from earmark.project.corpus_version import require_current_corpus
from earmark.project.current import Present, how_to_train
from earmark.project.layout import Project
from earmark.project.selection import project_systems
from earmark.project.tracking import open_registry, open_registry_file
from earmark.registry.aliases import check_alias
from earmark.registry.catalogue import Alias
from earmark.registry.conflicts import Side, resolve_conflict
from earmark.registry.registry import Registry
from earmark.registry.runs import SYSTEM, Run, finished_runs, read_record
from earmark.registry.store import Store
from earmark.stages.track import synchronise


def promote(
    project: Project, names: Sequence[str], *, alias: str, run_id: str | None, force: bool
) -> list[str]:
    """Register each system's model and give it the alias. If one is refused, none moves."""
    check_alias(alias)
    if run_id and len(names) > 1:
        raise UsageError("--run names one run, so name one system.")
    with open_registry(project, to_change=True) as registry:
        store = registry.store
        for name in names:
            registry.raise_if_conflicted(name)
        synchronise(project, store, required=() if run_id else names)
        if run_id:
            runs = [_run_by_id(store, run_id, names[0])]
        else:
            require_current_corpus(project)
            present = Present(project)
            runs = [_current_run(present, store, name) for name in names]
        records = [read_record(run) for run in runs]
        if not force and (objections := list(filter(None, map(objection, records)))):
            raise LeakageError("\n".join([*objections, "Nothing was promoted. --force overrides."]))
        numbers = []
        for run, record in zip(runs, records, strict=True):
            overridden = objection(record)
            tags = {"gate": "forced", "gate_objection": overridden} if overridden else {}
            numbers.append(registry.register(run.info.run_id, record, tags or {"gate": "passed"}))
        lines = []
        for name, number, record in zip(names, numbers, records, strict=True):
            registry.move_alias(name, alias, registry.alias(name, alias).moved_to(number))
            line = f"{name}@{alias} is version {number}, with {record.score}"
            lines.append(" ".join([line, *record.corpus.caveats]))
        return lines


def promote_back(
    project: Project, names: Sequence[str], *, alias: str, report: Callable[[str], None]
) -> None:
    """Return each system's alias to the version that had it before, or return none.

    The goal is written down first and forgotten only once it has been reported, so that repeating
    an interrupted command does not go back twice.
    """
    check_alias(alias)
    journal = project.work / f"{written.DRAFT}back-{fingerprint([sorted(set(names)), alias])}"
    with open_registry(project, to_change=True) as registry:
        goals = {n: Alias(**a) for n, a in read_json(journal).items()} if journal.exists() else {}
        goals = {name: _goal(registry, name, alias, goals.get(name)) for name in names}
        write_json(journal, {name: goal.model_dump() for name, goal in goals.items()})
        for name, goal in goals.items():
            registry.move_alias(name, alias, goal)
    report("\n".join(f"{n}@{alias} is version {goal.version} again." for n, goal in goals.items()))
    written.discard(journal)


def demote(project: Project, names: Sequence[str], *, alias: str) -> list[str]:
    """Take the alias from each model. Its versions stay."""
    with open_registry(project, to_change=True) as registry:
        states = {name: registry.alias(name, alias) for name in names}
        for name, state in states.items():
            if not state.moves:
                raise ModelNotFoundError(f"No version of {name} has the alias '{alias}'.")
        for name, state in states.items():
            registry.move_alias(name, alias, state.moved_to(None))
    return [f"No version of {name} has the alias '{alias}' now." for name in names]


def resolve(project: Project, name: str, *, keep: Side) -> list[str]:
    """Make `registry.dvc` and MLflow agree about the model `name`."""
    with open_registry_file(project, to_change=True) as (registry, save):
        new_numbers = resolve_conflict(registry, name, keep, save)
        aliases = registry.catalogue.models[name].aliases
    other_side = "MLflow" if keep == "file" else "registry.dvc"
    lines = [
        f"{other_side}'s {name}/{old} is now {name}/{new}." for old, new in new_numbers.items()
    ]
    lines += [f"{name}@{key} is version {a.version}." for key, a in aliases.items() if a.version]
    return [*lines, f"registry.dvc and MLflow agree about {name}. Commit registry.dvc."]


def _goal(registry: Registry, name: str, alias: str, unfinished: Alias | None) -> Alias:
    state = registry.alias(name, alias)
    if unfinished and (state.version, state.moves) == (unfinished.version, unfinished.moves):
        return unfinished
    if goal := state.moved_back(registry.numbers(name)):
        return goal
    raise ModelNotFoundError(f"No earlier version of {name} has had the alias '{alias}'.")


def _current_run(present: Present, store: Store, name: str) -> Run:
    if run := present.run(store, name):
        return run
    project_systems(present.project).find(name)  # which refuses a name that there is not
    cure = how_to_train(present.project, [name])
    if not next(finished_runs(store, SYSTEM, name, most=1), None):
        raise RunNotFoundError(f"{name} has not been trained. Run {cure}.")
    raise StaleResultError(
        f"{name} has not been trained with the params, corpus and code as they stand. Run {cure}, "
        "or name an earlier run with --run: `earmark compare --all` lists them."
    )


def _run_by_id(store: Store, start: str, name: str) -> Run:
    runs = [run for run in finished_runs(store, SYSTEM, name) if run.info.run_id.startswith(start)]
    if len(runs) != 1:
        raise RunNotFoundError(
            f"{len(runs)} finished runs of {name} have an id that starts with '{start}'. "
            "`earmark compare --all` lists them."
        )
    return runs[0]
