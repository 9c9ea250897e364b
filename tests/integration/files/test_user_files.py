"""No command removes or overwrites a file that Earmark did not write."""

import os
import shutil
from pathlib import Path

import pytest

from earmark.errors import EarmarkError, PipelineError, UnmanagedFileError
from earmark.project.yaml_files import read_yaml
from helpers.audio import write_audio, write_tone_corpus
from helpers.cli import run_cli
from helpers.files import USER_TEXT, create_user_file, read_tree
from helpers.processes import run_process
from helpers.project import set_params


def test_init_rejects_user_files_in_a_stages_output(tmp_path, monkeypatch):
    root = tmp_path / "mine"
    create_user_file(root / "models/cnn/weights.h5")
    notes_path = create_user_file(root / "results/fusion/notes.txt")
    expected = read_tree(root)
    monkeypatch.chdir(root)
    with pytest.raises(UnmanagedFileError, match=r"models/cnn/weights\.h5"):
        run_cli("init", ".")
    assert read_tree(root) == expected

    (root / "models/cnn").rename(root / "models/mine")
    run_cli("init", ".")
    run_cli("data", "use", write_tone_corpus(tmp_path / "field"))
    assert notes_path.read_text() == USER_TEXT
    assert (root / "models/mine/weights.h5").read_text() == USER_TEXT


@pytest.mark.parametrize(
    ("filename", "command"),
    [
        ("models/fusion/weights.h5", "systems fusion"),
        ("results/fusion/metrics.json", "systems fusion"),
        ("models/cnn/weights.h5", "stage prepare"),
        ("models/cnn/weights.h5", "data use demo"),
    ],
)
def test_command_rejects_user_files_in_a_stages_output(imported_project, filename, command):
    path = create_user_file(imported_project / filename)
    with pytest.raises(UnmanagedFileError, match=filename):
        run_cli(*command.split())
    assert path.read_text() == USER_TEXT


def test_submit_keeps_other_packages_and_rejects_an_edited_entry(released_project):
    directory = released_project / "submission"
    names = ("sent/Name_task1_FINAL.zip", "task2/A_task2_1/A_task2_1.output.txt", "B_task1.zip")
    user_paths = [create_user_file(directory / name) for name in names]
    backup = shutil.copyfile(
        directory / "Test_Lab_task1.zip", directory / "Test_Lab_task1_sent.zip"
    )
    set_params(released_project, {"submission.authors.0.lastname": "Other"})

    run_cli("submit")

    assert {path.read_text() for path in user_paths} == {USER_TEXT}
    assert backup.exists()
    assert [path.name for path in directory.glob("task1/*")] == ["Other_Lab_task1_1"]

    create_user_file(next(directory.glob("task1/*/*.meta.yaml")))
    expected = read_tree(directory)
    with pytest.raises(UnmanagedFileError, match=r"submission/task1/.*meta\.yaml"):
        run_cli("submit")
    assert read_tree(directory) == expected


def test_symbolic_links_are_written_through(released_project, tmp_path):
    for name in ("submission", "params.yaml"):
        (released_project / name).rename(tmp_path / name)
        (released_project / name).symlink_to(tmp_path / name)
    archive_path = tmp_path / "submission/Test_Lab_task1.zip"
    old_archive = archive_path.read_bytes()
    set_params(released_project, {"submission.source_code": "https://example.org"})

    run_cli("submit")
    run_cli("data", "use", write_tone_corpus(tmp_path / "other"))

    assert archive_path.read_bytes() != old_archive
    assert read_yaml(tmp_path / "params.yaml")["data"]["name"] == "other"


def test_export_fills_the_current_directory(released_project, monkeypatch):
    (released_project / "out").mkdir()
    monkeypatch.chdir(released_project / "out")
    run_cli("export", "cnn@submission", ".")
    assert Path("predict.py").exists()


def test_explain_overwrites_only_its_own_picture(first_release, tmp_path):
    command = ("explain", "-m", first_release / "export", first_release / "clips/short.wav", "-o")
    directory = tmp_path / "figures.png"
    user_path = create_user_file(directory / "mine.png")

    run_cli(*command, directory)
    run_cli(*command, directory)

    assert sorted(path.name for path in directory.iterdir()) == ["mine.png", "short.explained.png"]
    with pytest.raises(UnmanagedFileError, match=r"figures\.png/mine\.png"):
        run_cli(*command, user_path)
    assert user_path.read_text() == USER_TEXT


@pytest.mark.parametrize("fixture_name", ["imported_project", "released_project"])
def test_use_keeps_user_files_in_data_even_if_dvc_cached_them(request, tmp_path, fixture_name):
    root = request.getfixturevalue(fixture_name)
    metadata_path = write_tone_corpus(root / "data/raw")
    create_user_file(root / "data/raw/field notes.txt")
    write_audio(root / "data/new_recordings/1.wav")
    run_process(root, "dvc", "add", "data")
    expected = read_tree(root / "data")

    with pytest.raises(UnmanagedFileError, match="data/new_recordings"):
        run_cli("data", "use", "--eval", write_tone_corpus(tmp_path / "later"))
    with pytest.raises(UnmanagedFileError, match="data/new_recordings"):
        run_cli("data", "use", metadata_path)
    assert read_tree(root / "data") == expected

    for name in ("raw", "new_recordings"):
        (root / "data" / name).rename(tmp_path / name)
    run_cli("data", "use", tmp_path / "raw")
    assert (tmp_path / "raw/field notes.txt").read_text() == USER_TEXT


