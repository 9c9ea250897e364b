"""`earmark compare` in a project of `cnn`, before and after its store has filled up."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.entities import Metric, Param

from benchmarks.timing import command, seconds, show
from earmark.project.layout import Project
from earmark.project.tracking import open_runs
from earmark.registry.runs import CONDITIONS, KEY, RECIPE, finished_runs

RUNS, FOREIGN_MODELS = 500, 2000


def main(original: Project) -> None:
    with TemporaryDirectory() as folder:
        project = Project(shutil.copytree(original.root, Path(folder, "p"), symlinks=True))
        rows = [["As it is", seconds(lambda: command(project.root, "earmark", "compare"))]]
        _fill(project)
        name = f"With {RUNS} more runs and {FOREIGN_MODELS} foreign models"
        rows.append([name, seconds(lambda: command(project.root, "earmark", "compare"))])
    show(["Store", "Seconds"], rows)


def _fill(project: Project) -> None:
    """The runs look like trials of a sweep, each with its logged model."""
    with open_runs(project) as store:
        client, like = store.client, next(finished_runs(store))
        metrics = [Metric(key, value, 0, 0) for key, value in like.data.metrics.items()]
        for number in range(RUNS):
            tags = like.data.tags | dict.fromkeys([KEY, CONDITIONS, RECIPE], f"trial{number}")
            run_id = client.create_run(store.experiment_id, 1, tags).info.run_id
            params = like.data.params | {"filters": str(1000 + number)}
            client.log_batch(run_id, metrics, [Param(*pair) for pair in params.items()])
            client.log_inputs(run_id, like.inputs.dataset_inputs)
            client.create_logged_model(store.experiment_id, source_run_id=run_id)
            client.set_terminated(run_id)
        for number in range(FOREIGN_MODELS):
            client.create_registered_model(f"other{number}")
            client.create_model_version(f"other{number}", f"s3://elsewhere/{number}")
