"""The digest that `examine` computes, and the error that it raises for each unusable input."""

import socket

import numpy as np
import pytest

from earmark.audio import decode
from earmark.audio.facts import examine
from earmark.errors import (
    AudioNotFoundError,
    AudioTooLongError,
    CorruptAudioError,
    EmptyAudioError,
    NoAudioStreamError,
)
from helpers.audio import make_noise, write_audio, write_silent_video


def test_examine_digest_is_independent_of_container(tmp_path):
    samples = (make_noise() * 30_000).astype(np.int16)
    wav_path = write_audio(tmp_path / "a.wav", samples)
    flac_path = write_audio(tmp_path / "a.flac", samples)

    assert examine(wav_path).digest == examine(flac_path).digest


def test_examine_digest_depends_on_samples(tmp_path):
    first_path = write_audio(tmp_path / "a.wav", make_noise(seed=0))
    second_path = write_audio(tmp_path / "b.wav", make_noise(seed=1))

    assert examine(first_path).digest != examine(second_path).digest


def test_examine_rejects_missing_file(tmp_path):
    with pytest.raises(AudioNotFoundError, match="missing"):
        examine(tmp_path / "a.wav")


def test_examine_rejects_zero_byte_file(tmp_path):
    path = tmp_path / "a.wav"
    path.touch()

    with pytest.raises(EmptyAudioError):
        examine(path)


def test_examine_rejects_header_without_samples(tmp_path):
    path = write_audio(tmp_path / "a.wav", np.zeros(0))

    with pytest.raises(EmptyAudioError):
        examine(path)


@pytest.mark.parametrize(
    ("filename", "content"),
    [
        pytest.param("text.wav", b"This is no audio.", id="text"),
        pytest.param("a.raw", make_noise().tobytes(), id="headerless samples"),
    ],
)
def test_examine_rejects_unrecognised_content(tmp_path, filename, content):
    path = tmp_path / filename
    path.write_bytes(content)

    with pytest.raises(CorruptAudioError, match="not audio"):
        examine(path)


def test_examine_rejects_video_without_audio_stream(tmp_path):
    path = write_silent_video(tmp_path / "a.mp4")

    with pytest.raises(NoAudioStreamError):
        examine(path)


def test_examine_rejects_nan_sample(tmp_path):
    path = write_audio(tmp_path / "a.wav", np.append(make_noise(), np.nan), subtype="FLOAT")

    with pytest.raises(CorruptAudioError, match="finite"):
        examine(path)


def test_examine_rejects_recording_over_duration_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "MAX_HOURS", 0.001)
    path = write_audio(tmp_path / "a.wav", make_noise(5))

    with pytest.raises(AudioTooLongError, match=r"0\.001 hours"):
        examine(path)


def test_examine_does_not_open_file_in_playlist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_audio(tmp_path / "other.wav")

    with pytest.raises(CorruptAudioError, match="not audio"):
        examine(b"ffconcat version 1.0\nfile other.wav\n")


def test_examine_does_not_request_url_in_playlist():
    with socket.create_server(("127.0.0.1", 0)) as server:
        _, port = server.getsockname()
        url = f"http://127.0.0.1:{port}/a.wav"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"

        with pytest.raises(CorruptAudioError, match="not audio"):
            examine(playlist.encode())

        server.setblocking(False)
        with pytest.raises(BlockingIOError):  # No connection is pending.
            server.accept()
