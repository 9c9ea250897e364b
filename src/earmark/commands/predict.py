"""Classify files, and write each one's answers as soon as it has been heard."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from tqdm import tqdm

from earmark.audio.given import named_sources, unreadable
from earmark.errors import AudioError, UsageError, some
from earmark.evaluation.spreadsheet import csv_text
from earmark.evaluation.timeline_picture import draw_timeline
from earmark.evaluation.timelines import ENDINGS, audacity_labels, raven_table
from earmark.systems.hearing import Hearing
from earmark.systems.many_files import hear_files
from earmark.systems.model import IS_UNKNOWN, UNKNOWN, Model, Verdict
from earmark.written import replacing_own


@dataclass(frozen=True)
class Options:
    style: str
    timeline: bool
    hop: float | None
    segments: bool
    pictures: bool
    output: Path | None  # the folder for label files and pictures
    unknown: float

    @property
    def has_times(self) -> bool:
        asked = self.timeline, self.hop is not None, self.segments, self.pictures
        return any(asked) or self.style in ENDINGS


def predict(model: Model, paths: Sequence[Path], options: Options) -> int:
    """Returns the number of files that could not be read."""
    files = cast(list[tuple[str, Path]], list(named_sources(paths)))
    least, printer = model.least_familiarity(options.unknown), _Printer(model, files, options)
    failures, narrow = 0, []
    for name, file, heard in _heard(model, files, options.hop):
        if isinstance(heard, AudioError):
            print(unreadable(file, heard), file=sys.stderr)
            failures += 1
            continue
        narrow += [name] if model.lacks_treble(heard) else []
        if options.has_times:
            printer.write(name, file, model.verdicts(heard, least, options.segments))
        else:
            printer.write(name, file, [model.verdict(heard, least)])
    printer.finish()
    if narrow:
        print(
            f"The model was trained on sound up to {model.band / 1000:.1f} kHz, and may do worse "
            f"on files with much less bandwidth: {some(narrow, limit=3)}.",
            file=sys.stderr,
        )
    return failures


def _heard(
    model: Model, files: Sequence[tuple[str, Path]], hop: float | None
) -> Iterator[tuple[str, Path, Hearing | AudioError]]:
    def show(seconds: float) -> None:
        bar.set_postfix_str(f"at {seconds / 60:.0f} min" * (seconds > 60), refresh=False)
        bar.update(0)

    with tqdm(desc="Classifying", total=len(files), unit="file", delay=10, miniters=0) as bar:
        hearings = hear_files(model, [file for _, file in files], hop, show)
        for (name, file), heard in zip(files, hearings, strict=True):
            yield name, file, heard
            bar.update()


class _Printer:
    def __init__(self, model: Model, files: Sequence[tuple[str, Path]], options: Options) -> None:
        if options.style in ENDINGS and len(files) > 1 and not options.output:
            raise UsageError("Such a table covers one file. For several, pass --output DIR.")
        if options.output and not (options.style in ENDINGS or options.pictures):
            raise UsageError("--output is for label files and pictures. Redirect CSV and JSON.")
        self.model, self.options, self.rows = model, options, 0
        self.root = Path(os.path.commonpath([_absolute(file).parent for _, file in files]))
        self.columns = ["filename", *["start", "stop"] * options.has_times]
        self.columns += ["scene_label", "probability"]
        if options.unknown or UNKNOWN in model.scenes:
            self.columns.append(IS_UNKNOWN)
        if options.style == "csv":
            print(csv_text([self.columns]), end="")

    def write(self, name: str, file: Path, verdicts: Iterable[Verdict]) -> None:
        if self.options.pictures:
            verdicts = list(verdicts)
            draw_timeline(self._named_after(file, ".timeline.png"), self.model, file, verdicts)
        texts = self._texts(name, verdicts)
        if self.options.style in ENDINGS and self.options.output:
            with replacing_own(self._named_after(file, ENDINGS[self.options.style])) as draft:
                draft.write_text("".join(texts), encoding="utf-8")
        else:
            sys.stdout.writelines(texts)
            sys.stdout.flush()

    def _texts(self, name: str, verdicts: Iterable[Verdict]) -> Iterator[str]:
        if self.options.style == "raven":
            yield raven_table(verdicts, self.model.clip_format.sample_rate)
        elif self.options.style == "audacity":
            yield audacity_labels(verdicts)
        else:
            for row in ({"filename": name, **verdict} for verdict in verdicts):
                if self.options.style == "csv":
                    yield csv_text([[row[column] for column in self.columns]])
                else:
                    yield ("," if self.rows else "[") + json.dumps([row], indent=2)[1:-2]
                self.rows += 1

    def finish(self) -> None:
        if self.options.style == "json":
            print("\n]" if self.rows else "[]")

    def _named_after(self, file: Path, ending: str) -> Path:
        """Subfolders and suffixes are kept, so that no two files get the same name."""
        path = (self.options.output or Path()) / _absolute(file).relative_to(self.root)
        return path.with_name(path.name + ending)


def _absolute(path: Path) -> Path:
    return path.parent.resolve() / path.name
