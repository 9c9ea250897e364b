"""Fetch and unpack the official DCASE sets."""

import csv
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from earmark.corpus.store import need_space
from earmark.corpus.transfer import bytes_to_fetch, download
from earmark.errors import DownloadError
from earmark.written import user_cache

ARCHIVES = Path(__file__).with_name("archives.tsv")
# The folder of each set in each challenge.
CHALLENGES = {
    "dcase2017": {
        role: f"TUT-acoustic-scenes-2017-{role}" for role in ("development", "evaluation")
    },
    "dcase2018": {
        role: f"TUT-urban-acoustic-scenes-2018-{role}"
        for role in ("development", "evaluation", "leaderboard")
    },
}
LICENCE_NOTICE = (
    "This audio belongs to Tampere University and is licensed for non-commercial use only. "
    "The full terms are in each set's .doc.zip archive."
)


@dataclass(frozen=True)
class Archive:
    folder: str
    name: str
    size: int
    md5: str
    url: str


def fetch_challenge(
    challenge: str, scratch: Path, *, store: Path | None, mirror: str | None
) -> dict[str, Path]:
    """Each set's folder. `store` keeps the archives, and may hold unpacked sets."""
    store = store or user_cache()
    store.mkdir(parents=True, exist_ok=True)
    print(f"{LICENCE_NOTICE}\nArchives are kept in {store}.", file=sys.stderr)
    sets = CHALLENGES[challenge]
    packed = {folder for folder in sets.values() if not (store / folder).is_dir()}
    archives = [archive for archive in _archives() if archive.folder in packed]

    to_fetch = sum(bytes_to_fetch(store / archive.name, archive.size) for archive in archives)
    to_unpack = int(1.3 * sum(archive.size for archive in archives))  # zip takes a fifth off PCM
    on_one_disk = store.stat().st_dev == scratch.stat().st_dev
    need_space(store, to_fetch + on_one_disk * to_unpack)
    need_space(scratch, to_unpack)
    for archive in archives:
        url = f"{mirror.rstrip('/')}/{archive.name}" if mirror else archive.url
        download(url, store / archive.name, size=archive.size, md5=archive.md5)
    unpack([store / archive.name for archive in archives], scratch)
    return {role: (scratch if name in packed else store) / name for role, name in sets.items()}


def unpack(archives: Sequence[Path], folder: Path) -> None:
    for path in archives:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if not (folder / name).resolve().is_relative_to(folder.resolve()):
                    raise DownloadError(f"{path} would write outside its folder, to {name}.")
            archive.extractall(folder)


def _archives() -> list[Archive]:
    with ARCHIVES.open(encoding="utf-8") as file:
        return [
            Archive(
                row["set"],
                name := f"{row['set']}.{row['part']}",
                int(row["bytes"]),
                row["md5"],
                f"https://zenodo.org/record/{row['record']}/files/{name}",
            )
            for row in csv.DictReader(file, delimiter="\t")
        ]
