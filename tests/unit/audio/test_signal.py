"""DC offsets, ultrasound, several tracks, and whole files that only look truncated."""

import io

import av
import numpy as np
import pytest
import soundfile

from earmark.audio.clips import ClipFormat, read_windows
from earmark.audio.decode import Samples
from earmark.audio.facts import examine
from earmark.errors import TruncatedAudioError
from helpers.audio import encode_audio, make_noise, make_tone, write_audio
from helpers.corpus_checks import run_data_check

SAMPLE_RATE = 16_000
CLIP_FORMAT = ClipFormat(sample_rate=SAMPLE_RATE, clip_seconds=1)
WAVEFORM = 0.1 * make_noise(3, SAMPLE_RATE) + make_tone(440, 3, SAMPLE_RATE)
ID3V1_TAG = b"TAG" + b"A title".ljust(125, b"\0")


def read_clips(samples, **options):
    windows = read_windows(Samples(samples, SAMPLE_RATE), CLIP_FORMAT, **options)
    return np.array([window.waveform for window in windows])


def encode_wav(subtype):
    buffer = io.BytesIO()
    soundfile.write(buffer, WAVEFORM, SAMPLE_RATE, subtype, format="WAV")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("gains", "offsets"),
    [([1], [0.05]), ([1, -1], [0.05, 0.05]), ([1, 1], [0.05, -0.05]), ([1, -1], [0.3, 0])],
)
def test_dc_offset_changes_neither_the_clips_nor_the_polarity_check(gains, offsets):
    quiet = 0.05 * WAVEFORM
    channels = (np.outer(quiet, gains) + offsets).astype(np.float32)
    np.testing.assert_allclose(read_clips(channels), read_clips(quiet), atol=2e-5)


def test_dc_offset_stays_for_an_earlier_model_and_ordinary_audio_is_untouched():
    assert read_clips(WAVEFORM + 0.05, removes_dc_offset=False).mean() == pytest.approx(0.05, 0.02)
    np.testing.assert_array_equal(read_clips(WAVEFORM).ravel(), WAVEFORM.astype(np.float32))


@pytest.mark.parametrize(
    ("file_rate", "frequencies", "expected"),
    [
        (192_000, (45_000, 55_000), 192_000),
        (96_000, (3000, 30_000), 96_000),
        (96_000, (3000, 5000), 48_000),
    ],
)
def test_default_rate_follows_the_energy(tmp_path, file_rate, frequencies, expected):
    for frequency in frequencies:
        for index in range(3):
            noise = make_noise(0.5, file_rate, seed=[frequency, index])
            rumble = 2 * make_tone(100, 0.5, file_rate)
            waveform = 0.3 * noise + make_tone(frequency, 0.5, file_rate) + rumble
            write_audio(tmp_path / f"{frequency}/{index}/a.wav", waveform / 2, file_rate)
    assert run_data_check(tmp_path)["sample_rate"] == expected


@pytest.mark.parametrize("unsupported_index", [0, 1])
def test_first_supported_track_is_decoded(unsupported_index):
    buffer = io.BytesIO()
    with av.open(buffer, "w", "mov") as container:
        streams = [container.add_stream("pcm_s16le", 8000, layout="mono") for _ in range(2)]
        for index, stream in enumerate(streams):
            samples = np.full((1, 8000 * (index + 1)), 1000, np.int16)
            frame = av.AudioFrame.from_ndarray(samples, "s16", "mono")
            frame.rate, frame.pts = 8000, 0
            container.mux(stream.encode(frame))
    parts = buffer.getvalue().split(b"sowt")
    codec_tags = [b"apac" if index == unsupported_index else b"sowt" for index in range(2)]
    content = parts[0] + codec_tags[0] + parts[1] + codec_tags[1] + parts[2]
    assert examine(content).seconds == 2 - unsupported_index


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_wav_whose_sizes_count_its_header_is_whole(subtype):
    content = bytearray(encode_wav(subtype))
    for position in (4, content.index(b"data") + 4):
        size = int.from_bytes(content[position : position + 4], "little")
        content[position : position + 4] = (size + 44).to_bytes(4, "little")
    assert examine(bytes(content)).seconds == 3


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize("padding", [bytes(2**16), bytes(301), b"\xff" * 4096])
def test_padding_after_a_finished_wav_is_not_audio(subtype, padding):
    assert examine(encode_wav(subtype) + padding).seconds == 3


def compute_ogg_checksum(page):
    checksum = 0
    for byte in page:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = (checksum << 1 ^ (0x04C11DB7 if checksum >> 31 else 0)) & 0xFFFFFFFF
    return checksum


def test_ogg_without_an_end_flag_is_whole_unless_a_page_is_cut():
    original = encode_audio(WAVEFORM, "ogg", "libopus")
    start = original.rindex(b"OggS")
    page = bytearray(original[start:])
    page[5] &= ~4
    page[22:26] = bytes(4)
    page[22:26] = compute_ogg_checksum(page).to_bytes(4, "little")
    content = original[:start] + page
    assert examine(content).seconds == pytest.approx(3, abs=0.05)
    assert examine(content + content).seconds == pytest.approx(6, abs=0.1)
    with pytest.raises(TruncatedAudioError):
        examine(content[:-10])


@pytest.mark.parametrize(("container", "codec"), [("ipod", "aac"), ("webm", "libopus")])
def test_trailing_id3v1_tag_changes_nothing(container, codec):
    content = encode_audio(WAVEFORM, container, codec)
    assert examine(content + ID3V1_TAG) == examine(content)
