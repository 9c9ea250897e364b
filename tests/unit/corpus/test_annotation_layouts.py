"""Annotations as other tools write them: each is read, or is named in an error."""

import json
from itertools import product
from random import Random

import pytest

from earmark.errors import CorpusError, MetadataError, UsageError
from earmark.evaluation.spreadsheet import csv_text
from earmark.evaluation.timelines import ENDINGS, audacity_labels, raven_table
from helpers.audio import make_noise, write_audio
from helpers.cli import run_cli
from helpers.corpus_checks import read_corpus, run_data_check, write_lines

SCENES = ("park", "tram")
SITES = ("bergen", "lund", "oslo")
RAVEN_HEADER = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)"
SPAN = (0.5, 1.5)


def write_takes(directory, pattern="take{index}.wav", count=6):
    """Write 2 s files, and return each one's relative path and scene. Sites change slowest."""
    takes = []
    for index in range(count):
        scene = SCENES[index % 2]
        filename = pattern.format(index=index, scene=scene, site=SITES[index // 2 % 3])
        write_audio(directory / filename, make_noise(2, seed=index))
        takes.append((filename, scene))
    return takes


def write_listing(path, takes, header="filename,label", row="{filename},{scene}"):
    return write_lines(path, [header, *(row.format(filename=f, scene=s) for f, s in takes)])


def write_tracks(directory, takes, ending=".txt", lines=("0.5\t1.5\t{scene}",)):
    for filename, scene in takes:
        path = directory / (filename.removesuffix(".wav") + ending)
        write_lines(path, [line.format(scene=scene, filename=filename) for line in lines])


def list_spans(source, **options):
    return [(r.origin, r.scene, r.span) for r in read_corpus(source, **options).recordings]


def expect_spans(takes):
    return sorted((filename, scene, SPAN) for filename, scene in takes)


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("start,stop", "0.5,1.5"),
        ("onset_s,offset_s", "0.5,1.5"),
        ("OFFSET,DURATION", "0.5,1"),
        ("Start (s),Length", "0.5,1"),
        ("t_begin,t_end", "0.5,1.5"),
        ("startTime,endTime,duration", "0.5,1.5,2"),
        ("start_ms,duration_ms", "500,1000"),
        ("from,to", "0:00.5,0:01.5"),
    ],
)
def test_span_columns_are_found_under_their_usual_names(tmp_path, header, times):
    takes = write_takes(tmp_path)
    write_listing(
        tmp_path / "a.csv", takes, f"file,label,{header}", f"{{filename}},{{scene}},{times}"
    )
    assert list_spans(tmp_path) == expect_spans(takes)


def test_span_columns_with_other_names_need_their_options(tmp_path):
    takes = write_takes(tmp_path)
    header = "file,label,cue_sec,hold_sec"
    path = write_listing(tmp_path / "a.csv", takes, header, "{filename},{scene},0.5,1")
    with pytest.raises(MetadataError, match=r"'cue_sec', 'hold_sec'.*--start-column"):
        read_corpus(path)

    def check(*options):
        return json.loads(run_cli("data", "check", path, "--json", *options))

    assert check("--start-column", "cue_sec", "--duration-column", "hold_sec")["seconds"] == 6
    assert check("--start-column", "cue_sec", "--end-column", "hold_sec")["seconds"] == 3
    assert check("--ignore-column", "cue_sec", "--ignore-column", "hold_sec")["seconds"] == 12


def test_duration_without_a_start_must_be_the_whole_files(tmp_path):
    takes = write_takes(tmp_path)
    header = "file,label,duration,time,sample_rate"
    path = write_listing(tmp_path / "a.csv", takes, header, "{filename},{scene},2.0,14:30,8000")
    assert [recording.span for recording in read_corpus(path).recordings] == [None] * 6
    write_listing(path, takes, header, "{filename},{scene},0.5,14:30,8000")
    with pytest.raises(MetadataError, match=r"line 2: 'duration' is 0\.5 s.*--start-column"):
        read_corpus(path)


