"""Find the model that a reference names."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.errors import AmbiguousReferenceError, ModelNotFoundError, some
from earmark.evaluation.record import Record
from earmark.project.layout import Project
from earmark.registry.reference import MODELS, Reference
from earmark.systems.model import Model

if TYPE_CHECKING:
    from earmark.registry.registry import Registry
    from earmark.registry.store import Store
    from earmark.registry.versions import ModelVersion


@dataclass(frozen=True)
class Found:
    package: Path
    version: ModelVersion | None = None

    @property
    def packaged(self) -> Path:
        """The package, for what needs more than the model's own files."""
        Record.of_package(self.package)
        return self.package

    @property
    def record(self) -> Record:
        return Record.of_package(self.package)

    def load(self) -> Model:
        return Model.of(self.package)


def find_model(reference: str) -> Found:
    match, project = Reference.parse(reference), Project.around(Path.cwd())
    if Path(reference).is_dir():
        if match and _is_registered(project, match.name):
            raise AmbiguousReferenceError(
                f"'{reference}' could mean a folder or a registered model. Write ./{reference} for "
                f"the folder, or {MODELS}{reference} for the registry."
            )
        return Found(Path(reference))
    if ":" not in reference and not match:
        raise ModelNotFoundError(
            f"'{reference}' names no model. Give one such as cnn@submission or cnn/3, an MLflow "
            "model URI, or an exported folder."
        )
    from earmark.project.tracking import open_registry
    from earmark.registry.packages import fetch
    from earmark.registry.store import explained, open_server

    if "://" in reference:  # a place of its own, which needs no store
        with explained():
            return Found(fetch(reference))
    if project:
        with open_registry(project) as registry:
            return in_registry(registry, match) if match else Found(fetch(reference))
    with open_server() as store:
        return _on_server(store, match) if match else Found(fetch(reference))


def in_registry(registry: Registry, reference: Reference) -> Found:
    """A system's name always means the project's own. Other names may be anybody's."""
    from earmark.registry.versions import find_version

    name = reference.name
    registry.raise_if_conflicted(name.removeprefix(registry.name_in_store("")))
    is_own = name in registry.catalogue.models or (
        name in registry.systems and not reference.is_uri
    )
    in_store = registry.name_in_store(name) if is_own else name
    version = find_version(registry.store, in_store, reference)
    return Found(registry.package(version), version)


def _on_server(store: Store, reference: Reference) -> Found:
    from earmark.registry.versions import fetch_version, find_version, names_on_server

    name = reference.name
    names = [] if reference.is_uri else names_on_server(store, name)
    if len(names) > 1:
        choices = [reference.with_name(MODELS + n if n == name else n) for n in names]
        raise AmbiguousReferenceError(
            f"Several projects on this server have a model '{name}'. Run the command inside one, "
            f"or choose from {some(choices, limit=20)}."
        )
    version = find_version(store, next(iter(names), name), reference)
    return Found(fetch_version(store, version), version)


def _is_registered(project: Project | None, name: str) -> bool:
    from earmark.project.tracking import open_registry
    from earmark.registry.store import has_server, open_server
    from earmark.registry.versions import names_on_server

    if project:
        with open_registry(project) as registry:
            return name in registry.catalogue.models
    if not has_server():
        return False
    with open_server() as store:
        return bool(names_on_server(store, name))
