"""Score each fold's model on its test clips as other devices and places would give them."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from earmark import written
from earmark.audio.excerpts import read_excerpt
from earmark.commands.devices import unheard_devices
from earmark.errors import StaleResultError
from earmark.evaluation.conditions import CONDITIONS, Heard
from earmark.evaluation.record import RECORD, Record
from earmark.evaluation.scores import Predictions
from earmark.evaluation.stress import Outcome, draw_stress, stress_table
from earmark.project.corpus_version import require_current_corpus
from earmark.project.current import Present, how_to_train, key_on_disk
from earmark.project.index import Index
from earmark.project.layout import FULL, Project
from earmark.project.selection import selected_names
from earmark.project.tracking import open_runs
from earmark.registry.runs import KEY, log_stress
from earmark.stages.track import synchronise
from earmark.systems.model import Model

BATCH_CLIPS = 16


def stress(project: Project, names: Sequence[str], *, most_clips: int) -> str:
    require_current_corpus(project)
    present = Present(project)
    runs = _current_runs(present, list(dict.fromkeys(names or selected_names(project))))
    index, results, parts = Index.read(project, present.params), {}, []
    edit_summaries = []
    for name, run_id in runs.items():
        record = Record.read(project.results(name) / RECORD)
        everything = Predictions.read(project.results(name) / "predictions.csv")
        numbers = np.concatenate([index.test(fold) for fold in record.corpus.folds])
        chosen = np.sort(np.random.default_rng(0).permutation(len(numbers))[:most_clips])
        clips = everything.subset(chosen)
        answers = _answers(project, index, record, clips.fold, numbers[chosen])
        results[record.title] = outcomes = [
            Outcome.of(c.name, c.title, clips, own == clips.scene_label, c.is_untrained)
            for c, own in zip(CONDITIONS, answers, strict=True)
        ]
        devices = list(unheard_devices(project, present.params, index, name, everything, numbers))
        figures = {outcome.name: outcome.accuracy for outcome in outcomes}
        figures |= {"worst": min(figures.values())} | {o.name: o.accuracy for o in devices}
        outcomes += devices
        with written.writing(project.stress(name)) as folder:
            synthetic = " (synthetic)" if record.corpus.is_synthetic else ""
            title = f"{record.title} on {record.corpus.name}{synthetic}"
            title = f"{title}\n{record.score.edit_summary}".rstrip()
            draw_stress(folder / "stress.png", title, outcomes)
            with open_runs(project) as store:
                log_stress(store, run_id, figures, folder / "stress.png")
        tested = f"{record.corpus.name}, tested on {record.corpus.tested}."
        sample = [f"{len(chosen)} of those were drawn."] if len(chosen) < len(numbers) else []
        parts = [" ".join([tested, *sample, *record.corpus.caveats])]
        if record.score.edit_summary:
            edit_summaries.append(f"{record.title}. {record.score.edit_summary}")
    return "\n\n".join(
        [*parts, stress_table(results), *edit_summaries, "Pictures: results/<system>/stress/."]
    )


def _current_runs(present: Present, names: list[str]) -> dict[str, str]:
    project, runs = present.project, {}
    with open_runs(project) as store:
        logged = synchronise(project, store, required=names)
        for name in names:
            present.params.systems.find(name)
            run = present.run(store, name)
            is_here = name in logged and project.models(name).is_dir() and project.index.exists()
            if not (run and is_here and run.data.tags[KEY] == key_on_disk(project, name)):
                raise StaleResultError(
                    f"{name} has no models for the params, corpus and code as they stand. "
                    f"Run {how_to_train(project, [name])}."
                )
            runs[name] = run.info.run_id
    return runs


def _answers(
    project: Project, index: Index, record: Record, folds: np.ndarray, numbers: np.ndarray
) -> np.ndarray:
    """The scene that each clip's fold hears in it: (conditions, clips)."""
    answers = np.empty((len(CONDITIONS), len(numbers)), np.intp)
    with tqdm(desc=f"Stressing {record.title}", total=len(numbers), unit="clip") as progress:
        for fold in np.unique(folds):
            with TemporaryDirectory() as folder:
                model = _fold_model(project, record.system, f"fold{fold}", Path(folder))
                # In a random order, so that a clip's neighbour is of any scene.
                own = np.random.default_rng(0).permutation(np.flatnonzero(folds == fold))
                for batch in np.array_split(own, -(-len(own) // BATCH_CLIPS)):
                    answers[:, batch] = list(_heard(project, index, model, numbers[batch]))
                    progress.update(len(batch))
    return np.array(index.scenes)[answers]


def _fold_model(project: Project, name: str, fold: str, folder: Path) -> Model:
    """The whole model, with what the fold fitted in place of its own."""
    for split in FULL, fold:
        source = project.models(name) / split
        shutil.copytree(source, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    for reads in Model(folder).system.inputs:
        for file in reads.fitted_files(project.work, fold):
            shutil.copyfile(file, folder / file.name)
    return Model(folder)


def _heard(project: Project, index: Index, model: Model, clips: np.ndarray) -> Iterator[np.ndarray]:
    def read(clip: int) -> np.ndarray:
        name = index.clips["filename"][clip]
        return read_excerpt(project.development, name, model.clip_format).waveform

    rate, threads = model.clip_format.sample_rate, Parallel(-1, backend="threading")
    waveforms = threads(map(delayed(read), clips))
    for number, condition in enumerate(CONDITIONS):
        seeded = (
            Heard(waveforms[n], rate, np.random.default_rng([number, clip]), waveforms[n - 1])
            for n, clip in enumerate(clips)
        )
        changed = [w.astype(np.float32) for w in threads(map(delayed(condition.apply), seeded))]
        yield model.logits(changed).argmax(axis=1)