@pytest.mark.parametrize(
    ("track_directory", "ending", "lines"),
    [
        (
            ".",
            ".BirdNET.selection.table.txt",
            [f"{RAVEN_HEADER}\tCommon Name", "1\tS\t1\t.5\t1.5\t{scene}"],
        ),
        (".", ".BirdNET.results.csv", ["Start (s),End (s),Common name", "0.5,1.5,{scene}"]),
        (".", ".BirdNET.results.txt", ["0.5\t1.5\t{scene}\t0.93"]),
        (".", ".txt", ['"0.5"\t"1.5"\t"{scene}"']),
        (".", ".lab", ["0.5 1.5 {scene}"]),
        (
            "annotations",
            ".Table.1.selections.txt",
            [f"{RAVEN_HEADER}\tSpecies", "1\tS\t1\t.5\t1.5\t{scene}"],
        ),
        ("labels", "_labels.txt", ["0.5\t1.5\t{scene}"]),
    ],
)
def test_tracks_are_found_by_their_audios_name(tmp_path, track_directory, ending, lines):
    takes = write_takes(tmp_path)
    write_tracks(tmp_path / track_directory, takes, ending, lines)
    assert list_spans(tmp_path) == expect_spans(takes)


@pytest.mark.parametrize("source", [".", "tables/night.txt"])
def test_raven_table_of_a_file_sequence_uses_file_offsets(tmp_path, source):
    takes = write_takes(tmp_path, "audio/take{index}.wav")
    lines = [f"{RAVEN_HEADER}\tBegin Path\tFile Offset (s)\tAnnotation"]
    for index, (_, scene) in enumerate(takes):
        times = f"{2 * index + 0.5}\t{2 * index + 1.5}"
        lines.append(f"{index}\tS\t1\t{times}\tD:\\survey\\take{index}.wav\t0.5\t{scene}")
    write_lines(tmp_path / "tables/night.txt", lines)
    assert list_spans(tmp_path / source) == expect_spans(takes)


@pytest.mark.parametrize(
    ("name", "lines", "expected"),
    [
        ("other.txt", ["0.5\t1.5\tpark"], r"other\.txt matches no audio.*--ignore-file"),
        ("take0_2.txt", ["0.5\t1.5\tpark"], r"take0_2\.txt matches no audio"),
        ("take0.txt", ["0.5\t1\t1.0\tpark"], "4 columns"),
        ("take0.txt", ["#DIV/0!\t1\tbus", "0\t1\tpark", "1\t2\ttram"], "line 1.*two times"),
        (
            "take0.txt",
            [f"{RAVEN_HEADER}\tCall Type", "1\tS\t1\t0\t1\tpark"],
            "'Call Type'.*--label",
        ),
        ("take0.txt", [f"{RAVEN_HEADER}\tBegin File", "1\tS\t1"], "line 2"),
        (
            "take0.txt",
            [f"{RAVEN_HEADER}\tBegin File", "1\tS\t1\t0\t1\ttake0.wav", "2\tS\t1\t2\t3\ttake1.wav"],
            "several audio files",
        ),
        ("take0.TextGrid", ["xmin = 0"], r"take0\.TextGrid.*--ignore-file"),
        ("take0.json", ['[{"start": 0, "end": 1}]'], r"take0\.json"),
        ("labels.json", ['{"take0.wav": "park"}'], r"labels\.json"),
    ],
)
def test_annotation_that_cannot_be_used_is_named(tmp_path, name, lines, expected):
    write_takes(tmp_path)
    write_lines(tmp_path / name, lines)
    with pytest.raises(MetadataError, match=expected):
        read_corpus(tmp_path)


def test_label_column_that_nothing_has_is_an_error(tmp_path):
    takes = write_takes(tmp_path, "{scene}/take{index}.wav")
    with pytest.raises(UsageError, match="--label-column 'Species'"):
        read_corpus(tmp_path, columns={"scene": "Species"})
    write_tracks(tmp_path, takes, lines=[f"{RAVEN_HEADER}\tAnnotation", "1\tS\t1\t0\t1\t{scene}"])
    with pytest.raises(MetadataError, match="'Species' for --label-column"):
        read_corpus(tmp_path, columns={"scene": "Species"})


def test_blank_label_takes_its_directory_only_if_all_are_blank(tmp_path):
    takes = write_takes(tmp_path, "audio/{scene}/take{index}.wav")
    write_tracks(tmp_path, takes, lines=["0.5\t1.5\t"])
    assert list_spans(tmp_path) == expect_spans(takes)

    write_tracks(tmp_path, takes[:1], lines=["0.5\t1.5\t{scene}", "1.5\t2\t"])
    corpus = read_corpus(tmp_path)
    assert len(corpus.recordings) == 1
    assert any("6 spans have no label" in note for note in corpus.notes)


