"""The checks on development and evaluation sets: unreadable files, leakage and coverage."""

import shutil

import pytest

from earmark.corpus.check import check_development, check_evaluation
from helpers.audio import write_audio, write_tone_corpus
from helpers.corpus_checks import check_corpus, read_corpus


def replace_text(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def share_location_between_folds(directory):
    """Give scene 0's second location, in fold 2, the name of its first, in fold 1."""
    replace_text(directory / "list.csv", "0_1,2", "0_0,2")


def share_audio_between_folds(directory):
    shutil.copyfile(directory / "audio/s0_p0_c0.wav", directory / "audio/s0_p1_c0.wav")


def write_split_with_untested_scenes(directory):
    for index in range(15):
        write_audio(directory / f"train/s{index % 3}/{index}.wav")
    write_audio(directory / "test/s0/a.wav")


@pytest.fixture
def development_report(tmp_path):
    return check_corpus(write_tone_corpus(tmp_path / "dev"))


@pytest.fixture
def evaluation_metadata(tmp_path):
    return write_tone_corpus(tmp_path / "eval")


def test_check_development_skips_and_reports_unreadable_file_on_request(tmp_path):
    metadata_path = write_tone_corpus(tmp_path)
    (tmp_path / "audio/s0_p0_c0.wav").unlink()

    report = check_development(read_corpus(metadata_path), skip_unreadable=True)

    assert report.problems == []
    assert len(report.corpus.recordings) == 15
    assert "audio/s0_p0_c0.wav" in report.notes[0]


@pytest.mark.parametrize("add_leak", [share_location_between_folds, share_audio_between_folds])
def test_check_development_removes_small_leak_from_training_set(tmp_path, add_leak):
    metadata_path = write_tone_corpus(tmp_path, location_count=20, clip_count=1)
    add_leak(tmp_path)

    report = check_corpus(metadata_path)

    assert report.problems == []
    assert [len(split.train) for split in report.corpus.folds.values()] == [29, 29, 30, 30]
    assert "audio/s0_p1_c0.wav" not in report.corpus.folds["fold1"].train
    assert "audio/s0_p1_c0.wav" in report.notes[0]
    assert "training side" in report.notes[0]


def test_check_development_rejects_large_leak(tmp_path):
    metadata_path = write_tone_corpus(tmp_path, location_count=5)
    share_location_between_folds(tmp_path)

    report = check_corpus(metadata_path)

    assert "--new-folds" in report.problems[0]


def test_check_development_accepts_large_leak_with_new_folds(tmp_path):
    metadata_path = write_tone_corpus(tmp_path, location_count=5)
    share_location_between_folds(tmp_path)

    assert check_corpus(metadata_path, new_folds=True).problems == []


def test_check_development_rejects_untested_scenes(tmp_path):
    write_split_with_untested_scenes(tmp_path)

    [problem] = check_corpus(tmp_path).problems

    assert "tests s1, s2" in problem
    assert "--new-folds" in problem


def test_check_development_accepts_untested_scenes_with_new_folds(tmp_path):
    write_split_with_untested_scenes(tmp_path)

    assert check_corpus(tmp_path, new_folds=True).problems == []


def test_check_evaluation_accepts_disjoint_set(development_report, evaluation_metadata):
    report = check_evaluation(read_corpus(evaluation_metadata), development_report)

    assert report.problems == []
    assert report.notes == []


def test_check_evaluation_warns_about_missing_locations(development_report, evaluation_metadata):
    replace_text(evaluation_metadata, "identifier", "remark")

    report = check_evaluation(read_corpus(evaluation_metadata), development_report)

    assert "optimistic" in report.notes[0]


def test_check_evaluation_reports_all_overlap_with_development(
    tmp_path, development_report, evaluation_metadata
):
    replace_text(evaluation_metadata, "eval0_0", "dev0_0")
    shutil.copyfile(tmp_path / "dev/audio/s1_p0_c0.wav", tmp_path / "eval/audio/s1_p3_c1.wav")

    report = check_evaluation(read_corpus(evaluation_metadata), development_report)

    location_problem, audio_problem = report.problems
    assert "dev0_0" in location_problem
    assert "audio/s1_p3_c1.wav" in audio_problem
