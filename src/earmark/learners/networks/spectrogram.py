"""The networks that read a log-mel image of shape (frames, bands). All return logits."""

from collections.abc import Callable
from typing import Any

import keras
from keras import layers, ops

from earmark.learners.networks import fourier
from earmark.learners.networks.device import has_gpu
from earmark.learners.networks.training import penalty

# Table 1 of the 2018 report: each convolution's kernel and filters, and the pooling after it.
DROPOUT_CNN = [(11, 64, 2), (9, 128, 5), (5, 256, 1), (5, 256, 5), (3, 512, 1), (3, 512, 1)]


class KernelDropoutConv(layers.Layer):
    """A convolution that zeroes a new random share of its kernel weights at each training step."""

    def __init__(self, filters: int, size: int, *, rate: float, l2: float) -> None:
        super().__init__()
        self.filters, self.size, self.rate, self.l2 = filters, size, rate, l2
        self.seeds = keras.random.SeedGenerator()

    def build(self, shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight(
            (self.size, self.size, shape[-1], self.filters),
            "he_normal",
            regularizer=penalty(self.l2),
        )

    def call(self, images: Any, training: bool = False) -> Any:
        kernel = ops.convert_to_tensor(self.kernel)
        if training and self.rate:
            kernel = keras.random.dropout(kernel, self.rate, seed=self.seeds)
        # Spectra repay their transforms only where a kernel is wide and sums many channels.
        if training and self.size > 5 and images.shape[-1] >= 32 and not has_gpu():
            return fourier.convolve(images, kernel)
        return ops.conv(images, kernel, padding="same")

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return *shape[:-1], self.filters


def dropout_cnn(
    shape: tuple[int, ...],
    classes: int,
    *,
    width: float,
    kernel_dropout: float,
    dropout: float,
    l2: float,
) -> keras.Sequential:
    """Table 1 of the 2018 report, with `width` times its filters."""
    stack = [keras.Input(shape), layers.Reshape((*shape, 1))]
    for size, filters, pool in DROPOUT_CNN:
        scaled = max(1, round(width * filters))
        stack += [KernelDropoutConv(scaled, size, rate=kernel_dropout, l2=l2), _batch_norm()]
        # ReLU keeps the order, so it can follow the pooling, where it has less to do.
        stack += [layers.MaxPooling2D(pool, padding="same")] if pool > 1 else []
        stack += [layers.ReLU()]
    stack += [
        layers.GlobalAveragePooling2D(),
        layers.Dense(scaled, "relu", kernel_regularizer=penalty(l2)),
        layers.Dropout(dropout),
        layers.Dense(classes, kernel_regularizer=penalty(l2), dtype="float32"),
    ]
    return keras.Sequential(stack)


def cross_entropy_and_squared_error(weight: float) -> Callable[[Any, Any], Any]:
    def loss(targets: Any, logits: Any) -> Any:
        squared_error = ops.mean(ops.square(targets - ops.softmax(logits)), axis=-1)
        entropy = ops.categorical_crossentropy(targets, logits, from_logits=True)
        return entropy + weight * squared_error

    return loss


def baseline_2017(values: int, classes: int) -> keras.Sequential:
    """The official 2017 baseline, which classifies one frame in its context."""
    stack = [keras.Input((values,))]
    for _ in range(2):
        stack += [layers.Dense(50, "relu", kernel_initializer="uniform"), layers.Dropout(0.2)]
    return keras.Sequential([*stack, layers.Dense(classes, dtype="float32")])


def baseline_2018(shape: tuple[int, ...], classes: int) -> keras.Sequential:
    """The official 2018 baseline. Its second pooling spans whatever time is left."""
    frames, bands = shape
    stack = [keras.Input(shape), layers.Reshape((*shape, 1))]
    for filters, pool in (32, (5, 5)), (64, (frames // 5, min(4, bands // 5))):
        stack += [
            layers.Conv2D(filters, 7, padding="same"),
            _batch_norm(axis=2),
            layers.MaxPooling2D(pool),
            layers.ReLU(),
            layers.Dropout(0.3),
        ]
    stack += [layers.Flatten(), layers.Dense(100, "relu"), layers.Dropout(0.3)]
    return keras.Sequential([*stack, layers.Dense(classes, dtype="float32")])


def _batch_norm(axis: int = -1) -> layers.Layer:
    # Keras's momentum of 0.99 leaves the running statistics far behind on a small corpus.
    return layers.BatchNormalization(axis=axis, momentum=0.9)
