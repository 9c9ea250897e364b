"""Every container decodes completely or raises an `AudioError`, even if it is corrupt."""

import io
import struct
from functools import cache, partial

import numpy as np
import pytest
import soundfile

from earmark.audio.decode import measure, opened
from earmark.audio.facts import examine
from earmark.errors import AudioError, CorruptAudioError, TruncatedAudioError
from helpers.audio import encode_audio, make_noise, make_tone

SAMPLE_RATE = 16_000
SECONDS = 3
TONE_HZ = 440
CODEC_PADDING_SECONDS = 0.15

NOISE_ENVELOPE = np.linspace(0, 1, SECONDS * SAMPLE_RATE) ** 4
NOISE = make_noise(SECONDS, SAMPLE_RATE) * NOISE_ENVELOPE
WAVEFORM = make_tone(TONE_HZ, SECONDS, SAMPLE_RATE) + NOISE

LIST_CHUNK = b"LIST" + struct.pack("<I", 412) + b"INFOICMT" + struct.pack("<I", 400) + b"note" * 100
ID3_TAG = b"ID3\3\0\0\0\0\2\0" + bytes(256)


def encode_with_soundfile(container_format):
    buffer = io.BytesIO()
    soundfile.write(buffer, WAVEFORM, SAMPLE_RATE, format=container_format)
    return buffer.getvalue()


def encode_wav_with_list_chunks():
    """Return a WAV file with a LIST chunk on each side of its data chunk."""
    wav = encode_with_soundfile("WAV")
    header = wav[8:36]
    data_chunk = wav[36:]
    body = header + LIST_CHUNK + data_chunk + LIST_CHUNK
    return b"RIFF" + struct.pack("<I", len(body)) + body


def encode_wav_after_id3_tag():
    return ID3_TAG + encode_with_soundfile("WAV")


ENCODERS = {
    "WAV": partial(encode_with_soundfile, "WAV"),
    "RF64": partial(encode_with_soundfile, "RF64"),
    "W64": partial(encode_with_soundfile, "W64"),
    "AIFF": partial(encode_with_soundfile, "AIFF"),
    "CAF": partial(encode_with_soundfile, "CAF"),
    "AU": partial(encode_with_soundfile, "AU"),
    "FLAC": partial(encode_with_soundfile, "FLAC"),
    "OGG": partial(encode_with_soundfile, "OGG"),
    "MP3": partial(encode_with_soundfile, "MP3"),
    "tagged WAV": encode_wav_with_list_chunks,
    "WAV after ID3": encode_wav_after_id3_tag,
    "piped FLAC": partial(encode_audio, WAVEFORM, "flac", "flac", piped=True),
    "MP3 without Xing tag": partial(encode_audio, WAVEFORM, "mp3", "libmp3lame", write_xing="0"),
    "AAC": partial(encode_audio, WAVEFORM, "adts", "aac"),
    "M4A": partial(encode_audio, WAVEFORM, "mp4", "aac"),
    "3GP": partial(encode_audio, WAVEFORM, "3gp", "aac"),
    "piped MP4": partial(encode_audio, WAVEFORM, "mp4", "aac", piped=True, movflags="empty_moov"),
    "Opus": partial(encode_audio, WAVEFORM, "ogg", "libopus"),
    "WebM": partial(encode_audio, WAVEFORM, "webm", "libopus"),
    "browser WebM": partial(encode_audio, WAVEFORM, "webm", "libopus", piped=True, live="1"),
    "WavPack": partial(encode_audio, WAVEFORM, "wv", "wavpack"),
}
CONCATENABLE_CONTAINERS = sorted(ENCODERS.keys() - {"AU", "WavPack"})
FLAC_CONTAINERS = ["FLAC", "piped FLAC"]


@cache
def encode_container(container):
    return ENCODERS[container]()


def overwrite_field(content, *, marker, offset, value):
    """Overwrite the bytes that start `offset` bytes after the end of the first `marker`."""
    start = content.index(marker) + len(marker) + offset
    stop = start + len(value)
    return content[:start] + value + content[stop:]


def decode_samples(source):
    """Return the mono samples, and the stream's (sample rate, channel count, codec)."""
    with opened(source) as stream:
        samples = np.concatenate(list(stream.blocks))
    return samples, (stream.rate, stream.channels, stream.codec)


def corrupt_header_byte(content, rng):
    value = rng.integers(256)
    index = rng.integers(100)
    corrupted = bytearray(content)
    corrupted[index] = value
    return bytes(corrupted)


def truncate_randomly(content, rng):
    return content[: rng.integers(len(content))]


@pytest.mark.parametrize("container", ENCODERS)
def test_opened_decodes_whole_stream_despite_wrong_extension(tmp_path, container):
    path = tmp_path / "misnamed.mp3"
    path.write_bytes(encode_container(container))

    samples, (sample_rate, _, _) = decode_samples(path)

    assert len(samples) / sample_rate == pytest.approx(SECONDS, abs=CODEC_PADDING_SECONDS)
    first_second_spectrum = np.abs(np.fft.rfft(samples[:sample_rate]))
    assert first_second_spectrum.argmax() == TONE_HZ


