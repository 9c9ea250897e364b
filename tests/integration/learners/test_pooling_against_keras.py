"""The NumPy implementation of the 2017 networks, with Keras and autodiff as the reference."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from earmark.learners.epochs import Epochs
from earmark.learners.pooling.descent import Descent
from earmark.learners.pooling.learner import Cnn
from helpers.learners import make_attentive_cnn, make_cnn, make_job

COLUMN_COUNT = 6
CLASS_COUNT = 3
INPUTS = np.random.default_rng(0).normal(size=(23, 20, COLUMN_COUNT)).astype(np.float32)
INPUTS[0, 5:] = 0  # silence causes ties in max pooling
TARGETS = np.eye(CLASS_COUNT, dtype=np.float32)[np.arange(23) % CLASS_COUNT]

L2 = 0.01
LEARNING_RATE = 0.01
STEPS_PER_EPOCH = 2


def compute_max_pooling(weights):
    *kernels, bias = weights
    maxima = [ops.max(ops.conv(INPUTS, kernel), axis=1) for kernel in kernels]
    return ops.relu(ops.concatenate(maxima, axis=1) + bias)


def compute_attention_pooling(weights):
    kernel, bias, attention_matrix, attention_bias, attention_vector = weights
    feature_maps = ops.relu(ops.conv(INPUTS, kernel) + bias)
    scores = ops.tanh(feature_maps @ attention_matrix + attention_bias) @ attention_vector
    return ops.sum(ops.softmax(scores, axis=1) * feature_maps, axis=1)


def compute_keras_loss(learner, weights):
    *pooling_weights, output_matrix, output_bias = weights
    if isinstance(learner, Cnn):
        pooled = compute_max_pooling(pooling_weights)
    else:
        pooled = compute_attention_pooling(pooling_weights)
    logits = pooled @ output_matrix + output_bias
    return ops.mean(ops.categorical_crossentropy(TARGETS, logits, from_logits=True))


def train_with_keras(learner, initial_weights, step_count):
    """Return the final weights, and the loss of each step."""
    variables = [tf.Variable(weight) for weight in initial_weights]
    matrices = [variable for variable in variables if len(variable.shape) > 1]
    schedule = keras.optimizers.schedules.CosineDecay(LEARNING_RATE, step_count)
    optimizer = keras.optimizers.Adam(schedule)
    losses = []
    for _ in range(step_count):
        with tf.GradientTape() as tape:
            penalty = sum(L2 / 2 * ops.sum(matrix * matrix) for matrix in matrices)
            loss = compute_keras_loss(learner, variables) + penalty
        optimizer.apply(tape.gradient(loss, variables), variables)
        losses.append(float(loss))
    return variables, losses


def train_with_descent(learner, epoch_count, checkpoint_path):
    """Return the final weights, and the mean loss of each epoch."""
    losses = []
    job = make_job(checkpoint_path, report=lambda history: losses.append(history[-1]["loss"]))
    batches = [(INPUTS, TARGETS)] * STEPS_PER_EPOCH
    epochs = Epochs(count=epoch_count, steps=STEPS_PER_EPOCH, draw=lambda _: iter(batches), seed=0)
    descent = Descent(
        learner.pool, dropout=0, l2=L2, learning_rate=LEARNING_RATE, cosine_decay=True
    )
    weights = descent.train(learner.shapes(COLUMN_COUNT, CLASS_COUNT), epochs, job)
    return weights, losses


# The widths cover convolution tiles that fit exactly and that do not, kernels that are too wide
# for any tile, and a kernel that is as long as the clip.
@pytest.mark.parametrize(
    "learner",
    [
        pytest.param(make_cnn(widths=[3, 5, 7]), id="cnn-3-5-7"),
        pytest.param(make_cnn(widths=[1, 2, 4, 6]), id="cnn-1-2-4-6"),
        pytest.param(make_cnn(widths=[8, 20]), id="cnn-8-20"),
        pytest.param(make_attentive_cnn(width=3), id="acnn-3"),
        pytest.param(make_attentive_cnn(width=5), id="acnn-5"),
        pytest.param(make_attentive_cnn(width=9), id="acnn-9"),
    ],
)
def test_descent_gradients_match_autodiff(learner):
    # With this seed, no pre-activation is within rounding error of 0, where ReLU has no gradient.
    rng = np.random.default_rng(1)
    shapes = learner.shapes(COLUMN_COUNT, CLASS_COUNT)
    weights = [rng.normal(0, 0.3, shape).astype(np.float32) for shape in shapes]
    variables = [tf.Variable(weight) for weight in weights]
    with tf.GradientTape() as tape:
        expected_loss = compute_keras_loss(learner, variables)
    expected_gradients = tape.gradient(expected_loss, variables)
    descent = Descent(learner.pool, dropout=0, l2=0, learning_rate=1, cosine_decay=False)

    loss, gradients = descent.gradients(weights, INPUTS, TARGETS, rng)

    assert loss == pytest.approx(float(expected_loss), abs=2e-5)
    for actual, expected in zip(gradients, expected_gradients, strict=True):
        assert actual.dtype == np.float32
        np.testing.assert_allclose(actual, expected, atol=5e-5)


@pytest.mark.parametrize("make_learner", [make_cnn, make_attentive_cnn])
def test_descent_train_matches_keras_adam(make_learner, tmp_path):
    learner = make_learner()
    checkpoint_path = tmp_path / "checkpoint.npz"
    epoch_count = 4
    initial_weights, _ = train_with_descent(learner, epoch_count=0, checkpoint_path=checkpoint_path)
    expected_weights, step_losses = train_with_keras(
        learner, initial_weights, step_count=epoch_count * STEPS_PER_EPOCH
    )
    expected_losses = np.reshape(step_losses, (epoch_count, STEPS_PER_EPOCH)).mean(axis=1)

    weights, losses = train_with_descent(learner, epoch_count, checkpoint_path)

    assert losses == pytest.approx(expected_losses, abs=1e-4)
    for actual, expected in zip(weights, expected_weights, strict=True):
        np.testing.assert_allclose(actual, expected, atol=2e-4)


def test_descent_initializes_weights_like_keras(tmp_path):
    reference = keras.layers.Conv1D(filters=200, kernel_size=5)
    reference.build((1, 9, 60))
    descent = Descent(pool=None, dropout=0, l2=0, learning_rate=1, cosine_decay=False)
    no_epochs = Epochs(count=0, steps=0, draw=None, seed=0)
    job = make_job(tmp_path / "checkpoint.npz")

    kernel, bias = descent.train([(5, 60, 200), (200,)], no_epochs, job)

    assert kernel.std() == pytest.approx(reference.kernel.numpy().std(), rel=0.02)
    np.testing.assert_array_equal(bias, 0)
