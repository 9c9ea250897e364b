"""Synthetic waveforms, audio files and corpora."""

import io
from types import SimpleNamespace
from zlib import crc32

import av
import numpy as np
import soundfile


def make_noise(seconds=1.0, sample_rate=8000, seed=0):
    sample_count = round(seconds * sample_rate)
    return 0.1 * np.random.default_rng(seed).standard_normal(sample_count, np.float32)


def make_tone(frequency, seconds=1.0, sample_rate=8000):
    times = np.arange(round(seconds * sample_rate)) / sample_rate
    return (0.3 * np.sin(2 * np.pi * frequency * times)).astype(np.float32)


def make_pulsed_noise(pulse_rate, seed):
    """Return 1 s of noise at 16 kHz whose amplitude is modulated at `pulse_rate` Hz."""
    sample_rate = 16_000
    times = (np.arange(sample_rate) + 999 * seed) / sample_rate
    envelope = 1 + np.sin(2 * np.pi * pulse_rate * times)
    return (envelope * make_noise(1, sample_rate, seed)).astype(np.float32)


def apply_random_filter(waveform, seed):
    """Apply a filter with a smooth random frequency response."""
    log_gains = np.random.default_rng(seed).normal(0, 0.3, 12)
    bin_count = len(waveform) // 2 + 1
    knots = np.linspace(0, bin_count, len(log_gains))
    response = 10 ** np.interp(np.arange(bin_count), knots, log_gains)
    return np.fft.irfft(response * np.fft.rfft(waveform), len(waveform)).astype(np.float32)


def make_location_noise(location_index, clip_index, seconds=1.0):
    """Return noise that is unique to the clip, with a spectrum that its location determines."""
    waveform = make_noise(seconds, seed=[location_index, clip_index])
    return apply_random_filter(waveform, location_index) / 3


def write_audio(path, waveform=None, sample_rate=8000, **options):
    """Write an audio file and return `path`. The default `waveform` is noise seeded by `path`."""
    if waveform is None:
        waveform = make_noise(seed=crc32(str(path).encode()))
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, waveform, sample_rate, **options)
    return path


def encode_audio(waveform, container_format, codec, sample_rate=16_000, *, piped=False, **options):
    """Return the bytes that FFmpeg writes. With `piped`, it cannot seek back to write sizes."""
    buffer = io.BytesIO()
    output = SimpleNamespace(write=buffer.write) if piped else buffer
    with av.open(output, "w", container_format, options) as container:
        stream = container.add_stream(codec, sample_rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(waveform[None].astype(np.float32), "flt", "mono")
        frame.rate = sample_rate
        frame.pts = 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return buffer.getvalue()


def write_silent_video(path):
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 5, width=32, height=32)
        container.mux(stream.encode(av.VideoFrame(32, 32, "yuv420p")))
        container.mux(stream.encode(None))
    return path


def write_tone_corpus(
    directory, scenes=("bus", "park"), *, location_count=4, clip_count=2, folds=4, seconds=1.0
):
    """Write a corpus in which each scene is a tone in noise, and return its metadata file.

    Files are named `audio/s<label>_p<location>_c<clip>.wav`, and locations
    `<directory name><label>_<location>`. `location_count` is one number, or a tuple with one for
    each scene. `folds` is the number of folds, or a sequence of their names.
    """
    if isinstance(folds, int):
        folds = range(1, folds + 1)
    if isinstance(location_count, int):
        location_count = (location_count,) * len(scenes)
    lines = ["filename,scene_label,identifier,fold"]
    for label, scene in enumerate(scenes):
        tone = make_tone(300 * (label + 1), seconds)
        for location_index in range(location_count[label]):
            location = f"{directory.name}{label}_{location_index}"
            fold = folds[location_index % len(folds)]
            for clip_index in range(clip_count):
                filename = f"audio/s{label}_p{location_index}_c{clip_index}.wav"
                noise = make_noise(seconds, seed=crc32(f"{directory.name}{filename}".encode()))
                write_audio(directory / filename, noise + tone)
                lines.append(f"{filename},{scene},{location},{fold}")
    metadata_path = directory / "list.csv"
    metadata_path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return metadata_path
