"""One job of a training stage: fit one member on one split, and score the split's test clips."""

import time
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

import numpy as np

from earmark.files import read_json, write_arrays, write_json
from earmark.learners.examples import CHUNK_CLIPS, Examples, chunks
from earmark.learners.learner import Arrays, Job, Scores, seed_for
from earmark.project.index import Index
from earmark.project.layout import FULL
from earmark.systems.system import Member

LEARNT, SCORES, CURVE, SECONDS = "npz", "scores.npz", "curve.json", "seconds.json"
# Keras keeps its seeds for the whole process, and a Dask worker may run several threads.
_ONE_AT_A_TIME = Lock()


@dataclass(frozen=True)
class Task:
    """Its files outlast a crash, so that a finished task is never done again."""

    split: str
    name: str
    member: Member
    folder: Path

    def file(self, kind: str) -> Path:
        return self.folder / self.split / f"{self.name}.{kind}"

    @property
    def epochs(self) -> int:
        return self.member.learner.epochs

    @property
    def is_done(self) -> bool:
        return self.file(SECONDS).exists()

    def curve(self) -> list[dict[str, float]]:
        return read_json(self.file(CURVE)) if self.file(CURVE).exists() else []


def run_task(work: Path, index: Index, seed: int, task: Task) -> None:
    job = Job(
        split_seed=seed_for(seed, task.split),
        seed=seed_for(seed, task.split, task.name),
        checkpoint=task.file("checkpoint.npz"),
        report=lambda curve: write_json(task.file(CURVE), curve),
        is_final=task.split == FULL,
    )
    with _ONE_AT_A_TIME:
        started = time.monotonic()
        arrays = fit_member(work, index, task.member, task.split, index.train(task.split), job)
        write_arrays(task.file(LEARNT), arrays)
        if len(test := index.scored(task.split)):
            write_arrays(
                task.file(SCORES), score_member(work, task.member, task.split, test, arrays)
            )
    write_json(task.file(SECONDS), time.monotonic() - started)


def fit_member(
    work: Path, index: Index, member: Member, split: str, clips: np.ndarray, job: Job
) -> Arrays:
    facts = index.labels[clips], index.column("location")[clips], len(index.scenes)
    return member.learner.fit(Examples.of(*member.input.training(work, split, clips), *facts), job)


def score_member(
    work: Path, member: Member, split: str, clips: np.ndarray, arrays: Arrays
) -> Scores:
    [inputs], rows = member.input.test(work, split, clips)
    scorer = member.learner.restore(arrays)
    scores = [scorer(inputs[rows[part]]) for part in chunks(len(rows), CHUNK_CLIPS)]
    return {head: np.concatenate([part[head] for part in scores]) for head in scores[0]}
