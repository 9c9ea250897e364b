"""A recording's timeline for other tools."""

import re
from collections.abc import Iterable

from earmark.evaluation.spreadsheet import csv_text
from earmark.systems.model import Verdict

# The endings by which each tool knows its files.
ENDINGS = {"audacity": ".labels.txt", "raven": ".Table.1.selections.txt"}
RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Annotation", "Probability"),
)


def audacity_labels(verdicts: Iterable[Verdict]) -> str:
    return "".join(f"{v['start']:.6f}\t{v['stop']:.6f}\t{_one_line(v)}\n" for v in verdicts)


def raven_table(verdicts: Iterable[Verdict], rate: int) -> str:
    rows = (
        [n, "Spectrogram 1", 1, v["start"], v["stop"], 0, rate / 2, _one_line(v), v["probability"]]
        for n, v in enumerate(verdicts, 1)
    )
    return csv_text([RAVEN_COLUMNS, *rows], delimiter="\t")


def _one_line(verdict: Verdict) -> str:
    return re.sub(r"[\t\r\n]", " ", verdict["scene_label"])
