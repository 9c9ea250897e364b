"""Choose the runs that `compare` shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from earmark.errors import RunNotFoundError, some
from earmark.evaluation.comparison import Comparison, ScoredRun, compare, variant_key
from earmark.evaluation.versions import across_versions
from earmark.project.current import Present, how_to_train, key_on_disk
from earmark.project.layout import Project
from earmark.project.tracking import open_registry
from earmark.registry.runs import (
    KEY,
    SYSTEM,
    Run,
    finished_runs,
    read_predictions,
    read_record,
    worst_stress,
)
from earmark.registry.store import corpus_of
from earmark.stages.track import synchronise

TEST_SET_PARAMS = ("data.clip_seconds", "data.folds")


@dataclass(frozen=True)
class Overview:
    comparisons: list[Comparison]
    notes: list[str]


def compare_runs(project: Project, *, everything: bool, since: str | None = None) -> Overview:
    """Each system's current run, or else its latest on this corpus, with their other seeds.

    `since` starts the hash of an earlier version of the corpus, whose runs are to join them.
    """
    present = Present(project)
    with open_registry(project) as registry:
        store = registry.store
        synchronise(project, store)
        if not (runs := list(finished_runs(store))):
            raise RunNotFoundError(
                "There are no runs. Run `dvc repro`, or restore the deleted ones in `earmark ui`."
            )
        names = list(dict.fromkeys(run.data.tags[SYSTEM] for run in runs[::-1]))
        current = {name: run for name in names if (run := present.run(store, name))}
        leading = {n: current.get(n) or _latest(present, n, runs) for n in names}
        first = [run for run in leading.values() if run]
        chosen = first + runs if everything else [r for one in first for r in _seeds(one, runs)]
        aliases = registry.get_aliases_by_key()
        shown = _scored(chosen, aliases, {run.info.run_id for run in current.values()})
        if since is not None and first:
            earlier = _scored(_on_earlier_version(first, runs, since), aliases, set())
    if not everything:
        variants = {variant_key(s.record) for s in shown if s.run_id in _ids(first)}
        shown = [run for run in shown if variant_key(run.record) in variants]
    if not shown:
        raise RunNotFoundError("Nothing has run on this corpus. Run `dvc repro`, or pass --all.")
    if since is not None:
        return Overview([across_versions(shown, earlier)], [])

    notes = []
    known = present.params.systems.names
    if stale := [name for name in known if leading.get(name) and name not in current]:
        notes.append(
            f"No run of {some(stale, limit=12)} matches the params, corpus and code as they stand. "
            f"Run {how_to_train(project, stale)}."
        )
    if left_out := len(runs) - len(shown):
        notes.append(f"Runs with other settings or data: {left_out}. --all shows them.")
    return Overview(compare(shown), notes)


def _latest(present: Present, name: str, runs: Sequence[Run]) -> Run | None:
    corpus, on_disk = present.corpus or corpus_of(runs[0]), key_on_disk(present.project, name)
    own = [run for run in runs if run.data.tags[SYSTEM] == name and corpus_of(run) == corpus]
    return max(own, key=lambda run: run.data.tags[KEY] == on_disk, default=None)


def _on_earlier_version(current: Sequence[Run], runs: Sequence[Run], hash_prefix: str) -> list[Run]:
    """Return the counterparts of `current` on the latest other corpus version, with their seeds.

    A counterpart is the run of the same system whose params differ least, or the latest such run.
    """
    systems = {run.data.tags[SYSTEM] for run in current}
    candidates = [
        run
        for run in runs
        if run.data.tags[SYSTEM] in systems
        and corpus_of(run) != corpus_of(current[0])
        and corpus_of(run).startswith(hash_prefix)
        and _find_differing_params(run, current[0]).isdisjoint(TEST_SET_PARAMS)
    ]
    if not candidates:
        raise RunNotFoundError(
            "No run has another version of this corpus. `--all` shows every corpus."
        )
    earlier = [run for run in candidates if corpus_of(run) == corpus_of(candidates[0])]
    counterparts = []
    for current_run in current:
        same_system = [r for r in earlier if r.data.tags[SYSTEM] == current_run.data.tags[SYSTEM]]
        if same_system:
            nearest = min(same_system, key=partial(_count_differences, current_run))
            counterparts += _seeds(nearest, earlier)
    return counterparts


def _find_differing_params(first: Run, second: Run) -> set[str]:
    return {name for name, _ in first.data.params.items() ^ second.data.params.items()}


def _count_differences(first: Run, second: Run) -> tuple[int, bool]:
    """Return the number of differing settings, and then whether the code differs."""
    names = _find_differing_params(first, second) - {"seed"}
    return len(names - {"code"}), "code" in names


def _seeds(run: Run, runs: Sequence[Run]) -> list[Run]:
    """The run, and those that may differ only in their seed. No record is fetched to tell."""

    def settings(each: Run) -> tuple[str, dict[str, str]]:
        return corpus_of(each), each.data.params | {"seed": each.data.tags[SYSTEM]}

    return [run, *(other for other in runs if settings(other) == settings(run))]


def _ids(runs: Sequence[Run]) -> set[str]:
    return {run.info.run_id for run in runs}


def _scored(
    runs: Sequence[Run], aliases: dict[str, list[str]], current: set[str]
) -> list[ScoredRun]:
    scored = []
    for run_id, run in {run.info.run_id: run for run in runs}.items():
        record = read_record(run)
        names = aliases.pop(record.key, [])
        facts = names, run_id in current, worst_stress(run)
        scored.append(ScoredRun(run_id, record, read_predictions(run), *facts))
    return scored
