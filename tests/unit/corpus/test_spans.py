"""Labelled spans of longer recordings, from metadata files and label tracks."""

from functools import partial

import numpy as np
import pytest
import soundfile

from earmark.corpus.spans import cut_spans
from earmark.errors import MetadataError
from helpers.audio import make_noise, write_audio
from helpers.corpus_checks import read_corpus, run_data_check, write_lines

SAMPLE_RATE = 8000
STEMS = ["day0", "day1", "day2"]
SPANS = [(1, 3, "park"), (7, 17, "tram"), (16, 18, "park")]
SPAN_HEADER = "file,start,end,label"


def format_spans(row_template, stem):
    return [
        row_template.format(file=f"{stem}.wav", start=start, end=end, label=label)
        for start, end, label in SPANS
    ]


def write_span_metadata(directory, *, header, row_template):
    lines = [header]
    for stem in STEMS:
        lines += format_spans(row_template, stem)
    write_lines(directory / "list.csv", lines)


def write_audacity_tracks(directory):
    """Follow each span with a frequency range and a point label, neither of which is a span."""
    row_template = "{start:.6f}\t{end:.6f}\t{label}\n\\\t100.0\t900.0\n3.5\t3.5\ta mark"
    for stem in STEMS:
        write_lines(directory / f"{stem}.txt", format_spans(row_template, stem))


def write_raven_tables(directory):
    """List each span once for each of two views, as Raven does."""
    header = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tAnnotation"
    row_template = (
        "1\tWaveform 1\t1\t{start}\t{end}\t{label}\n1\tSpectrogram 1\t1\t{start}\t{end}\t{label}"
    )
    for stem in STEMS:
        rows = format_spans(row_template, stem)
        write_lines(directory / f"{stem}.Table.1.selections.txt", [header, *rows])


SPAN_WRITERS = {
    "seconds": partial(
        write_span_metadata, header=SPAN_HEADER, row_template="{file},{start},{end},{label}"
    ),
    "minutes": partial(
        write_span_metadata,
        header="label,onset,offset,filename",
        row_template="{label},0:{start:04.1f},00:00:{end},{file}",
    ),
    "decimal commas": partial(
        write_span_metadata,
        header="fname;start_time;end_time;labels",
        row_template="{file};{start:.0f},0;{end:.0f},00;{label}",
    ),
    "no header": partial(
        write_span_metadata, header="", row_template="{file}\t{start}\t{end}\t{label}"
    ),
    "Audacity": write_audacity_tracks,
    "Raven": write_raven_tables,
}


@pytest.fixture(params=SPAN_WRITERS)
def span_corpus(request, tmp_path):
    """A directory of three 20 s recordings, each of which is labelled with `SPANS`."""
    directory = tmp_path / "in"
    for seed, stem in enumerate(STEMS):
        write_audio(directory / f"{stem}.wav", make_noise(20, seed=seed), subtype="FLOAT")
    write_spans = SPAN_WRITERS[request.param]
    write_spans(directory)
    return directory


@pytest.fixture
def cut_span_path(span_corpus, tmp_path):
    """The file that `cut_spans` writes for seconds 7 to 17 of `day1.wav`."""
    corpus = cut_spans(read_corpus(span_corpus), tmp_path / "cut")
    [path] = [
        recording.path
        for recording in corpus.recordings
        if recording.scene == "tram" and recording.origin == "day1.wav"
    ]
    return path


def test_data_check_counts_spans_as_files_and_recordings_as_locations(span_corpus):
    summary = run_data_check(span_corpus)

    assert summary["files"] == 9
    assert summary["seconds"] == 42
    assert summary["locations"] == 3


def test_cut_spans_writes_exact_samples(cut_span_path):
    samples, _ = soundfile.read(cut_span_path, dtype="float32")

    expected = make_noise(20, seed=1)[7 * SAMPLE_RATE : 17 * SAMPLE_RATE]
    np.testing.assert_array_equal(samples, expected)


@pytest.mark.parametrize("span_corpus", ["seconds"], indirect=True)
def test_cut_spans_writes_no_timestamp(cut_span_path):
    # A PEAK chunk has a timestamp, which would change the file's hash on every import.
    assert b"PEAK" not in cut_span_path.read_bytes()[:200]


@pytest.mark.parametrize(
    ("rows", "pattern"),
    [
        pytest.param(["park0.wav,0,1000,park"], r"park0\.wav.*1\.00 s.*0 to 1000", id="too long"),
        pytest.param(["park0.wav,2,1,park"], "line 2.*end after", id="end before start"),
        pytest.param(["park0.wav,,1,park"], r"line 2.*\('', '1'\)", id="no start"),
        pytest.param(
            ["park0.wav,0,1,park", "park0.wav,0,1,tram"], "'park' and 'tram'", id="two labels"
        ),
    ],
)
def test_data_check_rejects_invalid_span(tmp_path, rows, pattern):
    write_audio(tmp_path / "park0.wav")
    metadata_path = write_lines(tmp_path / "a.csv", [SPAN_HEADER, *rows])

    with pytest.raises(MetadataError, match=pattern):
        run_data_check(metadata_path)


def test_data_check_reads_whole_file_if_span_has_its_duration(tmp_path):
    lines = [SPAN_HEADER]
    for scene in ("park", "tram"):
        for index in range(4):
            path = write_audio(tmp_path / f"{scene}{index}.wav")
            lines.append(f'{path.name},60,61,"street, {scene}"')

    summary = run_data_check(write_lines(tmp_path / "a.csv", lines))

    assert summary["seconds"] == 8
    assert summary["scenes"] == ["street, park", "street, tram"]
