"""The lists on the review page."""

import numpy as np

from earmark.evaluation.review import Review
from earmark.evaluation.scores import Predictions
from earmark.probabilities import log_softmax


def test_review_of_a_large_corpus_shows_only_the_top_of_each_list():
    rng = np.random.default_rng(0)
    clip_count = 100_000
    scenes = np.array([f"s{index:02}" for index in range(50)])
    log_probabilities = log_softmax(rng.normal(size=(clip_count, len(scenes))))
    names = np.arange(clip_count).astype(str)
    clips = Predictions(
        filename=names,
        fold=names,
        scene_label=rng.choice(scenes, clip_count),
        predicted=scenes[log_probabilities.argmax(axis=1)],
        probability=np.exp(log_probabilities.max(axis=1)),
        identifier=names,
        device=names,
    )
    review = Review(clips, log_probabilities, scenes.tolist())
    assert len(review.shown) < 1000
    assert sum(cell["count"] for cell in review.lists["cells"]) == clip_count
