"""Published accuracies, which are shown only beside runs on an official corpus."""

import numpy as np
import pytest

from earmark.evaluation.comparison import compare
from earmark.evaluation.published import published_for
from earmark.evaluation.tables import render
from helpers.records import SPECIAL_LABELS, make_scored_run


@pytest.fixture
def official_run():
    """A run whose corpus has the clip, scene and fold counts of DCASE 2017, and one label of it."""
    run = make_scored_run()
    run.record.corpus.clips = 4680
    run.record.corpus.scenes = SPECIAL_LABELS + list("defghijkl")
    return run


def test_published_for_returns_nothing_for_another_corpus():
    assert published_for(make_scored_run().record.corpus) == []


def test_published_for_returns_nothing_for_a_synthetic_corpus(official_run):
    corpus = official_run.record.corpus
    corpus.is_synthetic = True

    assert published_for(corpus) == []


@pytest.mark.parametrize("title", ["CNN", "ACNN", "Baseline 2017"])
def test_published_accuracy_is_the_mean_of_its_scene_accuracies(official_run, title):
    results = {result.title: result for result in published_for(official_run.record.corpus)}
    result = results[title]

    assert np.mean(result.scene_accuracy) == pytest.approx(result.accuracy, abs=0.06)


@pytest.mark.parametrize("per_class", [False, True])
def test_render_includes_published_accuracies_for_an_official_corpus(official_run, per_class):
    [comparison] = compare([official_run])

    text = render(comparison, "text", per_class=per_class, with_runs=False)

    assert "CNN (published)" in text
    assert "83.8" in text
