"""Draw a clip, with the moments and the frequencies that decided its label."""

from itertools import islice
from pathlib import Path

import numpy as np

from earmark.audio.given import unreadable
from earmark.errors import AudioError, UsageError
from earmark.evaluation.canvas import BLUE, RED, picture, short
from earmark.evaluation.masking import evidence_for
from earmark.evaluation.spectrogram import BANDS, coloured, spectrogram
from earmark.systems.model import Model
from earmark.written import replacing_own


def draw_explanation(path: Path, model: Model, clip: Path) -> str:
    """Explain the window of `clip` that speaks most for its label, and return the label."""
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UsageError(f"Cannot write {path}: its name must end in .png, .pdf or .svg.")
    [heard] = model.hear([clip])
    if isinstance(heard, AudioError):
        raise unreadable(clip, heard)
    label = int(heard.probabilities.argmax())
    best = np.argmax([0 if w.abstains else w.probabilities[label] for w in heard.windows])
    window = next(islice(model.windows(clip), int(best), None))
    evidence, scene = evidence_for(model, window.waveform, label), model.scenes[label]

    rate = model.clip_format.sample_rate
    span = window.start, window.start + model.clip_format.clip_seconds
    title = f"{model.system.title} hears {short(scene)} ({heard.probabilities[label]:.0%})"
    with replacing_own(path) as draft, picture(draft, f"{title} in {short(clip.name)}", 9, 6) as f:
        axes = f.subplots(
            2, 2, sharex="col", sharey="row", width_ratios=[4, 1], height_ratios=[2, 1]
        )
        (sound, bands), (times, corner) = axes
        image = coloured(spectrogram([window], rate, span, 900))
        sound.imshow(image, aspect="auto", extent=(*span, 0, BANDS))
        sound.set_ylabel(f"Mel band, up to {rate / 2000:g} kHz")
        times.bar(*_bars(evidence.in_time, *span), color=_colours(evidence.in_time))
        bands.barh(*_bars(evidence.in_frequency, 0, BANDS), color=_colours(evidence.in_frequency))
        times.set(xlabel="Seconds", ylabel="Log odds lost\nwithout it", xlim=span)
        bands.set(xlabel="Log odds lost without it", ylim=(0, BANDS))
        bands.tick_params(labelbottom=True)
        corner.set_axis_off()
    return scene


def _bars(values: np.ndarray, start: float, stop: float) -> tuple[np.ndarray, np.ndarray, float]:
    step = (stop - start) / len(values)
    return start + step * (np.arange(len(values)) + 0.5), values, 0.9 * step


def _colours(values: np.ndarray) -> list[str]:
    return [BLUE if value >= 0 else RED for value in values]
