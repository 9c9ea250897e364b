"""Train without each device, and test on it."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from earmark.evaluation.scores import Predictions
from earmark.evaluation.stress import Outcome
from earmark.inputs.input import with_sources
from earmark.learners.learner import MAIN, Job, Scores, seed_for
from earmark.project.index import Index
from earmark.project.layout import Project
from earmark.project.params import ProjectParams
from earmark.stages.fit import fit_member, score_member
from earmark.systems.system import Member


def unheard_devices(
    project: Project,
    params: ProjectParams,
    index: Index,
    name: str,
    clips: Predictions,
    numbers: np.ndarray,
) -> Iterator[Outcome]:
    """Only for a system that is quick to fit: one with no network and no fitted input.

    `numbers` are those of the tested `clips`. A device that alone has some scene is passed over.
    """
    system, devices = params.systems.find(name), index.column("device")
    sections = params.of(system)
    members = system.members(sections, len(index.scenes))
    is_slow = any(member.learner.epochs > 1 for member in members.values())
    if is_slow or any(not reads.needs_audio for reads in with_sources(system.inputs)):
        return
    for device in sorted(set(clips.device) - {""}):
        own, answers = clips.device == device, np.empty(len(numbers), np.intp)
        for fold in np.unique(clips.fold[own]):
            split, tested = f"fold{fold}", own & (clips.fold == fold)
            train = index.train(split)[devices[index.train(split)] != device]
            if len(set(index.labels[train])) < len(index.scenes):
                break
            seed = seed_for(params.general.seed, split)
            scores = {
                label: _scores(project, index, member, seed, split, train, numbers[tested])
                for label, member in members.items()
            }
            answers[tested] = system.combine(sections, scores)[MAIN].argmax(axis=1)
        else:
            correct = answers[own] == index.labels[numbers[own]]
            title = f"Device {device}, left out of training"
            yield Outcome.of(f"without_device/{device}", title, clips.subset(own), correct, False)


def _scores(
    project: Project,
    index: Index,
    member: Member,
    seed: int,
    split: str,
    train: np.ndarray,
    test: np.ndarray,
) -> Scores:
    with TemporaryDirectory() as folder:
        job = Job(seed, seed, Path(folder, "checkpoint"), lambda _: None)
        arrays = fit_member(project.work, index, member, split, train, job)
    return score_member(project.work, member, split, test, arrays)
