"""Where the networks run, and how many threads they take."""

import logging
import os
from contextlib import suppress
from functools import cache

import keras

logging.getLogger("tensorflow").setLevel(logging.ERROR)


@cache
def has_gpu() -> bool:
    return any(device.startswith("gpu") for device in keras.distribution.list_devices())


def describe() -> str:
    return f"{'GPU' if has_gpu() else 'CPU'} ({keras.backend.backend()})"


def prepare_training(seed: int) -> None:
    """Seed Keras, and choose the precision for the networks that are built next."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        # joblib gives each worker its share of the cores in this variable. TensorFlow takes the
        # setting only before its first use in a process.
        with suppress(RuntimeError):
            threads = int(os.environ.get("OMP_NUM_THREADS", 0))
            tf.config.threading.set_intra_op_parallelism_threads(threads)
            tf.config.threading.set_inter_op_parallelism_threads(1)
    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(seed)
    keras.config.set_dtype_policy("mixed_float16" if has_gpu() else "float32")


def prepare_prediction() -> None:
    """Predict in full precision, so that a model's answers do not depend on the machine."""
    keras.config.set_dtype_policy("float32")
