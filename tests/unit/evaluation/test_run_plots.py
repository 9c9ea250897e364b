"""The plots that are logged with each run."""

import numpy as np
import pytest
from matplotlib.image import imread

from earmark.evaluation import pictures
from earmark.evaluation.scores import Predictions
from earmark.glte.labeltree import grow_label_tree
from helpers.plots import record_figures
from helpers.records import SPECIAL_LABELS, make_predictions

SCENES = ["bus", "park", "tram"]
# The location, the true scene and the predicted scene of each clip.
CLIPS = [
    ("depot", "bus", "bus"),
    ("depot", "bus", "bus"),
    ("depot", "bus", "tram"),
    ("route", "bus", "bus"),
    ("lake", "park", "park"),
    ("lake", "park", "park"),
    ("line", "tram", "bus"),
    ("line", "tram", "park"),
    ("line", "tram", "park"),
    ("line", "tram", "tram"),
    ("line", "tram", "tram"),
]
MIN_PIXELS_PER_SCENE = 20


@pytest.fixture
def predictions():
    locations, labels, predicted = np.array(CLIPS).T
    return Predictions(
        filename=np.arange(len(CLIPS)).astype(str),
        fold=np.full(len(CLIPS), "1"),
        scene_label=labels,
        predicted=predicted,
        probability=np.ones(len(CLIPS)),
        identifier=locations,
        device=np.full(len(CLIPS), ""),
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "plot.png"


def draw_figure(draw, path, *arguments):
    """Call a function of `pictures`, and return the figure that it saves."""
    with record_figures() as figures:
        draw(path, "Title", *arguments)
    return figures[path.name]


def get_strings(text_artists):
    return [artist.get_text() for artist in text_artists]


def get_bar_lengths(axes):
    return [bar.get_width() for bar in axes.patches]


def make_scenes(scene_count):
    names = SPECIAL_LABELS + [f"scene {index}" for index in range(44)]
    return sorted(names[:scene_count])


def make_random_predictions(scene_count, accuracy, rng):
    is_correct = rng.random((scene_count, 4, 5)) < accuracy
    return make_predictions(is_correct, make_scenes(scene_count))


def test_draw_confusion_shows_percentages_of_each_true_scene(path, predictions):
    [axes] = draw_figure(pictures.draw_confusion, path, predictions, SCENES).axes

    [image] = axes.images
    np.testing.assert_allclose(image.get_array(), [[75, 0, 25], [0, 100, 0], [20, 40, 40]])
    annotations = {text.get_position(): text.get_text() for text in axes.texts}
    assert annotations == {
        (0, 0): "75",
        (2, 0): "25",
        (1, 1): "100",
        (0, 2): "20",
        (1, 2): "40",
        (2, 2): "40",
    }


def test_draw_confusion_labels_rows_as_true_and_columns_as_predicted(path, predictions):
    [axes] = draw_figure(pictures.draw_confusion, path, predictions, SCENES).axes

    assert axes.get_ylabel() == "True"
    assert axes.get_xlabel() == "Predicted"
    assert get_strings(axes.get_yticklabels()) == SCENES
    assert get_strings(axes.get_xticklabels()) == SCENES


def test_draw_scene_accuracy_shows_scenes_by_descending_accuracy(path, predictions):
    [axes] = draw_figure(pictures.draw_scene_accuracy, path, predictions).axes

    assert axes.yaxis_inverted()
    assert get_strings(axes.get_yticklabels()) == ["park", "bus", "tram"]
    assert get_bar_lengths(axes) == pytest.approx([100, 75, 40])
    assert get_strings(axes.texts) == ["100.0", "75.0", "40.0"]


def test_draw_scene_accuracy_shows_the_mean_over_scenes_in_its_title(path, predictions):
    figure = draw_figure(pictures.draw_scene_accuracy, path, predictions)

    assert "71.7%" in figure.get_suptitle()


def test_draw_worst_locations_shows_locations_by_descending_error_count(path, predictions):
    [axes] = draw_figure(pictures.draw_worst_locations, path, predictions).axes

    assert get_strings(axes.get_yticklabels()) == ["line (tram)", "depot (bus)"]
    assert get_bar_lengths(axes) == [3, 1]
    assert get_strings(axes.texts) == ["3 of 5, mostly as park", "1 of 3, mostly as tram"]


def test_draw_worst_locations_limits_the_bar_count(path):
    predictions = make_random_predictions(50, accuracy=0.7, rng=np.random.default_rng(0))

    [axes] = draw_figure(pictures.draw_worst_locations, path, predictions).axes

    assert len(get_bar_lengths(axes)) == pictures.WORST_LOCATIONS


def test_draw_worst_locations_has_no_bars_without_errors(path):
    predictions = make_random_predictions(2, accuracy=1, rng=np.random.default_rng(0))

    figure = draw_figure(pictures.draw_worst_locations, path, predictions)

    [axes] = figure.axes
    assert get_bar_lengths(axes) == []
    assert "No location has an error" in figure.get_suptitle()


@pytest.mark.parametrize(("scene_count", "accuracy"), [(2, 1), (50, 0.7)])
class TestImageHeightGrowsWithSceneCount:
    @pytest.fixture
    def rng(self):
        return np.random.default_rng(0)

    @pytest.fixture
    def predictions(self, scene_count, accuracy, rng):
        return make_random_predictions(scene_count, accuracy, rng)

    def test_draw_confusion(self, path, predictions, scene_count):
        pictures.draw_confusion(path, "Title", predictions, make_scenes(scene_count))

        assert imread(path).shape[0] > MIN_PIXELS_PER_SCENE * scene_count

    def test_draw_scene_accuracy(self, path, predictions, scene_count):
        pictures.draw_scene_accuracy(path, "Title", predictions)

        assert imread(path).shape[0] > MIN_PIXELS_PER_SCENE * scene_count

    def test_draw_label_tree(self, path, predictions, scene_count, rng):
        def draw_confusion_matrix(labels):
            return rng.dirichlet(np.ones(len(labels)), size=len(labels))

        scenes = np.unique(predictions.scene_label).tolist()
        nodes = grow_label_tree(
            scene_count, draw_confusion_matrix, threshold=0.2, max_nodes=2 * scene_count
        )
        splits = [(node.left, node.right) for node in nodes]

        pictures.draw_label_tree(path, "Title", splits, scenes)

        assert imread(path).shape[0] > MIN_PIXELS_PER_SCENE * scene_count
