"""Downloading, verifying and unpacking the DCASE archives."""

import hashlib
import re
import zipfile
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from random import Random
from types import SimpleNamespace

import pytest

from earmark.corpus import demo, download, transfer
from earmark.errors import DiskSpaceError, DownloadError
from helpers.dcase_mirror import disable_retry_delay, serve_challenge, serve_http

CHALLENGE = "dcase2018"
CONTENT = Random(0).randbytes(10 * 2**16)
PARTIAL_BYTE_COUNT = 3 * 2**16


@pytest.fixture(scope="module")
def demo_directories(tmp_path_factory):
    return demo.generate(tmp_path_factory.mktemp("demo"), demo.SIZES["tiny"])


@pytest.fixture
def mirror(demo_directories, tmp_path, monkeypatch):
    with serve_challenge(CHALLENGE, demo_directories, tmp_path, monkeypatch) as mirror:
        yield mirror


@pytest.fixture
def scratch_directory(tmp_path):
    directory = tmp_path / "scratch"
    directory.mkdir()
    return directory


@pytest.fixture
def conflicting_archive(mirror, tmp_path):
    """A user's file in the store that has the name of an official archive."""
    path = tmp_path / "store" / min(mirror.archive_directory.iterdir()).name
    path.parent.mkdir()
    path.write_bytes(b"user content")
    return path


def fetch_sets(mirror, scratch_directory, *, store):
    return download.fetch_challenge(CHALLENGE, scratch_directory, store=store, mirror=mirror.url)


def hash_set_files(directories):
    """Map (role, relative path) to the MD5 of each audio and metadata file in the sets."""
    return {
        (role, path.relative_to(directory)): hashlib.md5(path.read_bytes()).hexdigest()
        for role, directory in directories.items()
        for path in directory.rglob("*")
        if path.suffix in (".txt", ".wav")
    }


def assert_sets_match_mirror(directories, mirror):
    assert list(directories) == ["development", "evaluation", "leaderboard"]
    assert hash_set_files(directories) == hash_set_files(mirror.source_directories)


def make_unreliable_handler(body_lengths, start_offsets, *, supports_ranges):
    """Return a handler that serves `CONTENT`, and appends each body's offset to `start_offsets`.

    Each response is truncated to the next of `body_lengths`, or has status 503 if that is None.
    """
    remaining_lengths = iter(body_lengths)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body_length = next(remaining_lengths)
            if body_length is None:
                self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
                return
            start = 0
            if supports_ranges and "Range" in self.headers:
                start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            start_offsets.append(start)
            self.send_response(HTTPStatus.PARTIAL_CONTENT if start else HTTPStatus.OK)
            self.send_header("Content-Length", len(CONTENT) - start)
            self.end_headers()
            self.wfile.write(CONTENT[start : start + body_length])

    return Handler


def test_fetch_challenge_uses_archives_in_store(mirror, scratch_directory):
    directories = fetch_sets(mirror, scratch_directory, store=mirror.archive_directory)

    assert_sets_match_mirror(directories, mirror)
    assert mirror.requested_paths == []


def test_fetch_challenge_uses_unpacked_sets_in_store(mirror, scratch_directory, tmp_path):
    store = tmp_path / "store"
    download.unpack(list(mirror.archive_directory.iterdir()), store)

    directories = fetch_sets(mirror, scratch_directory, store=store)

    assert_sets_match_mirror(directories, mirror)
    assert mirror.requested_paths == []


def test_fetch_challenge_rejects_and_keeps_conflicting_archive(
    mirror, scratch_directory, conflicting_archive
):
    with pytest.raises(DownloadError, match=re.escape(str(conflicting_archive))):
        fetch_sets(mirror, scratch_directory, store=conflicting_archive.parent)

    assert conflicting_archive.read_bytes() == b"user content"


def test_fetch_challenge_succeeds_after_conflicting_archive_is_moved(
    mirror, scratch_directory, conflicting_archive, tmp_path
):
    store = conflicting_archive.parent
    with pytest.raises(DownloadError):
        fetch_sets(mirror, scratch_directory, store=store)
    conflicting_archive.rename(tmp_path / "moved.zip")

    directories = fetch_sets(mirror, scratch_directory, store=store)

    assert_sets_match_mirror(directories, mirror)


