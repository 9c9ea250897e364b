"""Checking a corpus as a command-line process, and with worker processes."""

from helpers.audio import write_tone_corpus
from helpers.corpus_checks import check_corpus
from helpers.processes import run_process


def test_data_check_reports_all_problems_and_writes_nothing(tmp_path):
    metadata_path = write_tone_corpus(
        tmp_path, scenes=("bus", "Bus", "tram"), location_count=(4, 4, 2)
    )
    (tmp_path / "audio/s0_p0_c0.wav").unlink()
    (tmp_path / "audio/s0_p1_c0.wav").write_bytes(b"")
    paths_before = sorted(tmp_path.rglob("*"))

    result = run_process(tmp_path, "earmark", "data", "check", metadata_path, status=1)

    assert "missing: audio/s0_p0_c0" in result.stderr
    assert "empty: audio/s0_p1_c0" in result.stderr
    assert "'Bus' and 'bus'" in result.stderr
    assert "tram (2)" in result.stderr
    assert "fold1 train" in result.stdout
    assert sorted(tmp_path.rglob("*")) == paths_before


def test_check_development_gives_same_report_with_processes_and_threads(tmp_path, monkeypatch):
    metadata_path = write_tone_corpus(tmp_path)
    (tmp_path / "audio/s0_p1_c0.wav").write_bytes(b"")
    thread_report = check_corpus(metadata_path)
    monkeypatch.setattr("earmark.corpus.findings.MANY_FILES", 0)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")

    process_report = check_corpus(metadata_path)

    assert "empty: audio/s0_p1_c0" in process_report.problems[0]
    assert process_report.problems == thread_report.problems
    assert process_report.notes == thread_report.notes
    assert process_report.digests == thread_report.digests
    assert process_report.corpus == thread_report.corpus
