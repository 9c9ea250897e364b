"""Tables and sentences as plain text, Markdown or LaTeX, in which users' text stays text."""

import re
from collections.abc import Sequence
from typing import Literal

from tabulate import tabulate

Style = Literal["text", "markdown", "latex"]

_TABLE_FORMATS = {"text": "simple", "markdown": "pipe", "latex": "latex_raw"}
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
}


def escape(text: str, style: Style) -> str:
    if style == "markdown":
        return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", text)
    return text.translate(str.maketrans(_LATEX)) if style == "latex" else text


def table(rows: Sequence[Sequence[str]], style: Style) -> str:
    """The first row is the header. Columns with nothing under their header are left out."""
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    header, *body = ([escape(cell, style) for cell in row] for row in zip(*columns, strict=True))
    is_figure = [all(re.match(r"[\d±]|$", cell) for cell in column[1:]) for column in columns]
    align = ["left", *("right" if figure else "left" for figure in is_figure[1:])]
    return tabulate(body, header, _TABLE_FORMATS[style], disable_numparse=True, colalign=align)
