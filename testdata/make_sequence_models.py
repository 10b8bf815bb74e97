"""Writes the recurrent and attention models."""

from typing import Any

import numpy as np
from builder import Graph, model
from onnx import helper

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def recurrent(g: Graph, op_type: str, x: str, inputs: int, hidden: int, *rest: str, **attributes: Any) -> list[str]:
    """`rest` are the inputs after B."""
    directions, width = 1 + (attributes.get("direction") == "bidirectional"), GATES[op_type] * hidden
    w, r = (g.constant(g.random.normal(size=(directions, width, size)) / np.sqrt(size)) for size in (inputs, hidden))
    bias = g.constant(g.random.normal(size=(directions, 2 * width)) / 3)
    return g.multi(op_type, 2 + (op_type == "LSTM"), x, w, r, bias, *rest, hidden_size=hidden, **attributes)


@model("operators")
def recurrences(g: Graph) -> list[str]:
    x, h, c = g.input("x", [3, 2, 2]), g.input("h", [2, 2, 3]), g.input("c", [2, 2, 3])
    lengths, clipped = g.constant([3, 3], np.int32), ["HardSigmoid", "Softsign"]
    return [
        *recurrent(g, "LSTM", x, 2, 3, "", h, c, g.weights(2, 9), direction="bidirectional"),
        *recurrent(g, "LSTM", x, 2, 1, lengths, "", g.weights(1, 2, 1), clip=0.7),
        *recurrent(g, "GRU", x, 2, 3, "", h, direction="bidirectional"),
        *recurrent(g, "GRU", x, 2, 2, direction="reverse", linear_before_reset=1),
        *recurrent(g, "GRU", x, 2, 2, activations=clipped, activation_alpha=[0.3], activation_beta=[0.4]),
        *recurrent(g, "RNN", x, 2, 2, activations=["Relu"]),
    ]


@model("sequences")
def stacked_lstm(g: Graph) -> list[str]:
    x = g.node("Transpose", g.input("x", [1, 12, 5]), perm=[1, 0, 2])
    both = recurrent(g, "LSTM", x, 5, 8, direction="bidirectional", name="first")[0]
    joined = g.node("Reshape", g.node("Transpose", both, perm=[0, 2, 1, 3]), g.ints([12, 1, 16]))
    last = recurrent(g, "LSTM", joined, 16, 12, name="second")[1]
    return [g.dense(g.node("Reshape", last, g.ints([1, 12])), 12, 3, name="head")]


@model("operators", opset=23)
def attention(g: Graph) -> list[str]:
    q, k, v = g.input("q", [2, 4, 3, 2]), g.input("k", [2, 2, 3, 2]), g.input("v", [2, 2, 3, 3])
    tokens, terms = g.input("tokens", [1, 3, 4]), g.input("terms", [2, 1, 3, 3])
    past = [g.input("past_key", [2, 2, 2, 2]), g.input("past_value", [2, 2, 2, 3])]
    blind = g.constant([[True, False, True], [False, False, False], [False, True, True]], bool)
    return [
        g.node("Attention", q, k, v, is_causal=1),
        g.node("Attention", q, k, v, terms, scale=0.3),
        g.node("Attention", q, k, v, g.node("Greater", terms, g.constant(0)), is_causal=1),
        g.node("Attention", q, k, v, blind),
        g.node("Attention", q, k, v, g.weights(4, 3, 3), softcap=0.8),
        *g.multi("Attention", 3, q, k, v, "", *past, is_causal=1),
        g.node("Attention", tokens, tokens, tokens, q_num_heads=2, kv_num_heads=2),
    ]


def heads(g: Graph) -> list[str]:
    return [g.input(name, [1, count, 16, 8]) for name, count in [("q", 4), ("k", 2), ("v", 2)]]


@model("sequences", opset=23)
def causal_gqa(g: Graph) -> list[str]:
    return [g.node("Attention", *heads(g), is_causal=1, name="attention")]


@model("sequences")
def spelled_gqa(g: Graph) -> list[str]:
    def repeated(x: str) -> str:
        copies = g.node("Expand", g.node("Unsqueeze", x, g.ints([2])), g.ints([1, 2, 2, 16, 8]))
        return g.node("Reshape", copies, g.ints([1, 4, 16, 8]))

    q, k, v = heads(g)
    scores = g.node("Div", g.node("MatMul", q, g.node("Transpose", repeated(k), perm=[0, 1, 3, 2])), g.constant(3))
    masked = g.node("Where", g.constant(np.tri(16), bool), scores, g.constant(-1e9))
    return [g.node("MatMul", g.node("Softmax", masked), repeated(v))]


@model("cases", opset=23)
def bad_sequences(g: Graph) -> list[str]:
    x, q, k = g.input("x", [3, 1, 2]), g.input("q", [1, 3, 2, 2]), g.input("k", [1, 2, 2, 2])
    return [
        recurrent(g, "GRU", x, 2, 2, g.constant([2], np.int32), name="short")[0],
        recurrent(g, "LSTM", x, 2, 2, input_forget=1, name="coupled")[0],
        recurrent(g, "RNN", x, 2, 2, activations=["Elu"], name="elu")[0],
        recurrent(g, "GRU", x, 3, 2, name="wide")[0],
        g.node("Attention", q, k, k, name="uneven"),
    ]


def streaming(g: Graph, x: str, before: str, *states: str) -> list[str]:
    """An LSTM, a GRU and a filter of two taps, with the same weights in every model. It also gives the last states."""
    g.random = np.random.default_rng(0)
    sequence, h, c = recurrent(g, "LSTM", x, 3, 5, "", *states[:2], name="lstm")
    sequence = g.node("Squeeze", sequence, g.ints([1]))
    sequence, u = recurrent(g, "GRU", sequence, 5, 16, "", *states[2:], linear_before_reset=1, name="gru")
    y = g.node("MatMul", g.node("Squeeze", sequence, g.ints([1])), g.weights(16, 3), name="head")
    return [g.node("Add", y, g.node("Sub", x, before)), h, c, u]


@model("sequences")
def stream_step(g: Graph) -> list[str]:
    """One step of `stream_whole`, with its states as inputs and outputs."""
    sizes = {"before": 3, "h": 5, "c": 5, "u": 16}
    x, states = g.input("x", [1, 1, 3]), [g.input(name, [1, 1, size]) for name, size in sizes.items()]
    results = streaming(g, x, *states)
    names = ["y", *(f"next_{name}" for name in sizes)]
    for name, result in zip(names, [results[0], x, *results[1:]], strict=True):
        g.proto.node.append(helper.make_node("Identity", [result], [name]))
    return names


@model("sequences")
def stream_whole(g: Graph) -> list[str]:
    x = g.input("x", [40, 1, 3])
    return streaming(g, x, g.node("Pad", x, g.ints([1, 0, 0, -1, 0, 0])))[:1]
