"""Models whose events lie where one bit or one small term decides. They have one right answer, and no excuse."""

import numpy as np

from . import dense
from .dice import Dice, Floats
from .graph import EVENTS, ML, Graph, Operand, Value

DIVISORS = [3, 7, 10, 41, 49, 100, 1000, 0.1, 2.5]
COMPARISONS = ["Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"]


def whole(dice: Dice, width: int, low: int, high: int) -> Floats:
    return np.round(dice.uniform([EVENTS, 1, width], low, high))


def quotient(graph: Graph, target: Floats) -> Value:
    dice = graph.dice
    if dice.chance(0.5):
        divisor = np.float32(dice.pick(DIVISORS))
        return graph.op("Div", graph.input_of(target * divisor), graph.constant(divisor))
    divisors = whole(dice, target.shape[-1], 1, 200)
    return graph.op("Div", graph.input_of(target * divisors), graph.input_of(divisors))


def root(graph: Graph, target: Floats) -> Value:
    if graph.dice.chance(0.5):
        return graph.op("Sqrt", graph.input_of(target * target))
    x = graph.input_of(target)
    return graph.op("Sqrt", graph.op("Mul", x, x))


def mean(graph: Graph, target: Floats) -> Value:
    """Of equal terms, whose sum is exact in any order."""
    terms = np.repeat(np.round(target)[..., None], graph.dice.pick([3, 7, 10, 41, 47, 49]), axis=-1)
    x = graph.input_of(terms)
    if graph.opset >= 18:
        return graph.op("ReduceMean", x, graph.integers([-1]), keepdims=0)
    return graph.op("ReduceMean", x, axes=[-1], keepdims=0)


def decision(graph: Graph, x: Value) -> Value:
    """The cuts are values that `x` takes."""
    dice = graph.dice
    name = dice.pick([*COMPARISONS, "Floor", "Floor", "Ceil", "Round", "Sign", "Cast", "ArgMax"])
    cuts = x.events[dice.between(0, EVENTS - 1)]
    if name in COMPARISONS:
        return graph.op("Cast", graph.op(name, x, graph.constant(cuts)), to=1)
    if name == "Sign":
        return graph.op(name, graph.op("Sub", x, graph.constant(cuts)))
    if name == "Cast":
        return graph.op("Cast", graph.op(name, x, to=7), to=1)
    return graph.op("Cast", graph.op(name, x, axis=-1), to=1) if name == "ArgMax" else graph.op(name, x)


def on_cuts(graph: Graph) -> list[Value]:
    """A decision after a division, a root or a mean, whose results are a few whole numbers and halves."""
    dice = graph.dice
    target = whole(dice, dice.size(2, 12), 0, 3) * np.float32(dice.pick([1, 1, 0.5])) + np.float32(dice.size(1, 300))
    x = dice.pick([quotient, quotient, root, mean])(graph, target)
    if dice.chance(0.25):
        x = graph.op(dice.pick(["Add", "Sub", "Mul"]), x, graph.constant(dice.pick([1, 2, 3, 0.5])))
    return [decision(graph, x)]


def sizes(dice: Dice, count: int) -> Floats:
    """Such as those of a momentum in MeV and an angle."""
    small, large = dice.pick([(1, 1e4), (1, 1e5), (1e-3, 10), (1e-4, 1)])
    return np.array(dice.shuffled([small, large, *(dice.pick([small, large]) for _ in range(count - 2))]), np.float32)


def mixed_sizes(graph: Graph) -> list[Value]:
    dice = graph.dice
    inputs, hidden, outputs = dice.size(2, 16), dice.size(8, 32), dice.size(2, 8)
    mixed = dice.some(["inputs", "outputs"])
    before = sizes(dice, inputs) if "inputs" in mixed else np.ones(inputs, np.float32)
    after = sizes(dice, outputs) if "outputs" in mixed else np.ones(outputs, np.float32)
    x = graph.input_of(dice.uniform([EVENTS, 1, inputs], -2, 2) * before)
    first = dice.normal([inputs, hidden], inputs**-0.5) / before[:, None]
    y = graph.op("Relu", graph.op("Gemm", x, graph.learnt(first), graph.bias([hidden])))
    return [graph.op("MatMul", y, graph.learnt(dice.normal([hidden, outputs], hidden**-0.5) * after))]


def large_offsets(graph: Graph) -> list[Value]:
    """Taking the offset off is exact, as long as nothing else is done first."""
    dice = graph.dice
    width = dice.size(2, 16)
    offsets = np.round(dice.uniform([width], 1, 2) * np.float32(dice.pick([1e4, 1e5, 1e6])))
    x = graph.input_of(offsets + dice.uniform([EVENTS, 1, width], -2, 2))
    form = dice.pick(["Sub", "Add", "Gemm", "Scaler"])
    if form == "Gemm":
        x = graph.op(form, x, graph.constant(np.eye(width)), graph.constant(-offsets))
    elif form == "Scaler":
        [x] = graph.node(form, [x], 1, ML, offset=offsets.tolist(), scale=dice.uniform([width], 0.5, 2).tolist())
    else:
        x = graph.op(form, x, graph.constant(offsets if form == "Sub" else -offsets))
    if dice.chance(0.5):
        x = graph.op(dice.pick(["Mul", "Div"]), x, graph.gain([width]))
    return [dense.linear(graph, x, dice.size(1, 12)) if dice.chance(0.8) else x]


def guards(graph: Graph) -> list[Value]:
    """A tiny term keeps a logarithm or a quotient finite where the other terms cancel."""
    dice = graph.dice
    top, shape = np.float32(dice.pick([1, 1, 0.5, 100])), [EVENTS, 1, dice.size(1, 12)]
    x = graph.input_of(np.minimum(dice.uniform(shape, 0, 1.4), np.float32(1)) * top)
    if dice.chance(0.5):
        rest = graph.op("Sub", graph.constant(top), x)
    else:
        rest = graph.op("Add", graph.op("Neg", x), graph.constant(top))
    if dice.chance(0.3):
        rest = graph.op("Mul", rest, graph.gain(shape[-1:]))
    terms: list[Operand] = [rest, graph.constant(dice.pick([1e-6, 1e-7, 1e-8, 1e-12]))]
    guarded = graph.op("Add", *dice.shuffled(terms))
    name = dice.pick(["Log", "Log", "Reciprocal", "Div"])
    return [graph.op(name, x, guarded) if name == "Div" else graph.op(name, guarded)]
