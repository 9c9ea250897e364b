"""`earmark serve`: concurrent requests, invalid requests and limits."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import requests

import earmark
from helpers.audio import encode_audio
from helpers.interfaces import get_probabilities, post_records
from helpers.processes import serve_model
from helpers.templates import EVALUATION_CLIPS


@pytest.fixture(scope="module")
def url(get_template):
    with serve_model(get_template("trained"), "cnn/1", "--max-megabytes", 9) as url:
        yield url


def test_concurrent_uploads_get_their_own_predictions(url, get_template):
    root = get_template("trained")
    clips = [root / clip for clip in EVALUATION_CLIPS]

    def post_clip(index):
        audio = clips[index % 3].read_bytes()
        body = {"files": {"audio": audio}} if index % 2 else {"data": audio}
        path = ("/predict", "/invocations")[index // 2 % 2]
        response = requests.post(url + path, **body)
        assert requests.get(f"{url}/health", timeout=60).ok
        return response.json()["predictions"][0]

    with ThreadPoolExecutor(8) as executor:
        rows = list(executor.map(post_clip, range(24)))

    expected = get_probabilities(earmark.load(root / "models/cnn/full").predict(clips))
    np.testing.assert_allclose(get_probabilities(rows), np.tile(expected, (8, 1)), atol=1e-4)


@pytest.mark.parametrize(
    ("path", "body"), [("/predict", b""), ("/predict?unknown=x", b"-"), ("/", b"not audio")]
)
def test_invalid_upload_is_a_bad_request(url, path, body):
    assert requests.post(url + path, data=body).status_code == 400


def test_invalid_record_is_a_bad_request(url):
    response = post_records(url, [b"not audio"])
    assert response.status_code == 400
    assert "recording 0" in response.text


def test_body_over_the_size_limit_is_rejected(url):
    response = post_records(url, [bytes(10**7)])
    assert response.status_code == 413
    assert "9 MB" in response.text


def test_audio_over_the_duration_limit_is_rejected(url):
    one_hour = encode_audio(np.zeros(8000 * 3600, np.float32), "flac", "flac", 8000)
    response = post_records(url, [one_hour] * 3)
    assert response.status_code == 400
    assert "120 minutes" in response.text
