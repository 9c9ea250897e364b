"""The look that all pictures share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

BLUE, RED, GREY = "#2166ac", "#d6202a", "#8a8a8a"
LONGEST_NAME = 36
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label may hold dollar signs
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def picture(path: Path, title: str, width: float, height: float) -> Iterator[Figure]:
    """A figure of so many inches, saved on leaving."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(width, height), layout="constrained")
        figure.suptitle(title, fontweight="bold")
        yield figure
        figure.savefig(path, dpi=110, bbox_inches="tight")


def short(name: str) -> str:
    """Cut a long name in the middle, as names tend to differ at their ends."""
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"
