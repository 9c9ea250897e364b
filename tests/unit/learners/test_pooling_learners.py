"""Fitting the 2017 temporal pooling networks, which need only NumPy."""

import numpy as np
import pytest

from earmark.errors import TrainingError
from earmark.learners.examples import Examples
from earmark.learners.learner import MAIN
from earmark.learners.pooling.learner import Cnn
from helpers.learners import interrupt_after_fourth_epoch, make_attentive_cnn, make_cnn, make_job

CLASS_COUNT = 3
COLUMN_COUNT = 120
VIEW_COUNT = 2


def make_event_examples(clip_count, segment_count=12):
    """Return noise, in which one random segment of each clip is offset by its class's vector."""
    rng = np.random.default_rng(clip_count)
    clip_indices = np.arange(clip_count)
    labels = clip_indices % CLASS_COUNT
    shape = (VIEW_COUNT, clip_count, segment_count, COLUMN_COUNT)
    views = rng.normal(0, 0.3, shape).astype(np.float32)
    class_vectors = np.random.default_rng(0).normal(size=(CLASS_COUNT, COLUMN_COUNT))
    event_segments = rng.integers(segment_count, size=clip_count)
    views[:, clip_indices, event_segments] += class_vectors[labels]
    locations = clip_indices
    return Examples.of(views, clip_indices, labels, locations, CLASS_COUNT)


@pytest.fixture
def job(tmp_path):
    return make_job(tmp_path / "checkpoint.npz")


@pytest.fixture
def imbalanced_examples():
    """Clips of 40 segments: 100 of class 0, 100 of class 1, and one of class 2."""
    examples = make_event_examples(clip_count=300, segment_count=40)
    is_selected = examples.labels < 2
    is_selected[2] = True
    return examples.subset(is_selected)


@pytest.fixture
def pooled_shapes(monkeypatch):
    """The (clip_count, segment_count) of each batch that `Cnn.pool` receives."""
    shapes = []
    original_pool = Cnn.pool

    def record_and_pool(learner, weights, batch):
        shapes.append(batch.shape[:2])
        return original_pool(learner, weights, batch)

    monkeypatch.setattr(Cnn, "pool", record_and_pool)
    return shapes


@pytest.mark.parametrize("make_learner", [make_cnn, make_attentive_cnn])
@pytest.mark.parametrize(
    "segment_count",
    [pytest.param(2, id="shorter-than-a-filter"), pytest.param(12, id="longer-than-a-filter")],
)
def test_fit_learns_from_a_fraction_of_the_principal_components(make_learner, segment_count, job):
    learner = make_learner(column_share=0.3, epochs=20)
    test_examples = make_event_examples(60, segment_count)

    arrays = learner.fit(make_event_examples(90, segment_count), job)

    assert arrays["weight0"].shape[1] == round(0.3 * COLUMN_COUNT)
    score = learner.restore(arrays)
    logits = score(test_examples.read(np.arange(60)))[MAIN]
    assert np.mean(logits.argmax(axis=1) == test_examples.labels) > 0.9


class TestFitOnLargeCorpus:
    BATCHES_PER_EPOCH = 3
    MAX_SVM_ROWS = 12

    @pytest.fixture
    def learner(self, monkeypatch):
        monkeypatch.setattr("earmark.learners.pooling.learner.MOST_SVM_ROWS", self.MAX_SVM_ROWS)
        segments_per_batch = 10 * 40
        return make_cnn(epoch_segments=self.BATCHES_PER_EPOCH * segments_per_batch, time_share=0.5)

    def test_limits_and_crops_the_batches(self, learner, imbalanced_examples, job, pooled_shapes):
        learner.fit(imbalanced_examples, job)

        # The last batch is the SVM's.
        segment_counts = [segment_count for _, segment_count in pooled_shapes[:-1]]
        assert segment_counts == [20] * learner.epochs * self.BATCHES_PER_EPOCH

    def test_limits_the_svm_rows(self, learner, imbalanced_examples, job, pooled_shapes):
        learner.fit(imbalanced_examples, job)

        assert pooled_shapes[-1] == (self.MAX_SVM_ROWS, 40)

    def test_keeps_a_rare_class_in_the_svm(self, learner, imbalanced_examples, job):
        arrays = learner.fit(imbalanced_examples, job)

        assert len(arrays["svm_bias"]) == CLASS_COUNT


def test_fit_resumes_from_a_checkpoint_to_the_same_model(tmp_path, job, monkeypatch):
    monkeypatch.setattr("earmark.learners.epochs.CHECKPOINT_SECONDS", 0)
    examples = make_event_examples(30)
    checkpoint_path = tmp_path / "interrupted.npz"
    with pytest.raises(KeyboardInterrupt):
        make_cnn().fit(examples, make_job(checkpoint_path, interrupt_after_fourth_epoch))
    epoch_counts = []
    resumed_job = make_job(checkpoint_path, lambda history: epoch_counts.append(len(history)))

    resumed = make_cnn().fit(examples, resumed_job)

    assert epoch_counts == [4, 5, 6]
    np.testing.assert_equal(resumed, make_cnn().fit(examples, job))


def test_fit_reports_divergence(job):
    learner = make_cnn(learning_rate=1e30)

    with pytest.raises(TrainingError, match=r"epoch 1\b.*learning_rate"):
        learner.fit(make_event_examples(30), job)