@pytest.mark.parametrize("container", ENCODERS)
def test_measure_returns_duration(container):
    seconds = measure(encode_container(container), up_to=9)

    assert seconds == pytest.approx(SECONDS, abs=CODEC_PADDING_SECONDS)


@pytest.mark.parametrize("container", CONCATENABLE_CONTAINERS)
def test_examine_decodes_all_concatenated_streams(container):
    content = encode_container(container) * 3

    assert examine(content).seconds == pytest.approx(3 * SECONDS, abs=0.4)


@pytest.mark.parametrize(("container_format", "codec"), [("mp3", "libmp3lame"), ("ogg", "flac")])
def test_examine_resamples_concatenated_stream_to_first_rate(container_format, codec):
    first_stream = encode_audio(WAVEFORM, container_format, codec)
    tone = make_tone(TONE_HZ, seconds=2, sample_rate=44_100)
    second_stream = encode_audio(tone, container_format, codec, sample_rate=44_100)

    info = examine(first_stream + second_stream)

    assert info.rate == SAMPLE_RATE
    assert info.seconds == pytest.approx(SECONDS + 2, abs=CODEC_PADDING_SECONDS)


@pytest.mark.parametrize("container", ENCODERS)
@pytest.mark.parametrize("kept_fraction", [0.5, 0.93])
def test_examine_rejects_truncated_file(container, kept_fraction):
    content = encode_container(container)
    odd_byte_count = int(kept_fraction * len(content)) | 1
    # FFmpeg reports a partial FLAC frame as invalid data, as it does any other corruption.
    expected_error = CorruptAudioError if container in FLAC_CONTAINERS else TruncatedAudioError

    with pytest.raises(expected_error):
        examine(content[:odd_byte_count])


@pytest.mark.parametrize("declared_size", [0, 32_000, 96_002, 500_000, 0x7FFF_F000, 0xFFFF_FFFF])
@pytest.mark.parametrize("container", ["WAV", "tagged WAV"])
def test_examine_ignores_wrong_wav_data_size(container, declared_size):
    size_field = struct.pack("<I", declared_size)
    content = overwrite_field(
        encode_container(container), marker=b"data", offset=0, value=size_field
    )

    assert examine(content).digest == examine(encode_container("WAV")).digest


@pytest.mark.parametrize(
    ("container", "marker", "offset", "field_format", "declared_length"),
    [
        ("RF64", b"ds64", 12, "<Q", 0),
        ("W64", b"data", 12, "<Q", 1024),
        ("AIFF", b"SSND", 0, ">I", 1008),
        ("CAF", b"data", 0, ">q", -1),
        ("AU", b".snd", 4, ">I", 1000),
        ("FLAC", b"fLaC", 18, ">I", 0),
        ("FLAC", b"fLaC", 18, ">I", 999),
        ("FLAC", b"fLaC", 18, ">I", 999_999),
        ("MP3", b"Xing", 4, ">I", 20),
        ("MP3", b"Xing", 4, ">I", 9999),
        ("M4A", b"mdhd", 16, ">I", 999_999),
    ],
)
def test_examine_ignores_wrong_length_in_header(
    container, marker, offset, field_format, declared_length
):
    length_field = struct.pack(field_format, declared_length)
    content = overwrite_field(
        encode_container(container), marker=marker, offset=offset, value=length_field
    )

    assert examine(content).seconds == pytest.approx(SECONDS, abs=CODEC_PADDING_SECONDS)


@pytest.mark.parametrize("container", ENCODERS)
def test_opened_decodes_whole_stream_or_raises_after_random_corruption(container):
    content = encode_container(container)
    original_samples, original_format = decode_samples(content)
    rng = np.random.default_rng(0)

    for trial in range(100):
        corrupt = corrupt_header_byte if trial % 2 else truncate_randomly
        try:
            samples, stream_format = decode_samples(corrupt(content, rng))
        except AudioError:
            continue
        # No decoder can detect corruption that leaves a valid header of another format.
        if stream_format == original_format:
            assert len(samples) == pytest.approx(len(original_samples), rel=0.06), f"{trial=}"


def test_opened_decodes_awkward_recordings(shared_data):
    directory = shared_data / "awkward/audio"
    paths = sorted(directory.iterdir())
    assert len(paths) == 9
    reference, _ = soundfile.read(directory / "reference.wav")

    for path in paths:
        samples, (sample_rate, _, _) = decode_samples(path)
        assert len(samples) / sample_rate == pytest.approx(6, abs=CODEC_PADDING_SECONDS), path
        assert samples.std() == pytest.approx(reference.std(), rel=0.2), path
