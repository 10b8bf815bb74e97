"""Graphs of elementwise, reducing and shape operators, in which any value may feed any later node."""

import math
from collections.abc import Sequence

import numpy as np

from . import dense
from .graph import Graph, Operand, Value

# Tensors grow no further than this many elements.
ROOM = 300
REDUCTIONS = ["Sum", "Sum", "Mean", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp"]


def axis(graph: Graph, x: Value) -> int:
    return graph.dice.between(-x.rank, x.rank - 1)


def tamed(graph: Graph, x: Value) -> Value:
    """Near 1 in size, so that no later function overflows."""
    return x if x.magnitude <= 2 else graph.op("Mul", x, graph.constant(1 / x.magnitude))


def positive(graph: Graph, x: Value) -> Value:
    return graph.op("Add", graph.op("Abs", x), graph.constant(graph.dice.real(0.3, 2)))


def partner(graph: Graph, x: Value, earlier: Sequence[Value]) -> Operand:
    """Something that broadcasts to the shape of `x`."""
    dice = graph.dice

    def fits(other: Value) -> bool:
        return other.rank <= x.rank and all(a in (1, b) for a, b in zip(other.shape[::-1], x.shape[::-1]))

    others = [other for other in earlier if other is not x and fits(other)]
    if others and dice.chance(0.7):
        return dice.pick(others)
    shape = [size if dice.chance(0.7) else 1 for size in x.shape[dice.between(0, x.rank) :]]
    return graph.input(shape) if shape and len(graph.inputs) < 3 and dice.chance(0.4) else graph.bias(shape)


def unary(graph: Graph, x: Value, _: Sequence[Value]) -> Value:
    dice = graph.dice
    name = dice.pick(["Abs", "Neg", "Exp", "Erf", "Sin", "Cos", "Atan", "Sinh", "Log", "Sqrt", "Reciprocal", "Pow"])
    if name == "Pow":
        exponent = dice.pick([2, 2, 3, 0.5, -1, 1.5, 0.7])
        return graph.op(name, x if exponent in (2, 3) else positive(graph, x), graph.constant(exponent))
    return graph.op(name, positive(graph, x) if name in ("Log", "Sqrt", "Reciprocal") else x)


def activation(graph: Graph, x: Value, _: Sequence[Value]) -> Value:
    return dense.activation(graph, x)


def binary(graph: Graph, x: Value, earlier: Sequence[Value]) -> Value:
    name = graph.dice.pick(["Add", "Add", "Sub", "Mul", "Mul", "Div", "Max", "Min"])
    if name == "Div":
        return graph.op(name, partner(graph, x, earlier), positive(graph, x))
    return graph.op(name, *graph.dice.shuffled([x, partner(graph, x, earlier)]))


def step(graph: Graph, x: Value, earlier: Sequence[Value]) -> Value:
    """A function with jumps. The offset keeps them away from where other functions saturate."""
    dice = graph.dice
    moved = graph.op("Add", x, graph.bias(x.shape))
    name = dice.pick(["Floor", "Ceil", "Round", "Sign", "ArgMax", "ArgMin", "Less", "Greater", "GreaterOrEqual"])
    if name.startswith("Arg"):
        return graph.op("Cast", graph.op(name, moved, axis=axis(graph, x)), to=1)
    if name.startswith(("Less", "Greater")):
        holds = graph.op(name, moved, partner(graph, x, earlier))
        return graph.op("Where", holds, *dice.shuffled([x, partner(graph, x, earlier)]))
    return graph.op(name, moved)


def reduce(graph: Graph, x: Value, _: Sequence[Value]) -> Value:
    dice = graph.dice
    name, axes = "Reduce" + dice.pick(REDUCTIONS), dice.shuffled(range(x.rank))[: dice.pick([1, 1, 2, 3])]
    keep = int(len(axes) == x.rank or dice.chance(0.6))
    if graph.opset >= 18 or name == "ReduceSum":
        return graph.op(name, x, graph.integers(axes), keepdims=keep)
    return graph.op(name, x, axes=axes, keepdims=keep)


def along_axis(graph: Graph, x: Value, _: Sequence[Value]) -> Value:
    dice = graph.dice
    name = dice.pick(["Softmax", "Softmax", "LogSoftmax", "CumSum", "LayerNormalization"])
    if name == "CumSum":
        along = graph.integers(axis(graph, x))
        return graph.op(name, x, along, exclusive=dice.between(0, 1), reverse=dice.between(0, 1))
    return dense.layer_norm(graph, x) if name == "LayerNormalization" else graph.op(name, x, axis=axis(graph, x))


def product(graph: Graph, x: Value, earlier: Sequence[Value]) -> Value:
    dice = graph.dice
    if x.rank < 2 or dice.chance(0.4):
        return dense.linear(graph, x, dice.size(1, 12)) if x.rank > 1 or dice.chance(0.5) else x
    if dice.chance(0.3):
        return graph.op("MatMul", graph.learnt(graph.weights([dice.size(1, 9), x.shape[-2]], x, x.shape[-2])), x)
    other = dice.pick([other for other in earlier if other.shape == x.shape])
    turned = graph.op("Transpose", other, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
    return graph.op("MatMul", x, turned) if x.shape[-2] <= x.shape[-1] else graph.op("MatMul", turned, x)


def transpose(graph: Graph, x: Value, _: Sequence[Value]) -> Value:
    return graph.op("Transpose", x, perm=graph.dice.shuffled(range(x.rank)))


def reshape(graph: Graph, x: Value, _: Sequence[Value]) -> Value:
    shape: list[int] = []
    for _axis in range(graph.dice.between(0, 3)):
        left = x.size // math.prod(shape)
        shape.append(graph.dice.pick([size for size in range(1, left + 1) if left % size == 0]))
    return graph.reshape(x, [*shape, -1])


def select(graph: Graph, x: Value, _: Sequence[Value]) -> Value:
    dice, along = graph.dice, axis(graph, x)
    size = x.shape[along]
    if dice.chance(0.3):
        indices = [dice.between(-size, size - 1) for _ in range(dice.between(1, min(size + 1, 12)))]
        return graph.op("Gather", x, graph.integers(indices), axis=along)
    first = dice.between(0, size - 1)
    if first and dice.chance(0.3):
        return dice.pick(graph.node("Split", [x, graph.integers([first, size - first])], 2, axis=along))
    stride = dice.pick([1, 1, 1, 2, 3, -1, -2])
    end = dice.between(first + 1, size) if stride > 0 else -size - 1
    return graph.op("Slice", x, *(graph.integers([number]) for number in (first, end, along, stride)))


def grow(graph: Graph, x: Value, earlier: Sequence[Value]) -> Value:
    dice, along = graph.dice, axis(graph, x) % x.rank
    name = dice.pick(["Concat", "Concat", "Pad", "Tile", "Expand"])
    if name == "Concat":
        rest = np.delete(x.shape, along).tolist()
        others = [y for y in earlier if y.rank == x.rank and np.delete(y.shape, along).tolist() == rest]
        return graph.op(name, *dice.shuffled([x, dice.pick(others)]), axis=along)
    if name == "Pad":
        pads = [dice.between(0, 2) if index % x.rank == along else 0 for index in range(2 * x.rank)]
        return graph.op(name, x, graph.integers(pads), graph.constant(dice.pick([0, 0, -1.5])))
    if name == "Tile":
        return graph.op(name, x, graph.integers([2 if index == along else 1 for index in range(x.rank)]))
    return graph.op(name, x, graph.integers([dice.between(1, 3) if size == 1 else 1 for size in x.shape]))


def network(graph: Graph) -> list[Value]:
    dice = graph.dice
    rank = dice.between(1, 4)
    values = [graph.input([dice.size(1, [70, 20, 9, 5][rank - 1]) for _ in range(rank)])]
    unread: list[Value] = []
    for _ in range(dice.between(2, 8)):
        x = values[-1] if dice.chance(0.75) else dice.pick(values)
        makers = [unary, activation, binary, binary, binary, step, reduce, reduce, along_axis]
        makers += [transpose, reshape, select, select] + ([product, grow, grow] if x.size <= ROOM // 2 else [])
        y = tamed(graph, dice.pick(makers)(graph, x, values))
        if y is not x:
            values.append(y)
            unread = [value for value in unread if value is not x] + [y]
    return unread or [graph.op("Neg", values[0])]
