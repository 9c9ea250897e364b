"""After a fault, repeating the command gives the result of an uninterrupted run.

Each trial's index determines its command, its fault and its moment. `--trials 100` runs more.
"""

import json
import shutil
from contextlib import nullcontext
from hashlib import md5
from pathlib import Path
from random import Random

import pytest

from earmark.files import read_json, write_json
from earmark.project.catalogue_file import read_catalogue
from earmark.project.layout import Project
from earmark.registry.packages import HASH
from earmark.registry.version_tags import BASE_TAG
from earmark.registry.versions import fetch_version
from helpers.audio import write_tone_corpus
from helpers.faults import FAULTS, fill_disk, mount_small_disk, run_with_fault, send_interrupt
from helpers.fixtures import build_once
from helpers.processes import run_process
from helpers.project import AUTHOR, open_store, set_params

STEPS = {
    "use": ["earmark", "data", "use", "{field}", "--eval", "{later}"],
    "index": ["dvc", "repro", "index"],
    "features": ["dvc", "repro", "features"],
    "glte": ["dvc", "repro", "glte"],
    "glte_plus": ["dvc", "repro", "glte_plus"],
    "train": ["dvc", "repro", "train-cnn_plus"],
    "evaluate": ["dvc", "repro", "evaluate"],
    "track": ["dvc", "repro", "track"],
    "promote": ["earmark", "promote", "cnn_plus"],
    "submit": ["earmark", "submit", "cnn_plus"],
    "back": ["earmark", "promote", "cnn_plus", "--back"],
    "relabel": ["earmark", "data", "relabel", "{decisions}"],
    "add": ["earmark", "data", "add", "{more}"],
}
DECISIONS = "filename,scene_label,decision\ns0_p0_c0.wav,park,relabel\ns1_p0_c0.wav,park,drop"
# These files and directories contain times, or hashes of files that do.
NONDETERMINISTIC_NAMES = {
    "__pycache__",
    ".dvc",
    ".earmark-written",
    ".git",
    "dvc.lock",
    "locks",
    "mlflow.db",
    "mlruns",
    "promoted",
    "record.json",
    "registry.dvc",
    "run_cache",
    "Test_Lab_task1.versions.yaml",
    "training.json",
}


def pytest_generate_tests(metafunc):
    """Every 52 trials pair each step with each fault."""
    trials = []
    for index in range(metafunc.config.getoption("trials")):
        step = list(STEPS)[index * 6 % len(STEPS)]
        fault = FAULTS[index % len(FAULTS)]
        trial_id = f"{index}-{step}-{fault.__name__}"
        trials.append(pytest.param(step, fault, Random(index).random(), id=trial_id))
    metafunc.parametrize(("step", "fault", "progress"), trials)


@pytest.fixture(scope="module")
def reference_runs(get_template, shared_directory):
    """For each step: its command, its number of changes, and the project before and after it."""

    def run_steps(directory):
        sources = {
            name: write_tone_corpus(directory / name, folds=2)
            for name in ("field", "later", "more")
        }
        sources["decisions"] = directory / "decisions.csv"
        sources["decisions"].write_text(DECISIONS)
        before = shutil.copytree(get_template("trained"), directory / "start", symlinks=True)
        set_params(before, {"submission.authors": [AUTHOR]})
        run_process(before, "earmark", "systems", "cnn_plus")
        run_process(before, *STEPS["submit"])
        (before / "submission/report.pdf").write_text("Mine.")
        runs = {}
        for step, words in STEPS.items():
            command = [word.format(**sources) for word in words]
            after = shutil.copytree(before, directory / step / "project", symlinks=True)
            result = run_with_fault(after, command, make_environment(after))
            assert result.status == 0, result.stderr
            # Opening a store updates its paths, which must happen before trials share it.
            read_promoted_model(before)
            read_promoted_model(after)
            runs[step] = {
                "command": command,
                "change_count": result.change_count,
                "before": str(before),
                "after": str(after),
            }
            before = after
        write_json(directory / "runs.json", runs)

    return read_json(build_once(shared_directory / "reference runs", run_steps) / "runs.json")


