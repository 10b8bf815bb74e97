"""Graph networks: TopK, and gathers and scatters at constant or computed indices."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from . import dense
from .graph import EVENTS, Graph, Operand, Value


def whole(graph: Graph, shape: Sequence[int], low: int, high: int) -> NDArray[np.int64]:
    """From `low` up to but not including `high`."""
    return np.minimum(np.floor(graph.dice.uniform(shape, low, high)), high - 1).astype(np.int64)


def on_grid(graph: Graph, shape: Sequence[int]) -> Value:
    """An input with many ties, whose sums and small products are exact in any order."""
    return graph.input_of((whole(graph, [EVENTS, *shape], -6, 7) / 4).astype(np.float32))


def as_operand(graph: Graph, events: NDArray[np.int64]) -> Operand:
    """Indices, as a constant or as an input."""
    return graph.integers(events[0]) if graph.dice.chance(0.35) else graph.input_of(events)


def indices(graph: Graph, shape: Sequence[int], size: int) -> Operand:
    return as_operand(graph, whole(graph, [EVENTS, *shape], -size, size))


def tuples(graph: Graph, shape: Sequence[int], sizes: Sequence[int]) -> Operand:
    return as_operand(graph, np.stack([whole(graph, [EVENTS, *shape], -size, size) for size in sizes], -1))


def reduction(graph: Graph) -> dict[str, str]:
    kinds = ["add", "add", "mul"] * (graph.opset >= 16) + ["max", "min"] * (graph.opset >= 18)
    return {"reduction": graph.dice.pick(kinds)} if kinds and graph.dice.chance(0.85) else {}


def operator(graph: Graph) -> list[Value]:
    """One operator, on any axis."""
    dice = graph.dice
    shape = [dice.size(1, 6) for _ in range(dice.between(1, 3))]
    axis = dice.between(-len(shape), len(shape) - 1)
    shape[axis] = size = dice.size(2, 40)
    x, name = on_grid(graph, shape), dice.pick(["TopK", "TopK", "Gather", "Elements", "Elements", "ND", "ND"])
    outer, reads = [dice.size(1, 6) for _ in range(dice.between(0, 2))], dice.chance(0.4)
    if name == "TopK":
        k = graph.integers([dice.size(1, size)])
        return dice.some(graph.node(name, [x, k], 2, axis=axis, largest=dice.between(0, 1)))
    if name == "Gather":
        return [graph.op(name, x, indices(graph, outer, size), axis=axis)]
    if name == "Elements":
        named = [full if dice.chance(0.8) else dice.between(1, full) for full in shape]
        named[axis] = dice.size(1, 12)
        at = indices(graph, named, size)
        if reads:
            return [graph.op("GatherElements", x, at, axis=axis)]
        return [graph.op("ScatterElements", x, at, on_grid(graph, named), axis=axis, **reduction(graph))]
    batch = dice.between(0, len(shape) - 1) if reads else 0
    end = dice.between(batch + 1, len(shape))
    at = tuples(graph, shape[:batch] + outer, shape[batch:end])
    if reads:
        return [graph.op("GatherND", x, at, batch_dims=batch)]
    return [graph.op("ScatterND", x, at, on_grid(graph, outer + shape[end:]), **reduction(graph))]


def edge_convolution(graph: Graph) -> list[Value]:
    """Each particle pools a layer over its nearest neighbours."""
    dice = graph.dice
    count, dimensions = dice.size(3, 20), dice.between(1, 3)
    points, x = on_grid(graph, [count, dimensions]), graph.input([count, dense.width(graph, 12)])
    offsets = graph.op("Sub", graph.reshape(points, [count, 1, dimensions]), points)
    distances = graph.op("ReduceSum", graph.op("Mul", offsets, offsets), graph.integers([2]), keepdims=0)
    _, nearest = graph.node("TopK", [distances, graph.integers([dice.size(1, count)])], 2, largest=0)
    edges = graph.op("Sub", graph.op("Gather", x, nearest), graph.reshape(x, [count, 1, -1]))
    messages = graph.op("Relu", dense.linear(graph, edges, dense.width(graph, 12)))
    return [graph.op("ReduceSum", messages, graph.integers([1]), keepdims=0)]


def message_passing(graph: Graph) -> list[Value]:
    """Messages along a list of edges, pooled as PyTorch Geometric exports it."""
    dice = graph.dice
    nodes, edges, width = dice.size(2, 20), dice.size(2, 40), dense.width(graph, 10)
    x = graph.input([nodes, dense.width(graph, 10)])
    senders, receivers = (indices(graph, [edges], nodes) for _ in range(2))
    ends = graph.op("Concat", graph.op("Gather", x, senders), graph.op("Gather", x, receivers), axis=1)
    messages = dense.linear(graph, ends, width)
    column = graph.op("Unsqueeze", receivers, graph.integers([1]))
    targets = graph.op("Expand", column, graph.integers([edges, width]))
    zeros, kind = graph.constant(np.zeros([nodes, width])), reduction(graph)
    pooled = graph.op("ScatterElements", zeros, targets, messages, **kind)
    if kind.get("reduction") == "add" and dice.chance(0.5):
        none, ones = graph.constant(np.zeros([nodes, 1])), graph.constant(np.ones([edges, 1]))
        counts = graph.op("ScatterElements", none, column, ones, **kind)
        pooled = graph.op("Div", pooled, graph.op("Clip", counts, graph.constant(1)))
    return [dense.linear(graph, graph.op("Concat", x, pooled, axis=1), dense.width(graph, 10))]


def network(graph: Graph) -> list[Value]:
    return graph.dice.pick([edge_convolution, message_passing])(graph)
