"""Cutting a recording into windows, and padding one that is shorter than a clip."""

import numpy as np
import pytest

from earmark.audio.clips import ClipFormat, read_windows, with_silence
from helpers.audio import make_noise, make_tone, write_audio

SAMPLE_RATE = 8000
CLIP_FORMAT = ClipFormat(sample_rate=SAMPLE_RATE, clip_seconds=1)


def test_read_windows_pads_short_recording_with_zeros_on_request(tmp_path):
    waveform = make_noise(0.3)
    path = write_audio(tmp_path / "a.wav", waveform, subtype="FLOAT")

    [window] = read_windows(path, CLIP_FORMAT, pad=with_silence)

    padding = np.zeros(SAMPLE_RATE - len(waveform))
    np.testing.assert_array_equal(window.waveform, np.concatenate([waveform, padding]))


@pytest.mark.parametrize("seconds", [0.2, 0.3])
def test_read_windows_does_not_stretch_short_recording(tmp_path, seconds):
    waveform = make_noise(seconds)
    path = write_audio(tmp_path / "a.wav", waveform, subtype="FLOAT")

    [window] = read_windows(path, CLIP_FORMAT)

    assert window.start == 0
    assert window.stop == seconds
    crossfade_start = len(waveform) * 9 // 10
    np.testing.assert_array_equal(window.waveform[:crossfade_start], waveform[:crossfade_start])


def test_read_windows_loops_short_recording_at_constant_level(tmp_path):
    path = write_audio(tmp_path / "a.wav", make_noise(0.3), subtype="FLOAT")

    [window] = read_windows(path, CLIP_FORMAT)

    frame_levels = window.waveform.reshape(40, -1).std(axis=1)
    assert frame_levels == pytest.approx(np.full(40, 0.1), rel=0.2)


def test_read_windows_loops_without_discontinuity(tmp_path):
    path = write_audio(tmp_path / "a.wav", make_tone(47, seconds=0.3))

    [window] = read_windows(path, CLIP_FORMAT)

    max_step = np.abs(np.diff(window.waveform)).max()
    max_tone_step = np.abs(np.diff(make_tone(47))).max()
    assert max_step < 1.6 * max_tone_step


@pytest.mark.parametrize(
    ("seconds", "expected_starts"),
    [(2, [0, 1]), (2.01, [0, 1]), (10.25, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9.25])],
)
def test_read_windows_covers_whole_recording(tmp_path, seconds, expected_starts):
    waveform = make_noise(seconds)
    path = write_audio(tmp_path / "a.wav", waveform, subtype="FLOAT")

    windows = list(read_windows(path, CLIP_FORMAT))

    assert [window.start for window in windows] == expected_starts
    for window in windows:
        start_index = round(window.start * SAMPLE_RATE)
        stop_index = round(window.stop * SAMPLE_RATE)
        np.testing.assert_array_equal(window.waveform, waveform[start_index:stop_index])
