"""The six channels beside separate librosa calls."""

import librosa
import numpy as np

from benchmarks.timing import seconds, show
from earmark.inputs.noise import subtract_noise
from earmark.inputs.segments import SegmentFeatures
from earmark.inputs.spectrum import gammatone_bank

RATE, FRAME, HOP = 44_100, 2205, 1102
FRAMING = {"n_fft": FRAME, "hop_length": HOP, "window": "hamming"}
GAMMATONE = gammatone_bank(RATE, FRAME, 64).astype(np.float32)


def with_librosa(waveform: np.ndarray) -> list[np.ndarray]:
    """librosa has no Gammatone bank or noise estimate, so it is lent Earmark's."""
    spectrum = librosa.stft(waveform, **FRAMING)
    power = np.ascontiguousarray(np.abs(spectrum).T ** 2)
    gain = np.sqrt(subtract_noise(power, floor=0.01) / (power + 1e-20)).T
    feature, values = librosa.feature, []
    for y in waveform, librosa.istft(spectrum * gain, **FRAMING):
        power = np.abs(librosa.stft(y, **FRAMING)) ** 2
        mfcc = feature.mfcc(y=y, sr=RATE, n_mels=40, **FRAMING)
        mel = librosa.power_to_db(feature.melspectrogram(y=y, sr=RATE, n_mels=20, **FRAMING))
        values += [
            feature.mfcc(S=librosa.power_to_db(GAMMATONE @ power), n_mfcc=64),
            *(feature.delta(set_, order=order) for set_ in (mfcc, mel) for order in (1, 2)),
            feature.zero_crossing_rate(y, frame_length=FRAME, hop_length=HOP),
            feature.rms(y=y, frame_length=FRAME, hop_length=HOP),
            np.add.reduceat(power, [0, 138, 276, 551]),
            feature.spectral_centroid(y=y, sr=RATE, **FRAMING),
            feature.spectral_bandwidth(y=y, sr=RATE, **FRAMING),
        ]
    return values


def clip_seconds(length: int) -> tuple[float, float]:
    """The time for one clip: Earmark's, then librosa's."""
    waveform = 0.1 * np.random.default_rng(0).standard_normal(length * RATE, np.float32)
    ours = seconds(lambda: SegmentFeatures(noise_floor=0.01).extract(waveform, RATE), repeats=21)
    return ours, seconds(lambda: with_librosa(waveform), repeats=7)


def main() -> None:
    times = {length: clip_seconds(length) for length in (5, 10)}
    rows = [[f"{n} s", 1e3 * ours, 1e3 * peer, peer / ours] for n, (ours, peer) in times.items()]
    show(["Clip", "Earmark, ms", "librosa, ms", "Ratio"], rows)
