"""Decode any audio file to mono samples, with FFmpeg: the whole sound, or an error."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, groupby
from math import prod
from pathlib import Path
from typing import Any

import av
import numpy as np

from earmark.audio.containers import OTHER_FORMATS, find_parts
from earmark.audio.parts import Content, Part, PartFile, cut_short
from earmark.audio.samples import Mixer, resampled
from earmark.errors import (
    AudioError,
    AudioNotFoundError,
    AudioTooLongError,
    CorruptAudioError,
    EmptyAudioError,
    NoAudioStreamError,
)

NO_AUDIO = "it holds no audio"
MAX_HOURS = 24
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000
LONG_SECONDS = 600  # past this, a file is measured before more of it is decoded
USUAL_SAMPLES_A_SECOND = 96_000  # in all channels
BLOCK_FRAMES, READ_BYTES = 2**16, 2**18


@dataclass(frozen=True)
class Samples:
    """Audio that is decoded already. With two axes, the shorter one holds the channels."""

    values: np.ndarray
    rate: int


Source = Path | bytes | Samples


@dataclass(frozen=True)
class Block:
    samples: np.ndarray  # mono
    rate: int
    channels: int
    codec: str


@dataclass(frozen=True)
class Sound:
    rate: int
    channels: int
    codec: str
    blocks: Iterator[np.ndarray]  # of mono samples


@contextmanager
def opened(source: Source) -> Iterator[Sound]:
    """Streams that are joined on get the first one's rate."""
    if isinstance(source, Samples):
        yield _in_memory(source)
        return
    with _content(source) as content:
        parts = list(find_parts(content))
        blocks = chain.from_iterable(_blocks(content, part) for part in parts)
        if not (first := next(blocks, None)):
            raise EmptyAudioError("it is empty")
        runs = groupby(chain([first], blocks), lambda block: block.rate)
        samples = chain.from_iterable(
            resampled((block.samples for block in run), rate, first.rate) for rate, run in runs
        )
        yield Sound(first.rate, first.channels, first.codec, _limited(samples, first.rate, source))


def measure(source: Path | bytes, *, up_to: float, as_work: bool = False) -> float:
    """A file's seconds, from its packets and with no decoding. It stops counting past `up_to`.

    With `as_work`, audio of a high rate or with many channels counts for more.
    """
    seconds = 0.0
    with _content(source) as content:
        for part in find_parts(content):
            for length, density in _packets(content, part):
                seconds += length * (max(density / USUAL_SAMPLES_A_SECOND, 1) if as_work else 1)
                if seconds > up_to:
                    return seconds
    return seconds


def holds_audio(source: Path) -> bool:
    """False only for a sound container with no audio in it, such as a silent video."""
    try:
        measure(source, up_to=0)
    except AudioError as error:
        return not isinstance(error, NoAudioStreamError)
    return True


def _in_memory(source: Samples) -> Sound:
    values = np.atleast_2d(source.values)
    is_pcm = values.dtype.kind in "iu" and values.itemsize <= 4
    if values.ndim > 2 or not values.size or not (is_pcm or values.dtype.kind == "f"):
        raise AudioError("it is not an array of floats or PCM integers, with one or two axes")
    values, mixer = values.T if len(values) > values.shape[1] else values, Mixer()
    starts = range(0, values.shape[1], BLOCK_FRAMES)
    blocks = (mixer.mono(values[:, start : start + BLOCK_FRAMES]) for start in starts)
    return Sound(_checked(source.rate), len(values), str(values.dtype), blocks)


def _checked(rate: int) -> int:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise AudioError(f"its sample rate of {rate} Hz is outside 1 to 768 kHz")
    return rate


def _packets(content: Content, part: Part) -> Iterator[tuple[float, int]]:
    """Each one's seconds, and its samples a second."""
    if part.plain:
        yield (part.stop - part.start) / 2 / prod(part.plain), prod(part.plain)
        return
    with _stream(content, part) as stream:
        tick, codec = float(stream.time_base), stream.codec_context
        density = (codec.sample_rate or 0) * codec.channels
        yield from ((tick * (p.duration or 0), density) for p in stream.container.demux(stream))


def _limited(blocks: Iterator[np.ndarray], rate: int, source: Path | bytes) -> Iterator[np.ndarray]:
    seconds, measured, limit = 0.0, 0.0, MAX_HOURS * 3600
    for block in blocks:
        seconds += len(block) / rate
        if seconds > LONG_SECONDS and not measured:
            measured = max(measure(source, up_to=limit), seconds)
        if max(seconds, measured) > limit:
            raise AudioTooLongError(f"it is longer than the limit of {MAX_HOURS} hours")
        yield block


