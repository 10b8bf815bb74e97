"""Writes the models with Loop, Scan and a computed If."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from builder import Graph, model
from onnx import TensorProto, helper

STEPS, BATCH, INPUTS, HIDDEN = 5, 2, 3, 4
FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL

# From the input of a step and the old states, to the new states.
Cell = Callable[[Graph, str, Sequence[str]], list[str]]


class Body(Graph):
    """A subgraph. Its tensors have a prefix, and its constants belong to the model."""

    def __init__(self, outer: Graph) -> None:
        super().__init__(f"body{len(outer.proto.node)}_{len(outer.proto.initializer)}", outer.opset)
        self.outer, self.random = outer, outer.random

    def port(self, name: str, kind: int = FLOAT, shape: Sequence[int] | None = None) -> str:
        self.proto.input.append(helper.make_tensor_value_info(f"{self.path.name}_{name}", kind, shape))
        return f"{self.path.name}_{name}"

    def constant(self, value: Any, dtype: Any = None) -> str:
        return self.outer.constant(value, dtype)

    def multi(self, op_type: str, count: int, *inputs: str, name: str | None = None, **attributes: Any) -> list[str]:
        super().multi(op_type, count, *inputs, name=name, **attributes)
        outputs = self.proto.node[-1].output
        outputs[:] = [f"{self.path.name}_{output}" for output in outputs]
        return list(outputs)

    def close(self, *outputs: str) -> onnx.GraphProto:
        self.proto.output.extend(helper.make_empty_tensor_value_info(self.node("Identity", name)) for name in outputs)
        return self.proto


def product(g: Graph, x: str, rows: int, gates: int) -> str:
    return g.node("MatMul", x, g.weights(rows, gates * HIDDEN))


def split(g: Graph, x: str, gates: int) -> list[str]:
    return g.multi("Split", gates, x, axis=1)


def plain_cell(g: Graph, x: str, states: Sequence[str]) -> list[str]:
    joined = g.node("Concat", x, states[0], axis=1)
    return [g.node("Relu", g.node("Gemm", joined, g.weights(HIDDEN, INPUTS + HIDDEN), g.weights(HIDDEN), transB=1))]


def lstm_cell(g: Graph, x: str, states: Sequence[str]) -> list[str]:
    memory, hidden = states
    sums = g.node("Add", g.node("Add", product(g, x, INPUTS, 4), product(g, hidden, HIDDEN, 4)), g.weights(4 * HIDDEN))
    write, forget, candidate, read = split(g, sums, 4)
    written = g.node("Mul", g.node("Tanh", candidate), g.node("Sigmoid", write))
    memory = g.node("Add", g.node("Mul", g.node("Sigmoid", forget), memory), written)
    return [memory, g.node("Mul", g.node("Sigmoid", read), g.node("Softsign", memory))]


def gru_cell(g: Graph, x: str, states: Sequence[str]) -> list[str]:
    """That of Keras, whose reset gate comes after the product."""
    of_x, of_h = split(g, g.dense(x, INPUTS, 3 * HIDDEN), 3), split(g, g.dense(states[0], HIDDEN, 3 * HIDDEN), 3)
    update, reset = (g.node("Sigmoid", g.node("Add", of_x[gate], of_h[gate])) for gate in [0, 1])
    candidate = g.node("Tanh", g.node("Add", of_x[2], g.node("Mul", reset, of_h[2])))
    rest = g.node("Mul", g.node("Sub", g.constant(1), update), candidate)
    return [g.node("Add", g.node("Mul", update, states[0]), rest)]


def early_reset_cell(g: Graph, x: str, states: Sequence[str]) -> list[str]:
    """Keras cuts the state's product in three here too, and leaves the last part empty."""
    of_x = split(g, g.dense(x, INPUTS, 3 * HIDDEN), 3)
    of_h = g.multi("Split", 3, product(g, states[0], HIDDEN, 2), g.ints([HIDDEN, HIDDEN, 0]), axis=1)
    update, reset = (g.node("Sigmoid", g.node("Add", of_x[gate], of_h[gate])) for gate in [0, 1])
    candidate = g.node("Tanh", g.node("Add", of_x[2], product(g, g.node("Mul", states[0], reset), HIDDEN, 1)))
    return [g.node("Add", candidate, g.node("Mul", update, g.node("Sub", states[0], candidate)))]


def peeping_cell(g: Graph, x: str, states: Sequence[str]) -> list[str]:
    """Nearly an LSTM: its gates read the memory where they should read the hidden state."""
    return lstm_cell(g, x, [states[0], g.node("Add", states[0], states[1])])


def while_loop(g: Graph, x: str, cell: Cell, count: int) -> list[str]:
    """As tf2onnx writes it: the loop carries its own counter and the sequence, and computes its condition."""
    body = Body(g)
    body.port("trip", INT64, [])
    body.port("go", BOOL, [])
    time, sequence = body.port("time", INT64, []), body.port("sequence")
    states = cell(body, body.node("Gather", sequence, time), [body.port(f"state{at}") for at in range(count)])
    time = body.node("Add", time, body.ints(1))
    graph = body.close(body.node("Less", time, body.ints(STEPS)), time, sequence, *states, states[-1])
    zeros = [g.constant(np.zeros([BATCH, HIDDEN]))] * count
    return g.multi("Loop", 3 + count, g.ints(1 << 62), g.constant(True, bool), g.ints(0), x, *zeros, body=graph)[2:]


