"""Find what decided a label by taking parts of the sound away, which works for any model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.signal

from earmark.inputs.spectrum import mel_corners
from earmark.systems.model import Model

STRETCHES, BANDS = 20, 12
FRAME_SECONDS, MUTED = 0.032, 0.01


@dataclass(frozen=True)
class Evidence:
    """The log odds that the label loses without each stretch of time, and each band of mels."""

    in_time: np.ndarray
    in_frequency: np.ndarray


def evidence_for(model: Model, waveform: np.ndarray, label: int) -> Evidence:
    def log_odds(heard: np.ndarray) -> float:
        [logits] = model.logits([heard.astype(np.float32)]) / model.temperature
        return logits[label] - np.logaddexp.reduce(np.delete(logits, label))

    masked = _masked(waveform, model.clip_format.sample_rate)
    losses = log_odds(waveform) - np.array(list(map(log_odds, masked)))
    return Evidence(losses[:STRETCHES], losses[STRETCHES:])


def _masked(waveform: np.ndarray, rate: int) -> Iterator[np.ndarray]:
    frame = 4 * int(FRAME_SECONDS * rate / 4)
    stft = scipy.signal.ShortTimeFFT.from_window("hann", rate, frame, frame * 3 // 4)
    spectrum = stft.stft(waveform)
    size = np.abs(spectrum) + 1e-12
    # A stretch falls to the clip's own background. A hole of silence would be an event itself.
    quiet = np.minimum(2 * np.quantile(size, 0.2, axis=1, keepdims=True) / size, 1)
    stretches = np.clip(stft.t(len(waveform)) * rate * STRETCHES // len(waveform), 0, STRETCHES - 1)
    bands = np.digitize(stft.f, mel_corners(rate, BANDS + 1)[1:-1])[:, None]
    for stretch in range(STRETCHES):
        yield stft.istft(spectrum * np.where(stretches == stretch, quiet, 1), k1=len(waveform))
    for band in range(BANDS):
        yield stft.istft(spectrum * np.where(bands == band, MUTED, 1), k1=len(waveform))
