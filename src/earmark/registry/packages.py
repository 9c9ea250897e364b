"""Copy a packaged model, and know it by the hash of its files."""

from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from urllib.parse import urlparse

from filelock import FileLock

from earmark import written
from earmark.errors import CorruptFileError
from earmark.files import files_under

if TYPE_CHECKING:
    from earmark.registry.store import Store

HASH = "earmark.hash"
ADDED_BY_USE = {"__pycache__", "registered_model_meta"}  # by Python, and by MLflow's download


def package_files(package: Path) -> list[Path]:
    """The paths inside a package."""
    paths = [file.relative_to(package) for file in files_under(package)]
    return [path for path in paths if ADDED_BY_USE.isdisjoint(path.parts)]


def package_hash(package: Path) -> str:
    whole = sha256()
    for path in package_files(package):
        whole.update(path.as_posix().encode() + sha256((package / path).read_bytes()).digest())
    return whole.hexdigest()[:32]


def copy_package(package: Path, folder: Path) -> None:
    """Plain copies: DVC's files are read-only."""
    for path in package_files(package):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes((package / path).read_bytes())


def upload(store: Store, model_id: str, package: Path) -> None:
    with TemporaryDirectory() as folder:
        copy_package(package, Path(folder))
        store.client.log_model_artifacts(model_id, folder)
    store.client.finalize_logged_model(model_id, "READY")


def fetch(uri: str, expected: str | None = None, *, name: str = "") -> Path:
    """A local folder with the package. One that is elsewhere is downloaded once, to a cache."""
    import mlflow.artifacts

    if urlparse(uri).scheme in ("", "file"):
        return _checked(Path(mlflow.artifacts.download_artifacts(uri)), expected, name or uri)
    cache = written.user_cache() / "models"
    with FileLock(cache / ".lock"):
        if expected and package_hash(cache / expected) == expected:
            return cache / expected
        with written.scratch(cache / f"{written.DRAFT}download") as draft:
            download = Path(mlflow.artifacts.download_artifacts(uri, dst_path=str(draft)))
            found = package_hash(_checked(download, expected, name or uri))
            if package_hash(cache / found) != found:
                with written.writing(cache / found) as folder:
                    copy_package(download, folder)
    return cache / found


def _checked(package: Path, expected: str | None, name: str) -> Path:
    if expected and package_hash(package) != expected:
        raise CorruptFileError(
            f"The files of {name} are not the ones that were registered. In its project, "
            "`dvc checkout --force registry.dvc` or `dvc pull` brings them back."
        )
    return package
