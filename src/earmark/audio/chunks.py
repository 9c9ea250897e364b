"""Find the true end of the samples in WAV, RF64, W64, AIFF, CAF and AU.

A recorder that loses power, or writes to a pipe, leaves a wrong size in the header.
"""

import re
import struct
from dataclasses import dataclass

from earmark.audio.parts import Content, Part, cut_short
from earmark.errors import CorruptAudioError

TAIL_BYTES = 2**16
WAV_HEADER_BYTES = 44
MAX_AIFF_PADDING = 4096  # bytes before the samples, which align them on the disk
LATE_CHUNKS = rb"LIST|id3 |ID3 |cue |bext|iXML|guan|wamd|smpl|_PMX"  # that follow the samples
NEXT_FILE = rb"RIF[FX]|RF64|BW64|riff|FORM|caff|ID3[\2-\4]|TAG|APETAGEX"


@dataclass(frozen=True)
class Layout:
    format: str
    first: int  # where the chunks begin
    name_bytes: int
    size: struct.Struct
    samples: bytes  # the start of their chunk's name
    alignment: int
    counted: int = 0  # bytes of a chunk's header that its size includes

    @property
    def header(self) -> int:
        return self.name_bytes + self.size.size

    def chunk(self, content: Content, position: int) -> tuple[bytes, int]:
        """A chunk's name, and where it says that it ends."""
        raw = content.at(position, self.header).ljust(self.header, b"\0")
        size = self.size.unpack_from(raw, self.name_bytes)[0] - self.counted
        return raw[:4], position + self.header + max(size, 0)


WAV = Layout("wav", 12, 4, struct.Struct("<I"), b"data", 2)
LAYOUTS = {
    **dict.fromkeys([b"RIFF", b"RF64", b"BW64"], WAV),
    b"RIFX": Layout("wav", 12, 4, struct.Struct(">I"), b"data", 2),
    b"riff": Layout("w64", 40, 16, struct.Struct("<Q"), b"data", 8, 24),
    b"FORM": Layout("aiff", 12, 4, struct.Struct(">I"), b"SSND", 2),
    b"caff": Layout("caf", 8, 4, struct.Struct(">Q"), b"data", 1),
}


def chunked_part(content: Content, start: int) -> Part:
    magic = content.at(start, 4)
    layout = LAYOUTS[magic]
    position, plain = start + layout.first, None
    while (chunk := layout.chunk(content, position))[0] != layout.samples:
        if not _is_name(chunk[0]) or chunk[1] >= content.size:
            raise CorruptAudioError("it is truncated, or its header is damaged")
        if chunk[0] == b"fmt " and layout.size.format[0] == "<":
            plain = _plain_samples(content.at(position + layout.header, 26))
        position = chunk[1] + (start - chunk[1]) % layout.alignment
    first, field, size = position + layout.header, position + layout.name_bytes, layout.size
    if magic == b"FORM" and int.from_bytes(content.at(first, 4)) > MAX_AIFF_PADDING:
        raise CorruptAudioError("its header is damaged")
    if magic in (b"RF64", b"BW64"):
        field, size = start + 28, struct.Struct("<Q")
    claim = size.unpack(content.at(field, size.size).ljust(size.size, b"\0"))[0]
    end = first + max(claim - layout.counted, 0)

    stop = _end_of_chunks(content, layout, end) if end <= content.size else None
    if end == first and _is_padding(content, end):
        stop = None  # An unfinished header, followed by digital silence.
    if stop is None:
        is_whole = _outer_size(content, start, layout) == content.size - start
        # Some recorders count the header as samples, with or without its first 8 bytes.
        counts_header = end - content.size in (first - start, first - start - 8, WAV_HEADER_BYTES)
        if end > content.size + 1 and not (is_whole or counts_header or _means_unknown(claim)):
            raise cut_short()
        end, stop = _start_of_late_chunks(content, layout, first), content.size
    if plain:
        return Part(first, min(end, content.size), None, plain=plain, resume=stop)
    correct = min(end - first + layout.counted, 256**size.size - 1)
    return Part(start, stop, layout.format, (field, size.pack(correct)))


def au_part(content: Content, start: int) -> Part:
    first, claim = struct.unpack(">II", content.at(start + 4, 8).ljust(8, b"\0"))
    if start + first + claim > content.size and not _means_unknown(claim):
        raise cut_short()
    return Part(start, content.size, "au", (start + 8, b"\xff" * 4))


def _plain_samples(description: bytes) -> tuple[int, int] | None:
    """16-bit samples need no decoding, and FFmpeg would search them at length for a codec."""
    codec, channels, rate, _, _, bits, extended = struct.unpack("<HHIIHH8xH", description.ljust(26))
    if bits == 16 and (extended if codec == 0xFFFE else codec) == 1 and channels and rate:
        return rate, channels
    return None


def _is_name(name: bytes) -> bool:
    return bool(re.fullmatch(rb"[\w ][ -~]{3}", name))


def _means_unknown(size: int) -> bool:
    """Writers that cannot go back leave about the largest size that fits, signed or not."""
    return 0x7F00_0000 <= size <= 0x8000_0100 or 0xFFFF_0000 <= size < 2**32 or size >= 2**62


def _outer_size(content: Content, start: int, layout: Layout) -> int:
    return layout.chunk(content, start)[1] - start


def _end_of_chunks(content: Content, layout: Layout, position: int) -> int | None:
    """Where the file ends or the next begins, if nothing but chunks lies on the way."""
    while content.size - position > layout.alignment:
        if (position % 2 and content.at(position, 1) == b"\0") or layout.alignment > 2:
            position += -position % layout.alignment  # not all writers pad
        if re.match(NEXT_FILE, content.at(position, 8)) and _opens_a_file(content, position):
            return position
        name, end = layout.chunk(content, position)
        if not _is_name(name):
            return content.size if _is_padding(content, position) else None
        position = end
        if position > content.size + 1:  # a tag that is cut short costs no sound
            return content.size if re.match(LATE_CHUNKS, name) else None
    return content.size


def _is_padding(content: Content, position: int) -> bool:
    """Return whether the rest of the file is filler, as a recorder adds up to a sector's end."""
    filler = content.at(position, 1)
    return filler in (b"\0", b"\xff") and content.find(b"[^%b]" % filler, position) == content.size


def _opens_a_file(content: Content, position: int) -> bool:
    """Three letters can be samples by chance, so a plain tag must fit too."""
    is_plain_tag = content.at(position, 3) == b"TAG"
    return not is_plain_tag or content.size - position == 128


def _start_of_late_chunks(content: Content, layout: Layout, first: int) -> int:
    tail = max(first, content.size - TAIL_BYTES)
    for match in re.finditer(LATE_CHUNKS, content.at(tail, TAIL_BYTES)):
        position = tail + match.start()
        fits = layout.chunk(content, position)[1] <= content.size
        if fits and _end_of_chunks(content, layout, position):
            return position
    return content.size
