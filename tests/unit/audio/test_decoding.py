"""Decoding, downmixing and resampling give the expected samples."""

import numpy as np
import pytest
import soundfile

from earmark.audio.clips import ClipFormat, read_windows
from helpers.audio import make_noise, make_tone, write_audio

CLIP_FORMAT = ClipFormat(sample_rate=8000, clip_seconds=1)
LOSSY_CODEC_TOLERANCE = 0.06


@pytest.mark.parametrize(
    ("filename", "options"),
    [
        ("a.wav", {"subtype": "PCM_16"}),
        ("a.wav", {"subtype": "PCM_24"}),
        ("a.wav", {"subtype": "PCM_32"}),
        ("a.wav", {"subtype": "FLOAT"}),
        ("é b.WAV", {"format": "WAVEX"}),
        ("a.flac", {}),
        ("a.ogg", {}),
        ("a.mp3", {}),
        ("a.aiff", {}),
    ],
)
@pytest.mark.parametrize(("sample_rate", "channel_count"), [(8000, 1), (44_100, 2)])
def test_read_windows_gives_same_clip_for_every_format(
    tmp_path, filename, options, sample_rate, channel_count
):
    tone = make_tone(440, sample_rate=sample_rate)
    waveform = np.column_stack([tone] * channel_count)
    path = write_audio(tmp_path / filename, waveform, sample_rate, **options)

    [window] = read_windows(path, CLIP_FORMAT)

    interior = slice(300, -300)  # Codecs and the resampler distort the edges.
    expected = make_tone(440)[interior]
    np.testing.assert_allclose(window.waveform[interior], expected, atol=LOSSY_CODEC_TOLERANCE)


def test_read_windows_decodes_mp3_continuously_across_blocks(tmp_path):
    tone = make_tone(440, seconds=8, sample_rate=44_100)
    path = write_audio(tmp_path / "a.mp3", tone, sample_rate=44_100)

    [window] = read_windows(path, ClipFormat(sample_rate=44_100, clip_seconds=8))

    expected, _ = soundfile.read(path)
    np.testing.assert_allclose(window.waveform, expected, atol=1e-4)


def test_read_windows_matches_soundfile_on_dcase_clips(shared_data):
    paths = list((shared_data / "dcase-clips/audio").iterdir())
    assert len(paths) == 3

    for path in paths:
        samples, sample_rate = soundfile.read(path, always_2d=True)
        window = next(read_windows(path, ClipFormat(sample_rate=sample_rate, clip_seconds=10)))
        expected = samples.mean(axis=1)[: 10 * sample_rate]
        np.testing.assert_allclose(window.waveform, expected, atol=1e-7, err_msg=path.name)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "DOUBLE", "ULAW"])
@pytest.mark.parametrize("channel_count", [1, 2, 3, 12])
def test_read_windows_downmixes_to_channel_mean(tmp_path, subtype, channel_count):
    waveform = make_noise(seconds=channel_count).reshape(-1, channel_count)
    path = write_audio(tmp_path / "a.wav", waveform, subtype=subtype)

    [window] = read_windows(path, CLIP_FORMAT, removes_dc_offset=False)

    samples, _ = soundfile.read(path, always_2d=True)
    np.testing.assert_allclose(window.waveform, samples.mean(axis=1), atol=1e-7)


@pytest.mark.parametrize("polarities", [(1, -1), (1, 1, -1, -1), (1, 1)], ids=str)
def test_read_windows_does_not_cancel_inverted_channels(tmp_path, polarities):
    waveform = np.concatenate([np.zeros(80_000), make_noise(10)])
    path = write_audio(tmp_path / "a.wav", np.outer(waveform, polarities), subtype="FLOAT")

    [window] = read_windows(path, ClipFormat(sample_rate=8000, clip_seconds=20))

    np.testing.assert_allclose(window.waveform, waveform, atol=1e-7)
