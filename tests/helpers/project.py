"""Create, edit and train small projects."""

import warnings
from contextlib import contextmanager

from earmark.commands.create import create_project
from earmark.corpus.reading import Reading
from earmark.corpus.sources import read_source
from earmark.project.catalogue_file import read_catalogue
from earmark.project.defaults import completed_params
from earmark.project.layout import Project
from earmark.project.tracking import open_runs
from earmark.project.yaml_files import read_yaml, yaml_text
from earmark.systems.table import SYSTEMS
from helpers.cli import run_cli
from helpers.processes import run_process

SMALL_PARAMS = {
    "glte.fast.deals": 4,
    "glte.fast.confusion_trees": 3,
    "glte.paper.trees_per_block": 2,
    "glte.paper.test_trees": 4,
    "glte.paper.confusion_trees": 3,
    "logmel.fast.bands": 20,
    "dropcnn.fast.width": 0.03,
    "ensemble.members": 3,
    "augmentation.copies": 1,
    "encoder.model": "openai/whisper-tiny",
    "cnn.filters": 16,
    "acnn.filters": 16,
} | {
    f"{system}.{profile}.epochs": 3
    for system in ("cnn", "acnn", "dropcnn", "baseline2017", "baseline2018")
    for profile in ("fast", "paper")
}

AUTHOR = {
    "lastname": "Test",
    "firstname": "A",
    "email": "test@example.com",
    "affiliation": {"abbreviation": "Lab", "institute": "Lab"},
}


def create_small_project(root):
    """Create a project that has a params block for every system, with SMALL_PARAMS applied."""
    project = create_project(root)
    run_process(root, "git", "config", "user.name", "Test")
    run_process(root, "git", "config", "user.email", "test@example.org")
    params_text, _ = completed_params(project, SYSTEMS)
    project.params.write_text(params_text)
    set_params(root, SMALL_PARAMS)
    return project


def set_params(root, values):
    """Edit `params.yaml`. The keys of `values` are dotted paths, in which a number is an index."""
    params = read_yaml(root / "params.yaml")
    for path, value in values.items():
        *parent_keys, key = path.split(".")
        section = params
        for parent_key in parent_keys:
            section = section[int(parent_key) if parent_key.isdigit() else parent_key]
        section[key] = value
    (root / "params.yaml").write_text(yaml_text(params), encoding="utf-8")


def commit_all(root):
    run_process(root, "git", "add", "-A")
    run_process(root, "git", "commit", "--allow-empty", "-m", "Work")


def clone_project(root, clone_directory, *targets):
    """Copy a project as a colleague would get it, through git and a DVC remote."""
    remote_directory = clone_directory.with_name("remote")
    run_process(root, "dvc", "remote", "add", "--force", "-d", "lab", remote_directory)
    commit_all(root)
    run_process(root, "dvc", "push")
    run_process(root, "git", "clone", root, clone_directory)
    run_process(clone_directory, "dvc", "pull", *targets)
    return clone_directory


def open_store(root):
    return open_runs(Project(root))


def read_registry_file(root):
    catalogue, _ = read_catalogue(Project(root))
    return catalogue


def read_stored_corpus(root):
    return read_source(root / "data/development", Reading())


def write_decisions(root, *rows):
    """Write a file for `earmark data relabel` beside the project, and return its path."""
    path = root.parent / "decisions.csv"
    path.write_text("\n".join(["filename,scene_label,decision", *rows]))
    return path


def run_stages(root, *, stop_before=None):
    """Run the commands of `dvc.yaml` in this process, in which a test can patch the code."""
    for name, stage in read_yaml(root / "dvc.yaml", plain=True)["stages"].items():
        if name == stop_before:
            return
        command = stage.get("do", stage)["cmd"]
        for item in stage.get("foreach", [""]):
            arguments = command.replace("${item}", item).split()[1:]
            run_cli(*arguments)


def retrain_system(root, system, **values):
    """Change params in the system's own block, and train and score it again in this process."""
    set_params(root, {f"{system}.{name}": value for name, value in values.items()})
    run_cli("stage", "train", system)
    run_cli("stage", "evaluate", system)


def run_dvc_repro(root, *arguments, **options):
    """Run the real `dvc repro`, and return the names of the stages that it ran, in order."""
    output = run_process(root, "dvc", "repro", *arguments, **options).stdout
    return parse_stage_names(output)


def parse_stage_names(dvc_output):
    lines = [line for line in dvc_output.splitlines() if line.startswith("Running stage")]
    return [line.split("'")[1] for line in lines]


@contextmanager
def run_keras_eagerly():
    """Skip graph tracing, which takes far longer than the few steps that a test trains for."""
    import tensorflow

    tensorflow.config.run_functions_eagerly(True)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Even though the `tf.config")
            yield
    finally:
        tensorflow.config.run_functions_eagerly(False)
