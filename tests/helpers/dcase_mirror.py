"""A loopback HTTP mirror of small archives that have the official DCASE layout."""

import hashlib
import threading
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

from earmark.corpus import download, transfer

ARCHIVE_PATTERNS = {"meta.zip": "*.txt", "audio.1.zip": "*.wav"}


@dataclass
class Mirror:
    archive_directory: Path
    source_directories: dict[str, Path]  # the archives' contents, by the role of the set
    url: str = ""
    failure_count: int = 0  # the number of initial requests that get status 503
    requested_paths: list[str] = field(default_factory=list)


@contextmanager
def serve_http(handler):
    """Serve `handler` on a free loopback port, and yield the server's URL."""
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def disable_retry_delay(monkeypatch):
    monkeypatch.setattr(transfer, "time", SimpleNamespace(sleep=lambda _: None))


@contextmanager
def serve_challenge(challenge, demo_directories, directory, monkeypatch):
    """Yield a `Mirror` of `demo_directories`, whose archives Earmark accepts as `challenge`'s."""
    source_directories = {
        role: demo_directories.get(role, demo_directories["evaluation"])
        for role in download.CHALLENGES[challenge]
    }
    mirror = Mirror(directory / "served", source_directories)
    manifest_path = directory / "archives.tsv"
    _write_archives(challenge, mirror, manifest_path)
    monkeypatch.setattr(download, "ARCHIVES", manifest_path)
    disable_retry_delay(monkeypatch)

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            mirror.requested_paths.append(self.path)
            if len(mirror.requested_paths) <= mirror.failure_count:
                self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
            else:
                super().do_GET()

    with serve_http(partial(Handler, directory=mirror.archive_directory)) as url:
        mirror.url = url
        yield mirror


def _write_archives(challenge, mirror, manifest_path):
    mirror.archive_directory.mkdir()
    lines = ["set\tpart\tbytes\tmd5\trecord"]
    for role, set_name in download.CHALLENGES[challenge].items():
        source_directory = mirror.source_directories[role]
        for part, pattern in ARCHIVE_PATTERNS.items():
            archive_path = mirror.archive_directory / f"{set_name}.{part}"
            with zipfile.ZipFile(archive_path, "w") as archive:
                for path in source_directory.rglob(pattern):
                    archive.write(path, f"{set_name}/{path.relative_to(source_directory)}")
            content = archive_path.read_bytes()
            md5 = hashlib.md5(content).hexdigest()
            lines.append(f"{set_name}\t{part}\t{len(content)}\t{md5}\t0")
    manifest_path.write_text("\n".join(lines))