def test_fetch_challenge_checks_disk_space_before_downloading(
    mirror, scratch_directory, tmp_path, monkeypatch
):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    store = tmp_path / "store"

    with pytest.raises(DiskSpaceError, match=re.escape(str(store))):
        fetch_sets(mirror, scratch_directory, store=store)

    assert mirror.requested_paths == []


@pytest.mark.parametrize(
    ("supports_ranges", "error_count", "expected_offsets"),
    [
        pytest.param(
            True, transfer.RETRIES + 1, [0, PARTIAL_BYTE_COUNT, 2 * PARTIAL_BYTE_COUNT], id="ranges"
        ),
        # The second response adds no bytes, so it already counts as a failed attempt.
        pytest.param(False, transfer.RETRIES, [0, 0, 0], id="no ranges"),
    ],
)
def test_download_resumes_after_exhausting_retries(
    tmp_path, monkeypatch, supports_ranges, error_count, expected_offsets
):
    disable_retry_delay(monkeypatch)
    body_lengths = [PARTIAL_BYTE_COUNT] * 2 + [None] * error_count + [len(CONTENT)]
    start_offsets = []
    handler = make_unreliable_handler(body_lengths, start_offsets, supports_ranges=supports_ranges)
    path = tmp_path / "a.zip"
    md5 = hashlib.md5(CONTENT).hexdigest()

    with serve_http(handler) as url:
        with pytest.raises(DownloadError, match=r"a\.zip.*again"):
            transfer.download(url, path, size=len(CONTENT), md5=md5)
        assert not path.exists()
        transfer.download(url, path, size=len(CONTENT), md5=md5)

    assert path.read_bytes() == CONTENT
    assert start_offsets == expected_offsets


def test_unpack_rejects_path_traversal(tmp_path):
    archive_path = tmp_path / "a.zip"
    with zipfile.ZipFile(archive_path, "w") as archive:
        archive.writestr("../escaped.txt", "")

    with pytest.raises(DownloadError, match=r"\.\./escaped\.txt"):
        download.unpack([archive_path], tmp_path / "target")

    assert list(tmp_path.rglob("escaped.txt")) == []


def test_archive_manifest_covers_every_challenge_set():
    set_names = {name for sets in download.CHALLENGES.values() for name in sets.values()}

    assert {archive.folder for archive in download._archives()} == set_names


def make_throttling_handler(status, retry_after, user_agents):
    """Return a handler that rejects the first request, and records each `User-Agent`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            user_agents.append(self.headers["User-Agent"])
            is_rejected = len(user_agents) == 1 or status == HTTPStatus.FORBIDDEN
            self.send_response(status if is_rejected else HTTPStatus.OK)
            self.send_header("Retry-After", retry_after)
            self.end_headers()
            self.wfile.write(b"" if is_rejected else CONTENT)

    return Handler


def test_download_names_earmark_and_waits_as_the_server_asks(tmp_path, monkeypatch):
    delays = []
    user_agents = []
    monkeypatch.setattr(transfer, "time", SimpleNamespace(sleep=delays.append))
    md5 = hashlib.md5(CONTENT).hexdigest()
    with serve_http(make_throttling_handler(429, "45", user_agents)) as url:
        transfer.download(url, tmp_path / "a.zip", size=len(CONTENT), md5=md5)
    assert delays == [45]
    assert [agent.split("/")[0] for agent in user_agents] == ["earmark"] * 2


@pytest.mark.parametrize(
    ("status", "retry_after", "expected"),
    [(403, "never", "HTTP 403 Forbidden"), (429, "7200", "HTTP 429.*7200 s")],
)
def test_download_error_has_the_http_status(tmp_path, monkeypatch, status, retry_after, expected):
    disable_retry_delay(monkeypatch)
    handler = make_throttling_handler(status, retry_after, [])
    with serve_http(handler) as url, pytest.raises(DownloadError, match=expected):
        transfer.download(url, tmp_path / "a.zip", size=len(CONTENT), md5="")
