"""Scene labels in MLflow's metric names and model descriptions."""

from earmark.registry.naming import description, metric_name
from helpers.records import METRIC_LABELS, make_scored_run


def test_description_escapes_markup_in_labels():
    assert r"\<b\>" in description(make_scored_run().record)


def test_metric_name_is_distinct_for_distinct_labels():
    names = {metric_name("scene_accuracy", label) for label in METRIC_LABELS}

    assert len(names) == len(METRIC_LABELS)


def test_metric_name_keeps_a_slash_between_words():
    assert metric_name("scene_accuracy", "cafe/restaurant") == "scene_accuracy/cafe/restaurant"