def test_few_tracks_in_a_tree_need_a_choice(tmp_path):
    takes = write_takes(tmp_path, "{scene}/take{index}.wav")
    write_tracks(tmp_path, takes[:2])
    with pytest.raises(MetadataError, match=r"2 of 6.*--spans-only.*--ignore-file"):
        read_corpus(tmp_path)
    assert list_spans(tmp_path, spans_only=True) == expect_spans(takes[:2])
    assert len(read_corpus(tmp_path, ignored_files=["*.txt"]).recordings) == 6


def annotate(directory, takes, kind):
    """Give the takes their scenes by `kind`: directories, tracks, or one or many listings."""
    if kind == "tracks":
        write_tracks(directory, takes)
    elif kind == "listing":
        write_listing(directory / "labels.csv", takes)
    elif kind == "jsonl":
        records = [json.dumps({"file_name": name, "label": scene}) for name, scene in takes]
        write_lines(directory / "metadata.jsonl", records)
    elif kind == "nested listings":
        for top in {filename.split("/")[0] for filename, _ in takes}:
            own = [(f.partition("/")[2], s) for f, s in takes if f.startswith(f"{top}/")]
            write_listing(directory / top / "metadata.csv", own, "file_name,label")


KINDS = ["directories", "tracks", "listing", "jsonl", "nested listings"]


@pytest.mark.parametrize("kind", KINDS)
def test_split_and_location_directories_mean_the_same_for_every_kind_of_label(tmp_path, kind):
    takes = []
    for split, site, scene in product(["train", "validation", "test"], SITES, SCENES):
        filename = f"{split}/{scene}/{split}_{site}/a.wav"
        write_audio(tmp_path / filename, make_noise(2))
        takes.append((filename, scene))
    annotate(tmp_path, takes, kind)

    corpus = read_corpus(tmp_path)

    assert corpus.scenes == list(SCENES)
    assert {filename.split("/")[0] for filename in corpus.folds["fold1"].test} == {"test"}
    assert len(corpus.folds["fold1"].train) == 12
    assert all(r.identifier == "/".join(r.filename.split("/")[1:3]) for r in corpus.recordings)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_site_directories_are_locations_and_never_scenes(tmp_path, kind):
    annotate(tmp_path, write_takes(tmp_path, "{site}/take{index}.wav", count=12), kind)
    corpus = read_corpus(tmp_path)
    assert corpus.scenes == list(SCENES)
    assert all(r.filename.startswith(f"{r.identifier}/") for r in corpus.recordings)


def test_directory_with_two_labels_is_rejected(tmp_path):
    write_takes(tmp_path, "{scene}/take{index}.wav")
    write_audio(tmp_path / "park+tram/a.wav")
    with pytest.raises(MetadataError, match=r"park\+tram"):
        read_corpus(tmp_path)


@pytest.mark.parametrize("prefix", ["C:\\Users\\lab\\set\\", "/content/drive/set/", "s3://bucket/"])
def test_paths_from_another_machine_resolve_by_their_suffix(tmp_path, prefix):
    takes = [(f"{scene}/{index}.wav", scene) for scene in SCENES for index in range(3)]
    for filename, _ in takes:
        write_audio(tmp_path / "audio" / filename)
    path = write_listing(tmp_path / "a.csv", [(prefix + name, scene) for name, scene in takes])
    expected = [(tmp_path / "audio" / filename, scene) for filename, scene in takes]
    assert [(r.path, r.scene) for r in read_corpus(path).recordings] == expected

    (tmp_path / "audio/park/0.wav").unlink()  # Its namesake in tram/ must not stand in for it.
    assert sum(recording.path.exists() for recording in read_corpus(path).recordings) == 5


def test_precut_clips_include_one_that_is_shorter_than_its_span(tmp_path):
    takes = write_takes(tmp_path)
    write_audio(tmp_path / "take5.wav", make_noise(1.5, seed=9))
    write_listing(tmp_path / "a.csv", takes, "file,label,start,end", "{filename},{scene},30,32")
    assert run_data_check(tmp_path)["seconds"] == 11.5


