"""What goes into a training run, and what came of it."""

from collections.abc import Sequence

import numpy as np

from earmark.corpus.shortcuts import average_scene_accuracy
from earmark.evaluation.record import Agreement, Corpus, Plan, Training
from earmark.files import files_under, read_arrays, read_json
from earmark.hashing import fingerprint
from earmark.inputs.input import with_sources
from earmark.project.code import training_hash
from earmark.project.git import get_git_state
from earmark.project.index import Index
from earmark.project.layout import FULL, Project
from earmark.project.params import ProjectParams
from earmark.project.versioning import dvc_hash
from earmark.settings import Params
from earmark.stages.fit import LEARNT, SECONDS, Task
from earmark.stages.progress import curves_by_split
from earmark.systems.storage import measure_model
from earmark.systems.system import System


def make_plan(project: Project, system: System, params: ProjectParams, index: Index) -> Plan:
    hashes = {"corpus": index.corpus_hash, "code": training_hash(system)}
    hashes |= {
        i.name: dvc_hash(project, i.output(project.work)) for i in with_sources(system.inputs)
    }
    commit, is_dirty = get_git_state(project)
    tested = np.unique(np.concatenate([index.test(fold) for fold in params.folds]))
    is_relabelled = index.column("scene") != np.array(index.imported_scenes)
    return Plan(
        recipe=fingerprint([system.name, params.flattened(system), params.folds, hashes]),
        system=system.name,
        title=system.title,
        summary=system.summary,
        params=params.flattened(system),
        corpus=Corpus(
            name=params.general.data.name,
            hash=index.corpus_hash,
            folds=params.folds,
            clip_seconds=params.general.data.clip_seconds,
            clips=len(index.train(FULL)),
            scenes=index.scenes,
            is_synthetic=index.is_synthetic,
            has_locations=index.has_locations,
            has_inferred_locations=index.has_inferred_locations,
            all_folds=len(index.folds),
            tested_clips=len(tested),
            tested_scenes=len(set(index.labels[tested])),
            shortcut_accuracy=average_scene_accuracy(
                index.shortcut_accuracy[f] for f in params.folds
            ),
            shortcuts=index.shortcuts,
            relabelled_clips=int(is_relabelled[index.train(FULL)].sum()),
            dropped_clips=len(is_relabelled) - len(index.train(FULL)),
            deleted_files=index.deleted_file_count,
        ),
        outside_data=system.outside_data(params.of(system)),
        commit=commit,
        is_dirty=is_dirty,
        hashes=hashes,
    )


def outcome(
    project: Project, system: System, sections: Params, plan: Plan, tasks: Sequence[Task]
) -> Training:
    curves, model = curves_by_split(tasks), project.models(system.name) / FULL
    fitted = [read_arrays(task.file(LEARNT)) for task in tasks if task.split == FULL]
    size = measure_model(model, system, sections, len(plan.corpus.scenes))
    hashes = plan.hashes | {"weights": dvc_hash(project, project.models(system.name))}
    return Training(
        **plan.model_dump(exclude={"hashes"}),
        hashes=hashes,
        curves=curves,
        seconds={
            split: sum(read_json(t.file(SECONDS)) for t in tasks if t.split == split)
            for split in curves
        },
        device=next((str(arrays["device"]) for arrays in fitted if "device" in arrays), "CPU"),
        model_bytes=sum(path.stat().st_size for path in files_under(model)),
        model_parameters=size.parameter_count,
        parameter_bytes=size.parameter_bytes,
        agreement={
            split: Agreement.model_validate(report)
            for reads in with_sources(system.inputs)
            for split in curves
            if (report := reads.report(project.work, split))
        },
    )
