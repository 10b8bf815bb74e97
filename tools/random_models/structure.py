"""Networks with structure in their weights: pruned ones, and graphs whose edges are constant matrices."""

import math

import numpy as np

from . import dense, images
from .dice import Dice, Floats
from .graph import Graph, Value

Edges = list[tuple[int, int]]


def prune(dice: Dice, weights: Floats, axis: int) -> None:
    """Sets some slices along an axis to zero, but never all."""
    size = weights.shape[axis]
    np.moveaxis(weights, axis, 0)[dice.shuffled(range(size))[: dice.between(0, size - 1)]] = 0


def pruned_layer(graph: Graph, x: Value, outputs: int) -> Value:
    dice, inputs = graph.dice, x.shape[-1]
    weights = graph.weights([inputs, outputs], x, inputs)
    if dice.chance(0.3):
        side = dice.pick([8, 10, 16])
        rows, columns = np.arange(inputs)[:, None] // side, np.arange(outputs) // side
        scattered = dice.uniform([inputs, outputs], 0, 1)[rows, columns] < 0.4
        weights *= dice.pick([rows == columns, rows <= columns, scattered])
    else:
        for axis in dice.some([0, 1]):
            prune(dice, weights, axis)
    y = graph.op("MatMul", x, graph.learnt(weights))
    return graph.op("Add", y, graph.bias([outputs])) if dice.chance(0.8) else y


def pruned_conv(graph: Graph, x: Value) -> Value:
    dice = graph.dice
    (groups, outputs), window = images.filters(dice, x), images.window(dice, x, dilated=True)
    shape = [outputs, x.shape[1] // groups, *window["kernel_shape"]]
    weights = graph.weights(shape, x, math.prod(shape[1:]))
    for axis in dice.some([0, 1]):
        prune(dice, weights, axis)
    bias = graph.bias([outputs]) if dice.chance(0.8) else None
    y = graph.op("Conv", x, graph.learnt(weights), bias, group=groups, **window)
    y = dense.activation(graph, y)
    return dense.batch_norm(graph, y) if dice.chance(0.2) else y


def pruned(graph: Graph) -> list[Value]:
    dice = graph.dice
    if dice.chance(0.5):
        x = graph.input([1, dice.between(1, 6), *(dice.between(4, 8) for _ in range(dice.between(1, 2)))])
        for _ in range(dice.between(1, 3)):
            x = pruned_conv(graph, x)
            x = dice.pick([images.pool, images.residual])(graph, x) if dice.chance(0.3) else x
        x = graph.op("Flatten", graph.op("GlobalAveragePool", x) if dice.chance(0.5) else x)
    else:
        x = graph.input([dice.pick([1, 1, 3]), dense.width(graph)])
    for _ in range(dice.between(1, 3)):
        y = dense.activation(graph, pruned_layer(graph, x, dense.width(graph)))
        if dice.chance(0.2):
            y = graph.op("Add", x, pruned_layer(graph, y, x.shape[-1]))
        x = graph.op("Concat", x, y, axis=-1) if dice.chance(0.15) else y
    return [dense.head(graph, x), *([x] if dice.chance(0.1) else [])]


def draw_edges(dice: Dice, nodes: int) -> Edges:
    """Each is a receiver and a sender."""
    if nodes > 8:
        degree = dice.between(1, 3)
        edges = [(i, dice.between(0, nodes - 1)) for i in range(nodes) for _ in range(degree)]
    else:
        loops = dice.chance(0.3)
        edges = [(i, j) for i in range(nodes) for j in range(nodes) if loops or i != j]
    return dice.pick([edges, edges, edges, dice.shuffled(edges), dice.some(edges), [(j, i) for i, j in edges]])


def mix_rows(graph: Graph, matrix: Floats, x: Value) -> Value:
    """matrix @ x, in either of the ways that exporters write it."""
    if graph.dice.chance(0.5):
        return graph.op("MatMul", graph.constant(matrix), x)
    columns = graph.op("MatMul", graph.op("Transpose", x, perm=[0, 2, 1]), graph.constant(matrix.T))
    return graph.op("Transpose", columns, perm=[0, 2, 1])


def interaction(graph: Graph) -> list[Value]:
    dice = graph.dice
    nodes = dice.pick([dice.between(2, 8), dice.between(2, 8), dice.between(16, 36)])
    x, edges = graph.input([dice.pick([1, 1, 1, 2]), nodes, dense.width(graph, 16)]), draw_edges(dice, nodes)
    receivers, senders = (np.eye(nodes, dtype=np.float32)[list(ends)] for ends in zip(*edges))
    if dice.chance(0.3):
        parts = [graph.op("Gather", x, graph.integers(ends), axis=1) for ends in zip(*edges)]
    else:
        parts = [mix_rows(graph, ends, x) for ends in (receivers, senders)]
    if dice.chance(0.25):
        parts.insert(dice.between(0, 2), graph.input([x.shape[0], len(edges), dice.between(1, 4)]))
    messages = graph.op("Concat", *parts, axis=-1)
    for _ in range(dice.between(1, 2)):
        messages = dense.activation(graph, dense.linear(graph, messages, dense.width(graph, 16)))
    if dice.chance(0.2):
        sums = mix_rows(graph, receivers.T @ senders * dice.uniform([nodes, nodes], 0.2, 1), x)
    else:
        degrees = np.maximum(receivers.sum(0), 1)[:, None]
        sums = mix_rows(graph, receivers.T / degrees if dice.chance(0.5) else receivers.T, messages)
    y = dense.activation(graph, dense.linear(graph, graph.op("Concat", x, sums, axis=-1), dense.width(graph, 16)))
    y = dense.layer_norm(graph, y) if dice.chance(0.2) else y
    pooled = graph.op("ReduceSum", y, graph.integers([1]), keepdims=dice.between(0, 1))
    return [dense.head(graph, pooled), *([messages] if dice.chance(0.2) else [])]
