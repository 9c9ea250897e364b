"""Networks and their training, on arrays. Importing any module here loads Keras."""

import os
from pathlib import Path

# TensorFlow writes notices from C++ as it loads, before any log setting takes effect.
_stderr = os.dup(2)
with Path(os.devnull).open("w") as _nowhere:
    os.dup2(_nowhere.fileno(), 2)
    try:
        import keras  # noqa: F401
    finally:
        os.dup2(_stderr, 2)
        os.close(_stderr)
