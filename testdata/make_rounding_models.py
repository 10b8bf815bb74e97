"""Writes the models in rounding/, whose events lie on cuts or cancel constants."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]
from builder import Graph
from numpy.typing import DTypeLike
from onnx import TensorProto, numpy_helper

# A function from the input to the outputs.
Build = Callable[[Graph, str], Sequence[str]]
WHOLE = np.arange(1, 65).reshape(8, 1, 8)
NOISE = np.random.default_rng(0).normal(size=(8, 1, 8))


def model(events: Any, dtype: DTypeLike = np.float32) -> Callable[[Build], None]:
    """Writes a model of one input, these events, and ONNX Runtime's results for them."""

    def write(build: Build) -> None:
        g, inputs = Graph(f"rounding/{build.__name__}", 19, dtype), np.asarray(events, dtype)
        outputs = [g.node("Cast", y, to=TensorProto.FLOAT) for y in build(g, g.input("x", inputs.shape[1:]))]
        g.dtype = np.dtype(np.float32)
        g.save(outputs, recorded=False)
        stored = onnx.load(g.path.with_suffix(".onnx"))
        for opset in stored.opset_import[1:]:
            opset.version = 3  # The first with cuts in double precision.
        onnx.save(stored, g.path.with_suffix(".onnx"))
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(g.path.with_suffix(".onnx"), options)
        tables = {"input": [[x] for x in inputs], "output": [session.run(None, {"x": x}) for x in inputs]}
        for kind, rows in tables.items():
            lines = (",".join(str(value) for part in row for value in part.flat) for row in rows)
            Path(f"{g.path}_{kind}.csv").write_text("".join(f"{line}\n" for line in lines))

    return write


def dequantised(g: Graph, x: str, scale: float) -> str:
    grid = [g.constant(scale), g.constant(0, np.int8)]
    return g.node("DequantizeLinear", g.node("QuantizeLinear", x, *grid), *grid)


@model(WHOLE * 41)
def quotients(g: Graph, x: str) -> list[str]:
    step, other = g.constant(41), g.node("Div", x, g.constant(41))
    return [
        g.node("Floor", g.node("Div", x, step)),
        g.node("Cast", g.node("Div", x, other), to=TensorProto.INT32),
        g.node("GreaterOrEqual", g.node("Div", x, step), g.constant(WHOLE[0])),
        g.node("Floor", g.node("Mean", *[x] * 7)),
        g.node("Floor", g.node("Pow", g.node("Mul", x, x), g.constant(0.5))),
    ]


@model(WHOLE[:, :, :1, None] * np.ones((1, 41)))
def means(g: Graph, x: str) -> list[str]:
    image = g.node("Reshape", x, g.ints([1, 1, 41]))
    means = [g.node("ReduceMean", x), g.node("GlobalAveragePool", image)]
    means.append(g.node("AveragePool", image, kernel_shape=[41], pads=[3, 3]))
    return [g.node("Floor", mean) for mean in means]


@model((WHOLE + 0.5) * np.float32(0.7))
def quantiser_on_the_tiles(g: Graph, x: str) -> list[str]:
    return [dequantised(g, g.node("Abs", x), 0.7)]


@model(WHOLE)
def quotient_of_integers(g: Graph, x: str) -> list[str]:
    return [g.node("Floor", g.node("Div", dequantised(g, x, 1), g.constant(step))) for step in (41, 47)]


@model(np.sign(NOISE))
def tiny_gain(g: Graph, x: str) -> list[str]:
    signs = g.constant(np.sign(g.random.normal(size=(8, 4))), np.int8)
    sums = g.node("MatMul", dequantised(g, x, 1), g.node("DequantizeLinear", signs, g.constant(1)))
    statistics = [[1, -3e-8, 2e-12, 0], [0, 0, 0, -1], [2, 0, -2, 0], [64] * 4]
    normal = g.node("BatchNormalization", sums, *map(g.constant, statistics))
    return [g.node("Less", normal, g.constant(0)), g.node("Sign", g.node("Reshape", normal, g.ints([2, 2])))]


@model([[[0.1, 0.7]], [[0.05, 0.6]], [[0.2, 0.8]]], np.float64)
def double_cuts(g: Graph, x: str) -> list[str]:
    cuts, narrow = g.constant([0.1, 0.7]), g.node("Cast", x, to=TensorProto.FLOAT)
    stumps = [
        g.node(
            "TreeEnsembleRegressor",
            x,
            domain="ai.onnx.ml",
            n_targets=1,
            nodes_treeids=[0, 0, 0],
            nodes_nodeids=[0, 1, 2],
            nodes_featureids=[feature, 0, 0],
            nodes_modes=[mode, "LEAF", "LEAF"],
            nodes_values_as_tensor=numpy_helper.from_array(np.array([cut, 0, 0])),
            nodes_truenodeids=[1, 0, 0],
            nodes_falsenodeids=[2, 0, 0],
            target_treeids=[0, 0],
            target_nodeids=[1, 2],
            target_ids=[0, 0],
            target_weights=[1.0, 2.0],
        )
        for feature, mode, cut in [(0, "BRANCH_LEQ", 0.1), (1, "BRANCH_LT", 0.7), (1, "BRANCH_EQ", 0.7)]
    ]
    tests = ["Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"]
    sides = [x, g.node("Cast", narrow, to=TensorProto.DOUBLE)]
    return [*stumps, *(g.node(test, *pair) for test in tests for y in sides for pair in [(y, cuts), (cuts, y)])]


@model([[[1, 1]], [[0.5, 0.25]]])
def guards(g: Graph, x: str) -> list[str]:
    rests = [
        g.node("Sub", g.constant(1), x),
        g.node("Gemm", x, g.constant(-np.eye(2)), g.constant([1, 1])),
        g.node("MatMul", x, g.constant([[1], [-1]])),
    ]
    return [g.node("Log", g.node("Add", rest, g.constant(1e-8))) for rest in rests]


@model(1e6 + NOISE)
def large_means(g: Graph, x: str) -> list[str]:
    centred = [g.node("Gemm", x, g.constant(np.eye(8)), g.constant([-1e6 - shift] * 8)) for shift in (0, 1)]
    return [g.dense(centred[0], 8, 4), g.node("Mul", centred[1], g.constant(0.3))]


@model(1 + 1e-6 * NOISE)
def shift_before_gain(g: Graph, x: str) -> list[str]:
    sums = g.node("MatMul", g.node("Sub", x, g.constant(1)), g.weights(8, 4))
    return [g.node("Mul", sums, g.constant(1e6))]


@model(NOISE.reshape(2, 1, 1, 4, 8))
def antialias_of_same_size(g: Graph, x: str) -> list[str]:
    return [g.node("Resize", x, "", g.constant([1, 1, 1.1, 0.5]), mode="linear", antialias=1)]


@model([[[0, 1]], [[2, 3]]])
def table_with_infinities(g: Graph, x: str) -> list[str]:
    entries = g.node("Gather", g.constant([0.5, -np.inf, np.inf, -1]), g.node("Cast", x, to=TensorProto.INT64))
    return [g.node("Tanh", entries)]


@model([[[0.5, np.nan, 1]], [[1, 1e12, 2]]])
def hidden_score(g: Graph, x: str) -> list[str]:
    return [g.node("Softmax", g.node("Where", g.constant([1, 0, 1], bool), x, g.constant(-1e9)))]
