"""From what a user names as a source to a checked development set and its evaluation sets."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from earmark.audio.clips import ClipFormat
from earmark.corpus import demo
from earmark.corpus.check import check_development, check_evaluation, check_stored
from earmark.corpus.clip_format import usual_format
from earmark.corpus.download import CHALLENGES, fetch_challenge
from earmark.corpus.findings import Findings
from earmark.corpus.reading import Reading
from earmark.corpus.recordings import MAX_CLIPS, refuse_past
from earmark.corpus.renames import apply_renames
from earmark.corpus.sources import read_source, source_name
from earmark.corpus.spans import cut_spans
from earmark.corpus.summary import figures, summarise
from earmark.errors import UsageError
from earmark.project.layout import DEVELOPMENT

DEMO = "demo"


@dataclass(frozen=True)
class Request:
    """The arguments of `earmark data use` and `earmark data check`."""

    source: str
    evaluation: str | None = None
    evaluation_name: str = "evaluation"
    reading: Reading = field(default_factory=Reading)
    clip_seconds: float | None = None
    sample_rate: int | None = None
    skip_unreadable: bool = False
    size: str = "small"
    archives: Path | None = None
    mirror: str | None = None
    is_stored: bool = False  # the source is the project's own development set

    def __post_init__(self) -> None:
        name = self.evaluation_name
        if name.casefold() == DEVELOPMENT or not re.fullmatch(r"[\w-]{1,100}", name, re.ASCII):
            raise UsageError(f"'{name}' cannot name an evaluation set. Use letters and digits.")
        if self.size not in demo.SIZES:
            raise UsageError(f"The demo's sizes are {', '.join(demo.SIZES)}, not '{self.size}'.")
        self.clip_format(ClipFormat(sample_rate=16_000, clip_seconds=1))  # refuse before any work

    @property
    def corpus_name(self) -> str:
        return source_name(Path(self.source))

    @property
    def chosen_format(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in ClipFormat.model_fields}
        return {name: value for name, value in options.items() if value is not None}

    def clip_format(self, usual: ClipFormat) -> ClipFormat:
        try:
            return ClipFormat(**usual.model_dump() | self.chosen_format)
        except ValidationError as error:
            fault = error.errors()[0]
            option = str(fault["loc"][0]).replace("_", "-")
            raise UsageError(f"--{option} is {fault['input']}: {fault['msg'].lower()}.") from None


@dataclass(frozen=True)
class Intake:
    sets: dict[str, Findings]
    clip_format: ClipFormat

    @property
    def problems(self) -> list[str]:
        return [
            problem if name == DEVELOPMENT else f"{name}: {problem}"
            for name, found in self.sets.items()
            for problem in found.problems
        ]

    @property
    def summary(self) -> str:
        return "\n\n".join(
            f"The {name} set\n\n{summarise(found, self.clip_format)}"
            for name, found in self.sets.items()
            if found.facts
        )

    @property
    def figures(self) -> dict[str, Any]:
        """The summary, for programs."""
        sets = {name: figures(found, self.clip_format) for name, found in self.sets.items()}
        own = sets.pop(DEVELOPMENT) | self.clip_format.model_dump()
        return own | {"problems": self.problems, "evaluation_sets": sets}


def take_in(request: Request, scratch: Path) -> Intake:
    """Generate, download or find the sets, and check them. Only `scratch` is written to."""
    sources = _sources(request.source, request, scratch)
    if request.evaluation:
        others = _sources(request.evaluation, request, scratch / "other")
        sources[request.evaluation_name] = others.get("evaluation", others[DEVELOPMENT])
    # All listings are read first: their faults show at once, and decoding takes a while.
    own = Reading(new_folds=request.reading.new_folds) if request.is_stored else request.reading
    development_set = read_source(sources.pop(DEVELOPMENT), own)
    other = replace(request.reading, is_evaluation=True, inherited=development_set.read_options)
    corpora = {DEVELOPMENT: development_set} | {
        name: apply_renames(read_source(path, other), development_set.renamed_scenes)
        for name, path in sources.items()
    }
    listed = {recording.path for corpus in corpora.values() for recording in corpus.recordings}
    for name, corpus in corpora.items():
        unused = {path: shown for path, shown in corpus.unused.items() if path not in listed}
        corpora[name] = cut_spans(replace(corpus, unused=unused), scratch / "spans" / name)
    skip = request.skip_unreadable
    if request.is_stored and not request.reading.new_folds:
        development = check_stored(corpora.pop(DEVELOPMENT), listen=True)
    else:
        development = check_development(corpora.pop(DEVELOPMENT), skip_unreadable=skip)
    form = request.clip_format(usual_format(development))
    refuse_past(
        MAX_CLIPS, sum(form.count_clips(f.seconds) for f in development.facts.values()), "clips"
    )
    sets = {
        name: check_evaluation(c, development, skip_unreadable=skip) for name, c in corpora.items()
    }
    return Intake({DEVELOPMENT: development, **sets}, form)


def _sources(source: str, request: Request, scratch: Path) -> dict[str, Path]:
    scratch.mkdir(exist_ok=True)
    if source == DEMO:
        return demo.generate(scratch, demo.SIZES[request.size])
    if source in CHALLENGES:
        return fetch_challenge(source, scratch, store=request.archives, mirror=request.mirror)
    return {DEVELOPMENT: Path(source)}
