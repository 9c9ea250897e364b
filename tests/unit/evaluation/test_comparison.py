"""Ranking runs, and rendering the ranking as a table."""

import pytest

from earmark.evaluation.comparison import compare
from earmark.evaluation.tables import render
from helpers.records import SPECIAL_LABELS, make_scored_run


@pytest.fixture(scope="module")
def comparison():
    """Two seeds of one system, a system of similar accuracy, and a much less accurate one."""
    runs = [
        make_scored_run("cnn", accuracy=0.9),
        make_scored_run("cnn", accuracy=0.9, seed=1),
        make_scored_run("acnn", accuracy=0.89, seed=2),
        make_scored_run("cnn", accuracy=0.5, filters=1),
    ]
    [comparison] = compare(runs)
    return comparison


def test_compare_merges_runs_that_differ_only_in_seed(comparison):
    assert sorted(row.seeds for row in comparison.rows) == [[0], [0, 1], [2]]


def test_compare_marks_only_a_large_difference_as_significant(comparison):
    _, similar_row, worst_row = comparison.rows

    assert not similar_row.behind_best.is_real
    assert worst_row.behind_best.is_real


def test_compare_separates_runs_on_different_corpora():
    runs = [
        make_scored_run("cnn", accuracy=0.9),
        make_scored_run("acnn", accuracy=0.5, corpus_hash="other"),
    ]

    assert [len(comparison.rows) for comparison in compare(runs)] == [1, 1]


def test_render_reports_a_significant_difference(comparison):
    text = render(comparison, "text", per_class=False, with_runs=False)

    assert "leads CNN (filters=1) by" in text
    assert text.endswith("the lead is real.")


def test_render_reports_a_tie():
    [comparison] = compare([make_scored_run("cnn"), make_scored_run("acnn")])

    text = render(comparison, "text", per_class=False, with_runs=False)

    assert text.endswith("CNN and ACNN are level.")


@pytest.mark.parametrize(
    ("style", "expected_cells"),
    [
        ("text", SPECIAL_LABELS),
        ("markdown", [r"a\_b\&c", r"\<b\>", r"a\|b", "=1+1", "cafe/restaurant"]),
        ("latex", [r"a\_b\&c", r"\textless{}b\textgreater{}", r"\$x\textasciicircum{}\{\$"]),
    ],
)
def test_render_escapes_labels(style, expected_cells):
    [comparison] = compare([make_scored_run()])

    text = render(comparison, style, per_class=True, with_runs=False)

    for cell in expected_cells:
        assert cell in text
