"""A test signal for the spectral features, and librosa's reference values."""

import librosa
import numpy as np

from helpers.audio import make_noise, make_tone

SAMPLE_RATE = 16_000
FRAME_LENGTH = 800
HOP_LENGTH = 400
STFT_OPTIONS = {
    "n_fft": FRAME_LENGTH,
    "hop_length": HOP_LENGTH,
    "window": "hamming",
    "center": False,
}


def make_tone_in_rising_noise():
    noise = make_noise(seconds=3, sample_rate=SAMPLE_RATE)
    envelope = np.linspace(0.2, 1, len(noise), dtype=np.float32)
    return noise * envelope + make_tone(1234, seconds=3, sample_rate=SAMPLE_RATE)


def compute_librosa_log_mel(waveform, band_count):
    """Return decibels with shape (band_count, frame_count)."""
    power = librosa.feature.melspectrogram(
        y=waveform, sr=SAMPLE_RATE, n_mels=band_count, **STFT_OPTIONS
    )
    return librosa.power_to_db(power, top_db=None)
