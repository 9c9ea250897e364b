"""Train one system on every split, and make the `full` split's members a whole model."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from earmark.errors import TrainingError
from earmark.files import read_arrays, write_arrays, write_json
from earmark.learners.learner import MAIN, Scores
from earmark.project.index import Index
from earmark.project.layout import (
    DROPPED_SCORES,
    FULL,
    HELD_OUT,
    LABEL_TREES,
    RECIPE,
    TRAINING,
    Project,
)
from earmark.project.params import ProjectParams, read_params
from earmark.stages.fit import CURVE, LEARNT, SCORES, SECONDS, Task, run_task
from earmark.stages.plan import make_plan, outcome
from earmark.stages.progress import following
from earmark.stages.workers import spread
from earmark.systems.calibration import familiarity_scale, fit_temperature
from earmark.systems.storage import MARKS, copy_user_code, write_manifest
from earmark.systems.system import System
from earmark.written import DRAFT, discard, replacing, writing

NOTES = SCORES, CURVE, SECONDS  # kept for the systems that fuse this one; the last marks it done


def train(project: Project, name: str) -> None:
    params = read_params(project)
    system, index = params.systems.find(name), Index.read(project, params)
    if len(index.scenes) < system.min_scenes:
        raise TrainingError(
            f"{name} needs {system.min_scenes} scenes or more. Select another system."
        )
    plan, sections = make_plan(project, system, params, index), params.of(system)
    recipe = {
        p.name: p.read_bytes() for p in (project.params, project.pipeline, project.data_version)
    }

    # Checkpoints lie under the recipe's key, so none made with other params or data is resumed.
    folder = project.checkpoints(name) / f"{DRAFT}{plan.recipe}"
    for stale in set(project.checkpoints(name).glob(f"{DRAFT}*")) - {folder}:
        discard(stale)
    tasks = [
        Task(split, member_name, member, folder)
        for member_name, member in system.members(sections, len(index.scenes)).items()
        for split in [FULL, *params.folds]  # the longest first
    ]
    for task in tasks:
        _borrow(project, system, task)
    with following(project, plan, tasks):
        left = [task for task in tasks if not task.is_done]
        jobs = [(project.work, index, params.general.seed, task) for task in left]
        # A GPU trains one network at a time.
        takes_turns = any(task.member.learner.may_use_gpu for task in left) and _has_gpu()
        list(spread(run_task, jobs, most=1 if takes_turns else None))

    scores, dropped_logits = _combine_fold_scores(system, params, index, tasks)
    labels = np.concatenate([index.labels[index.test(fold)] for fold in params.folds])
    with writing(project.models(name)) as models:
        for task in tasks:
            _copy(task, replace(task, folder=models), [LEARNT])
        for file in {f for reads in system.inputs for f in reads.fitted_files(project.work, FULL)}:
            shutil.copyfile(file, models / FULL / file.name)
        copy_user_code(models / FULL, sections, project.root)
        shutil.copyfile(project.provenance, models / FULL / f"{MARKS}.npz")
        facts = {
            "scenes": index.scenes,
            "temperature": fit_temperature(scores[MAIN], labels),
            "familiarity": familiarity_scale(scores[MAIN]),
            "knows_silence": index.has_silence,
            "band": index.band,
        }
        write_manifest(models / FULL, system, sections, facts)

    with writing(project.training(name)) as training:
        for task in tasks:
            _copy(task, replace(task, folder=training), NOTES)
        write_arrays(training / HELD_OUT, scores)
        write_arrays(training / DROPPED_SCORES, {MAIN: dropped_logits})
        write_json(
            training / TRAINING, outcome(project, system, sections, plan, tasks).model_dump()
        )
        for report in filter(None, (reads.report(project.work, FULL) for reads in system.inputs)):
            write_json(training / LABEL_TREES, report["label_trees"])
        _keep_recipe(training / RECIPE, recipe)
    discard(folder)


def _borrow(project: Project, system: System, task: Task) -> None:
    """A member that its own system has fitted is not fitted again."""
    owner, name = task.member.lender or ("", "")
    if any(each.name == owner and task.member.input in each.inputs for each in system.lenders):
        _copy(replace(task, name=name, folder=project.models(owner)), task, [LEARNT])
        _copy(replace(task, name=name, folder=project.training(owner)), task, NOTES)


def _copy(source: Task, target: Task, kinds: Sequence[str]) -> None:
    for kind in (kind for kind in kinds if source.file(kind).exists()):
        with replacing(target.file(kind)) as draft:
            shutil.copyfile(source.file(kind), draft)


def _keep_recipe(folder: Path, files: dict[str, bytes]) -> None:
    """Under their own names, DVC would take these copies for part of the pipeline."""
    folder.mkdir()
    for name, content in files.items():
        (folder / f"{name}.txt").write_bytes(content)


def _has_gpu() -> bool:
    """Keras is asked only where there is a driver."""
    if not shutil.which("nvidia-smi"):
        return False
    from earmark.learners.networks.device import has_gpu

    return has_gpu()


def _combine_fold_scores(
    system: System, params: ProjectParams, index: Index, tasks: Sequence[Task]
) -> tuple[Scores, np.ndarray]:
    """Return the scores of the test clips and the logits of the dropped clips, fold by fold."""
    test_scores = defaultdict(list)
    dropped_logits = []
    for fold in params.folds:
        members = {t.name: read_arrays(t.file(SCORES)) for t in tasks if t.split == fold}
        scores = system.combine(params.of(system), members)
        test_count = len(index.test(fold))
        for head, logits in scores.items():
            test_scores[head].append(logits[:test_count])
        dropped_logits.append(scores[MAIN][test_count:])
    joined = {head: np.concatenate(parts) for head, parts in test_scores.items()}
    return joined, np.concatenate(dropped_logits)
