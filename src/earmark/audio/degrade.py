"""What other devices and places do to a sound. Every response and noise is generated."""

import io

import av
import numpy as np
import scipy.fft
from numpy.random import Generator

from earmark.audio.decode import opened
from earmark.audio.samples import resampled

# Of a telephone, and of files at low rates. The commonest stands twice.
USUAL_BANDS: tuple[float, ...] = 3400, 4000, 4000, 5512, 8000, 11_025
CODEC_RATES = 8000, 16_000, 24_000, 48_000  # that Opus takes


def degraded(waveform: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """A random chain, in the order in which a sound meets them on its way to a file."""
    if rng.random() < 0.2:
        waveform = reverberated(waveform, rate, rng, seconds=rng.uniform(0.1, 0.6))
    if rng.random() < 0.5:
        waveform = with_noise(waveform, rate, rng, below_db=rng.uniform(8, 35))
    if rng.random() < 0.6:
        waveform = through_device(waveform, rate, rng, spread_db=rng.uniform(2, 8))
    if rng.random() < 0.45:
        high = rng.choice([band for band in USUAL_BANDS if band < rate / 2] or [rate / 2])
        low = rng.uniform(100, 400) if rng.random() < 0.3 else 0
        waveform = band_limited(waveform, rate, low=low, high=high * rng.uniform(0.95, 1.05))
    if rng.random() < 0.1:
        waveform = clipped(waveform, below_peak_db=rng.uniform(3, 12))
    if rng.random() < 0.1:
        waveform = through_codec(waveform, rate, kilobits=rng.uniform(12, 48))
    return amplified(waveform, decibels=rng.uniform(-36, 9))


def amplified(waveform: np.ndarray, *, decibels: float) -> np.ndarray:
    return waveform * np.float32(10 ** (decibels / 20))


def through_device(
    waveform: np.ndarray, rate: int, rng: Generator, *, spread_db: float
) -> np.ndarray:
    """Broad colouring, a few resonances, and ends that fall away."""
    octaves = np.log2(np.maximum(_hertz(waveform, rate), 20))
    knots = np.linspace(octaves[0], octaves[-1], 10)
    curve = np.interp(octaves, knots, rng.normal(0, spread_db, len(knots)))
    for centre in rng.uniform(8, octaves[-1], 4):
        width = rng.uniform(0.05, 0.4)
        curve += rng.normal(0, spread_db) / (1 + ((octaves - centre) / width) ** 2)
    curve -= rng.uniform(0, 2 * spread_db) * np.maximum(rng.uniform(5, 9) - octaves, 0)
    curve -= rng.uniform(0, 3 * spread_db) * np.maximum(octaves - rng.uniform(11.5, 14), 0)
    return _filtered(waveform, 10 ** (curve / 20))


def band_limited(waveform: np.ndarray, rate: int, *, low: float, high: float) -> np.ndarray:
    """A gentle cut below, and above as steep a one as resampling leaves."""
    hertz = _hertz(waveform, rate)
    bass = 1 / np.sqrt(1 + (low / np.maximum(hertz, 1)) ** 8)
    return _filtered(waveform, bass * np.clip((high - hertz) / (0.08 * high), 0, 1) ** 2)


def with_noise(waveform: np.ndarray, rate: int, rng: Generator, *, below_db: float) -> np.ndarray:
    """Noise of any tilt and colour, whose level may waver."""
    hiss = rng.standard_normal(len(waveform), np.float32)
    tilt = np.maximum(_hertz(waveform, rate), 50) ** -rng.uniform(0, 1)
    hiss = through_device(_filtered(hiss, tilt), rate, rng, spread_db=4)
    levels = rng.normal(0, rng.uniform(0, 0.4), 2 + int(len(hiss) / rate * 2 ** rng.uniform(0, 8)))
    hiss *= np.exp(
        np.interp(np.linspace(0, len(levels) - 1, len(hiss)), range(len(levels)), levels)
    )
    return mixed(waveform, hiss, below_db=below_db)


def mixed(waveform: np.ndarray, other: np.ndarray, *, below_db: float) -> np.ndarray:
    gain = waveform.std() / (other.std() + 1e-20) * 10 ** (-below_db / 20)
    return (waveform + gain * other).astype(np.float32)


def reverberated(waveform: np.ndarray, rate: int, rng: Generator, *, seconds: float) -> np.ndarray:
    """A tail that dies by 60 dB in so many seconds, about as strong as the direct sound."""
    length = int(seconds * rate)
    tail = rng.standard_normal(length) * 10 ** (-3 * np.arange(length) / length)
    response = tail / np.linalg.norm(tail) * rng.uniform(0.3, 1)
    response[0] = 1
    size = scipy.fft.next_fast_len(len(waveform) + length, real=True)
    spectrum = scipy.fft.rfft(waveform, size) * scipy.fft.rfft(response.astype(np.float32), size)
    return scipy.fft.irfft(spectrum, size)[: len(waveform)]


def clipped(waveform: np.ndarray, *, below_peak_db: float) -> np.ndarray:
    limit = np.abs(waveform).max() * np.float32(10 ** (-below_peak_db / 20))
    return np.clip(waveform, -limit, limit)


def through_codec(waveform: np.ndarray, rate: int, *, kilobits: float) -> np.ndarray:
    coded_rate = next((each for each in CODEC_RATES if each >= rate), CODEC_RATES[-1])
    peak = np.abs(waveform).max() + np.float32(1e-9)
    samples = np.concatenate(list(resampled([waveform / (2 * peak)], rate, coded_rate)))
    with av.open(file := io.BytesIO(), "w", "ogg") as container:
        stream = container.add_stream(
            "libopus", coded_rate, {"compression_level": "0"}, layout="mono"
        )
        stream.codec_context.bit_rate = int(1000 * kilobits)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.rate, frame.pts = coded_rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    with opened(file.getvalue()) as sound:
        decoded = np.concatenate(list(resampled(sound.blocks, sound.rate, rate)))
    return np.resize(decoded, len(waveform)) * (2 * peak)


def _hertz(waveform: np.ndarray, rate: int) -> np.ndarray:
    return scipy.fft.rfftfreq(len(waveform), 1 / rate).astype(np.float32)


def _filtered(waveform: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return scipy.fft.irfft(scipy.fft.rfft(waveform) * gains.astype(np.float32), len(waveform))
