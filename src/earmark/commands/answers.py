"""A model's scene for each recording of a set. It never answers `unknown`."""

from collections.abc import Iterator, Sequence

from tqdm import tqdm

from earmark.audio.given import unreadable
from earmark.corpus.recordings import Recording
from earmark.errors import AudioError
from earmark.systems.many_files import hear_files
from earmark.systems.model import Model


def best_scenes(
    model: Model, recordings: Sequence[Recording]
) -> Iterator[tuple[Recording, str, float]]:
    """Each recording, with its likeliest scene and that scene's probability."""
    progress = tqdm(recordings, model.system.title, unit="file", delay=2)
    hearings = hear_files(model, [recording.path for recording in recordings])
    for recording, heard in zip(progress, hearings, strict=True):
        if isinstance(heard, AudioError):
            raise unreadable(recording.path, heard)
        probabilities = heard.probabilities
        yield recording, model.scenes[probabilities.argmax()], probabilities.max()