@contextmanager
def _content(source: Path | bytes) -> Iterator[Content]:
    if isinstance(source, Path) and not source.is_file():
        raise AudioNotFoundError("it holds no audio files" if source.is_dir() else "it is missing")
    with ExitStack() as stack:
        try:
            file = stack.enter_context(
                source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
            )
        except OSError as error:
            raise AudioError(f"it cannot be opened ({error.strerror})") from error
        if not (content := Content(file)).size:
            raise EmptyAudioError("it is empty")
        yield content


@contextmanager
def _stream(content: Content, part: Part) -> Iterator[Any]:
    """FFmpeg gets an open file and no protocol, so it can follow no playlist and no address."""
    options = {"protocol_whitelist": "none", "format_whitelist": part.format or OTHER_FORMATS}
    options |= {"max_size": str(READ_BYTES)} if part.format in ("wav", "w64") else {}
    file = PartFile(content, part)
    try:
        with av.open(file, "r", part.format, None, options, READ_BYTES) as container:
            yield _choose_stream(container.streams)
    except av.FFmpegError as error:
        raise CorruptAudioError(f"it is damaged or not audio ({error.strerror})") from error


def _choose_stream(streams: Any) -> Any:
    """Return the first audio stream that can be decoded. A phone may add a spatial one."""
    if streams.video and not streams.audio:
        raise NoAudioStreamError(NO_AUDIO)
    supported = [stream for stream in streams.audio if stream.codec_context]
    if streams.audio and not supported:
        raise AudioError("its codec is not supported")
    for stream in supported:
        if stream.codec_context.sample_rate and stream.codec_context.channels:
            return stream
    raise CorruptAudioError("it is damaged or not audio")


def _blocks(content: Content, part: Part) -> Iterator[Block]:
    mixer = Mixer()
    for channels, rate, codec in (_plain if part.plain else _decoded)(content, part):
        yield Block(mixer.mono(channels), _checked(rate), len(channels), codec)


def _plain(content: Content, part: Part) -> Iterator[tuple[np.ndarray, int, str]]:
    rate, channels = part.plain or (0, 0)
    width = 2 * channels
    stop, step = part.stop - (part.stop - part.start) % width, max(READ_BYTES // width, 1) * width
    for position in range(part.start, stop, step):
        samples = np.frombuffer(content.at(position, min(step, stop - position)), "<i2")
        yield samples.reshape(-1, channels).T, rate, "pcm_s16le"


def _decoded(content: Content, part: Part) -> Iterator[tuple[np.ndarray, int, str]]:
    with _stream(content, part) as stream:
        codec = stream.codec_context
        codec.thread_count = 1
        codec.options = {"err_detect": "crccheck+explode"} if codec.name == "flac" else {}
        seconds, sizes = 0.0, [0, 0]
        for (rate, *_), alike in groupby(stream.container.decode(stream), _form):
            for frame in _batches(alike, sizes):
                yield _channels(frame), rate, codec.name
                seconds += frame.samples / rate
        # The other formats' structure has shown that they are whole. So does a FLAC stream that
        # ends in a small frame, as only its last may be smaller than the rest.
        is_in_doubt = not part.format or (part.format == "flac" and sizes[0] <= sizes[1])
        slack = 0.001 if part.format else 0.25
        if is_in_doubt and seconds + slack < (stream.duration or 0) * stream.time_base:
            raise cut_short()


def _form(frame: Any) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _batches(frames: Iterator[Any], sizes: list[int]) -> Iterator[Any]:
    """Join small frames, which would each cost several NumPy calls. Notes the last two sizes."""
    queue = av.AudioFifo()
    for frame in frames:
        sizes[:] = sizes[1], frame.samples
        if frame.samples >= BLOCK_FRAMES // 4 and not queue.samples:
            yield frame
            continue
        frame.pts = None
        queue.write(frame)
        if queue.samples >= BLOCK_FRAMES:
            yield queue.read()
    if queue.samples:
        yield queue.read()


def _channels(frame: Any) -> np.ndarray:
    """(channels, samples), in the codec's own type."""
    array = frame.to_ndarray()
    return array if frame.format.is_planar else array.reshape(frame.samples, -1).T
