"""Writes the benchmark models in bench/, and two images in cases/."""

from itertools import pairwise

import numpy as np
import onnx
from builder import EVENTS, FOLDER, Graph, model
from make_forest import ML, events_for, grow, record, save
from onnx import TensorProto, helper


def layers(g: Graph, x: str, *widths: int) -> str:
    """Dense layers with a ReLU between them."""
    for layer, (inputs, outputs) in enumerate(pairwise(widths), 1):
        x = g.dense(g.node("Relu", x) if layer > 1 else x, inputs, outputs, f"fc{layer}")
    return x


def perceptron(g: Graph, *widths: int) -> str:
    return layers(g, g.input("x", [1, widths[0]]), *widths)


def first_convolution(g: Graph) -> str:
    return g.node("Relu", g.conv(g.input("x", [1, 1, 18, 18]), 5, 1, 7, 7, strides=[2, 2], name="conv1"))


@model("bench")
def jet_mlp(g: Graph) -> list[str]:
    return [g.node("Softmax", perceptron(g, 16, 64, 32, 32, 5), name="softmax")]


@model("bench")
def mlp_tiny(g: Graph) -> list[str]:
    return [g.node("Sigmoid", perceptron(g, 8, 16, 1))]


@model("bench")
def dense_64(g: Graph) -> list[str]:
    return [perceptron(g, 64, 64)]


@model("bench")
def mlp_wide(g: Graph) -> list[str]:
    return [perceptron(g, 128, 128, 64, 10)]


@model("bench")
def autoencoder(g: Graph) -> list[str]:
    return [perceptron(g, 57, 32, 16, 3, 16, 32, 57)]


@model("bench")
def conv_k7(g: Graph) -> list[str]:
    return [first_convolution(g)]


@model("bench")
def cnn3(g: Graph) -> list[str]:
    x = g.node("Relu", g.conv(first_convolution(g), 3, 5, 3, 3, name="conv2"))
    return [g.conv(x, 1, 3, 3, 3, name="conv3")]


@model("bench")
def cnn_dense(g: Graph) -> list[str]:
    x = g.node("Relu", g.conv(g.input("x", [1, 2, 18, 18]), 4, 2, 3, 3, strides=[2, 2], name="conv1"))
    x = g.node("Relu", g.conv(x, 4, 4, 3, 3, strides=[2, 2], name="conv2"))
    return [g.node("Sigmoid", layers(g, g.node("Flatten", x), 36, 16, 1))]


@model("bench")
def depthwise_dense(g: Graph) -> list[str]:
    x = g.node("Relu", g.conv(g.input("x", [1, 6, 3, 3]), 24, 1, 3, 3, group=6, name="conv1"))
    return [layers(g, g.node("Flatten", x), 24, 32, 1)]


def channels_last(g: Graph, side: int) -> list[str]:
    x = g.node("Transpose", g.input("x", [1, side, side, 3]), perm=[0, 3, 1, 2])
    x = g.node("Relu", g.conv(g.node("Relu", g.conv(x, 4, 3, 3, 3)), 4, 4, 3, 3))
    return [g.node("Transpose", x, perm=[0, 2, 3, 1])]


@model("cases")
def image_40(g: Graph) -> list[str]:
    return channels_last(g, 40)


@model("cases")
def image_128(g: Graph) -> list[str]:
    return channels_last(g, 128)


def forest(trees: int, depth: int, features: int) -> None:
    path, random = FOLDER / f"bench/bdt_{trees}x{depth}", np.random.default_rng(0)
    lists = grow(random, features, depth, trees, lambda _: {0: random.normal(0, trees**-0.5)})
    del lists["nodes_missing_value_tracks_true"]
    node = helper.make_node(
        "TreeEnsembleRegressor", ["x"], ["y"], "forest", None, ML, None, n_targets=1, base_values=[0.5], **lists
    )
    save(path, [node], ["y"], features)
    # gaia-ml, which compiles these models too, needs the output's type.
    saved = onnx.load(f"{path}.onnx")
    saved.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", 1]))
    onnx.save(saved, f"{path}.onnx")
    record(path, events_for(random, [lists], features, EVENTS))


forest(8, 5, features=32)
forest(16, 5, features=16)
forest(200, 4, features=16)
