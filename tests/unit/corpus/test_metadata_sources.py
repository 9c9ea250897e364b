"""Reading a corpus from a metadata file: its selection, its folds, its labels and its limits."""

import pytest

from earmark.corpus.recordings import MAX_FOLDS, MAX_SCENES
from earmark.errors import CorpusError, LimitError, MetadataError
from helpers.audio import write_audio, write_silent_video
from helpers.corpus_checks import read_corpus, run_data_check, write_lines

STEMS = ["park0", "park1", "park2", "park3", "tram0", "tram1", "tram2", "tram3"]


def get_scene(stem):
    return stem[:4]


def write_metadata(directory, rows):
    return write_lines(directory / "a.csv", ["filename,label,fold", *rows])


@pytest.fixture
def scene_directories(tmp_path):
    for stem in STEMS:
        write_audio(tmp_path / get_scene(stem) / f"{stem}.wav")
    return tmp_path


@pytest.mark.parametrize(
    ("header", "row_template"),
    [
        ("filename,label,split", "{stem}.wav,{scene},{subset}"),
        ("filename,label,Set", "{stem}.wav,{scene},{subset}"),
        ("filename,label,subset", "{stem}.wav,{scene},{subset}"),
        ("", "{stem}.wav,{scene},{subset}"),
        ("", "{stem}.wav\t{subset}\t{scene}"),
        ("", "{stem}.wav,{scene},place{stem},{subset}"),
    ],
)
def test_data_check_makes_one_fold_from_split_column(tmp_path, header, row_template):
    subsets = ["train", "Val", "train", "TEST"] * 2
    lines = [header]
    for stem, subset in zip(STEMS, subsets, strict=True):
        write_audio(tmp_path / f"{stem}.wav")
        lines.append(row_template.format(stem=stem, scene=get_scene(stem), subset=subset))

    summary = run_data_check(write_lines(tmp_path / "a.csv", lines))

    assert summary["folds"] == {"fold1": 2}
    assert summary["locations"] == 8


@pytest.mark.parametrize(
    ("fold", "options"),
    [("train", {}), ("test", {"is_evaluation": True}), ("val", {"new_folds": True})],
)
def test_read_source_ignores_unneeded_fold_column(tmp_path, fold, options):
    metadata_path = write_metadata(tmp_path, [f"a.wav,bus,{fold}"])

    assert read_corpus(metadata_path, **options).folds == {}


@pytest.mark.parametrize(
    ("rows", "pattern"),
    [
        (["a.wav,bus,1", "b.wav,park,"], "line 3.*fold ''"),
        (["a.wav,bus,train", "b.wav,bus,val", "c.wav,bus,test"], "line 3.*fold 'val'"),
    ],
)
def test_read_source_rejects_invalid_fold(tmp_path, rows, pattern):
    with pytest.raises(MetadataError, match=pattern):
        read_corpus(write_metadata(tmp_path, rows))


def test_read_source_rejects_conflicting_rows(tmp_path):
    metadata_path = write_metadata(tmp_path, ["a.wav,bus,1", "./a.wav,park,1"])

    with pytest.raises(MetadataError, match="lines 2 and 3"):
        read_corpus(metadata_path)


def test_read_source_rejects_row_without_label(tmp_path):
    metadata_path = write_metadata(tmp_path, ["a.wav,bus,1", "b.wav,,2"])

    with pytest.raises(CorpusError, match=r"b\.wav.*--label-column"):
        read_corpus(metadata_path)


@pytest.mark.parametrize(
    ("rows", "label_pattern"),
    [
        (['park0.wav,,,"park,rain"', "park1.wav,,,park"], "park,rain"),
        (["park0.wav,,,park;rain", "park1.wav,,,tram;rain"], "park;rain"),
        (["park0.wav,,,\"['park', 'rain']\""], "'park', 'rain'"),
    ],
)
def test_read_source_rejects_multiple_labels(tmp_path, rows, label_pattern):
    metadata_path = write_lines(tmp_path / "a.csv", ["file,start,end,label", *rows])

    with pytest.raises(MetadataError, match=rf"line 2.*park0\.wav.*{label_pattern}"):
        read_corpus(metadata_path)


def test_read_source_rejects_too_many_scenes(tmp_path):
    rows = [f"{index}.wav,s{index},1" for index in range(MAX_SCENES + 1)]

    with pytest.raises(LimitError, match="201 scenes"):
        read_corpus(write_metadata(tmp_path, rows))


def test_read_source_rejects_too_many_folds(tmp_path):
    rows = [f"{index}.wav,bus,{index}" for index in range(MAX_FOLDS + 1)]

    with pytest.raises(LimitError, match="51 folds"):
        read_corpus(write_metadata(tmp_path, rows))


def test_data_check_skips_and_reports_unrelated_tables_and_silent_video(scene_directories):
    write_lines(scene_directories / "meta.csv", ["file,size", "photo.jpg,3"])
    (scene_directories / "weather.csv").write_text("day;°C\n1;4\n", encoding="latin-1")
    write_silent_video(scene_directories / "park/film.mp4")

    summary = run_data_check(scene_directories)

    assert summary["files"] == 8
    assert "meta.csv, weather.csv" in summary["notes"][0]
    assert "1 files hold no audio: park/film.mp4" in summary["notes"][1]


def test_data_check_rejects_undecodable_table_that_lists_audio(scene_directories):
    write_lines(scene_directories / "meta.csv", ["file,size", "photo.jpg,3"])
    table_path = scene_directories / "weather.csv"
    table_path.write_text("file;label\npark0.wav;café\n", encoding="latin-1")

    with pytest.raises(MetadataError, match=r"weather\.csv.*UTF-8"):
        run_data_check(scene_directories)
