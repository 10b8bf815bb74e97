"""Dense networks, and the layers that other kinds of model share with them."""

from .graph import Graph, Value

ACTIVATIONS = {
    "Sigmoid": 1,
    "Tanh": 1,
    "LeakyRelu": 1,
    "Elu": 1,
    "Selu": 1,
    "Softplus": 1,
    "Softsign": 1,
    "HardSigmoid": 1,
    "Celu": 12,
    "HardSwish": 14,
    "Mish": 18,
    "Gelu": 20,
}


def width(graph: Graph, most: int = 70) -> int:
    dice = graph.dice
    return min(most, dice.pick([4, 8, 16, 32, 64])) if dice.chance(0.3) else dice.size(2, most)


def linear(graph: Graph, x: Value, outputs: int) -> Value:
    dice, terms = graph.dice, x.shape[-1]
    weights = graph.weights([terms, outputs], x, terms)
    bias = graph.bias([outputs]) if dice.chance(0.8) else None
    if x.rank == 2 and dice.chance(0.5):
        transposed = dice.chance(0.5)
        factors = {"alpha": dice.real(0.5, 1.5), "beta": dice.real(-1, 1)} if dice.chance(0.2) else {}
        matrix = graph.learnt(weights.T if transposed else weights)
        return graph.op("Gemm", x, matrix, bias, transB=int(transposed), **factors)
    product = graph.op("MatMul", x, graph.learnt(weights))
    return product if bias is None else graph.op("Add", product, bias)


def activation(graph: Graph, x: Value) -> Value:
    dice = graph.dice
    if dice.chance(0.5):
        return graph.op("Relu", x) if dice.chance(0.75) else x
    name = dice.pick(["Clip", "PRelu", "Swish", *(name for name, since in ACTIVATIONS.items() if since <= graph.opset)])
    if name == "Clip":
        return graph.op(name, x, graph.constant(dice.pick([0, -1, -0.3])), graph.constant(dice.pick([1, 1.7, 6])))
    if name == "PRelu":
        return graph.op(name, x, graph.bias(x.shape[-1:]))
    if name == "Swish":
        return graph.op("Mul", x, graph.op("Sigmoid", x))
    return graph.op(name, x)


def batch_norm(graph: Graph, x: Value) -> Value:
    shape = x.shape[1:2]
    return graph.op("BatchNormalization", x, graph.gain(shape), graph.bias(shape), graph.bias(shape), graph.gain(shape))


def layer_norm(graph: Graph, x: Value) -> Value:
    shape = x.shape[-1:]
    if graph.opset < 17 or shape[0] < 4:
        return x
    return graph.op("LayerNormalization", x, graph.gain(shape), graph.bias(shape) if graph.dice.chance(0.8) else None)


def head(graph: Graph, x: Value) -> Value:
    scores = linear(graph, x, graph.dice.size(1, 20))
    ending = graph.dice.pick(["", "", "", "Softmax", "Softmax", "Sigmoid", "LogSoftmax"])
    return graph.op(ending, scores) if ending and (ending == "Sigmoid" or scores.shape[-1] > 1) else scores


def block(graph: Graph, x: Value) -> Value:
    dice = graph.dice
    form = dice.pick(["plain"] * 5 + ["residual", "residual", "gate", "branches"])
    y = linear(graph, x, width(graph, 200 if dice.chance(0.05) else 70))
    if dice.chance(0.25):
        y = dice.pick([batch_norm, layer_norm])(graph, y)
    y = activation(graph, y)
    if form == "residual":
        return activation(graph, graph.op(dice.pick(["Add", "Add", "Sub", "Max"]), linear(graph, y, x.shape[-1]), x))
    if form == "gate":
        return graph.op("Mul", y, graph.op("Sigmoid", linear(graph, x, y.shape[-1])))
    if form == "branches":
        other = x if dice.chance(0.5) else activation(graph, linear(graph, x, width(graph)))
        return graph.op("Concat", *dice.shuffled([y, other]), axis=-1)
    return y


def network(graph: Graph) -> list[Value]:
    dice = graph.dice
    rows = dice.pick([[1]] * 6 + [[2], [3], [8], [1, dice.between(2, 6)]])
    inputs = [graph.input([*rows, width(graph)]) for _ in range(dice.pick([1, 1, 1, 1, 2, 3]))]
    towers = [block(graph, x) if dice.chance(0.4) else x for x in inputs]
    layers = [graph.op("Concat", *towers, axis=-1) if len(towers) > 1 else towers[0]]
    for _ in range(dice.between(0, 3)):
        layers.append(block(graph, layers[-1]))
    outputs = [head(graph, layers[-1])]
    while dice.chance(0.2):
        tapped = dice.pick(layers)
        outputs.append(head(graph, tapped) if tapped in inputs + outputs or dice.chance(0.5) else tapped)
    return dice.shuffled(outputs)
