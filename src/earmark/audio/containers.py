"""Split a file into the streams that were joined in it, and notice one that was cut short.

FFmpeg does neither: it stops without a word at a cut, and often at a join.
"""

import re
from collections.abc import Callable, Iterator

from earmark.audio.chunks import LAYOUTS, au_part, chunked_part
from earmark.audio.frames import frame_size, framed_part, next_frames
from earmark.audio.parts import Content, Part, cut_short
from earmark.errors import CorruptAudioError

MAX_PARTS = 10_000
FLAC_START = rb"fLaC[\0\x80]\0\0\x22"
EBML, SEGMENT, CLUSTER = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
FIRST_BOXES = b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip"
TAG_START = rb"TAG|ID3[\2-\4]|APETAGEX"
OGG_HEADER_BYTES = 27
OGG_FIRST_PAGE, OGG_LAST_PAGE = 2, 4
# What FFmpeg is left to recognise. None of these names another file.
OTHER_FORMATS = "amr,asf,avi,wv,ape,tta,nistsphere,voc,ircam,ac3,eac3,mpegts,mpeg,flv"
OTHER_STARTS = rb"#!AMR|0&\xb2u|RIFF....AVI |wvpk|MAC |TTA1|NIST_|Creative V|FLV|\0\0\x01\xba|G@"


def find_parts(content: Content) -> Iterator[Part]:
    stop, count = 0, 0
    while (position := _after_tags(content, stop)) < content.size:
        head = content.at(position, 12)
        if reader := _reader(head, is_first=not count):
            part = reader(content, position)
        elif (frames := _first_frame(content, stop, position)) < content.size:
            part = framed_part(content, frames)
        elif count:
            return  # a tag of some other kind
        else:
            part = Part(position, content.size, None)
        if (count := count + 1) > MAX_PARTS:
            raise CorruptAudioError(f"it joins more than {MAX_PARTS:,} streams, or is damaged")
        yield part
        stop = max(part.stop, part.resume)
    if not count:
        raise cut_short()


def _reader(head: bytes, *, is_first: bool) -> Callable[[Content, int], Part] | None:
    if is_first and re.match(OTHER_STARTS, head, re.DOTALL):
        return lambda content, start: Part(start, content.size, None)
    if head[:4] in LAYOUTS:
        return chunked_part
    if head[4:8] in FIRST_BOXES:
        return _mp4_part
    readers = {b"OggS": _ogg_part, b"fLaC": _flac_part, EBML: _matroska_part, b".snd": au_part}
    return readers.get(head[:4], framed_part if not is_first and frame_size(head) else None)


def _first_frame(content: Content, before_tags: int, after_tags: int) -> int:
    """Where no frame follows a tag, its size may be wrong, and frames may lie within it."""
    is_there = frame_size(content.at(after_tags, 6))
    return next_frames(content, after_tags if is_there else before_tags)


def _after_tags(content: Content, position: int) -> int:
    while True:
        head = content.at(position, 10)
        if len(head) == 10 and re.match(rb"ID3[\2-\4]", head):
            position += 10 + sum((byte & 127) << 7 * n for n, byte in enumerate(head[:5:-1]))
        elif head.startswith(b"TAG"):
            position += 128
        else:
            return position


def _flac_part(content: Content, start: int) -> Part:
    return Part(start, content.find(FLAC_START, start + 4), "flac")


def _ogg_part(content: Content, start: int) -> Part:
    """A link of the chain runs until all its streams have ended, or the next link begins.

    Some writers never flag the last page. The link is whole if that page and its packet are.
    """
    position = start
    open_streams = set()
    has_audio = False
    is_packet_open = False
    while (head := content.at(position, 282)).startswith(b"OggS"):
        if len(head) < OGG_HEADER_BYTES:
            raise cut_short()
        flags, serial_number = head[5], head[14:18]
        if flags & OGG_FIRST_PAGE and has_audio:
            break
        lacing_values = head[OGG_HEADER_BYTES : OGG_HEADER_BYTES + head[26]]
        position += OGG_HEADER_BYTES + head[26] + sum(lacing_values)
        if position > content.size:
            raise cut_short()
        has_audio = has_audio or int.from_bytes(head[6:14], "little", signed=True) > 0
        is_packet_open = lacing_values.endswith(b"\xff")
        open_streams.add(serial_number)
        if flags & OGG_LAST_PAGE:
            open_streams.discard(serial_number)
        if not open_streams:
            return Part(start, position, "ogg")
    is_at_boundary = not head or head.startswith(b"OggS") or _is_tag(head)
    if is_packet_open or not (has_audio and is_at_boundary):
        raise cut_short()
    return Part(start, position, "ogg")


def _is_tag(head: bytes) -> bool:
    """Return whether a tag begins here, which a tagger has appended whatever the container."""
    return bool(re.match(TAG_START, head)) and head[4:8] != b"mdat"


def _mp4_part(content: Content, start: int) -> Part:
    position, last = start, b""
    while re.match(rb"....[\w ]{4}", head := content.at(position, 16), re.DOTALL):
        if (head[4:8] == b"ftyp" and position > start) or _is_tag(head):
            break
        size, last = int.from_bytes(head[:4]), head[4:8]
        size = int.from_bytes(head[8:]) if size == 1 else size or content.size - position
        position += max(size, 8)
    if position > content.size or last == b"moof":
        raise cut_short()
    return Part(start, position, "mov")


def _matroska_part(content: Content, start: int) -> Part:
    """A browser writes no sizes for the whole, so each block's own is followed."""
    position = start
    while (head := content.at(position, 12)) and not (head[:4] == EBML and position > start):
        if _is_tag(head):
            break
        name_bytes = 9 - head[0].bit_length()
        size_bytes = 9 - head.ljust(10, b"\xff")[name_bytes].bit_length()
        if name_bytes > 4 or size_bytes > 8:
            raise CorruptAudioError("it is damaged")
        unknown = 2 ** (7 * size_bytes) - 1
        size = int.from_bytes(head[name_bytes : name_bytes + size_bytes]) & unknown
        position += name_bytes + size_bytes
        if position + size * (size != unknown) > content.size:
            raise cut_short()
        if head[:4] != SEGMENT and (head[:4] != CLUSTER or size != unknown):
            position += size
    return Part(start, position, "matroska")
