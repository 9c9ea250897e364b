"""Follow the frames of an MP3 or AAC stream, which has no container to give its end."""

import re
from functools import cache

from earmark.audio.parts import Content, Part, cut_short

SYNC = rb"\xff[\xe2-\xfd]"
RUN = 4  # frames in a row that other bytes do not imitate
MAX_FALSE_STARTS = 20_000
KILOBITS = {  # by whether it is MPEG-1, and its layer
    (True, 2): (0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 0),
    (True, 3): (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    (False, 2): (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
    (False, 3): (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}
LENGTH_TAG = re.compile(rb"(?:Xing|Info)\0\0\0[\3\7\13\17](....)(....)", re.DOTALL)


def frame_size(head: bytes) -> int:
    """Of the frame that begins with these bytes, or 0 if none does."""
    if len(head) < 6 or head[0] != 0xFF:
        return 0
    if _is_aac(head):
        size = int.from_bytes(head[3:6]) >> 5 & 0x1FFF
        return size * (size > 7)
    return _mpeg_frame_size(head[1], head[2])


def next_frames(content: Content, position: int) -> int:
    """Where the next run of frames begins, or the end."""
    for _ in range(MAX_FALSE_STARTS):
        if not frame_size(content.at(position, 6)):
            position = content.find(SYNC, position)
        end, count = position, 0
        while count < RUN and (size := frame_size(content.at(end, 6))):
            end, count = end + size, count + 1
        if count == RUN or position >= content.size or (count > 1 and end == content.size):
            return position
        position += 1
    return content.size


def framed_part(content: Content, start: int) -> Part:
    first = content.at(start, 64)
    position, count, kind = start, 0, _kind(first[:3])
    while size := frame_size(head := content.at(position, 64)):
        if count and (_kind(head[:3]) != kind or LENGTH_TAG.search(head)):
            break
        position, count = position + size, count + 1
    if position > content.size or (head.startswith(b"\xff") and len(head) < 6):
        raise cut_short()
    # One of a tag's two figures may be wrong. If the stream falls short of both, some is lost.
    if tag := LENGTH_TAG.search(first):
        frames, length = map(int.from_bytes, tag.groups())
        if count < frames and content.size - start < length:
            raise cut_short()
    return Part(start, position, "aac" if _is_aac(first) else "mp3")


def _is_aac(head: bytes) -> bool:
    return head[1] & 0xF6 == 0xF0


@cache
def _kind(head: bytes) -> tuple[int, int]:
    """The codec and the sample rate."""
    return head[1] & 0xFE, head[2] & (0x3C if _is_aac(head) else 0x0C)


@cache
def _mpeg_frame_size(second: int, third: int) -> int:
    version, layer, rate_code = second >> 3 & 3, 4 - (second >> 1 & 3), third >> 2 & 3
    if second < 0xE0 or version == 1 or layer not in (2, 3) or rate_code == 3:
        return 0
    rate = (44_100, 48_000, 32_000)[rate_code] // {3: 1, 2: 2, 0: 4}[version]
    samples = 1152 if version == 3 or layer == 2 else 576
    size = samples * 125 * KILOBITS[version == 3, layer][third >> 4] // rate
    return size and size + (third >> 1 & 1)
