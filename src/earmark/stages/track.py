"""Bring MLflow in line with the records in the project. Doing it twice changes nothing."""

import os
import re
import shutil
import sys
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from earmark.audio.clips import ClipFormat
from earmark.audio.excerpts import flac_bytes, read_excerpt
from earmark.errors import StaleResultError, some
from earmark.evaluation.record import RECORD, Record
from earmark.evaluation.scores import Predictions
from earmark.evaluation.suspects import confident_mistakes
from earmark.files import write_json, write_text
from earmark.project.current import corpus_hash
from earmark.project.layout import FULL, RECIPE, Project
from earmark.project.params import read_params
from earmark.project.selection import selected_names, system_names
from earmark.project.tracking import open_registry, open_runs
from earmark.registry.open_run import OpenRun, close_abandoned
from earmark.registry.runs import KEY, find_restored_run, finished_runs, logged_model, was_logged
from earmark.registry.store import Store

MAX_PART_BYTES = 60  # so that a mistake's file name stays below 255


def track(project: Project) -> None:
    if "DVC_EXP_BASELINE_REV" in os.environ:  # an experiment must not change what git tracks
        with open_runs(project) as store:
            keys = synchronise(project, store)
    else:
        with open_registry(project) as registry:
            keys = synchronise(project, registry.store)
    names = selected_names(project)
    if missing := [name for name in names if name not in keys]:
        raise StaleResultError(
            f"The model of {missing[0]} does not match its results. Run `dvc repro`."
        )
    write_json(project.receipt, {name: keys[name] for name in names})
    print("Next: `earmark compare`, or `earmark ui`.")


def synchronise(project: Project, store: Store, required: Collection[str] = ()) -> dict[str, str]:
    """Log each record in `results/` that MLflow has never had. Return each logged system's key.

    A run or model that a user has deleted is logged again only for the systems in `required`.
    """
    close_abandoned(store)
    keys = {}
    new_names = []
    for name in system_names(project):
        if not (path := project.results(name) / RECORD).exists():
            continue
        record = Record.read(path)
        if name in required:
            runs = finished_runs(store, KEY, record.key)
            is_logged = any(logged_model(store, run.info.run_id) for run in runs)
        else:
            is_logged = was_logged(store, KEY, record.key)
        if not is_logged:
            if not _has_its_model(project, record):
                continue
            _log(project, store, record)
            new_names.append(name)
        keys[name] = record.key
    if new_names:
        names = some(new_names, limit=20)
        print(f"Logged the results of {names}, which MLflow lacked.", file=sys.stderr)
    return keys


def _has_its_model(project: Project, record: Record) -> bool:
    """An interrupted `dvc repro` can leave a new model beside an old record."""
    from earmark.project.versioning import dvc_hash

    models = project.models(record.system)
    is_there = models.is_dir() and project.training(record.system).is_dir()
    return is_there and dvc_hash(project, models) == record.hashes["weights"]


def _log(project: Project, store: Store, record: Record) -> None:
    with TemporaryDirectory() as scratch:
        artifacts, results = Path(scratch), project.results(record.system)
        # Only the stage's own files: what a user keeps beside them must not reach a server.
        names = RECORD, "metrics.json", "predictions.csv", "curves.csv"
        files = {name: results / name for name in names}
        files |= {f"pictures/{path.name}": path for path in results.glob("pictures/*.png")}
        recipe = (project.training(record.system) / RECIPE).glob("*.*.txt")
        files |= {f"{RECIPE}/{path.stem}": path for path in recipe}
        for name, path in files.items():
            (artifacts / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(path, artifacts / name)  # DVC's are read-only, and would stay so
        _add_mistakes(project, record, artifacts / "mistakes")
        model = project.models(record.system) / FULL
        run = OpenRun(store, record, project.root, find_restored_run(store, record.key))
        run.finish(record, artifacts, model)


def _add_mistakes(project: Project, record: Record, folder: Path) -> None:
    clips = confident_mistakes(Predictions.read(project.results(record.system) / "predictions.csv"))
    write_text(folder / "mistakes.csv", clips.to_csv())
    count = read_params(project).general.logged_clips
    if count and project.development.is_dir() and corpus_hash(project) == record.corpus.hash:
        form = ClipFormat(**{key: record.params[f"data.{key}"] for key in ClipFormat.model_fields})
        for index, filename in enumerate(clips.filename[:count].tolist()):
            waveform = read_excerpt(project.development, filename, form).waveform
            name = _format_mistake_name(clips, index)
            (folder / name).write_bytes(flac_bytes(waveform, form.sample_rate))


def _format_mistake_name(clips: Predictions, index: int) -> str:
    """Return a name such as `1_a012.wav_park_predicted_bus.flac`, valid in any artifact store."""
    parts = [
        str(index + 1),
        clips.filename[index].rpartition("/")[2],
        clips.scene_label[index],
        "predicted",
        clips.predicted[index],
    ]
    safe_parts = [re.sub(r"[^\w.-]+", "-", part) for part in parts]
    short_parts = [part.encode()[:MAX_PART_BYTES].decode(errors="ignore") for part in safe_parts]
    return "_".join(short_parts) + ".flac"
