"""Writes the models in faults/, and the large ones in cases/: those that gaia-ml gets wrong or refuses."""

from itertools import pairwise

import numpy as np
from builder import Graph, model
from make_forest import grow


@model("faults")
def ignored_attributes(g: Graph) -> list[str]:
    gemm = g.node("Gemm", g.input("row", [1, 4]), g.weights(4, 3), g.weights(3), alpha=2.0, beta=0.5)
    conv = g.conv(g.input("image", [1, 1, 6, 6]), 1, 1, 3, 3, auto_pad="SAME_UPPER")
    return [gemm, conv, g.node("Softmax", g.input("pairs", [1, 2, 4]), axis=-1)]


@model("faults")
def heads_on_one_input(g: Graph) -> list[str]:
    x = g.input("x", [1, 4])
    return [g.dense(x, 4, 4, "a/b"), g.dense(x, 4, 4, "a.b")]


@model("faults")
def newline_before_flatten(g: Graph) -> list[str]:
    x = g.conv(g.input("image", [1, 1, 3, 3]), 2, 1, 2, 2)
    g.proto.node[-1].output[0] = x = "features\n#error INJECTED"
    return [g.dense(g.node("Flatten", x), 8, 2, "n" * 300)]


@model("faults")
def keras_tail(g: Graph) -> list[str]:
    x = g.node("Relu", g.conv(g.input("image", [1, 2, 6, 6]), 3, 2, 3, 3))
    x = g.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = g.node("Reshape", g.node("Transpose", g.node("Relu", x), perm=[0, 2, 3, 1]), g.ints([1, 12]))
    return [g.node("Tanh", g.batch_norm(g.dense(x, 12, 4), 4))]


@model("faults")
def batch_of_four(g: Graph) -> list[str]:
    return [g.dense(g.input("x", [4, 16]), 16, 16, "dense")]


@model("faults")
def separable(g: Graph) -> list[str]:
    x = g.conv(g.input("image", [1, 2, 4, 5]), 2, 1, 2, 2, group=2, name="depthwise")
    return [g.conv(x, 2, 2, 2, 2, name="conv")]


@model("faults")
def small_weights(g: Graph) -> list[str]:
    x = g.input("x", [1, 8])
    for inputs, outputs in pairwise([8, 16, 4]):
        x = g.node("Relu", g.node("MatMul", x, g.constant(g.random.normal(0, 0.3, (inputs, outputs)))))
    return [x]


@model("faults")
def conv_sigmoid(g: Graph) -> list[str]:
    return [g.node("Sigmoid", g.dense(g.node("Flatten", g.conv(g.input("x", [1, 1, 4, 4]), 2, 1, 3, 3)), 8, 2))]


@model("faults")
def conv_softmax(g: Graph) -> list[str]:
    return [g.node("Softmax", g.node("Flatten", g.conv(g.input("x", [1, 1, 3, 3]), 3, 1, 3, 3)))]


@model("faults")
def conv_7x7(g: Graph) -> list[str]:
    return [g.conv(g.input("x", [1, 1, 18, 18]), 5, 1, 7, 7, strides=[2, 2], name="conv")]


@model("faults")
def nan_weight(g: Graph) -> list[str]:
    return [g.node("MatMul", g.input("x", [1, 2]), g.constant([[np.nan, 1.0], [2.0, 3.0]]))]


@model("faults")
def forty_features(g: Graph) -> list[str]:
    lists = grow(g.random, 40, 3, 4, lambda _: {0: g.random.normal()})
    lists["nodes_featureids"][0] = 39
    return [g.node("TreeEnsembleRegressor", g.input("x", [1, 40]), domain="ai.onnx.ml", n_targets=1, **lists)]


def large_dense(g: Graph, inputs: int, outputs: int) -> list[str]:
    """The weights are sums that the importer folds, which keeps the file small."""
    parts = [g.weights(inputs // 16, 1, 1), g.weights(16, outputs)]
    weights = g.node("Reshape", g.node("Add", *parts), g.ints([inputs, outputs]))
    return [g.node("MatMul", g.input("x", [1, inputs]), weights)]


@model("cases")
def dense_784_256(g: Graph) -> list[str]:
    return large_dense(g, 784, 256)


@model("cases")
def dense_16384_1(g: Graph) -> list[str]:
    return large_dense(g, 16384, 1)


@model("cases")
def dense_1024_1024(g: Graph) -> list[str]:
    parts = [g.weights(1024, 1), g.weights(1, 1024)]
    return [g.node("MatMul", g.input("x", [1, 1024]), g.node("Add", *parts))]


@model("cases")
def conv_128(g: Graph) -> list[str]:
    return [g.conv(g.input("x", [1, 3, 128, 128]), 2, 3, 3, 3, strides=[2, 2])]
