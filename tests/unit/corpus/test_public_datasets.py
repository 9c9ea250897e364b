"""Reading DCASE, ESC-50 and UrbanSound8K in the layouts in which they are published."""

import pytest

from helpers.audio import write_audio
from helpers.corpus_checks import read_corpus, write_lines


@pytest.mark.parametrize(
    ("year", "clip_count", "scene_count", "split_sizes", "device_count"),
    [
        (2016, 1170, 15, [(880, 290), (880, 290), (872, 298), (878, 292)], 1),
        (2017, 4680, 15, [(3510, 1170), (3507, 1173), (3507, 1173), (3510, 1170)], 1),
        (2018, 8640, 10, [(6122, 2518)], 1),
        (2019, 14_400, 10, [(9185, 4185)], 1),
        (2020, 23_035, 10, [(13_962, 2968)], 9),
    ],
)
def test_read_source_matches_official_dcase_counts(
    shared_data, year, clip_count, scene_count, split_sizes, device_count
):
    directory = next((shared_data / "dcase-listings").glob(f"*{year}*development"))

    corpus = read_corpus(directory)

    assert len(corpus.recordings) == clip_count
    assert len(corpus.scenes) == scene_count
    assert [(len(split.train), len(split.test)) for split in corpus.folds.values()] == split_sizes
    assert len({recording.device for recording in corpus.recordings}) == device_count
    assert corpus.has_locations


def test_read_source_reads_unlabelled_dcase2017_evaluation_set(shared_data):
    directory = shared_data / "dcase-listings/TUT-acoustic-scenes-2017-evaluation"

    corpus = read_corpus(directory, is_evaluation=True)

    assert len(corpus.recordings) == 1620
    assert corpus.scenes == []


@pytest.mark.parametrize(
    ("metadata_filename", "header", "row", "audio_filename"),
    [
        pytest.param(
            "meta/esc50.csv",
            "filename,fold,target,category,esc10,src_file,take",
            "a.wav,2,0,dog,True,77,A",
            "audio/a.wav",
            id="ESC-50",
        ),
        pytest.param(
            "metadata/UrbanSound8K.csv",
            "slice_file_name,fsID,start,end,salience,fold,classID,class",
            "a.wav,77,0.0,0.3,1,2,3,dog",
            "audio/fold2/a.wav",
            id="UrbanSound8K",
        ),
    ],
)
@pytest.mark.parametrize("source_type", ["directory", "metadata file"])
def test_read_source_reads_published_layout(
    tmp_path, metadata_filename, header, row, audio_filename, source_type
):
    audio_path = write_audio(tmp_path / audio_filename)
    metadata_path = write_lines(tmp_path / metadata_filename, [header, row])

    corpus = read_corpus(tmp_path if source_type == "directory" else metadata_path)

    [recording] = corpus.recordings
    assert recording.path == audio_path
    assert recording.scene == "dog"
    assert recording.identifier == "77"
    assert list(corpus.folds) == ["fold2"]
