"""Sequences of commands that would report a false score on meaningless labels."""

import json
import shutil
import zipfile

import pytest
from ruamel.yaml import YAML

from earmark.errors import CorpusError
from earmark.evaluation.scores import Predictions
from earmark.files import read_json
from helpers.cli import read_comparison_rows, read_comparisons, read_lineage, run_cli
from helpers.meaningless import CHANCE, SYSTEM, parse_site, train, write_sites
from helpers.plots import record_figures
from helpers.project import AUTHOR, read_stored_corpus, set_params, write_decisions
from helpers.runs import list_system_runs
from helpers.templates import MEANINGLESS_SITES


@pytest.fixture
def root(get_template, enter_copy):
    return enter_copy(get_template("meaningless"))


def read_metrics(root):
    return read_json(root / "results" / SYSTEM / "metrics.json")


def read_predictions(root):
    return Predictions.read(root / "results" / SYSTEM / "predictions.csv")


def evaluate(*arguments):
    return json.loads(run_cli("evaluate", *arguments, "--json"))


def rename_scene(root, old_name, new_name):
    recordings = read_stored_corpus(root).recordings
    rows = [f"{r.filename},{new_name}," for r in recordings if r.scene == old_name]
    run_cli("data", "relabel", write_decisions(root, *rows), "--new-scene", new_name)


def test_add_applies_the_stored_location_pattern(root, tmp_path):
    run_cli("data", "add", write_sites(tmp_path / "more", MEANINGLESS_SITES, [5, 6]))
    train(root)

    assert {r.identifier for r in read_stored_corpus(root).recordings} == {
        f"site{site}" for site in MEANINGLESS_SITES
    }
    assert read_metrics(root)["accuracy"] == pytest.approx(CHANCE, abs=0.1)


def test_evaluation_set_is_read_with_the_stored_location_pattern(root, tmp_path):
    with pytest.raises(CorpusError, match="site0, site1, site2"):
        run_cli("data", "use", "--eval", write_sites(tmp_path / "later", range(3), [5]))


def test_export_applies_the_stored_location_pattern(root, tmp_path, monkeypatch):
    run_cli("export", f"{SYSTEM}/1", tmp_path / "export")
    monkeypatch.chdir(tmp_path)

    report = evaluate("export", "--on", write_sites(tmp_path / "test", [0, 1, 2, 300, 301], [5]))

    assert sorted(map(parse_site, report["trained_on"])) == [0, 1, 2]


@pytest.mark.parametrize("situation", ["outside the project", "after a change of corpus"])
def test_evaluate_excludes_reencoded_training_audio(root, tmp_path, monkeypatch, situation):
    source = write_sites(tmp_path / "test", range(12), [0], suffix=".ogg")
    for path in list(source.glob("*/*.ogg")):
        path.rename(path.with_stem(str(parse_site(path.name))))
    write_sites(source, [300, 301, 302], [0])
    reference = f"{SYSTEM}/1"
    if situation == "outside the project":
        run_cli("export", reference, tmp_path / "export")
        reference = "export"
        monkeypatch.chdir(tmp_path)
    else:
        run_cli("data", "use", write_sites(tmp_path / "other", range(400, 412), [0]))

    report = evaluate(reference, "--on", source)

    assert len(report["trained_on"]) == 12
    assert report["files"] == 3


