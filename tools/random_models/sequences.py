"""Recurrences and attention."""

from typing import Any, Optional

import numpy as np
import onnx

from . import dense
from .graph import Graph, Operand, Value

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def recurrent_layer(graph: Graph, x: Value) -> list[Value]:
    """All the results of a layer on [steps, batch, features]."""
    dice, (_, batch, features) = graph.dice, x.shape
    name, hidden = dice.pick(list(GATES)), dense.width(graph, 24)
    direction = dice.pick(["forward", "forward", "forward", "reverse", "bidirectional"])
    directions, rows = 2 if direction == "bidirectional" else 1, GATES[name] * hidden

    def state() -> Operand:
        shape = [directions, batch, hidden]
        return None if dice.chance(0.6) else graph.input(shape) if dice.chance(0.4) else graph.bias(shape)

    operands: list[Operand] = [
        x,
        graph.learnt(graph.weights([directions, rows, features], x, features)),
        graph.learnt(dice.normal([directions, rows, hidden], 0.7 / hidden**0.5)),
        graph.bias([directions, 2 * rows]) if dice.chance(0.8) else None,
        None,
        state(),
    ]
    attributes: dict[str, Any] = {"hidden_size": hidden, "direction": direction}
    if name == "LSTM":
        operands += [state(), graph.bias([directions, 3 * hidden]) if dice.chance(0.2) else None]
    elif name == "GRU":
        attributes["linear_before_reset"] = dice.between(0, 1)
    else:
        attributes["activations"] = [dice.pick(["Tanh", "Relu", "Sigmoid"])] * directions
    return graph.node(name, operands, 3 if name == "LSTM" else 2, **attributes)


def recurrence(graph: Graph) -> list[Value]:
    dice = graph.dice
    steps, batch, features = dice.between(1, 7), dice.pick([1, 1, 1, 2, 3]), dense.width(graph, 20)
    if dice.chance(0.5):
        x = graph.op("Transpose", graph.input([batch, steps, features]), perm=[1, 0, 2])
    else:
        x = graph.input([steps, batch, features])
    results = recurrent_layer(graph, dense.block(graph, x) if dice.chance(0.15) else x)
    if dice.chance(0.2):
        joined = graph.reshape(graph.op("Transpose", results[0], perm=[0, 2, 1, 3]), [steps, batch, -1])
        results = recurrent_layer(graph, joined)
    return dice.some(results) if dice.chance(0.5) else [dense.head(graph, dice.pick(results))]


def mask(graph: Graph, queries: int, keys: int) -> Optional[onnx.TensorProto]:
    dice = graph.dice
    if dice.chance(0.5):
        return None
    hidden = np.triu(np.ones([queries, keys]), 1) > 0 if dice.chance(0.6) else dice.normal([queries, keys]) > 0.5
    hidden[:, 0] = False
    return graph.constant(np.where(hidden, dice.pick([-np.inf, -1e9, -1e4]), 0))


def attend(graph: Graph, q: Value, k: Value, v: Value) -> Value:
    """On [batch, heads, tokens, features]."""
    dice, added = graph.dice, mask(graph, q.shape[2], k.shape[2])
    if graph.opset >= 23:
        causal = added is None and q.shape[2] == k.shape[2] and dice.chance(0.5)
        return graph.op("Attention", q, k, v, added, is_causal=int(causal))
    if k.shape[1] not in (1, q.shape[1]):
        k, v = (repeat_heads(graph, x, q.shape[1]) for x in (k, v))
    scores = graph.op("MatMul", q, graph.op("Transpose", k, perm=[0, 1, 3, 2]))
    scores = graph.op("Div", scores, graph.constant(q.shape[3] ** 0.5))
    return graph.op("MatMul", graph.op("Softmax", scores if added is None else graph.op("Add", scores, added)), v)


def repeat_heads(graph: Graph, x: Value, heads: int) -> Value:
    batch, groups, *rest = x.shape
    wider = graph.integers([batch, groups, heads // groups, *rest])
    return graph.reshape(
        graph.op("Expand", graph.op("Unsqueeze", x, graph.integers([2])), wider), [batch, heads, *rest]
    )


def attention(graph: Graph) -> list[Value]:
    dice = graph.dice
    groups, tokens, features = dice.pick([1, 1, 2, 3]), dice.size(2, 12), dense.width(graph, 16)
    heads = groups * dice.pick([1, 1, 2])
    if dice.chance(0.5):
        q = graph.input([1, heads, dice.pick([tokens, tokens, dice.size(1, 10)]), features])
        k, v = (graph.input([1, groups, tokens, size]) for size in (features, dice.pick([features, 5])))
        return [attend(graph, q, k, v)]

    x = graph.input([1, tokens, dense.width(graph, 16)])

    def project(count: int) -> Value:
        split = graph.reshape(dense.linear(graph, x, count * features), [1, tokens, count, features])
        return graph.op("Transpose", split, perm=[0, 2, 1, 3])

    y = graph.op("Transpose", attend(graph, project(heads), project(groups), project(groups)), perm=[0, 2, 1, 3])
    y = graph.op("Add", x, dense.linear(graph, graph.reshape(y, [1, tokens, -1]), x.shape[2]))
    return [dense.layer_norm(graph, y) if dice.chance(0.5) else y]
