"""Reading scenes and folds from a directory tree without a metadata file."""

import pytest

from earmark.errors import CorpusError
from helpers.audio import write_audio
from helpers.corpus_checks import read_corpus


def write_tree(root, directories):
    """Write `1.wav` in each of `directories`."""
    for directory in directories:
        write_audio(root / directory / "1.wav")


def get_labelled_filenames(corpus):
    return [(recording.filename, recording.scene) for recording in corpus.recordings]


def test_read_source_takes_scenes_from_directories_and_ignores_other_files(tmp_path):
    for filename in ("set/bus/1.WAV", "set/café/1.WAV", "set/café/day 2/1.flac"):
        write_audio(tmp_path / filename)
    for filename in ("set/bus/._1.WAV", "set/.DS_Store", "set/bus/notes.txt", "__MACOSX/set/1.wav"):
        path = tmp_path / filename
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    assert get_labelled_filenames(read_corpus(tmp_path)) == [
        ("set/bus/1.WAV", "bus"),
        ("set/café/1.WAV", "café"),
        ("set/café/day 2/1.flac", "café"),
    ]


@pytest.mark.parametrize(
    ("split_directories", "test_directory_by_fold"),
    [
        (["Train", "Test"], {"fold1": "Test"}),
        (["fold_1", "fold_2"], {"fold1": "fold_1", "fold2": "fold_2"}),
    ],
)
def test_read_source_takes_folds_from_split_directories(
    tmp_path, split_directories, test_directory_by_fold
):
    for directory in split_directories:
        write_tree(tmp_path / directory, ["bus", "train"])

    corpus = read_corpus(tmp_path)

    assert corpus.scenes == ["bus", "train"]
    expected = {
        fold: {f"{directory}/bus/1.wav", f"{directory}/train/1.wav"}
        for fold, directory in test_directory_by_fold.items()
    }
    assert {fold: split.test for fold, split in corpus.folds.items()} == expected


@pytest.mark.parametrize(
    ("directories", "reported_splits"),
    [
        (["train/bus", "train/park", "test"], "test, train"),
        (["train/bus", "test/bus", "extra/bus"], "test, train"),
        (["fold1", "fold2"], "fold1, fold2"),
    ],
)
def test_read_source_rejects_split_directories_that_are_not_folds(
    tmp_path, directories, reported_splits
):
    write_tree(tmp_path, directories)

    with pytest.raises(CorpusError, match=f"{reported_splits}.*--eval"):
        read_corpus(tmp_path)


def test_read_source_pools_split_directories_with_new_folds(tmp_path):
    write_tree(tmp_path, ["train/bus", "val/bus", "test/car"])

    corpus = read_corpus(tmp_path, new_folds=True)

    assert corpus.scenes == ["bus", "car"]
    assert corpus.folds == {}


def test_read_source_treats_lone_train_directory_as_scene(tmp_path):
    write_tree(tmp_path, ["train/oslo", "bus/oslo"])

    assert read_corpus(tmp_path).scenes == ["bus", "train"]


def test_read_source_rejects_names_that_differ_only_in_unicode_normalisation(tmp_path):
    write_tree(tmp_path, ["caf\u00e9", "cafe\u0301"])

    with pytest.raises(CorpusError, match="caf\u00e9/1\\.wav"):
        read_corpus(tmp_path)


def test_read_source_follows_symlinks_but_not_cycles(tmp_path):
    write_tree(tmp_path, ["set/bus", "elsewhere"])
    (tmp_path / "set/park").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/bus/up").symlink_to("..")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "set")

    corpus = read_corpus(tmp_path / "set")

    assert get_labelled_filenames(corpus) == [("bus/1.wav", "bus"), ("park/1.wav", "park")]
    assert [recording.identifier for recording in corpus.recordings] == ["", ""]
