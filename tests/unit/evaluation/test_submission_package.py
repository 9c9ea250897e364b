"""The DCASE submission package, and the validation of its output files."""

import zipfile

import pytest
from ruamel.yaml import YAML

from earmark.errors import SubmissionError
from earmark.evaluation.submission import Entry, SubmissionSettings, check_output, write_package
from helpers.records import SPECIAL_LABELS, make_scored_run

AUTHOR = {
    "lastname": "Müller",
    "firstname": "-",
    "email": "-",
    "affiliation": {"abbreviation": "UzL", "institute": "-"},
}
ENTRY_LABELS = {"dcase2017": "Muller_UzL_task1_1", "dcase2018": "Muller_UzL_task1a_1"}
EVALUATION_OUTPUTS = {"evaluation": {"audio/1.wav": "cafe/restaurant"}}
ALL_OUTPUTS = EVALUATION_OUTPUTS | {"leaderboard": {"audio/7.wav": "=1+1"}}


@pytest.fixture
def record():
    return make_scored_run().record


def create_package(directory, challenge, record, outputs):
    """Write a package with one entry, and return the path of its zip file."""
    settings = SubmissionSettings(challenge=challenge, source_code=None, authors=[AUTHOR])
    entry = Entry(record, description={}, outputs=outputs, parameter_count=7)
    archive_name = write_package(
        directory, settings, [entry], name="evaluation", filenames=["audio/1.wav"]
    )
    return directory / archive_name


def read_entry_file(archive_path, challenge, suffix):
    label = ENTRY_LABELS[challenge]
    with zipfile.ZipFile(archive_path) as archive:
        return archive.read(f"task1/{label}/{label}.{suffix}")


@pytest.mark.parametrize(
    ("challenge", "suffix"), [("dcase2017", "output.txt"), ("dcase2018", "output.csv")]
)
def test_write_package_writes_tab_separated_predictions(tmp_path, record, challenge, suffix):
    archive_path = create_package(tmp_path, challenge, record, ALL_OUTPUTS)

    assert read_entry_file(archive_path, challenge, suffix) == b"audio/1.wav\tcafe/restaurant\n"


@pytest.mark.parametrize("challenge", ENTRY_LABELS)
def test_write_package_reports_development_accuracies(tmp_path, record, challenge):
    archive_path = create_package(tmp_path, challenge, record, ALL_OUTPUTS)

    metadata = YAML().load(read_entry_file(archive_path, challenge, "meta.yaml"))
    results = metadata["results"]["development_dataset"]
    assert results["overall"]["accuracy"] == round(100 * record.metrics["accuracy"], 2)
    assert sorted(results["class_wise"]) == SPECIAL_LABELS


@pytest.mark.parametrize(
    ("challenge", "outputs", "expected_contents"),
    [
        ("dcase2018", ALL_OUTPUTS, ["Id,Scene_label\n7,'=1+1\n"]),
        ("dcase2018", EVALUATION_OUTPUTS, []),
        ("dcase2017", ALL_OUTPUTS, []),
        ("dcase2017", EVALUATION_OUTPUTS, []),
    ],
)
def test_write_package_writes_a_leaderboard_file_only_for_a_2018_leaderboard_set(
    tmp_path, record, challenge, outputs, expected_contents
):
    create_package(tmp_path, challenge, record, outputs)

    contents = [path.read_text() for path in tmp_path.glob("*.leaderboard.csv")]
    assert contents == expected_contents


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        pytest.param("1\tbus\n", r"Missing: 2\.$", id="missing-clip"),
        pytest.param("1\tbus\n1\tbus\n2\tbus\n", r"Repeated: 1\.$", id="repeated-clip"),
        pytest.param("1\tbus\n2\tbus\n3\tbus\n", r"Unexpected: 3\.$", id="unexpected-clip"),
        pytest.param(
            "1\tbus\n1\tbus\n3\tbus\n",
            r"Missing: 2\. Repeated: 1\. Unexpected: 3\.$",
            id="several-problems",
        ),
        pytest.param("1\tbus\n2\tcar\n", r" car\.$", id="unknown-label"),
    ],
)
def test_check_output_names_the_invalid_clip_or_label(tmp_path, text, pattern):
    path = tmp_path / "output.txt"
    path.write_text(text)

    with pytest.raises(SubmissionError, match=pattern):
        check_output(path, filenames=["1", "2"], scenes=["bus"])
