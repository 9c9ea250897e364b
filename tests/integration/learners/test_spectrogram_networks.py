"""The architectures, layers and loss of the Keras networks on spectrograms."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from earmark.learners.networks import fourier, spectrogram


def convolve_directly(images, kernel):
    return tf.nn.conv2d(images, kernel, strides=1, padding="SAME")


def compute_outputs_and_gradients(convolve, images, kernel, output_gradient):
    with tf.GradientTape() as tape:
        tape.watch([images, kernel])
        outputs = convolve(images, kernel)
    image_gradient, kernel_gradient = tape.gradient(outputs, [images, kernel], output_gradient)
    return {
        "outputs": outputs,
        "image_gradient": image_gradient,
        "kernel_gradient": kernel_gradient,
    }


@pytest.fixture(scope="module")
def dropout_cnn():
    return spectrogram.dropout_cnn(
        shape=(250, 250), classes=10, width=1, kernel_dropout=0.1, dropout=0.5, l2=0
    )


@pytest.fixture(scope="module")
def impulses():
    """Two identical 3 x 3 images with a 1 in the centre, whose convolution is the kernel."""
    images = np.zeros((2, 3, 3, 1), np.float32)
    images[:, 1, 1] = 1
    return images


@pytest.fixture(scope="module")
def dropout_layer(impulses):
    keras.utils.set_random_seed(0)
    layer = spectrogram.KernelDropoutConv(4, 3, rate=0.3, l2=0)
    layer(impulses)  # builds the kernel
    return layer


@pytest.fixture(scope="module")
def training_outputs(dropout_layer, impulses):
    """The outputs of 1500 compiled training steps, stacked on a new first axis."""
    run_step = tf.function(lambda: dropout_layer(impulses, training=True))
    return np.array([run_step() for _ in range(1500)])


def test_dropout_cnn_has_the_layer_shapes_of_table_1(dropout_cnn):
    listed_types = (
        spectrogram.KernelDropoutConv,
        keras.layers.MaxPooling2D,
        keras.layers.GlobalAveragePooling2D,
        keras.layers.Dense,
    )
    listed_layers = [layer for layer in dropout_cnn.layers if isinstance(layer, listed_types)]

    assert [layer.output.shape[1:] for layer in listed_layers] == [
        (250, 250, 64),
        (125, 125, 64),
        (125, 125, 128),
        (25, 25, 128),
        (25, 25, 256),
        (25, 25, 256),
        (5, 5, 256),
        (5, 5, 512),
        (5, 5, 512),
        (512,),
        (512,),
        (10,),
    ]


def test_dropout_cnn_has_the_published_parameter_count(dropout_cnn):
    assert dropout_cnn.count_params() == pytest.approx(6.9e6, rel=0.01)


def test_baseline_2018_has_the_published_parameter_count():
    assert spectrogram.baseline_2018(shape=(500, 40), classes=10).count_params() == 116_118


def test_kernel_dropout_is_disabled_in_inference(dropout_layer, impulses):
    flipped_kernel = dropout_layer.kernel.numpy()[::-1, ::-1, 0]

    outputs = np.asarray(dropout_layer(impulses))

    np.testing.assert_allclose(outputs[0], flipped_kernel, atol=1e-6)


def test_kernel_dropout_draws_a_new_mask_in_each_step(training_outputs):
    assert not np.array_equal(training_outputs[0], training_outputs[1])


def test_kernel_dropout_uses_one_mask_for_the_whole_batch(training_outputs):
    np.testing.assert_array_equal(training_outputs[:, 0], training_outputs[:, 1])


def test_kernel_dropout_zeroes_weights_at_its_rate(training_outputs):
    assert np.mean(training_outputs == 0) == pytest.approx(0.3, abs=0.01)


def test_kernel_dropout_is_unbiased(dropout_layer, impulses, training_outputs):
    expected = np.asarray(dropout_layer(impulses))

    np.testing.assert_allclose(training_outputs.mean(axis=0), expected, rtol=0.08)


@pytest.mark.parametrize(("height", "width", "kernel_size"), [(50, 25, 9), (31, 52, 9), (3, 1, 7)])
def test_fourier_convolve_matches_direct_convolution(height, width, kernel_size):
    rng = np.random.default_rng(0)
    images = tf.constant(rng.standard_normal((2, height, width, 3), np.float32))
    kernel = tf.constant(rng.standard_normal((kernel_size, kernel_size, 3, 4), np.float32))
    output_gradient = tf.constant(rng.standard_normal((2, height, width, 4), np.float32))
    expected = compute_outputs_and_gradients(convolve_directly, images, kernel, output_gradient)

    actual = compute_outputs_and_gradients(fourier.convolve, images, kernel, output_gradient)

    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-3, err_msg=name)


def test_cross_entropy_and_squared_error_weights_the_squared_error():
    compute_loss = spectrogram.cross_entropy_and_squared_error(weight=2)
    targets = np.array([[1.0, 0.0]])
    logits = np.log([[0.8, 0.2]])

    losses = compute_loss(targets, logits)

    assert float(losses[0]) == pytest.approx(-np.log(0.8) + 2 * 0.2**2)
