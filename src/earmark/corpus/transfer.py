"""Download one file, carrying on where an earlier attempt stopped."""

import sys
import time
from hashlib import file_digest
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

import requests
from filelock import FileLock
from tqdm import tqdm
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from earmark import written
from earmark.errors import DownloadError

RETRIES = 3  # in a row that bring nothing
TIMEOUT_SECONDS = 30
MAX_DELAY_SECONDS = 600


def download(url: str, path: Path, *, size: int, md5: str) -> None:
    """Make `path` the file with that checksum. Another file by its name is refused."""
    if not path.exists():
        with FileLock(path.with_name(".earmark-lock")):
            if not path.exists():
                _fetch(url, path, size, md5)
                return
    if _md5(path) != md5:
        raise DownloadError(
            f"{path} is not the official archive: its MD5 is wrong. Move it away, and run the "
            "command again to download it."
        )


def bytes_to_fetch(path: Path, size: int) -> int:
    return 0 if path.exists() else size - _length(_part(path))


def _fetch(url: str, path: Path, size: int, md5: str) -> None:
    part = _part(path)
    failure_count = 0
    while True:
        initial_length = _length(part)
        requested_delay = 0.0
        try:
            _append(url, part, size)
            if _md5(part) == md5:
                return written.finish(part, path)
            written.discard(part)
            cause = "its MD5 is wrong"
        except requests.RequestException as error:
            cause = type(error).__name__  # its text would give away a password in the address
            if error.response is not None:
                cause = f"HTTP {error.response.status_code} {error.response.reason}"
                requested_delay = _parse_retry_after(error.response)
        failure_count = 0 if _length(part) > initial_length else failure_count + 1
        if requested_delay:
            cause += f", retry after {requested_delay:.0f} s"
        if failure_count > RETRIES or requested_delay > MAX_DELAY_SECONDS:
            raise DownloadError(
                f"Could not download {path.name} ({cause}). Run the command again to carry on, "
                "or pass --mirror or --archives."
            )
        if requested_delay:
            print(f"{path.name}: {cause}.", file=sys.stderr)
        time.sleep(max(failure_count, requested_delay))


def _parse_retry_after(response: requests.Response) -> float:
    """Return the seconds that the server asks the client to wait, or 0."""
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0


def _append(url: str, part: Path, size: int) -> None:
    start = _length(part)
    # Zenodo has blocked the default user agent of `requests`.
    headers = {"User-Agent": f"earmark/{version('earmark')}", "Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
        if start and reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # nothing is left
        reply.raise_for_status()
        start = start if reply.status_code == HTTPStatus.PARTIAL_CONTENT else 0
        name = part.name.removeprefix(written.DRAFT)
        with (
            part.open("ab" if start else "wb") as file,
            tqdm(desc=name, total=size, initial=start, unit="B", unit_scale=True) as progress,
        ):
            for block in reply.iter_content(2**16):
                progress.update(file.write(block))


def _part(path: Path) -> Path:
    return path.with_name(written.DRAFT + path.name)


def _length(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "md5").hexdigest()