def test_repeating_a_command_recovers_from_a_fault(reference_runs, tmp_path, step, fault, progress):
    reference = reference_runs[step]
    command = reference["command"]
    before = Path(reference["before"])
    after = Path(reference["after"])
    change_number = 1 + int(progress * reference["change_count"])
    with mount_small_disk(tmp_path) if fault is fill_disk else nullcontext():
        root = shutil.copytree(before, tmp_path / "project", symlinks=True)
        environment = make_environment(root)

        result = run_with_fault(root, command, environment, fault, change_number)

        print(f"Fault at change {change_number} of {reference['change_count']}: {result}")
        # On SIGINT, DVC's progress bars can print tracebacks of their own.
        assert ("/earmark/" if fault is send_interrupt else "Traceback") not in result.stderr
        assert read_promoted_model(root) in (
            read_promoted_model(before),
            read_promoted_model(after),
        )
        assert_submission_is_intact(root, before, after)

        if command[0] == "dvc":
            run_process(root, "earmark", "systems", **environment)  # Any command repairs the locks.
        if "again." not in result.stdout:  # A `--back` that has reported must not be repeated.
            run_process(root, *command, **environment)

        assert hash_files(root) == hash_files(after)
        if step == "train":
            # Only a slow training opens its run early, so the runs are comparable after `track`.
            run_process(root, *STEPS["track"], **environment)
            after = Path(reference_runs["track"]["after"])
        assert read_registry_state(root) == read_registry_state(after)
        assert read_promoted_model(root) == read_promoted_model(after)


def make_environment(root):
    """Use two workers, and put every temporary file on the project's own disk."""
    directory = str(root.parent)
    return {"LOKY_MAX_CPU_COUNT": "2", "TMPDIR": directory, "DVC_SITE_CACHE_DIR": directory}


def hash_files(directory):
    hashes = {}
    for path in directory.rglob("*"):
        name = path.relative_to(directory)
        is_deterministic = (
            NONDETERMINISTIC_NAMES.isdisjoint(name.parts) and "seconds" not in path.name
        )
        if path.is_file() and is_deterministic:
            hashes[str(name)] = md5(path.read_bytes()).hexdigest()
    return hashes


def assert_submission_is_intact(root, before, after):
    """Assert that each file of the submission is complete, in its old or its new version."""
    hashes = hash_files(root / "submission")
    assert {"Test_Lab_task1.zip", "report.pdf"} <= hashes.keys()
    allowed = hash_files(before / "submission").items() | hash_files(after / "submission").items()
    assert {item for item in hashes.items() if not item[0].startswith(".")} <= allowed


def read_promoted_model(root):
    with open_store(root) as store:
        version = store.client.get_model_version_by_alias("cnn_plus", "submission")
        return version.version, hash_files(fetch_version(store, version) / "data")


def read_registry_state(root):
    with open_store(root) as store:
        client = store.client
        runs = list(store.runs(""))
        metrics = [
            (
                run.info.run_name,
                key,
                str(value),
                len(client.get_metric_history(run.info.run_id, key)),
            )
            for run in runs
            for key, value in run.data.metrics.items()
            if key != "training_seconds"
        ]
        logged_models = client.search_logged_models([store.experiment_id])
        version_tags = {(v.name, v.version): v.tags for v in client.search_model_versions()}
        for tags in version_tags.values():
            tags[BASE_TAG] = json.loads(tags[BASE_TAG])["value_hashes"]
        model_tags = {model.name: model.tags for model in client.search_registered_models()}

    # A package contains its run's id, so its hash is compared with this project's own records.
    catalogue, outs = read_catalogue(Project(root))
    hashes = {key: tags.pop(HASH) for key, tags in version_tags.items()}
    assert hashes == {
        (name, number): version.hash
        for name, entry in catalogue.models.items()
        for number, version in entry.versions.items()
    }
    assert sorted(outs) == sorted(f"models/promoted/{value}" for value in hashes.values())
    return {
        "runs": sorted((run.info.run_name, run.info.status) for run in runs),
        "metrics": sorted(metrics),
        "logged_models": sorted((model.name, model.status) for model in logged_models),
        "version_tags": version_tags,
        "model_tags": model_tags,
        "aliases": {name: entry.aliases for name, entry in catalogue.models.items()},
    }
