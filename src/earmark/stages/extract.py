"""Extract one kind of array from every clip, into one file."""

from collections.abc import Iterator
from itertools import compress, islice
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from earmark import written
from earmark.audio.clips import read_windows
from earmark.errors import EarmarkError, FeatureError, UsageError, some
from earmark.hashing import fingerprint, source_hash
from earmark.inputs.copies import AUGMENTATION, Copies, has_copies
from earmark.inputs.input import CLIP_FORMAT, Extracted, extracted, with_sources
from earmark.project.code import input_code
from earmark.project.index import Index
from earmark.project.layout import FULL, Project
from earmark.project.params import read_params
from earmark.settings import Params
from earmark.stages.reuse import Kept
from earmark.stages.workers import spread

CLIPS_IN_A_JOB = 32

Wanted = dict[Path, list[bool]]  # for each clip of each file, whether to extract it


def extract(project: Project, name: str) -> None:
    params = read_params(project)
    systems = map(params.systems.find, params.systems.names)
    inputs = with_sources(each for system in systems for each in system.inputs)
    known = {each.name: each for each in inputs if isinstance(each, Extracted | Copies)}
    if name not in known:
        raise UsageError(f"There are no '{name}' to extract, only {some(known)}.")
    reads, index = known[name], Index.read(project, params)
    sections = params.with_sections(each.section for each in with_sources([reads]) if each.section)
    sections |= {"seed": params.general.seed} if "seed" in reads.keys else {}
    [base] = extracted([reads])
    if reads is base:
        base.pin(sections, project.work)
    else:
        augmentation = AUGMENTATION.read(sections).of_corpus(len(index.labels))
        sections[AUGMENTATION.name] = augmentation.model_dump()
    pins = [file.read_text(encoding="utf-8") for file in base.fitted_files(project.work, FULL)]
    recipe = fingerprint([sections, pins, source_hash(input_code(reads))])
    kept = Kept(project.extracted(name), recipe, index.corpus_hash)

    files, earlier = _wanted(project, index, reads), kept.read()
    keys = {path: fingerprint([written.digest(path), clips]) for path, clips in files.items()}
    new = {path: clips for path, clips in files.items() if keys[path] not in earlier}
    if earlier:
        print(f"{name}: {len(files) - len(new)} files are unchanged, and {len(new)} are new.")
    shape = next(iter(earlier.values())).shape[1:] if earlier else ()
    fresh, rows = _by_file(reads, new, base.pinned(sections, project.work), shape), {}
    with written.replacing(reads.output(project.work)) as draft, draft.open("wb") as file:
        start = 0
        for path, key in keys.items():
            arrays = next(fresh) if path in new else earlier[key]
            if not start:
                header = np.lib.format.header_data_from_array_1_0(arrays)
                header["shape"] = _count(files), *arrays.shape[1:]
                np.lib.format.write_array_header_1_0(file, header)
            file.write(arrays.tobytes())
            rows[key] = start, (start := start + len(arrays))
        next(fresh, None)  # lets the workers and the progress bar finish
    kept.write(reads.output(project.work), rows)


def _wanted(project: Project, index: Index, reads: Extracted | Copies) -> Wanted:
    clips = len(index.labels)
    flags = iter(has_copies(clips).tolist() if isinstance(reads, Copies) else [True] * clips)
    files = {name: list(islice(flags, count)) for name, count in index.files.items()}
    return {project.development / name: own for name, own in files.items() if any(own)}


def _count(files: Wanted) -> int:
    return sum(map(sum, files.values()))


def _by_file(
    reads: Extracted | Copies, files: Wanted, params: Params, shape: tuple[int, ...]
) -> Iterator[np.ndarray]:
    if not files:
        return
    jobs: list[Wanted] = [{}]
    for path, clips in files.items():
        if _count(jobs[-1]) >= CLIPS_IN_A_JOB:
            jobs.append({})
        jobs[-1][path] = clips
    # The first clip sets the shape that every worker holds the others to.
    shape = shape or extract_files(reads, {next(iter(files)): [True]}, params).shape[1:]
    results = spread(extract_files, [(reads, job, params, shape) for job in jobs])
    with tqdm(desc=f"Extracting {reads.name}", total=_count(files), unit="clip") as progress:
        for arrays, job in zip(results, jobs, strict=True):
            progress.update(len(arrays))
            yield from np.split(arrays, np.cumsum(list(map(sum, job.values())))[:-1])


def extract_files(
    reads: Extracted | Copies, files: Wanted, params: Params, shape: tuple[int, ...] = ()
) -> np.ndarray:
    arrays, form = [], CLIP_FORMAT.read(params)
    clips = ((p, w) for p, own in files.items() for w in compress(read_windows(p, form), own))
    with threadpool_limits(1, "blas"):
        while batch := list(islice(clips, reads.batch)):
            clip = f"{batch[0][0]} at {batch[0][1].start:g} s"
            try:
                arrays.append(reads.extract([window.waveform for _, window in batch], params))
            except EarmarkError as error:
                raise type(error)(f"On the clip {clip}, {error}") from None
            if arrays[-1].shape[1:] != (shape := shape or arrays[0].shape[1:]):
                raise FeatureError(
                    f"{reads.name} must give every clip one shape, but gives {shape}, and "
                    f"{arrays[-1].shape[1:]} for {clip}."
                )
    return np.ascontiguousarray(np.concatenate(arrays))
