"""A review decision is applied once, and only to the label that it was made about."""

import pytest

from earmark.corpus.decisions import Decision, read_decisions
from earmark.errors import RelabelError
from helpers.audio import write_tone_corpus
from helpers.cli import read_comparison_rows, run_cli
from helpers.project import read_stored_corpus, write_decisions
from helpers.templates import MISLABELLED_FILE

BUS_FILE = "audio/s0_p0_c0.wav"
FIRST_TIME = "2027-01-01T10:00:00.000Z"


def write_page_decisions(path, *rows):
    path.write_text("\n".join(["filename,scene_label,decision,previous_label,decided_at", *rows]))
    return path


def get_label(root, filename):
    return next(r.scene for r in read_stored_corpus(root).recordings if r.filename == filename)


def test_applied_decision_does_not_revert_a_later_correction(imported_project, tmp_path):
    rows = [f"{BUS_FILE},park,relabel,bus,{FIRST_TIME}"]
    decisions = write_page_decisions(tmp_path / "mine.csv", *rows)
    run_cli("data", "relabel", decisions)
    run_cli("data", "relabel", write_decisions(imported_project, f"{BUS_FILE},bus,"))
    run_cli("data", "use", "--eval", write_tone_corpus(tmp_path / "later"))
    rows.append("audio/s1_p0_c0.wav,bus,relabel,park,2027-01-02T10:00:00.000Z")

    output = run_cli("data", "relabel", write_page_decisions(decisions, *rows))

    assert "Relabelled 1, dropped 0" in output
    assert get_label(imported_project, BUS_FILE) == "bus"


@pytest.mark.parametrize(
    "row",
    [
        f"{BUS_FILE},bus,keep,bus,{FIRST_TIME}",
        f"{BUS_FILE},bus,drop,bus,{FIRST_TIME}",
        f"{BUS_FILE},bus,keep,,",
    ],
)
def test_decision_about_a_label_that_has_changed_is_rejected(imported_project, tmp_path, row):
    run_cli("data", "relabel", write_decisions(imported_project, f"{BUS_FILE},park,"))
    with pytest.raises(RelabelError, match=f"Line 2: {BUS_FILE} was 'bus'.*'park'"):
        run_cli("data", "relabel", write_page_decisions(tmp_path / "mine.csv", row))
    assert get_label(imported_project, BUS_FILE) == "park"


def test_file_from_an_earlier_release_is_not_applied_twice(imported_project):
    row = f"{BUS_FILE},park,relabel"
    run_cli("data", "relabel", write_decisions(imported_project, row))
    run_cli("data", "relabel", write_decisions(imported_project, f"{BUS_FILE},bus,"))
    with pytest.raises(RelabelError, match="previous_label"):
        run_cli("data", "relabel", write_decisions(imported_project, row))


def test_keep_is_recorded_and_leaves_the_results_current(mislabelled_project, tmp_path):
    row = f"{MISLABELLED_FILE},park,keep,park,{FIRST_TIME}"
    decisions = write_page_decisions(tmp_path / "mine.csv", row)

    assert "kept 1" in run_cli("data", "relabel", decisions)
    assert "already" in run_cli("data", "relabel", decisions)

    expected = [Decision(MISLABELLED_FILE, "park", "park", FIRST_TIME)]
    assert read_decisions(mislabelled_project / "data/decisions.tsv") == expected
    assert not read_comparison_rows()[0]["is_stale"]
    run_cli("review")
