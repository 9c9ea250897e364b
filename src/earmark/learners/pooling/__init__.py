"""The 2017 networks, which pool a GLTE image over time: equations 9 to 14.

They are in NumPy, as a framework takes longer to start than they take to train. A pooling function
gives its output, and a function from that output's gradient to its weights' gradients.
"""

from collections.abc import Callable, Sequence

import numpy as np

Weights = Sequence[np.ndarray]
Pooled = tuple[np.ndarray, Callable[[np.ndarray], Weights]]
