"""An S3 remote, an MLflow server on PostgreSQL and a Dask cluster, each on loopback."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import requests

from earmark.files import read_json
from earmark.registry.runs import finished_runs
from helpers.cli import read_comparison_rows, run_cli
from helpers.files import read_tree
from helpers.processes import (
    LOOPBACK,
    find_free_port,
    run_in_background,
    run_mlflow_server,
    run_process,
    wait_until,
)
from helpers.project import commit_all, open_store, run_dvc_repro
from helpers.templates import EVALUATION_CLIPS

S3_ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_DEFAULT_REGION": "us-east-1",
}
DASK_OPTIONS = ("--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0")


@pytest.fixture
def postgres_uri():
    bin_directory = next(Path("/usr/lib/postgresql").glob("*/bin"), None)
    if bin_directory is None:
        pytest.skip("needs Debian's postgresql")
    port = find_free_port()
    with TemporaryDirectory() as directory:
        pg_ctl = [bin_directory / "pg_ctl", "-D", f"{directory}/db"]
        if os.geteuid() == 0:  # PostgreSQL does not run as root.
            shutil.chown(directory, "postgres")
            pg_ctl = ["runuser", "-u", "postgres", "--", *pg_ctl]
        run_process(directory, *pg_ctl, "initdb", "-o", "-U earmark -A trust -E UTF8 --no-sync")
        server_options = f"-h {LOOPBACK} -p {port} -k {directory}"
        run_process(directory, *pg_ctl, "start", "-l", "log", "-o", server_options)
        yield f"postgresql+psycopg2://earmark@{LOOPBACK}:{port}/postgres"
        run_process(directory, *pg_ctl, "stop", "-m", "immediate")


def test_clone_pulls_from_s3_and_gets_the_runs_without_training(trained_project, tmp_path):
    port = find_free_port()
    endpoint = f"http://{LOOPBACK}:{port}"
    clone = tmp_path / "clone"
    run_process(trained_project, "dvc", "remote", "add", "-d", "lab", "s3://bucket/earmark")
    run_process(trained_project, "dvc", "remote", "modify", "lab", "endpointurl", endpoint)
    commit_all(trained_project)
    with run_in_background(tmp_path, "moto_server", "-H", LOOPBACK, "-p", port, port=port):
        requests.put(f"{endpoint}/bucket", timeout=60)
        run_process(trained_project, "dvc", "push", **S3_ENVIRONMENT)
        run_process(tmp_path, "git", "clone", trained_project, clone)
        run_process(clone, "dvc", "pull", **S3_ENVIRONMENT)

    assert run_dvc_repro(clone) == ["prepare", "track"]
    with open_store(clone) as store:
        assert len(list(finished_runs(store))) == 4


def test_every_command_uses_the_configured_server_and_hides_its_password(
    trained_project, tmp_path, postgres_uri, monkeypatch
):
    predict_command = ("predict", "-m", "cnn@submission", EVALUATION_CLIPS[0])
    expected = run_cli(*predict_command)
    shutil.rmtree(trained_project / "mlruns")
    with run_mlflow_server(tmp_path, postgres_uri) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url.replace("//", "//someone:secret@"))
        promotion = run_process(trained_project, "earmark", "promote", "cnn")
        assert len(read_comparison_rows()) == 4
        assert run_cli(*predict_command) == expected
        assert "run:" in run_process(tmp_path, "earmark", "lineage", "cnn/1").stdout
        assert run_cli("ui", "--no-browser").startswith(f"{url}/#/experiments/")
    assert not (trained_project / "mlruns/mlflow.db").exists()

    failure = run_process(trained_project, "earmark", "compare", status=1)
    assert url in failure.stderr
    assert "secret" not in promotion.stdout + promotion.stderr + failure.stderr


def test_dask_workers_give_the_local_result_even_if_one_dies(trained_project):
    root = trained_project
    paths = [root / "work/features.npy", *root.glob("work/glte/*/*.np?")]
    expected_contents = [path.read_bytes() for path in paths]
    expected_accuracy = read_json(root / "results/cnn/metrics.json")["accuracy"]
    port = find_free_port()
    address = f"tcp://{LOOPBACK}:{port}"
    scheduler_command = ("dask", "scheduler", "--port", port, *DASK_OPTIONS)
    worker_command = ("dask", "worker", address, "--nthreads", 1, "--no-nanny", *DASK_OPTIONS)
    repro_command = ("dvc", "repro", "-fs", "features", "glte", "train-cnn", "evaluate@cnn")

    with ExitStack() as stack:
        stack.enter_context(run_in_background(root, *scheduler_command, port=port))
        workers = [stack.enter_context(run_in_background(root, *worker_command)) for _ in range(2)]
        repro = stack.enter_context(
            run_in_background(root, *repro_command, EARMARK_DASK_SCHEDULER=address)
        )
        wait_until(lambda: repro.poll() is not None or any(root.glob("work/checkpoints/*/*/*")))
        workers[0].kill()
        assert repro.wait(300) == 0

    assert [path.read_bytes() for path in paths] == expected_contents
    accuracy = read_json(root / "results/cnn/metrics.json")["accuracy"]
    assert accuracy == pytest.approx(expected_accuracy, abs=0.05)
    failure = run_process(
        root, "earmark", "stage", "glte", status=1, EARMARK_DASK_SCHEDULER=address
    )
    assert "EARMARK_DASK_SCHEDULER" in failure.stderr


def test_direct_database_keeps_artifacts_in_the_project(
    mislabelled_project, postgres_uri, monkeypatch
):
    directory = mislabelled_project / "results"
    expected = read_tree(directory)
    monkeypatch.chdir(directory)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", postgres_uri)

    [row] = read_comparison_rows()

    assert read_tree(directory) == expected
    assert (mislabelled_project / "mlruns/artifacts" / row["run_ids"][0]).is_dir()
