"""`earmark data use dcase20xx`, with a loopback mirror."""

import re

import pytest

from earmark.corpus import demo
from earmark.errors import DownloadError
from earmark.project.yaml_files import read_yaml
from helpers.cli import run_cli
from helpers.dcase_mirror import serve_challenge


@pytest.fixture(scope="module")
def demo_directories(tmp_path_factory):
    return demo.generate(tmp_path_factory.mktemp("demo"), demo.SIZES["tiny"])


def use_challenge(challenge, mirror, store):
    return run_cli("data", "use", challenge, "--mirror", mirror.url, "--archives", store)


@pytest.mark.parametrize(
    ("challenge", "set_names"),
    [
        ("dcase2017", ["development", "evaluation"]),
        ("dcase2018", ["development", "evaluation", "leaderboard"]),
    ],
)
def test_data_use_downloads_challenge_once_with_retries(
    project, demo_directories, tmp_path, monkeypatch, challenge, set_names
):
    store = tmp_path / "store"
    with serve_challenge(challenge, demo_directories, tmp_path, monkeypatch) as mirror:
        mirror.failure_count = 2
        archive_count = 2 * len(set_names)
        expected_request_count = mirror.failure_count + archive_count

        use_challenge(challenge, mirror, store)
        assert len(mirror.requested_paths) == expected_request_count

        output = use_challenge(challenge, mirror, store)
        assert len(mirror.requested_paths) == expected_request_count

    assert re.findall(r"^The (\w+) set$", output, re.MULTILINE) == set_names
    assert len(list(store.glob("*.zip"))) == archive_count
    assert sorted(path.name for path in project.data.glob("*/")) == set_names
    assert read_yaml(project.params)["submission"]["challenge"] == challenge


def test_data_use_writes_no_data_if_checksum_is_wrong(
    project, demo_directories, tmp_path, monkeypatch
):
    with serve_challenge("dcase2018", demo_directories, tmp_path, monkeypatch) as mirror:
        archive_path = min(mirror.archive_directory.iterdir())
        archive_path.write_bytes(b"damaged")

        with pytest.raises(DownloadError, match=f"{re.escape(archive_path.name)}.*MD5"):
            use_challenge("dcase2018", mirror, tmp_path / "store")

    assert not project.data.exists()
