"""Log-mel images, for the networks that read a spectrogram."""

from typing import Annotated

import numpy as np
from pydantic import Field

from earmark.inputs.input import Extracted
from earmark.inputs.spectrum import decibels, fft_size, mel_bank, power_spectrum
from earmark.settings import Count, Section, Settings


class LogMel(Settings):
    bands: Count
    hop_seconds: Annotated[float, Field(ge=0.001, le=0.5)]

    def extract(self, waveform: np.ndarray, rate: int) -> np.ndarray:
        """Decibels in half-overlapping frames: (frames, bands).

        One hop of silence completes the last frame, so 10 s at 40 ms give 250 frames.
        """
        hop = int(self.hop_seconds * rate)
        power = power_spectrum(np.pad(waveform, (0, hop)), 2 * hop, hop)
        return decibels(power @ mel_bank(rate, fft_size(2 * hop), self.bands).T).astype(np.float16)


def logmel_input(name: str, defaults: str) -> Extracted:
    return Extracted(name, LogMel.extract, Section(name, LogMel, defaults))
