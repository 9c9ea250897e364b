"""Catch the mistake that sank the 2017 submission: training views better than new audio's."""

from statistics import mean

from earmark.evaluation.record import Record

MARGIN = 0.04


def agreement_figures(record: Record) -> tuple[float, float] | None:
    """Node agreement in the best training view and in its audit, averaged over the folds.

    Both are of the same clips under the same label trees, so only a leak sets them apart, however
    few or hard the test locations are. The first release had no audit, so its test clips stand in.
    """
    folds = [(max(s.views), s.audit or s.test) for s in record.agreement.values() if s.test]
    if not folds:
        return None
    return mean(view for view, _ in folds), mean(unseen for _, unseen in folds)


def objection(record: Record) -> str | None:
    figures = agreement_figures(record)
    if figures is None or figures[0] - figures[1] <= MARGIN:
        return None
    return (
        f"{record.title} trained on embeddings that are better than new audio will get: "
        f"{figures[0]:.1%} of a training view's votes are right, and {figures[1]:.1%} of those of "
        f"trees that never saw the location (the margin is {MARGIN * 100:g} points). Check that "
        "glte.views has no 'clip'."
    )
