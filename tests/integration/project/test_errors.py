"""An invalid command or a corrupt file raises an error that names the cause."""

import re
import shutil

import pytest

from earmark import errors
from helpers.cli import run_cli
from helpers.processes import run_process

EXPORT = "../export"
PREDICT = f"predict -m {EXPORT} data/evaluation"


def test_command_prints_an_error_as_one_line(tmp_path):
    process = run_process(tmp_path, "earmark", "compare", status=1)
    assert re.fullmatch(r"Error: .*earmark init DIR.*\n", process.stderr)


@pytest.mark.parametrize(
    ("command", "error_class", "named_value"),
    [
        ("systems rnn", errors.UnknownSystemError, "'rnn'.*cnn"),
        ("init .", errors.UnmanagedFileError, "params.yaml"),
        ("data use nowhere", errors.CorpusNotFoundError, "nowhere"),
        ("data use demo --size huge", errors.UsageError, "tiny.*'huge'"),
        ("promote dropcnn", errors.RunNotFoundError, "dropcnn"),
        ("promote cnn --alias latest", errors.UsageError, "'latest'"),
        ("submit --alias other", errors.ModelNotFoundError, "'other'"),
        ("lineage cnn/9", errors.ModelNotFoundError, "9.*1, 2"),
        ("rebuild cnn/1 data", errors.UnmanagedFileError, "^data "),
        ("demote acnn", errors.ModelNotFoundError, "acnn"),
        ("export cnn/1 data", errors.UnmanagedFileError, "^data "),
        ("stage train", errors.UsageError, "earmark systems"),
        ("stage extract features", errors.PipelineError, "earmark systems cnn"),
        ("data relabel nowhere", errors.UsageError, "nowhere"),
        ("data add nowhere", errors.CorpusNotFoundError, "nowhere"),
        ("predict -m cnn/1 --hop 99 data", errors.UsageError, "hop"),
        ("compare --versions", errors.RunNotFoundError, "--all"),
    ],
)
def test_invalid_command_names_its_cause(released_project, command, error_class, named_value):
    with pytest.raises(error_class, match=named_value):
        run_cli(*command.split())


@pytest.mark.parametrize(
    ("pattern", "content", "command", "error_class", "named_value"),
    [
        ("mlruns/mlflow.db", "junk", "compare", errors.TrackingError, "mlflow.db"),
        ("results/cnn/record.json", "{", "compare", errors.CorruptFileError, "record.json"),
        ("results/cnn/record.json", '{"format": 2}', "compare", errors.FormatVersionError, "2"),
        ("mlruns/**/predictions.csv", "", "compare", errors.CorruptFileError, r"run \w{32}"),
        ("mlruns/*/*/*/record.json", None, "compare", errors.CorruptFileError, r"run \w{32}"),
        (f"{EXPORT}/**/model.json", '{"format": 1}', PREDICT, errors.CorruptFileError, EXPORT),
        (f"{EXPORT}/**/embedder.npz", None, PREDICT, errors.CorruptFileError, "embedder.npz"),
        (f"{EXPORT}/MLmodel", "", f"lineage {EXPORT}", errors.CorruptFileError, "MLmodel"),
        ("registry.dvc", "meta: {}", "compare", errors.CorruptFileError, "registry.dvc"),
        ("dvc.yaml", "stages: [a]", "systems cnn", errors.CorruptFileError, "dvc.yaml"),
    ],
)
def test_corrupt_file_is_named(
    first_release, released_project, pattern, content, command, error_class, named_value
):
    """Each file that matches `pattern` is replaced with `content`, or deleted if that is None."""
    shutil.copytree(first_release / "export", released_project / EXPORT)
    run_cli("compare")
    for path in released_project.glob(pattern):
        path.unlink()
        if content is not None:
            path.write_text(content)
    with pytest.raises(error_class, match=named_value):
        run_cli(*command.split())
