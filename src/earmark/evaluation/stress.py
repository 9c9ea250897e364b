"""A system's accuracy under each condition, as a table and a picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.evaluation.canvas import BLUE, GREY, RED, picture, short
from earmark.evaluation.intervals import accuracy_interval
from earmark.evaluation.markup import table
from earmark.evaluation.scores import Predictions

FOOTNOTE = "* Augmentation never uses this kind, or this strength."


@dataclass(frozen=True)
class Outcome:
    name: str
    title: str
    accuracy: float
    interval: tuple[float, float]
    is_untrained: bool

    @classmethod
    def of(
        cls, name: str, title: str, clips: Predictions, correct: np.ndarray, is_untrained: bool
    ) -> Outcome:
        return cls(
            name, title, clips.mean(correct), accuracy_interval(clips, correct), is_untrained
        )

    @property
    def marked(self) -> str:
        return f"{self.title} *" if self.is_untrained else self.title


def stress_table(systems: Mapping[str, Sequence[Outcome]]) -> str:
    cells = [
        {
            o.marked: "{:.1f} ({:.1f} to {:.1f})".format(*100 * np.r_[o.accuracy, o.interval])
            for o in own
        }
        for own in systems.values()
    ]
    titles = dict.fromkeys(title for own in cells for title in own)
    rows = [[title, *(own.get(title, "") for own in cells)] for title in titles]
    return f"{table([['Accuracy % (95% interval)', *systems], *rows], 'text')}\n\n{FOOTNOTE}"


def draw_stress(path: Path, title: str, outcomes: Sequence[Outcome]) -> None:
    with picture(path, title, 7, 1.2 + 0.3 * len(outcomes)) as figure:
        axes = figure.subplots()
        for row, outcome in enumerate(outcomes):
            colour = RED if outcome.is_untrained else BLUE
            axes.hlines(row, *100 * np.array(outcome.interval), color=colour)
            axes.plot(100 * outcome.accuracy, row, "o", color=colour)
        axes.axvline(100 * outcomes[0].accuracy, color=GREY, linestyle=":", zorder=0)
        axes.set_yticks(range(len(outcomes)), [short(outcome.marked) for outcome in outcomes])
        axes.set_xlabel(f"Accuracy in percent, with its 95% interval\n{FOOTNOTE}")
        axes.invert_yaxis()
