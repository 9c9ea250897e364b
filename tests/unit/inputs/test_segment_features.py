"""Frame and segment features, with librosa and SciPy as the references."""

import librosa
import numpy as np
import pytest
import scipy.signal

from earmark.inputs.segments import CHANNELS, SegmentFeatures, frame_features
from earmark.inputs.spectrum import gammatone_bank, power_spectrum
from helpers.audio import make_noise, make_tone
from helpers.spectra import (
    FRAME_LENGTH,
    HOP_LENGTH,
    SAMPLE_RATE,
    STFT_OPTIONS,
    compute_librosa_log_mel,
    make_tone_in_rising_noise,
)

WAVEFORM = make_tone_in_rising_noise()
FRAME_FEATURE_COUNT = 64 + 60 + 68  # the gammatone, MFCC and log-mel channels
GAMMATONE_FFT_SIZE = 2**15
GAMMATONE_FREQUENCIES = np.fft.rfftfreq(GAMMATONE_FFT_SIZE, 1 / SAMPLE_RATE)

# Columns of the "logmel" channel.
MEL_COLUMNS = slice(0, 60)
ZERO_CROSSING_COLUMN = 60
ENERGY_COLUMN = 61
SUBBAND_COLUMNS = slice(62, 66)
CENTROID_COLUMN = 66
BANDWIDTH_COLUMN = 67


def compute_frame_features(waveform):
    power = power_spectrum(waveform, FRAME_LENGTH, HOP_LENGTH)
    return frame_features(power, SAMPLE_RATE, n_fft=FRAME_LENGTH)


def compute_channel(waveform, channel):
    return compute_frame_features(waveform)[:, CHANNELS[channel]]


def compute_librosa_power(waveform):
    return np.abs(librosa.stft(waveform, **STFT_OPTIONS)) ** 2


def append_librosa_deltas(values):
    """Map (feature_count, frame_count) to (frame_count, 3 * feature_count)."""
    first_order = librosa.feature.delta(values, order=1, mode="nearest")
    second_order = librosa.feature.delta(values, order=2, mode="nearest")
    return np.vstack([values, first_order, second_order]).T


@pytest.fixture(scope="module")
def gammatone_filters():
    return gammatone_bank(SAMPLE_RATE, n_fft=GAMMATONE_FFT_SIZE, bands=64)


def test_frame_features_mfccs_and_deltas_match_librosa():
    mfccs = librosa.feature.mfcc(S=compute_librosa_log_mel(WAVEFORM, band_count=40), n_mfcc=20)

    actual = compute_channel(WAVEFORM, "mfcc")

    np.testing.assert_allclose(actual, append_librosa_deltas(mfccs), atol=2e-3)


def test_frame_features_log_mel_bands_and_deltas_match_librosa():
    log_mel = compute_librosa_log_mel(WAVEFORM, band_count=20)

    actual = compute_channel(WAVEFORM, "logmel")[:, MEL_COLUMNS]

    np.testing.assert_allclose(actual, append_librosa_deltas(log_mel), atol=2e-3)


def test_frame_features_energy_matches_librosa():
    expected = 10 * np.log10(compute_librosa_power(WAVEFORM).sum(axis=0))

    actual = compute_channel(WAVEFORM, "logmel")[:, ENERGY_COLUMN]

    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("column", "function_name"),
    [(CENTROID_COLUMN, "spectral_centroid"), (BANDWIDTH_COLUMN, "spectral_bandwidth")],
)
def test_frame_features_spectral_moments_match_librosa(column, function_name):
    compute_reference = getattr(librosa.feature, function_name)
    [expected] = compute_reference(S=compute_librosa_power(WAVEFORM), sr=SAMPLE_RATE)

    actual = compute_channel(WAVEFORM, "logmel")[:, column]

    np.testing.assert_allclose(actual, expected, rtol=2e-3)


@pytest.mark.parametrize("frequency", [500, 1500, 3000, 6000])
def test_frame_features_give_the_zero_crossing_rate_of_a_tone(frequency):
    frame = compute_channel(make_tone(frequency, sample_rate=SAMPLE_RATE), "logmel")[5]

    assert frame[ZERO_CROSSING_COLUMN] == pytest.approx(2 * frequency / SAMPLE_RATE, rel=0.01)


@pytest.mark.parametrize(("frequency", "subband"), [(500, 0), (1500, 1), (3000, 2), (6000, 3)])
def test_frame_features_peak_in_the_subband_of_a_tone(frequency, subband):
    frame = compute_channel(make_tone(frequency, sample_rate=SAMPLE_RATE), "logmel")[5]

    assert frame[SUBBAND_COLUMNS].argmax() == subband


def test_gammatone_bank_spans_50_hz_to_the_nyquist_frequency(gammatone_filters):
    centre_frequencies = GAMMATONE_FREQUENCIES[gammatone_filters.argmax(axis=1)]

    assert centre_frequencies[0] == pytest.approx(50, abs=1)
    assert centre_frequencies[-1] == pytest.approx(SAMPLE_RATE / 2, abs=1)


@pytest.mark.parametrize("band_index", [20, 35, 50])
def test_gammatone_bank_matches_the_power_response_of_scipy(gammatone_filters, band_index):
    response = gammatone_filters[band_index]
    centre_frequency = GAMMATONE_FREQUENCIES[response.argmax()]
    taps, _ = scipy.signal.gammatone(centre_frequency, "fir", numtaps=4000, fs=SAMPLE_RATE)
    expected = np.abs(np.fft.rfft(taps, GAMMATONE_FFT_SIZE)) ** 2

    np.testing.assert_allclose(response / response.max(), expected / expected.max(), atol=0.02)


def test_segment_features_average_the_frames_in_250_ms():
    expected = compute_frame_features(WAVEFORM)[10:19].mean(axis=0)

    segments = SegmentFeatures(noise_floor=0.01).extract(WAVEFORM, SAMPLE_RATE)

    np.testing.assert_allclose(segments[2, :FRAME_FEATURE_COUNT], expected, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("sample_rate", [8000, 22_050, 44_100, 48_000])
def test_segment_features_of_ten_seconds_have_79_segments(sample_rate):
    waveform = make_noise(seconds=10, sample_rate=sample_rate)

    segments = SegmentFeatures(noise_floor=0.01).extract(waveform, sample_rate)

    # Each feature is computed with and without noise subtraction.
    assert segments.shape == (79, 2 * FRAME_FEATURE_COUNT)
