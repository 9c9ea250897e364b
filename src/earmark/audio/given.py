"""The recordings that a command or a program hands to a model."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from earmark.audio.decode import Samples, Source, holds_audio
from earmark.audio.names import VIDEO_SUFFIXES, audio_under, printable
from earmark.errors import AudioError

MAX_CHANNEL_ROWS = 2  # An array with more rows is as likely to be a batch of clips.

One = str | os.PathLike[str] | bytes | np.ndarray
Audio = One | Iterable[One]


def named_sources(audio: Audio, rate: int | None = None) -> Iterator[tuple[str, Source]]:
    """Each recording with its path, or else its position. A folder gives the audio below it."""
    if isinstance(audio, np.ndarray):
        _reject_ambiguous_shape(audio.shape)
    items = [audio] if isinstance(audio, str | os.PathLike | bytes | np.ndarray) else audio
    for position, item in enumerate(items):
        if isinstance(item, bytes):
            yield f"recording {position}", item
        elif isinstance(item, np.ndarray):
            if rate is None:
                raise AudioError("An array needs its sample_rate.")
            yield f"recording {position}", Samples(item, rate)
        else:
            # A folder with no audio stays, to be reported.
            yield from ((printable(file), file) for file in _with_sound(Path(item)) or [Path(item)])


def unreadable(name: object, cause: AudioError) -> AudioError:
    return type(cause)(f"Cannot read {printable(name)}: {cause}.")


def _reject_ambiguous_shape(shape: tuple[int, ...]) -> None:
    if len(shape) == 2 and MAX_CHANNEL_ROWS < shape[0] <= shape[1]:
        raise AudioError(
            f"An array of shape {shape} could be {shape[0]} clips or {shape[0]} channels. Pass "
            "`list(array)` for clips, or `[array]` for the channels of one recording."
        )


def _with_sound(folder: Path) -> list[Path]:
    files = audio_under(folder)
    return [f for f in files if f.suffix.lower() not in VIDEO_SUFFIXES or holds_audio(f)]
