"""Parse the times of a span."""

import re
from pathlib import Path

from earmark.audio.decode import MAX_HOURS
from earmark.errors import MetadataError

TIME = re.compile(r"(\d+:){0,2}(\d+[.,]?\d*|\.\d+)(e[-+]?\d\d?)?", re.IGNORECASE)
DECIMAL_COUNT = 9  # A sum of two times is rounded, so that 0.1 + 0.2 names the same span as 0.3.

Span = tuple[float, float]  # start and end, in seconds


def parse_time(text: str) -> float:
    """Return the seconds in `text`, which matches TIME: seconds, mm:ss or hh:mm:ss."""
    parts = text.replace(",", ".").split(":")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))


def parse_times(path: Path, line: int, *texts: str) -> list[float]:
    if not all(map(TIME.fullmatch, texts)):
        raise MetadataError(f"{path}, line {line}: {texts} must all be in seconds or mm:ss.")
    return [parse_time(text) for text in texts]


def make_span(path: Path, line: int, start: float, end: float) -> Span:
    if not start < end <= MAX_HOURS * 3600:
        raise MetadataError(
            f"{path}, line {line}: a span must end after it starts, and within {MAX_HOURS} hours."
        )
    return round(start, DECIMAL_COUNT), round(end, DECIMAL_COUNT)
