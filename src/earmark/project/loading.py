"""Load a model, without MLflow wherever the reference leaves no doubt."""

import os
from pathlib import Path

from earmark.project.layout import PACKAGE, Project
from earmark.registry.reference import Reference
from earmark.systems.model import Model


def load_model(text: str) -> Model:
    reference, is_folder = Reference.parse(text), Path(text).is_dir()
    if is_folder and not reference:
        return Model.of(Path(text))
    if reference and not is_folder and (package := _promoted(reference)):
        return Model.of(package)
    from earmark.project.references import find_model

    return Model.of(find_model(text).package)


def _promoted(reference: Reference) -> Path | None:
    """The package on which the project's own store, its catalogue and its files all agree."""
    from earmark.project.catalogue_file import read_catalogue
    from earmark.registry.database import DATABASE, SERVER_VARIABLE, read_registry
    from earmark.registry.packages import HASH, package_hash

    if os.environ.get(SERVER_VARIABLE) or not (around := Project.around(Path.cwd())):
        return None
    project = around.home
    models = read_catalogue(project)[0].models.items()
    hashes = {(name, n): v.hash for name, entry in models for n, v in entry.versions.items()}
    aliases = {
        (name, k): a.version for name, e in models for k, a in e.aliases.items() if a.version
    }
    stored_hashes, stored_aliases = read_registry(project.store / DATABASE, HASH)
    if aliases != stored_aliases or not stored_hashes.items() <= hashes.items():
        return None  # one of them has news for the other
    number = int(reference.number or aliases.get((reference.name, reference.alias or ""), 0))
    if not (expected := stored_hashes.get((reference.name, number))):
        return None
    package = project.promoted / expected / PACKAGE
    return package if package_hash(package) == expected else None
