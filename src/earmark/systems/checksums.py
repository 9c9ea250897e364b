"""The checksums that a package carries, so that every interface can verify its files."""

from pathlib import Path

from earmark.errors import CorruptFileError, reading, some
from earmark.files import files_under, read_json, write_json
from earmark.written import digest

CHECKSUMS = "checksums.json"
VERIFIED_DIRECTORIES = ("code", "data")


def write_checksums(package: Path) -> None:
    files = [file for name in VERIFIED_DIRECTORIES for file in files_under(package / name)]
    checksums = {
        file.relative_to(package).as_posix(): digest(file)
        for file in files
        if "__pycache__" not in file.parts
    }
    write_json(package / CHECKSUMS, checksums)


def verify_checksums(package: Path) -> None:
    """Raise if a file differs from its checksum. Packages up to 0.2.0 have none."""
    if not (package / CHECKSUMS).exists():
        return
    with reading(package / CHECKSUMS):
        changed_names = [
            name
            for name, expected in read_json(package / CHECKSUMS).items()
            if not (package / name).is_file() or digest(package / name) != expected
        ]
    if changed_names:
        raise CorruptFileError(
            f"The model in {package} has changed since it was logged, in {some(changed_names)}. "
            "Restore it from a backup, or export it again from its project."
        )