def test_every_output_gives_the_imported_score_after_mistakes_are_dropped(root, tmp_path):
    original = read_predictions(root)
    wrong_files = original.filename[~original.correct].tolist()
    run_cli("data", "relabel", write_decisions(root, *(f"{name},,drop" for name in wrong_files)))
    run_cli("data", "use", "--eval", write_sites(tmp_path / "later", range(300, 303), [0]))
    set_params(root, {"submission.authors": [AUTHOR]})

    with record_figures() as figures:
        train(root)

    metrics = read_metrics(root)
    imported = metrics["imported_accuracy"]
    assert imported == pytest.approx(original.mean(original.correct), abs=0.1)
    assert metrics["accuracy"] > imported + 0.2
    assert metrics["dropped_clips"] == len(wrong_files)
    index = read_json(root / "work/index.json")
    trained = {index["clips"]["filename"][i] for s in index["splits"].values() for i in s["train"]}
    assert trained.isdisjoint(wrong_files)

    outputs = {
        "promote": run_cli("promote", SYSTEM),
        "compare": run_cli("compare"),
        "per class": run_cli("compare", "--per-class"),
        "review": run_cli("review"),
        "submit": run_cli("submit"),
        "description": list_system_runs(root)[0].data.tags["mlflow.note.content"],
        "plot": figures["confusion.png"].get_suptitle(),
    }
    for name, text in outputs.items():
        assert f"{100 * imported:.1f}" in text, name
        assert f"{len(wrong_files)} dropped" in text, name
    assert read_comparison_rows()[0]["imported_accuracy"] == imported
    lineage = read_lineage(f"{SYSTEM}@submission")
    assert lineage["imported_accuracy"] == pytest.approx(imported, abs=1e-4)
    assert lineage["tags"]["imported_accuracy"] == f"{imported:.4f}"
    with zipfile.ZipFile(root / "submission/Test_Lab_task1.zip") as archive:
        meta = YAML().load(archive.read("task1/Test_Lab_task1_1/Test_Lab_task1_1.meta.yaml"))
    assert meta["results"]["development_dataset"]["as_imported"] == {
        "accuracy": round(100 * imported, 2),
        "relabelled_clips": 0,
        "dropped_clips": len(wrong_files),
    }


def test_imported_score_uses_the_original_labels_of_relabelled_clips(root):
    original = read_predictions(root)
    pairs = zip(original.filename, original.predicted, strict=True)
    run_cli(
        "data", "relabel", write_decisions(root, *(f"{name},{scene}," for name, scene in pairs))
    )

    train(root)

    clips = read_predictions(root)
    assert clips.filename.tolist() == original.filename.tolist()
    metrics = read_metrics(root)
    expected = original.mean(clips.predicted == original.scene_label)
    assert metrics["imported_accuracy"] == pytest.approx(expected)
    assert metrics["relabelled_clips"] == sum(~original.correct)


def test_added_files_follow_a_location_whose_files_were_all_dropped(root, tmp_path):
    corpus = read_stored_corpus(root)
    [fold] = [name for name, split in corpus.folds.items() if "bus/site0x0.wav" in split.test]
    run_cli("data", "relabel", write_decisions(root, "site0x0.wav,,drop", "site0x1.wav,,drop"))

    run_cli("data", "add", write_sites(tmp_path / "more", [0], [5]))

    corpus = read_stored_corpus(root)
    assert "bus/site0x5.wav" in corpus.folds[fold].test
    assert len(corpus.withheld.recordings) == 2


def test_versions_compares_runs_with_the_same_params(mislabelled_project):
    root = mislabelled_project
    set_params(root, {"modulation.max_landmarks": 1})
    train(root)
    run_cli("compare")
    set_params(root, {"modulation.max_landmarks": 4000})
    run_cli("data", "relabel", write_decisions(root, "s1_p0_c0.wav,,drop"))
    train(root)

    [comparison] = read_comparisons("--versions")
    _, second = comparison["systems"]
    assert second["differing_params"] == {}
    assert not second["behind_best"]["is_real"]

    set_params(root, {"modulation.ridge": 0.2})
    train(root)
    assert "(ridge=0.2)" in run_cli("compare", "--versions")


def test_renamed_scene_is_the_same_scene(root, tmp_path):
    source = write_sites(tmp_path / "later", range(300, 312), [0])
    run_cli("data", "use", "--eval", source)
    expected_accuracy = read_metrics(root)["accuracy"]
    rename_scene(root, "bus", "coach")

    train(root)

    assert read_metrics(root)["accuracy"] == expected_accuracy
    assert "imported_accuracy" not in read_metrics(root)
    assert "are level" in run_cli("compare", "--versions")
    assert "\tbus\t" not in (root / "data/evaluation/meta.csv").read_text()
    run_cli("promote", SYSTEM)
    shutil.copytree(source, tmp_path / "renamed")
    (tmp_path / "renamed/bus").rename(tmp_path / "renamed/coach")
    for directory in (source, tmp_path / "renamed"):
        report = evaluate(f"{SYSTEM}/1", f"{SYSTEM}/2", "--on", directory)
        assert report["files"] == 12
        assert report["models"][0]["confusion"] == report["models"][1]["confusion"]
