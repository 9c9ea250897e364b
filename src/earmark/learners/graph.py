"""Run a network that was converted to ONNX, which needs no training framework."""

from collections.abc import Callable

import numpy as np
import onnxruntime


def graph_runner(graph: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised too
    # Threads that spin would take the cores from the features of the next batch.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(graph.tobytes(), options, ["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda inputs: session.run(None, {name: np.asarray(inputs, np.float32)})[0]
