"""Convert a trained network to ONNX."""

import logging
import sys
import warnings
from graphlib import TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import numpy as np

from earmark.learners.graph import graph_runner
from earmark.learners.networks.training import Network, run

logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)


def converted(network: Network, samples: np.ndarray) -> np.ndarray | None:
    """The bytes of its graph, if that agrees with it on the samples, one alone and all together."""
    try:
        graph = _exported(network, samples.shape[1:])
        light, expected = graph_runner(graph), run(network, samples)
        for count in 1, len(samples):
            tolerance = 2e-5 * max(1, np.abs(expected).max())
            np.testing.assert_allclose(light(samples[:count]), expected[:count], 0, tolerance)
    except Exception as error:  # a user's layers can fail in any way
        print(
            f"The network has no ONNX form ({type(error).__name__}), so its model needs Keras.",
            file=sys.stderr,
        )
        return None
    return graph


def _exported(network: Network, shape: tuple[int, ...]) -> np.ndarray:
    import onnx

    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        model = keras.Model(inputs := keras.Input(shape), network(inputs))
        model(np.zeros((1, *shape), np.float32))
        model.export(path := str(Path(folder, "network.onnx")), format="onnx", verbose=False)
        exported = onnx.load(path)
    _put_in_order(exported.graph)
    return np.frombuffer(exported.SerializeToString(), np.uint8)


def _put_in_order(graph: Any) -> None:
    """The converter's names and order vary. With these, the same weights give the same bytes."""
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return  # a loop refers to names outside it
    makers = {name: n for n, node in enumerate(graph.node) for name in node.output}
    names, order = {"": ""}, TopologicalSorter[int]()
    waiting = [value.name for value in graph.output]
    for name in waiting:
        if name not in names:
            names[name] = f"t{len(names)}"
            if name in makers:
                node = graph.node[makers[name]]
                order.add(makers[name], *(makers[each] for each in node.input if each in makers))
                waiting += [*node.input, *node.output]
    nodes = [graph.node[n] for n in order.static_order()]
    for node in nodes:
        node.name = ""
        for ends in node.input, node.output:
            ends[:] = [names[name] for name in ends]
    weights = [tensor for tensor in graph.initializer if tensor.name in names]
    for value in *weights, *graph.input, *graph.output:
        value.name = names[value.name]
    for value in *graph.input, *graph.output:
        for axis in value.type.tensor_type.shape.dim:
            axis.ClearField("dim_param")
    ends = list(graph.input), list(graph.output)
    weights.sort(key=lambda tensor: tensor.name)
    graph.CopyFrom(
        type(graph)(name="network", node=nodes, initializer=weights, input=ends[0], output=ends[1])
    )
