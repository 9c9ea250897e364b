"""The inputs and the seeding of `earmark.ModulationClassifier`."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GroupKFold, cross_val_score

from earmark import ModulationClassifier
from earmark.errors import AudioError
from earmark.systems.waveform_classifier import InvalidWaveformError
from helpers.audio import make_noise, make_tone

SAMPLE_RATE = 8000
FREQUENCIES = {"low": 300, "high": 600}
LABELS = ["low", "high"] * 3


def make_waveform(label, seconds, seed):
    return make_tone(FREQUENCIES[label], seconds) + make_noise(seconds, seed=seed)


def make_waveforms(seconds=1.0):
    return [make_waveform(label, seconds, seed) for seed, label in enumerate(LABELS)]


def convert_to_pcm(waveform, dtype):
    return np.round(waveform.astype(np.float64) * np.iinfo(dtype).max).astype(dtype)


def fit_and_predict_probabilities(random_state):
    classifier = ModulationClassifier(SAMPLE_RATE, copies=1, random_state=random_state)
    waveforms = make_waveforms()
    return classifier.fit(waveforms, LABELS).predict_proba(waveforms)


@pytest.fixture(scope="module")
def classifier():
    return ModulationClassifier(SAMPLE_RATE, copies=0).fit(make_waveforms(), LABELS)


def test_classifier_cross_validates_with_groups_and_waveforms_of_different_lengths():
    labels = ["low", "high"] * 6
    waveforms = [
        make_waveform(label, seconds=0.3 + index / 10, seed=index)
        for index, label in enumerate(labels)
    ]
    groups = np.arange(12) // 2
    classifier = ModulationClassifier(SAMPLE_RATE, copies=1)

    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(
            classifier, waveforms, labels, cv=GroupKFold(2), params={"groups": groups}
        )

    assert scores.tolist() == [1, 1]


@pytest.mark.parametrize("seconds", [0.3, 2])
def test_predict_accepts_another_length_than_fit(classifier, seconds):
    assert classifier.predict(make_waveforms(seconds)).tolist() == LABELS


def test_predict_proba_returns_a_distribution_over_classes(classifier):
    probabilities = classifier.predict_proba(make_waveforms())

    assert probabilities.shape == (len(LABELS), 2)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert classifier.classes_[probabilities.argmax(axis=1)].tolist() == LABELS


@pytest.mark.parametrize("container", [tuple, np.array, pd.Series, pd.DataFrame])
def test_predict_proba_accepts_other_containers_than_a_list(classifier, container):
    waveforms = make_waveforms()

    probabilities = classifier.predict_proba(container(waveforms))

    np.testing.assert_array_equal(probabilities, classifier.predict_proba(waveforms))


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda waveform: waveform.astype(np.float64), id="float64"),
        pytest.param(lambda waveform: convert_to_pcm(waveform, np.int16), id="int16"),
        pytest.param(lambda waveform: convert_to_pcm(waveform, np.int32), id="int32"),
        pytest.param(lambda waveform: np.stack([waveform, waveform]), id="channels-first"),
        pytest.param(lambda waveform: np.column_stack([waveform, waveform]), id="channels-last"),
    ],
)
def test_classifier_accepts_a_list_of_mixed_sample_formats(classifier, convert):
    waveforms = make_waveforms()
    mixed = waveforms[:3] + [convert(waveform) for waveform in waveforms[3:]]

    mixed_classifier = ModulationClassifier(SAMPLE_RATE, copies=0).fit(mixed, LABELS)

    actual = np.log(mixed_classifier.predict_proba(mixed))
    expected = np.log(classifier.predict_proba(waveforms))
    np.testing.assert_allclose(actual, expected, atol=0.05)


@pytest.mark.parametrize(
    ("waveform", "pattern"),
    [
        pytest.param(np.array([0.1, np.nan]), r"X\[1\].*NaN", id="nan"),
        pytest.param(np.array([0.1, np.inf]), r"X\[1\].*inf", id="infinite"),
        pytest.param(np.empty(0), r"X\[1\].*\(0,\)", id="empty"),
        pytest.param(np.zeros((2, 2, 100)), r"X\[1\].*\(2, 2, 100\)", id="three-dimensional"),
        pytest.param(0.1, r"X\[1\].*\(\)", id="scalar"),
    ],
)
def test_predict_names_an_invalid_waveform(classifier, waveform, pattern):
    with pytest.raises(InvalidWaveformError, match=pattern):
        classifier.predict([make_noise(), waveform])


def test_predict_rejects_an_empty_list(classifier):
    with pytest.raises(InvalidWaveformError, match="length 0"):
        classifier.predict([])


@pytest.mark.parametrize(
    "waveforms",
    [
        pytest.param(np.full((2, 100), np.nan), id="nan"),
        pytest.param(np.full((2, 100), 1e20), id="beyond-full-scale"),
        pytest.param(np.ones((2, 100), np.complex64), id="complex"),
        pytest.param(np.ones((2, 100), np.int64), id="int64"),
    ],
)
def test_fit_raises_audio_error_for_invalid_samples(waveforms):
    with pytest.raises(AudioError):
        ModulationClassifier(SAMPLE_RATE).fit(waveforms, ["low", "high"])


@pytest.mark.parametrize("make_random_state", [int, np.random.RandomState])
def test_fit_is_determined_by_random_state(make_random_state):
    first = fit_and_predict_probabilities(make_random_state(0))

    np.testing.assert_array_equal(fit_and_predict_probabilities(make_random_state(0)), first)
    assert not np.array_equal(fit_and_predict_probabilities(make_random_state(1)), first)


def test_fit_draws_a_new_seed_each_time_if_random_state_is_none():
    first = fit_and_predict_probabilities(random_state=None)
    second = fit_and_predict_probabilities(random_state=None)

    assert np.isfinite(first).all()
    assert not np.array_equal(first, second)
