"""The first stage: refuse bad params, and files that are in the way."""

from earmark.errors import CorpusNotFoundError
from earmark.files import write_text
from earmark.project.layout import Project
from earmark.project.params import read_params
from earmark.project.pipeline import refuse_foreign_outputs
from earmark.project.selection import selected_systems


def prepare(project: Project) -> None:
    params = read_params(project)
    for system in selected_systems(project):
        params.of(system)
    if not project.development.is_dir():
        raise CorpusNotFoundError(
            "There is no corpus. Run `earmark data use SOURCE`, or `dvc pull`."
        )
    refuse_foreign_outputs(project)
    write_text(project.ready, "The stages after `prepare` wait for this file.\n")