@model("operators")
def looped_cells(g: Graph) -> list[str]:
    x = g.input("x", [STEPS, BATCH, INPUTS])
    cells = [(plain_cell, 1), (lstm_cell, 2), (gru_cell, 1), (early_reset_cell, 1)]
    return [output for cell, count in cells for output in while_loop(g, x, cell, count)]


@model("operators")
def scanned_cell(g: Graph) -> list[str]:
    x, initial, body = g.input("x", [BATCH, STEPS, INPUTS]), g.input("initial", [BATCH, HIDDEN]), Body(g)
    old = body.port("state")
    [new] = gru_cell(body, body.port("step"), [old])
    order: dict[str, Any] = {"scan_input_axes": [1], "scan_input_directions": [1], "scan_output_directions": [1]}
    graph = body.close(new, body.dense(new, HIDDEN, 1))
    return g.multi("Scan", 2, initial, x, body=graph, num_scan_inputs=1, scan_output_axes=[-1], **order)


@model("operators")
def unrolled(g: Graph) -> list[str]:
    x, body = g.input("x", [STEPS, BATCH, INPUTS]), Body(g)
    trip, go, total = body.port("trip", INT64, []), body.port("go", BOOL, []), body.port("total")
    total = body.node("Add", body.node("Sin", total), body.node("Cast", trip, to=FLOAT))
    graph = body.close(go, total)
    first = g.node("Gather", x, g.ints(0))
    return [*while_loop(g, x, peeping_cell, 2), *(g.node("Loop", g.ints(n), "", first, body=graph) for n in [3, 0])]


def choose(g: Graph, condition: str, *branches: Callable[[Graph], list[str]], name: str | None = None) -> list[str]:
    graphs = [body.close(*branch(body)) for branch in branches for body in [Body(g)]]
    return g.multi("If", len(graphs[0].output), condition, then_branch=graphs[0], else_branch=graphs[1], name=name)


@model("operators")
def selections(g: Graph) -> list[str]:
    x = g.input("x", [1])
    # The branch that is not taken gives NaN.
    root, label = choose(
        g,
        g.node("Greater", x, g.constant(0)),
        lambda body: [body.node("Sqrt", x), body.ints(7)],
        lambda body: [body.node("Log", body.node("Neg", x)), body.ints(-2)],
    )
    return [root, g.node("Cast", g.node("Div", label, g.ints(4)), to=FLOAT)]


@model("cases")
def bad_loops(g: Graph) -> list[str]:
    x, n = g.input("x", [2, 3]), g.input("n", [])
    count, positive, yes = g.node("Cast", n, to=INT64), g.node("Greater", n, g.constant(0)), g.constant(True, bool)

    def loop(name: str, trips: str, step: Callable[[Graph, str, str], list[str]], **attributes: Any) -> str:
        body = Body(g)
        body.port("trip", INT64)
        graph = body.close(*step(body, body.port("go", BOOL), body.port("x")))
        return g.multi("Loop", max(len(graph.output) - 1, 1), trips, yes, x, body=graph, name=name, **attributes)[-1]

    def scan(name: str, *inputs: str, **attributes: Any) -> str:
        body = Body(g)
        return g.node("Scan", *inputs, body=body.close(body.port("x")), name=name, **attributes)

    return [
        loop("count", count, lambda _, go, x: [go, x]),
        loop("until", g.ints(3), lambda _, go, x: [positive, x]),
        loop("long", g.ints(1 << 20), lambda _, go, x: [go, x]),
        loop("short", g.ints(3), lambda _, go, x: [go]),
        loop("hint", g.ints(3), lambda _, go, x: [go, x], unroll=1),
        loop("growing", g.ints(2), lambda body, go, x: [go, body.node("Concat", x, x, axis=0), x]),
        g.node("Neg", loop("idle", g.ints(0), lambda _, go, x: [go, x, x]), name="empty"),
        g.node("Neg", g.multi("Split", 2, x, g.ints([2, 0]))[1], name="part"),
        loop("faulty", g.ints(9), lambda body, go, x: [go, body.node("Det", x, name="inner")]),
        scan("many", x, num_scan_inputs=2),
        scan("uneven", x, x, num_scan_inputs=2, scan_input_axes=[0, 1]),
        scan("axes", x, num_scan_inputs=1, scan_input_axes=[0, 1]),
        scan("direction", x, num_scan_inputs=1, scan_input_directions=[2]),
        scan("ports", x, x, num_scan_inputs=2),
        *choose(g, positive, lambda _: [x], lambda _: [n], name="shapes"),
        *choose(g, g.node("IsNaN", x), lambda _: [x], lambda _: [x], name="conditions"),
        loop("endless", "", lambda body, go, x: [body.node("Or", go, go), x]),
    ]


@model("cases", opset=8)
def old_scan(g: Graph) -> list[str]:
    body = Body(g)
    return [g.node("Scan", "", g.input("x", [1, 2]), body=body.close(body.port("x")), num_scan_inputs=1, name="old")]
