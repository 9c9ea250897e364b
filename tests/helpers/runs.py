"""List the MLflow runs of a project."""

from helpers.project import open_store

DEFAULT_TITLES = ["ACNN", "ACNN+", "CNN", "CNN+"]
PARENT_TAG = "mlflow.parentRunId"


def list_system_runs(root):
    """Return the top-level runs, newest first."""
    with open_store(root) as store:
        return [run for run in store.runs("") if PARENT_TAG not in run.data.tags]


def list_fold_runs(root):
    with open_store(root) as store:
        return [run for run in store.runs("") if PARENT_TAG in run.data.tags]


def get_run_names(root):
    """Return the sorted names of the top-level runs, and assert that every run has finished."""
    system_runs = list_system_runs(root)
    assert {run.info.status for run in system_runs + list_fold_runs(root)} == {"FINISHED"}
    return sorted(run.info.run_name for run in system_runs)
