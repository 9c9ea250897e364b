"""Resolving the file names in a metadata file to audio files."""

from unicodedata import normalize

import pytest

from earmark.errors import MetadataError
from helpers.audio import write_audio
from helpers.corpus_checks import read_corpus, run_data_check, write_lines


@pytest.mark.parametrize(
    ("metadata_filename", "path_template", "listed_template"),
    [
        pytest.param("a.csv", "{stem}.wav", "{stem}", id="no extension"),
        pytest.param("a.csv", "Audio/{stem}.wav", "audio/{stem}.WAV", id="other case"),
        pytest.param("a.csv", "clips/{stem}.wav", "{stem}.wav", id="subdirectory"),
        pytest.param("a.csv", "{scene}/{stem}.wav", "{stem}", id="scene directory"),
        pytest.param("meta/a.csv", "wavs/{stem}.wav", "{stem}", id="sibling directory"),
        pytest.param("meta/a.csv", "wavs/{stem}.wav", "wavs/{stem}.wav", id="relative to parent"),
        pytest.param("a.csv", "é{stem}.wav", normalize("NFD", "é{stem}.wav"), id="NFD in metadata"),
        pytest.param("a.csv", normalize("NFD", "é/{stem}.wav"), "É/{stem}", id="NFD on disk"),
    ],
)
def test_data_check_resolves_listed_files_and_reports_unlisted_file(
    tmp_path, metadata_filename, path_template, listed_template
):
    directory = tmp_path / "set"
    lines = ["fname,labels"]
    for scene in ("park", "tram"):
        for index in range(4):
            stem = f"{scene}{index}"
            write_audio(directory / path_template.format(scene=scene, stem=stem))
            lines.append(f"{listed_template.format(stem=stem)},{scene}")
    unlisted_path = write_audio(directory / path_template.format(scene="park", stem="park9"))
    metadata_path = write_lines(directory / metadata_filename, lines)

    summary = run_data_check(metadata_path)

    assert summary["files"] == 8
    [unused_filename] = summary["unused"]
    assert (metadata_path.parent / unused_filename).resolve() == unlisted_path


def test_read_source_rejects_name_that_matches_two_files(tmp_path):
    write_audio(tmp_path / "park0.wav")
    write_audio(tmp_path / "park0.flac")
    metadata_path = write_lines(tmp_path / "a.csv", ["fname,labels", "park0,park"])

    with pytest.raises(MetadataError, match=r"park0\.flac, .*park0\.wav"):
        read_corpus(metadata_path)


def test_read_source_makes_filenames_relative_to_common_ancestor(tmp_path):
    lines = ["filename,label", "../x/a.wav,bus", f"{tmp_path}/y/a.wav,park"]
    metadata_path = write_lines(tmp_path / "lists/a.csv", lines)

    recordings = read_corpus(metadata_path).recordings

    assert [recording.filename for recording in recordings] == ["x/a.wav", "y/a.wav"]
    assert [recording.scene for recording in recordings] == ["bus", "park"]
    assert [recording.identifier for recording in recordings] == ["", ""]
