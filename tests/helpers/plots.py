"""Inspect what a plot shows, through the Matplotlib objects that were saved."""

from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from matplotlib.figure import Figure


@contextmanager
def record_figures():
    """Yield a dictionary that maps the name of each file that Matplotlib saves to its figure."""
    figures = {}
    original_savefig = Figure.savefig

    def save_and_record(figure, path, **options):
        original_savefig(figure, path, **options)
        figures[Path(path).name.removeprefix(".draft-")] = figure

    with patch.object(Figure, "savefig", save_and_record):
        yield figures
