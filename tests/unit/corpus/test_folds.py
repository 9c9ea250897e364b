"""Generated folds are a stratified partition of the locations."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from earmark.corpus.folds import make_folds
from earmark.corpus.recordings import Recording


@pytest.fixture(params=range(15))
def recordings(request):
    """2 to 7 scenes, with 3 to 14 locations in each and 1 to 5 clips at each location."""
    rng = np.random.default_rng(request.param)
    scene_count = rng.integers(2, 8)
    location_counts = rng.integers(3, 15, size=scene_count)
    return [
        Recording(
            filename=f"{scene}/{location}/{clip}",
            path=Path(),
            scene=str(scene),
            identifier=f"{scene}-{location}",
        )
        for scene, location_count in enumerate(location_counts)
        for location in range(location_count)
        for clip in range(rng.integers(1, 6))
    ]


def select_recordings(recordings, filenames):
    return [recording for recording in recordings if recording.filename in filenames]


def count_locations_by_scene(recordings):
    scene_by_location = {recording.location: recording.scene for recording in recordings}
    return Counter(scene_by_location.values())


def test_make_folds_makes_five_unless_a_scene_has_fewer_locations(recordings):
    min_location_count = min(count_locations_by_scene(recordings).values())

    assert len(make_folds(recordings)) == min(5, min_location_count)


def test_make_folds_tests_each_file_once(recordings):
    folds = make_folds(recordings)

    test_filenames = [filename for split in folds.values() for filename in split.test]
    assert sorted(test_filenames) == sorted(recording.filename for recording in recordings)


def test_make_folds_separates_train_and_test_locations(recordings):
    for split in make_folds(recordings).values():
        train_locations = {clip.location for clip in select_recordings(recordings, split.train)}
        test_locations = {clip.location for clip in select_recordings(recordings, split.test)}
        assert train_locations.isdisjoint(test_locations)


def test_make_folds_stratifies_locations_by_scene(recordings):
    total_counts = count_locations_by_scene(recordings)

    folds = make_folds(recordings)

    for split in folds.values():
        test_counts = count_locations_by_scene(select_recordings(recordings, split.test))
        for scene, total_count in total_counts.items():
            assert abs(test_counts[scene] - total_count / len(folds)) < 1
