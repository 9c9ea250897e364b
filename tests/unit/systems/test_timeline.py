"""Windows, segments and occlusion scores."""

import numpy as np
import pytest

from earmark.audio.clips import ClipFormat, read_windows
from earmark.audio.decode import Samples
from earmark.evaluation.masking import evidence_for
from earmark.systems.hearing import Hearing, WindowScore
from earmark.systems.many_files import MANY_FILES, SHORT_FILE_BYTES, are_many_and_short
from helpers.audio import make_noise, make_tone


def make_hearing(probabilities, hop):
    """Return 2 s windows in which the first of two scenes has the given probabilities."""
    windows = [
        WindowScore(
            start=index * hop,
            stop=index * hop + 2,
            probabilities=np.array([probability, 1 - probability]),
            familiarity=0,
            is_silent=False,
            band=0,
        )
        for index, probability in enumerate(probabilities)
    ]
    return Hearing.of(windows)


@pytest.mark.parametrize("seed", range(20))
def test_windows_at_any_hop_contain_the_samples_at_their_times(seed):
    rng = np.random.default_rng(seed)
    samples = make_noise(rng.uniform(1, 20), seed=seed)
    hop = rng.choice([0.01, 0.3, 0.5, 1])
    clip_format = ClipFormat(sample_rate=8000, clip_seconds=1)

    windows = list(read_windows(Samples(samples, 8000), clip_format, hop=hop))

    for window in windows:
        np.testing.assert_array_equal(window.waveform, samples[round(8000 * window.start) :][:8000])
    assert np.diff([window.start for window in windows[:-1]]) == pytest.approx(hop)
    assert 0 <= len(samples) / 8000 - windows[-1].stop < 0.05


@pytest.mark.parametrize(
    ("hop", "expected"), [(2, [(0, 14, 0), (14, 22, 1)]), (1, [(0, 7.5, 0), (7.5, 12, 1)])]
)
def test_segments_absorb_an_uncertain_window_and_meet_between_confident_ones(hop, expected):
    probabilities = [0.99, 0.99, 0.99, 0.2, 0.99, 0.99, 0.99, 0.01, 0.01, 0.01, 0.01]
    segments = make_hearing(probabilities, hop).segments([False] * len(probabilities))
    assert [(s.start, s.stop, s.probabilities.argmax()) for s in segments] == expected


@pytest.mark.parametrize("hop", [2, 0.5])
def test_segments_show_a_single_confident_window(hop):
    segments = make_hearing([0.99] * 5 + [0.005] + [0.99] * 5, hop).segments([False] * 11)
    assert [len(segment.windows) for segment in segments] == [5, 1, 5]


@pytest.mark.parametrize("seed", range(30))
def test_segments_keep_unknown_windows_apart_and_average_all_of_their_own(seed):
    rng = np.random.default_rng(seed)
    probabilities = rng.beta(0.5, 0.5, size=30)
    is_unknown = rng.random(30) < 0.15
    labels = []
    start_index = 0
    for segment in make_hearing(probabilities, hop=2).segments(is_unknown.tolist()):
        indices = slice(start_index, round(segment.stop / 2))
        assert len(set(is_unknown[indices])) == 1
        assert segment.probabilities[0] == pytest.approx(probabilities[indices].mean())
        labels.append(-1 if is_unknown[start_index] else segment.probabilities.argmax())
        start_index = indices.stop
    assert start_index == 30
    assert np.all(np.diff(labels) != 0)


def test_occlusion_finds_the_time_and_band_that_a_model_uses():
    class ToneDetector:
        """A model whose first logit is the log magnitude around 2 kHz."""

        temperature = 1
        clip_format = ClipFormat(sample_rate=8000, clip_seconds=2)

        def logits(self, waveforms):
            magnitude = np.abs(np.fft.rfft(waveforms[0]))[3900:4100].sum()
            return np.log([[magnitude, 1]])

    waveform = make_noise(2) / 10
    waveform[8900:9500] += make_tone(2000, 0.075)
    scores = evidence_for(ToneDetector(), waveform, 0)
    assert scores.in_time.argmax() == 11
    assert scores.in_frequency.argmax() == 8


def test_worker_processes_need_many_files_that_are_all_short(tmp_path):
    paths = [tmp_path / f"{index}.wav" for index in range(MANY_FILES)]
    assert are_many_and_short(paths)
    assert not are_many_and_short(paths[1:])
    paths[9].write_bytes(bytes(SHORT_FILE_BYTES + 1))
    assert not are_many_and_short(paths)
