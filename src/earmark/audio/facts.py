"""Decode a whole file, which is the only way to know that it is sound."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from earmark.audio.decode import Source, opened

if TYPE_CHECKING:
    from earmark.audio.imprint import Imprint

SILENCE_POWER = 1e-15


@dataclass(frozen=True)
class AudioFacts:
    rate: int
    channels: int
    codec: str
    seconds: float
    digest: str  # of the mono samples; empty for digital silence, which is nobody's recording
    level_db: float  # the RMS level, relative to full scale
    imprint: Imprint | None = None

    @property
    def band(self) -> float:
        return self.imprint.band if self.imprint else self.rate / 2


def examine(source: Source, *, listen: bool = False) -> AudioFacts:
    """With `listen`, the facts include the file's imprint."""
    digest = xxhash.xxh3_128()
    frames = 0
    energy = 0.0
    is_silent = True
    imprint = None

    def counted(blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        nonlocal frames, energy, is_silent
        for block in blocks:
            digest.update(block.data)
            frames += len(block)
            energy += float(np.einsum("i,i", block, block))
            is_silent = is_silent and not block.any()
            yield block

    with opened(source) as sound:
        if listen:
            from earmark.audio.imprint import take_imprint

            imprint = take_imprint(counted(sound.blocks), sound.rate)
        else:
            deque(counted(sound.blocks), maxlen=0)
    key = "" if is_silent else digest.hexdigest()
    return AudioFacts(
        rate=sound.rate,
        channels=sound.channels,
        codec=sound.codec,
        seconds=frames / sound.rate,
        digest=key,
        level_db=10 * float(np.log10(energy / max(frames, 1) + SILENCE_POWER)),
        imprint=imprint,
    )