def test_edited_metadata_is_kept_and_can_become_the_corpus(imported_project, tmp_path):
    development = imported_project / "data/development"
    metadata_path = development / "meta.csv"
    edited_text = metadata_path.read_text().replace("bus", "coach")
    metadata_path.unlink()
    metadata_path.write_text(edited_text)
    with pytest.raises(UnmanagedFileError, match=r"meta\.csv"):
        run_cli("data", "use", "demo")
    assert "coach" in run_cli("data", "use", development.rename(tmp_path / "edited"))


def test_systems_keeps_edits_to_its_stages_or_fails(project):
    text = project.pipeline.read_text()
    text = text.replace("stage index\n", "stage index  # slow\n    frozen: true\n")
    text = text.replace("    - work/ready\n", "    - work/ready\n    - notes.txt\n")
    text = text.replace("cmd: earmark stage glte\n", "cmd: nice earmark stage glte\n")
    project.pipeline.write_text(text.replace("train acnn\n", "train acnn\n    frozen: true\n"))
    with pytest.raises(PipelineError, match="train-acnn"):
        run_cli("systems", "cnn")
    project.pipeline.write_text(text.replace("train acnn\n", "train acnn  # the best so far\n"))
    with pytest.raises(PipelineError, match="'# the best so far'"):
        run_cli("systems", "cnn")

    run_cli("systems", "acnn", "fusion")

    stages = read_yaml(project.pipeline)["stages"]
    assert stages["index"]["frozen"] is True
    assert stages["index"]["deps"][-1] == "notes.txt"
    assert stages["glte"]["cmd"] == "nice earmark stage glte"
    assert stages["track"]["deps"] == ["results/acnn/record.json", "results/fusion/record.json"]
    assert "# slow" in project.pipeline.read_text()


def test_user_file_in_every_directory_survives_every_command(trained_project, tmp_path):
    """The commands run twice: with all the files, and without those that made a command fail."""
    run_cli("submit")
    shutil.copyfile("data/evaluation/audio/1.wav", tmp_path / "1.wav")
    write_tone_corpus(tmp_path / "other")
    directories = [Path(path) for path, _, _ in os.walk(trained_project) if "/.git" not in path]
    user_paths = {create_user_file(directory / "mine.txt") for directory in directories}
    commands = [
        "init .",
        "systems cnn fusion",
        "stage prepare",
        "compare",
        "promote cnn --alias best",
        "demote acnn",
        "promote acnn --back",
        "submit cnn",
        "predict -m cnn/1 ../1.wav",
        "explain -m cnn/1 ../1.wav",
        "lineage cnn/1",
        "export cnn/1 results",
        "export cnn/1 out",
        "rebuild cnn/1 work",
        "stage evaluate cnn",
        "stage track",
        "data check data/development",
        "data use --eval data/evaluation",
        "data use ../other",
    ]

    def run_commands():
        failed_commands = []
        for command in commands:
            try:
                run_cli(*command.split())
            except EarmarkError:
                failed_commands.append(command)
            assert [path for path in user_paths if not path.exists()] == [], command
        assert {path.read_text() for path in user_paths} == {USER_TEXT}
        return failed_commands

    assert {"systems cnn fusion", "data use ../other"} <= set(run_commands())

    managed_patterns = (
        "data/**",
        "models/*/**",
        "work/glte*/**",
        "work/training/*/**",
        "results/*/pictures",
        "mlruns/artifacts/models/**",
    )
    for pattern in managed_patterns:
        for path in list(trained_project.glob(f"{pattern}/mine.txt")):
            path.unlink()
            user_paths.remove(path)
    shutil.rmtree(trained_project / "out", ignore_errors=True)

    # `stage track` fails because `fusion` is selected but not trained.
    assert run_commands() == ["init .", "export cnn/1 results", "rebuild cnn/1 work", "stage track"]
    assert trained_project / "results/cnn/mine.txt" in user_paths


def test_systems_makes_the_directories_of_an_earlier_release_persistent(get_release, enter_copy):
    root = enter_copy(get_release("0.2.0") / "project")
    text = (root / "dvc.yaml").read_text()
    (root / "dvc.yaml").write_text(text.replace("[work/glte]", "[work/glte: {push: false}]"))
    with pytest.raises(PipelineError, match="earmark systems"):
        run_cli("stage", "index")

    run_cli("systems", "cnn")

    stages = read_yaml(root / "dvc.yaml", plain=True)["stages"]
    assert stages["glte"]["outs"] == [{"work/glte": {"push": False, "persist": True}}]
    assert stages["train-cnn"]["outs"][0] == {"models/cnn": {"persist": True}}
    run_cli("stage", "prepare")
