"""`earmark data relabel`, and the comparison of the corpus versions that it creates."""

import pytest

from earmark.errors import CorpusError, RelabelError, StaleResultError
from earmark.evaluation.spreadsheet import read_csv
from earmark.files import read_json
from helpers.audio import write_tone_corpus
from helpers.cli import read_comparisons, run_cli
from helpers.processes import run_process
from helpers.project import commit_all, read_stored_corpus, run_stages, write_decisions
from helpers.templates import MISLABELLED_FILE


def test_review_and_relabel_correct_a_label_without_new_extraction(
    mislabelled_project, extraction_counts
):
    root = mislabelled_project
    dropped_file = "audio/s1_p0_c0.wav"
    run_cli("review")
    assert read_csv(root / "review/suspects.csv")["filename"][0] == MISLABELLED_FILE
    original_corpus = read_stored_corpus(root)
    decisions = write_decisions(root, f"{MISLABELLED_FILE},bus,relabel", f"{dropped_file},,drop")

    output = run_cli("data", "relabel", decisions)

    assert f"{MISLABELLED_FILE}: park, now bus" in output
    assert "Relabelled 1, dropped 1" in output
    assert read_stored_corpus(root).folds == original_corpus.without([dropped_file]).folds
    assert "already" in run_cli("data", "relabel", decisions)
    run_stages(root)
    assert extraction_counts == {"modulation": 1}  # the model's reference signal
    [comparison] = read_comparisons("--versions")
    assert "Labels that changed: 1." in comparison["note"]
    assert comparison["corpus"]["tested_clips"] == 71
    assert [row["accuracy"] for row in comparison["systems"]] == pytest.approx([1, 1], abs=0.02)


def test_git_and_dvc_restore_the_earlier_corpus_and_its_results(mislabelled_project):
    root = mislabelled_project
    expected_recordings = read_stored_corpus(root).recordings
    expected_record = read_json(root / "results/modulation/record.json")
    decisions = write_decisions(root, f"{MISLABELLED_FILE},bus,", "s1_p0_c0.wav,,drop")
    run_cli("data", "relabel", decisions)
    with pytest.raises(StaleResultError, match="dvc repro"):
        run_cli("review")
    commit_all(root)

    run_process(root, "git", "checkout", "HEAD~")
    run_process(root, "dvc", "checkout")

    assert read_stored_corpus(root).recordings == expected_recordings
    assert read_json(root / "results/modulation/record.json") == expected_record
    assert "stale" not in run_cli("compare")


@pytest.mark.parametrize(
    ("row", "named_value"),
    [
        ("audio/nothing.wav,bus,", "audio/nothing.wav"),
        ("audio/s0_p0_c0.wav,Park,", "'Park'.*'park'"),
        ("audio/s0_p0_c0.wav,prak,", "'prak'.*'park'"),
        ("audio/s0_p0_c0.wav,,", "scene_label"),
        ("audio/s0_p0_c0.wav,park,delete", "'delete'"),
        ("audio/s0_p0_c0.wav#t=3,park,", "3 s"),
        ("audio/s0_p1_c0.wav,bus,", "audio/s0_p1_c0.wav"),
    ],
)
def test_relabel_changes_nothing_if_one_row_is_invalid(imported_project, row, named_value):
    root = imported_project
    expected_version = (root / "data.dvc").read_text()
    expected_corpus = read_stored_corpus(root)
    with pytest.raises(RelabelError, match=f"Line 3: .*{named_value}"):
        run_cli("data", "relabel", write_decisions(root, "audio/s0_p1_c0.wav,park,", row))
    assert (root / "data.dvc").read_text() == expected_version
    assert read_stored_corpus(root) == expected_corpus


def test_relabel_adds_a_scene_only_with_enough_locations(imported_project):
    root = imported_project
    rows = [f"audio/s0_p{location}_c0.wav,ferry," for location in range(4)]
    with pytest.raises(CorpusError, match=r"ferry \(2\)"):
        run_cli("data", "relabel", write_decisions(root, *rows[:2]), "--new-scene", "ferry")
    run_cli("data", "relabel", write_decisions(root, *rows), "--new-scene", "ferry")
    assert read_stored_corpus(root).scenes == ["bus", "ferry", "park"]


def test_relabel_copies_no_audio(project, tmp_path):
    def find_audio_inodes():
        paths = [*project.data.rglob("*.wav"), *project.root.glob(".dvc/cache/files/*/*/*")]
        return {path.stat().st_ino for path in paths if path.read_bytes().startswith(b"RIFF")}

    run_cli("data", "use", write_tone_corpus(tmp_path / "field"))
    expected = find_audio_inodes()
    decisions = write_decisions(project.root, "audio/s0_p0_c0.wav,park,", "s1_p0_c0.wav,,drop")
    run_cli("data", "relabel", decisions)
    assert find_audio_inodes() == expected
    assert len(expected) == 16


def test_relabel_changes_or_drops_one_clip_of_a_long_file(project, tmp_path):
    run_cli("data", "use", write_tone_corpus(tmp_path / "long", seconds=3), "--clip-seconds", 1)
    filename = "audio/s0_p0_c0.wav"
    decisions = write_decisions(project.root, f"{filename}#t=1,park,", f"{filename}#t=2,bus,drop")
    run_cli("data", "relabel", decisions)
    run_cli("data", "use", "--eval", write_tone_corpus(tmp_path / "later"))

    run_cli("stage", "index")

    index = read_json(project.index)
    assert index["clips"]["scene"][:2] == ["bus", "park"]
    assert index["splits"]["full"]["train"][:3] == [0, 1, 3]
    assert index["splits"]["fold1"]["test"][:3] == [0, 1, 3]
