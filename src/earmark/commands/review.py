"""Write the page on which a user hears a system's mistakes, and decides about the labels."""

from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from earmark import written
from earmark.audio.clips import ClipFormat
from earmark.audio.excerpts import flac_bytes, read_excerpt
from earmark.corpus.decisions import read_decisions
from earmark.errors import StaleResultError
from earmark.evaluation.record import RECORD, Record, Training
from earmark.evaluation.review import Review, spectrogram_jpeg
from earmark.evaluation.scores import Predictions
from earmark.files import read_arrays, read_json
from earmark.hashing import fingerprint
from earmark.learners.learner import MAIN
from earmark.probabilities import log_softmax
from earmark.project.corpus_version import require_current_corpus
from earmark.project.current import corpus_hash, how_to_train
from earmark.project.index import Index
from earmark.project.layout import FULL, HELD_OUT, TRAINING, Project
from earmark.project.params import read_params
from earmark.project.selection import selected_names
from earmark.systems.calibration import fit_temperature


def review(project: Project, name: str | None) -> str:
    require_current_corpus(project)
    params = read_params(project)
    names = [params.systems.find(name).name] if name else params.systems.names
    if not (records := _on_this_corpus(project, names, params.general.data)):
        cure = how_to_train(project, [name] if name else selected_names(project))
        raise StaleResultError(f"There are no results to review on this corpus. Run {cure}.")
    record = max(records, key=lambda each: (not each.corpus.is_trial, each.metrics["accuracy"]))
    clips = Predictions.read(project.results(record.system) / "predictions.csv")
    logits = read_arrays(project.training(record.system) / HELD_OUT)[MAIN].astype(float)
    scenes, index = record.corpus.scenes, Index.read(project, params)
    temperature = fit_temperature(logits, np.searchsorted(scenes, clips.scene_label))
    lists = Review(clips, log_softmax(logits / temperature), scenes)
    facts: dict[str, Any] = {
        "title": f"{record.title} on {record.corpus.name}",
        "score": " ".join([f"Held-out {record.score}", *record.corpus.caveats]),
        "key": fingerprint([str(project.root), record.corpus.name]),
        "applied": read_decisions(project.decisions),
        "count": len(lists.order),
        "labels": [[index.clips["filename"][n], int(index.labels[n])] for n in index.train(FULL)],
    }
    with written.writing(project.review) as directory:
        (directory / ".gitignore").write_text("*\n")
        (directory / "suspects.csv").write_text(lists.suspects_csv(), encoding="utf-8", newline="")
        (directory / "clips").mkdir()
        form = params.general.data
        jobs = (
            delayed(_write_clip)(project, filename, form, directory / "clips")
            for filename in clips.filename[lists.shown].tolist()
        )
        results = Parallel(-1, backend="threading", return_as="generator")(jobs)
        stems = list(tqdm(results, "Writing clips", len(lists.shown), unit="clip", delay=2))
        facts["stems"] = dict(zip(lists.shown, stems, strict=True))
        (directory / "index.html").write_text(lists.html(facts), encoding="utf-8")
    return (
        f"{record.title}: {record.score}\nOpen {(project.review / 'index.html').as_uri()}, and "
        "give the decisions that you download there to `earmark data relabel`."
    )


def _on_this_corpus(project: Project, names: list[str], form: ClipFormat) -> list[Record]:
    """The records whose clips, and whose held-out scores, are the ones on disk."""
    if not project.development.is_dir() or not project.index.exists():
        return []
    corpus, records = corpus_hash(project), []
    for name in names:
        paths = project.results(name) / RECORD, project.training(name) / TRAINING
        if all(map(Path.exists, paths)):
            record, training = Record.read(paths[0]), Training(**read_json(paths[1]))
            is_here = record.corpus.hash == corpus and record.model_key == training.model_key
            if is_here and record.corpus.clip_seconds == form.clip_seconds:
                records.append(record)
    return records


def _write_clip(project: Project, name: str, form: ClipFormat, directory: Path) -> str:
    """Write a clip's audio and spectrogram, and return the stem of their file names.

    The stem follows from the audio, so a page from an earlier review never plays another clip.
    """
    window = read_excerpt(project.development, name, form)
    audio = flac_bytes(window.waveform, form.sample_rate)
    stem = sha256(name.encode() + audio).hexdigest()[:20]
    (directory / f"{stem}.flac").write_bytes(audio)
    (directory / f"{stem}.jpg").write_bytes(spectrogram_jpeg(window, form.sample_rate))
    return stem