@pytest.mark.parametrize("style", ["csv", "audacity", "raven"])
def test_timelines_are_read_back_unchanged(tmp_path, style):
    labels = ["=1+1", "'quoted", 'a "b"', "two  spaces", "-5 dB", "café/bar"]
    verdicts = [
        {"start": index / 4, "stop": index / 4 + 0.5, "scene_label": label, "probability": 0.9}
        for index, label in enumerate(labels)
    ]
    write_audio(tmp_path / "-night.wav", make_noise(2))
    rows = [["-night.wav", *verdict.values()] for verdict in verdicts]
    texts = {
        "csv": csv_text([["filename", *verdicts[0]], *rows]),
        "audacity": audacity_labels(verdicts),
        "raven": raven_table(verdicts, 8000),
    }
    name = f"-night.wav{ENDINGS[style]}" if style in ENDINGS else "timeline.csv"
    write_lines(tmp_path / "labels" / name, [texts[style]])

    spans = sorted((span, scene) for _, scene, span in list_spans(tmp_path))

    assert spans == [((v["start"], v["stop"]), v["scene_label"]) for v in verdicts]


@pytest.mark.parametrize("row", ["Total,6", "TOTAL,", ",Total"])
def test_total_row_is_named(tmp_path, row):
    path = write_listing(tmp_path / "a.csv", write_takes(tmp_path))
    path.write_text(path.read_text() + row)
    with pytest.raises(MetadataError, match=r"(?i)line 8, is a 'total' row"):
        read_corpus(path)


def test_summary_names_columns_channels_and_devices(tmp_path):
    takes = write_takes(tmp_path)
    write_audio(tmp_path / "take0.wav", make_noise(4).reshape(-1, 2))
    header = "file,category,device,weather,start,end"
    write_listing(tmp_path / "a.csv", takes, header, "{filename},{scene},phone,dry,0,1")

    summary = run_data_check(tmp_path)

    assert summary["devices"] == {"phone": 6}
    assert summary["channels"] == {"1": 5, "2": 1}
    notes = " ".join(summary["notes"])
    assert "'category' is the scene" in notes
    assert "Not used: weather" in notes
    assert "1 files have 2 channels" in notes


def add_time_column(rng, directory):
    words = ["start", "Begin", "end", "onset", "stop", "offset", "time", "position", "duration"]
    name = rng.choice(["{}", "{}_s", "call {}", "{} (ms)", "roi_{}_sec", "{}Sample"])
    name = name.format(rng.choice(words))
    header, *rows = (directory / "labels.csv").read_text().splitlines()
    rows = [f"{row},{rng.uniform(0.1, 0.9):.2f}" for row in rows]
    write_lines(directory / "labels.csv", [f"{header},{name}", *rows])
    return name


def add_annotation_file(rng, directory):
    suffix, lines = rng.choice(
        [
            (".txt", ["0.2\t0.9\tbird"]),
            (".selections.txt", [f"{RAVEN_HEADER}\tAnnotation", "1\tS\t1\t0.2\t0.9\tbird"]),
            (".csv", ["onset,offset,label", "0.2,0.9,bird"]),
            (".csv", ["filename,label", "take0.wav,bird"]),
            (".jsonl", ['{"file_name": "take0.wav", "label": "bird"}']),
            (".TextGrid", ["xmin = 0.2"]),
            (".json", ['{"file": "take0.wav", "start": 0.2}']),
        ]
    )
    name = rng.choice(["take0", "take99", "extra"]) + suffix
    write_lines(directory / rng.choice([".", "park", "notes"]) / name, lines)
    return name


@pytest.mark.parametrize("seed", range(150))
def test_added_annotation_never_gives_the_same_corpus_in_silence(tmp_path, seed):
    rng = Random(seed)
    kind = rng.choice(KINDS[:3])
    annotate(tmp_path, write_takes(tmp_path, "{scene}/take{index}.wav"), kind)
    if kind == "tracks":
        (tmp_path / "park/take0.txt").rename(tmp_path / "park/take0_labels.txt")
    original = read_corpus(tmp_path)
    add = rng.choice([add_time_column, add_annotation_file]) if kind == "listing" else None
    name = (add or add_annotation_file)(rng, tmp_path)

    try:
        corpus = read_corpus(tmp_path)
    except CorpusError as error:
        report = str(error)
    else:
        report = (
            " ".join(corpus.notes + corpus.rules)
            if corpus.recordings == original.recordings
            else name
        )
    assert name in report
