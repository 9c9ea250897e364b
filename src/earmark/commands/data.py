"""`earmark data use`: a new corpus, or another evaluation set for the present one."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark.commands.intake import DEMO, Intake, Request, take_in
from earmark.commands.switch import Version, switch_corpus
from earmark.corpus.check import refuse
from earmark.corpus.download import CHALLENGES
from earmark.corpus.sources import SYNTHETIC_MARK
from earmark.errors import UsageError
from earmark.project.layout import DEVELOPMENT, Project
from earmark.project.yaml_files import read_yaml


def use_data(project: Project, request: Request, *, keep_own_data: bool = False) -> str:
    """Replace the corpus, or with no source add an evaluation set. Returns a summary."""
    with switch_corpus(project) as switch:
        if keep_own_data and _has_own_data(project, read_yaml(project.params)):
            raise UsageError(
                "This project holds your own corpus, which the demo would replace. "
                "Try the demo in a new project, made with `earmark init DIR`."
            )
        if not request.source:
            if not request.evaluation or not project.development.is_dir():
                raise UsageError(
                    "Name a SOURCE. It can be left out only to add --eval to a corpus."
                )
            request = replace(request, source=str(project.development), is_stored=True)
        sources = [
            Path(source).resolve() for source in (request.source, request.evaluation) if source
        ]
        reads_corpus = any(source.is_relative_to(project.data.resolve()) for source in sources)
        intake = take_in(request, switch.prepare(reads_corpus=reads_corpus))
        refuse(intake.problems)
        notes = switch.commit(Version(intake.sets, _changes(request, intake)))
    return "\n\n".join([intake.summary, *notes])


def _has_own_data(project: Project, params: Any) -> bool:
    if project.data.exists() and any(project.data.iterdir()):
        return not (project.development / SYNTHETIC_MARK).exists()
    return isinstance(params.get("data"), dict) and params["data"].get("name", DEMO) != DEMO


def _changes(request: Request, intake: Intake) -> dict[str, Any]:
    """What the corpus changes in `params.yaml`."""
    if request.is_stored:
        data = request.chosen_format
    else:
        data = {"name": request.corpus_name, **intake.clip_format.model_dump()}
    # A stored corpus keeps its list of folds, which the user may have shortened.
    if not request.is_stored or request.reading.new_folds:
        data["folds"] = list(intake.sets[DEVELOPMENT].corpus.folds)
    challenge = {"challenge": request.source} if request.source in CHALLENGES else {}
    return {"data": data, "submission": challenge}
