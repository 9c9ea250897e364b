"""Try a user's system on a few clips, so that a mistake shows before anything long has run."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from earmark.corpus.reading import Reading
from earmark.corpus.sources import read_source
from earmark.errors import AudioError, CustomCodeError, EarmarkError, ParamsError, some
from earmark.files import read_arrays, write_arrays, write_text
from earmark.inputs.input import Extracts, extracted
from earmark.learners.examples import Examples
from earmark.learners.learner import Arrays, Job, Learner
from earmark.project.layout import Project
from earmark.project.params import read_params
from earmark.settings import OWN, Params
from earmark.stages.extract import extract_files
from earmark.systems.own_parts import OwnLearner
from earmark.systems.storage import USER_CODE, compute_references, copy_user_code
from earmark.systems.system import System
from earmark.systems.table import Systems
from earmark.systems.user_code import get_data_paths, unload_user_modules
from earmark.systems.user_data import record_reads

FILES_A_SCENE, ROWS_A_SCENE = 2, 12
MAX_ROW_COUNT = 5000


def trial(project: Project, name: str) -> None:
    params = read_params(project)
    system = params.systems.find(name)
    sections = params.of(system)
    data_paths = get_data_paths(sections[f"{OWN}.{name}"])
    if missing_paths := [path for path in data_paths if not (project.root / path).exists()]:
        raise ParamsError(f"own.{name}.files has {some(missing_paths)}, which the project lacks.")

    recordings = read_source(project.development, Reading()).recordings
    paths_by_scene = defaultdict(list)
    for recording in recordings:
        paths_by_scene[recording.scene].append(recording.path)
    labels_by_path = {
        path: label
        for label, paths in enumerate(paths_by_scene.values())
        for path in paths[:FILES_A_SCENE]
    }
    first_clips = {path: [True] for path in labels_by_path}
    try:
        with _reject_undeclared_files(project, system):
            extracts = {
                feature.name: extract_files(feature, first_clips, sections)
                for feature in extracted(system.inputs)
            }
            references = compute_references(system, sections)
    except AudioError:
        write_text(project.tried(name), "")  # `index` will name the file
        return

    with _load_copy(project, name, sections) as copy, _reject_undeclared_files(project, copy):
        _check_references(copy, sections, references)
        labels = np.array(list(labels_by_path.values()))
        _try_members(copy, sections, extracts, labels, min(len(recordings), MAX_ROW_COUNT))
    write_text(project.tried(name), "It ran on a few clips.\n")


def _format_files_hint(system: System) -> str:
    return (
        f"List each file that the code reads under own.{system.name}.files, as a path in the "
        "project, and open it relative to the module: `Path(__file__).parent / NAME`."
    )


@contextmanager
def _reject_undeclared_files(project: Project, system: System) -> Iterator[None]:
    unload_user_modules()  # A module may read a file as it is imported.
    with record_reads(project.root, system.user_modules) as undeclared_files:
        yield
    if undeclared_files:
        raise CustomCodeError(
            f"{system.name} reads {some(sorted(undeclared_files))} by a path that would not lead "
            f"to its model's own copy. {_format_files_hint(system)}"
        )


@contextmanager
def _load_copy(project: Project, name: str, sections: Params) -> Iterator[System]:
    """Yield the system as a stored model has it: with only its own files, in another directory.

    This reveals the files that compiled libraries open, which Python does not report.
    """
    with TemporaryDirectory() as directory:
        copy_user_code(Path(directory), sections, project.root)
        system = Systems(sections, Path(directory, USER_CODE)).find(name)
        try:
            with chdir(directory):
                yield system
        except CustomCodeError as error:
            if isinstance(error.__cause__, OSError):
                raise CustomCodeError(f"{error}\n{_format_files_hint(system)}") from error
            raise
        finally:
            unload_user_modules()


def _check_references(copy: System, sections: Params, references: Arrays) -> None:
    for feature in (feature for feature in extracted(copy.inputs) if feature.name in references):
        try:
            actual = feature.compute_reference(sections)
        except CustomCodeError as error:
            raise CustomCodeError(f"{error}\n{_format_files_hint(copy)}") from error
        if actual is not None and not feature.matches_reference(actual, references[feature.name]):
            raise CustomCodeError(
                f"{feature.name} gives other values for the same signal once it is copied into a "
                f"model. Seed whatever is random in it. {_format_files_hint(copy)}"
            )


def _try_members(
    system: System, sections: Params, extracts: Extracts, labels: np.ndarray, max_row_count: int
) -> None:
    scene_count = int(labels.max()) + 1
    for member in system.members(sections, scene_count).values():
        arrays = member.input.stand_in(extracts, scene_count)
        learner = member.learner
        if isinstance(learner, OwnLearner) and learner.training:
            learner = replace(learner, training=learner.training | {"epochs": 1})
        try:
            _try_learner(learner, arrays, labels, ROWS_A_SCENE * scene_count)
        except EarmarkError as error:
            # A classifier may just need more rows, as one with 50 components does.
            if learner is not member.learner or not isinstance(error.__cause__, ValueError):
                raise
            _try_learner(learner, arrays, labels, max_row_count)


def _try_learner(learner: Learner, arrays: np.ndarray, labels: np.ndarray, count: int) -> None:
    """Fit, save, load and score. The few clips are repeated with noise, to make up the rows."""
    clips = np.resize(np.arange(len(arrays)), max(count, len(arrays)))
    noise = np.random.default_rng(0).standard_normal((len(clips), *arrays.shape[1:]), np.float32)
    rows, numbers = arrays[clips] + 0.1 * arrays.std(axis=0) * noise, np.arange(len(clips))
    examples = Examples.of([rows], numbers, labels[clips], numbers.astype(str), labels.max() + 1)
    with TemporaryDirectory() as folder:
        job = Job(0, 0, Path(folder, "checkpoint.npz"), lambda _: None)
        write_arrays(path := Path(folder, "learnt.npz"), learner.fit(examples, job))
        learner.restore(read_arrays(path))(arrays)
