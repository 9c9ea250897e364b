"""A stretch of a file that FFmpeg can decode as if it were a whole one."""

import io
import re
from dataclasses import dataclass

from earmark.errors import AudioError, TruncatedAudioError

SEARCH_BYTES = 2**20


def cut_short() -> AudioError:
    return TruncatedAudioError("it is truncated")


class Content:
    """A file's bytes, read as they are asked for."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self.file, self.size = file, file.seek(0, io.SEEK_END)

    def at(self, position: int, count: int) -> bytes:
        self.file.seek(min(position, self.size))
        return self.file.read(count)

    def find(self, pattern: bytes, start: int) -> int:
        """Where a short regular expression first matches, or the end."""
        for position in range(start, self.size, SEARCH_BYTES):
            if match := re.search(pattern, self.at(position, SEARCH_BYTES + 64), re.DOTALL):
                return position + match.start()
        return self.size


@dataclass(frozen=True)
class Part:
    start: int
    stop: int
    format: str | None  # FFmpeg's name, if the first bytes tell it
    correction: tuple[int, bytes] = (0, b"")  # where a header is wrong, and what it should say
    plain: tuple[int, int] | None = None  # the rate and channels, if it is bare 16-bit samples
    resume: int = 0  # where to look for the next part, if that is past `stop`


class PartFile(io.RawIOBase):
    def __init__(self, content: Content, part: Part) -> None:
        self.content, self.part, self.position = content, part, part.start

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = (self.part.start, self.position, self.part.stop)[whence]
        self.position = max(origin + offset, self.part.start)
        return self.position - self.part.start

    def read(self, count: int = -1) -> bytes:
        start, (where, right) = self.position, self.part.correction
        data = self.content.at(start, max(min(count, self.part.stop - start), 0))
        self.position += len(data)
        first, last = max(where, start), min(where + len(right), self.position)
        if first < last:
            return (
                data[: first - start] + right[first - where : last - where] + data[last - start :]
            )
        return data
