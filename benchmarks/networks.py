"""Training steps beside plain float32 Keras, and on a GPU beside PyTorch."""

import time
from importlib.util import find_spec
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import numpy as np
from keras import layers

from benchmarks.timing import seconds, show
from earmark.learners.epochs import Epochs
from earmark.learners.examples import Examples
from earmark.learners.learner import Job
from earmark.learners.networks import device, training
from earmark.learners.networks.spectrogram import DROPOUT_CNN, dropout_cnn
from earmark.project.yaml_files import parse_yaml
from earmark.systems.glte_cnn import ACNN_SETTINGS, CNN_SETTINGS

CLASSES, L2 = 15, 1e-3


def step_seconds(
    network: keras.Model, optimizer: keras.Optimizer, batch: int, steps: int, *, plain: bool = False
) -> float:
    """The time of a step in the best of two epochs, after one that traces and compiles."""
    inputs = np.random.default_rng(0).random((batch, *network.input_shape[1:]), np.float32)
    data = inputs, np.eye(CLASSES, dtype=np.float32)[np.arange(batch) % CLASSES]
    ends: list[float] = []

    def note(*_: object) -> None:
        ends.append(time.perf_counter())

    if plain:
        loss = keras.losses.CategoricalCrossentropy(from_logits=True)
        network.compile(optimizer, loss)
        callbacks = [keras.callbacks.LambdaCallback(on_epoch_end=note)]
        batches = (each for each in repeat(data))
        network.fit(
            batches, epochs=3, steps_per_epoch=steps, shuffle=False, callbacks=callbacks, verbose=0
        )
    else:
        with TemporaryDirectory() as folder:
            epochs = Epochs(3, steps, lambda _: repeat(data, steps), 0)
            training.train(network, optimizer, epochs, Job(0, 0, Path(folder, "c"), note))
    return min(np.diff(ends)) / steps


def plain_cnn(images: Any) -> Any:
    maps = [_convolution(width)(images) for width in (3, 5, 7)]
    return layers.Concatenate()([layers.GlobalMaxPooling1D()(each) for each in maps])


def plain_acnn(images: Any) -> Any:
    maps = _convolution(5)(images)
    hidden = layers.Dense(40, "tanh", kernel_regularizer=training.penalty(L2))(maps)
    weights = layers.Softmax(axis=1)(layers.Dense(1, use_bias=False)(hidden))
    return layers.Flatten()(layers.Dot(axes=1)([weights, maps]))


def _convolution(width: int) -> layers.Layer:
    return layers.Conv1D(500, width, activation="relu", kernel_regularizer=training.penalty(L2))


def pooling_steps(segments: int, nodes: int) -> dict[str, tuple[float, float, float]]:
    """The seconds for a batch of 50: `fast`, `paper`, and plain Keras, which reads both outputs."""
    times = {}
    for section, plain_pool in (CNN_SETTINGS, plain_cnn), (ACNN_SETTINGS, plain_acnn):
        block = parse_yaml(section.defaults)[section.name]
        fast, paper = block.pop("fast"), block.pop("paper")
        images = keras.Input((segments, 2 * nodes))
        logits = layers.Dense(CLASSES, kernel_regularizer=training.penalty(L2))
        plain = keras.Model(images, logits(layers.Dropout(0.5)(plain_pool(images))))
        times[section.name] = (
            _pooling_step(section.kind(**{**block, **fast, "epochs": 3}), segments, nodes),
            _pooling_step(section.kind(**{**block, **paper, "epochs": 3}), segments, nodes),
            step_seconds(plain, keras.optimizers.Adam(), 50, 8, plain=True),
        )
    return times


def _pooling_step(learner: Any, segments: int, nodes: int, steps: int = 10) -> float:
    clips, ends = np.arange(50 * steps), []
    images = np.random.default_rng(0).integers(
        255, size=(1, len(clips), segments, nodes), dtype="u1"
    )
    with TemporaryDirectory() as folder:
        job = Job(0, 0, Path(folder, "c"), lambda _: ends.append(time.perf_counter()))
        learner.fit(Examples.of(images, clips, clips % CLASSES, clips, CLASSES), job)
    return min(np.diff(ends)) / steps


def cnn() -> None:
    rows = [
        [name, size, *(1e3 * time for time in times)]
        for size, shape in {"ESC-10": (39, 108), "DCASE 2017": (79, 168)}.items()
        for name, times in pooling_steps(*shape).items()
    ]
    show(["Network", "Size", "fast, ms", "paper, ms", "Plain Keras, ms"], rows)


def dropcnn(width: float) -> None:
    steps = 50 if device.has_gpu() else 1
    device.prepare_training(0)
    ours = dropout_cnn((250, 250), CLASSES, width=width, kernel_dropout=0.1, dropout=0.5, l2=5e-4)
    times = {"Earmark": step_seconds(ours, keras.optimizers.SGD(0.001, 0.9), 16, steps)}
    # Under JAX, Keras compiles its steps unasked.
    for policy in ["float32", *["mixed_float16"] * device.has_gpu()]:
        keras.config.set_dtype_policy(policy)
        plain, optimizer = _plain_dropcnn(width), keras.optimizers.SGD(0.001, 0.9)
        times[f"Plain Keras, {policy}"] = step_seconds(plain, optimizer, 16, steps, plain=True)
    if device.has_gpu() and find_spec("torch"):
        times["PyTorch, compiled"] = _torch_step(width, steps)
    rows = [[name, 1e3 * time, time / times["Earmark"]] for name, time in times.items()]
    show([f"A batch of 16 on the {device.describe()}", "ms", "Ratio"], rows)


def _plain_dropcnn(width: float) -> keras.Model:
    stack, l2 = [keras.Input((250, 250, 1))], training.penalty(5e-4)
    for size, filters, pool in DROPOUT_CNN:
        scaled = round(width * filters)
        stack += [layers.Conv2D(scaled, size, padding="same", kernel_regularizer=l2)]
        stack += [layers.BatchNormalization(), layers.ReLU()]
        stack += [layers.MaxPooling2D(pool)] * (pool > 1)
    stack += [layers.GlobalAveragePooling2D(), layers.Dense(scaled, "relu"), layers.Dropout(0.5)]
    return keras.Sequential([*stack, layers.Dense(CLASSES, dtype="float32")])


def _torch_step(width: float, steps: int) -> float:
    import torch
    from torch import nn

    stack, channels = [], 1
    for size, filters, pool in DROPOUT_CNN:
        stack += [nn.Conv2d(channels, channels := round(width * filters), size, padding=size // 2)]
        stack += [nn.BatchNorm2d(channels), nn.ReLU(), *[nn.MaxPool2d(pool)] * (pool > 1)]
    stack += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, channels), nn.ReLU()]
    network = nn.Sequential(*stack, nn.Dropout(0.5), nn.Linear(channels, CLASSES))
    network = torch.compile(network.to("cuda", memory_format=torch.channels_last))
    optimizer = torch.optim.SGD(network.parameters(), 0.001, 0.9, weight_decay=5e-4)
    images, labels = torch.rand(16, 1, 250, 250), torch.arange(16) % CLASSES

    def epoch() -> float:
        for _ in range(steps):
            optimizer.zero_grad()
            with torch.autocast("cuda", torch.bfloat16):
                loss = nn.functional.cross_entropy(network(images.to("cuda")), labels.to("cuda"))
            loss.backward()
            optimizer.step()
        return loss.item()  # waits for the GPU

    return seconds(epoch, repeats=2) / steps
