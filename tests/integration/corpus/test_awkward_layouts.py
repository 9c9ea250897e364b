"""Layouts and files from public bug reports, where the shared data is present."""

import json

import numpy as np
import pytest

import earmark
from earmark.errors import MetadataError
from helpers.cli import predict_json, run_cli
from helpers.interfaces import get_probabilities

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
EXPECTED_ERRORS = {
    "multi-label-directory": "park,tram",
    "raven-label-column": "'Call Type'.*--label-column",
    "sonic-visualiser-regions": "4 columns",
}


@pytest.fixture
def layouts(shared_data):
    return shared_data / "awkward/layouts"


def test_each_layout_gives_its_expected_values_or_its_allowed_error(layouts, subtests):
    cases = json.loads((layouts / "expected.json").read_text())
    for name, case in cases.items():
        if case["command"] != "check":
            continue
        command = ("data", "check", layouts / case["source"], "--json", *case.get("options", []))
        with subtests.test(name):
            if name in EXPECTED_ERRORS:
                with pytest.raises(MetadataError, match=EXPECTED_ERRORS[name]):
                    run_cli(*command)
            else:
                summary = json.loads(run_cli(*command))
                assert {key: summary[key] for key in case["expected"]} == case["expected"]


@pytest.mark.parametrize("name", ["dc-offset", "inverted-channel-dc-offset"])
def test_dc_offset_does_not_change_a_prediction(layouts, get_template, name):
    model = earmark.load(get_template("trained") / "models/cnn/full")
    table = model.predict([layouts / name / "offset.flac", layouts / name / "reference.flac"])
    np.testing.assert_allclose(*get_probabilities(table), atol=0.05)


def test_video_with_a_spatial_track_is_classified(layouts, first_release):
    rows = predict_json(first_release / "export", "--timeline", layouts / "spatial-audio-track")
    assert rows[-1]["stop"] == pytest.approx(3, abs=0.25)
