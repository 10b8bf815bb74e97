"""The architectures of deployed models at their real sizes. Every weight is a seeded random number."""

import math
from collections.abc import Callable
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
from onnx import helper

from .network import ML, Network, Tensor

FEATURES = 16
JET_CLASSES = 5


# Trigger networks.


def anomaly_encoder(n: Network) -> Tensor:
    """The score is the squared length of the latent vector, as in CMS's AXOL1TL."""
    latent = n.dense(n.hidden(n.input(1, 57), 32, 16), 8)
    return n.op("ReduceSum", n.op("Mul", latent, latent), n.constant([1], np.int64), shape=(1, 1))


def tower_cnn(n: Network) -> Tensor:
    """One convolution over 18 by 14 calorimeter towers, as in CMS's CICADA."""
    towers = n.reshape(n.input(1, 18 * 14), 1, 1, 18, 14)
    return n.dense(n.hidden(n.flatten(n.relu(n.conv(towers, 4, (2, 2), stride=2))), 16), 1)


def pruned_mlp(n: Network) -> Tensor:
    """Three quarters of the hidden neurons have no weights and no bias."""
    x = n.input(1, 64)
    live = x.size
    for width in (256, 256, 128):
        kept = n.random.permutation(width) < width // 4
        weights = n.constant(n.random.normal(0, math.sqrt(2 / live), (x.size, width)) * kept)
        bias = n.constant(n.random.normal(0, 0.1, width) * kept)
        x = n.relu(n.op("Add", n.product(x, weights, is_useful=False), bias))
        n.multiply_adds += live * (width // 4)
        live = width // 4
    n.multiply_adds += live * JET_CLASSES
    weights = n.normal(x.size, JET_CLASSES, deviation=live**-0.5)
    return n.op("Add", n.product(x, weights, is_useful=False), n.normal(JET_CLASSES))


def deep_sets(n: Network, particles: int, features: int, width: int, classes: int) -> Tensor:
    each = n.hidden(n.input(1, particles, features), width, width, width)
    return n.classifier(n.mean_of_rows(each), width, classes)


def mixer(n: Network) -> Tensor:
    """An MLP-Mixer, whose layers mix the features of each particle and the particles of each feature in turn."""
    particles = 32
    x = n.input(1, particles, FEATURES)
    across = n.hidden(n.transpose(n.hidden(x, FEATURES, FEATURES), 0, 2, 1), particles)
    x = n.hidden(n.op("Add", n.transpose(across, 0, 2, 1), x), FEATURES, FEATURES)
    return n.classifier(n.flatten(n.dense(n.transpose(x, 0, 2, 1), 1)), 16, 16, JET_CLASSES)


def interaction_network(n: Network, particles: int) -> Tensor:
    """Each ordered pair of particles is an edge, and one-hot matrices select its ends, as in JEDI-net."""
    receivers, senders = (np.eye(particles)[list(ends)] for ends in zip(*permutations(range(particles), 2)))
    x = n.input(1, FEATURES, particles)
    ends = [n.product(x, n.constant(picks.T), is_useful=False) for picks in (receivers, senders)]
    edges = n.op("Concat", *ends, shape=(1, 2 * FEATURES, len(senders)), axis=1)
    effects = n.transpose(n.hidden(n.transpose(edges, 0, 2, 1), 8, 8), 0, 2, 1)
    received = n.op("Div", n.product(effects, n.constant(receivers), is_useful=False), n.constant(particles - 1))
    nodes = n.op("Concat", x, received, shape=(1, FEATURES + 8, particles), axis=1)
    return n.classifier(n.mean_of_rows(n.hidden(n.transpose(nodes, 0, 2, 1), 48, 24)), 24, JET_CLASSES)


def transformer(n: Network, particles: int) -> Tensor:
    """Two encoder layers, with the normalisation after each sum."""
    width, heads = 32, 2

    def project(x: Tensor, *order: int) -> Tensor:
        return n.transpose(n.reshape(n.dense(x, width), 1, particles, heads, width // heads), *order)

    x = n.dense(n.input(1, particles, FEATURES), width)
    for _ in range(2):
        queries, keys, values = project(x, 0, 2, 1, 3), project(x, 0, 2, 3, 1), project(x, 0, 2, 1, 3)
        scores = n.op("Mul", n.product(queries, keys), n.constant((width // heads) ** -0.5))
        attended = n.transpose(n.product(n.op("Softmax", scores), values), 0, 2, 1, 3)
        x = n.layer_norm(n.op("Add", x, n.dense(n.reshape(attended, *x.shape), width)))
        x = n.layer_norm(n.op("Add", x, n.dense(n.hidden(x, 2 * width), width)))
    return n.classifier(n.mean_of_rows(x), width, JET_CLASSES)


def digit_cnn(n: Network) -> Tensor:
    """The shape of hls4ml's classifier of house numbers."""
    x = n.image(32, 32, 3)
    for channels in (16, 16, 24):
        x = n.pool("MaxPool", n.relu(n.conv(x, channels, (3, 3), same=False)), (2, 2))
    return n.classifier(n.flatten(x), 42, 64, 10)


def forest(n: Network, trees: int) -> Tensor:
    """A regressor of full trees of depth 4."""
    branches, nodes = 15, 31
    tree, node = np.divmod(np.arange(trees * nodes), nodes)
    is_branch = node < branches
    leaves = int((~is_branch).sum())
    lists: dict[str, Any] = {
        "nodes_treeids": tree,
        "nodes_nodeids": node,
        "nodes_modes": np.where(is_branch, "BRANCH_LT", "LEAF"),
        "nodes_featureids": n.random.integers(FEATURES, size=node.size) * is_branch,
        "nodes_values": n.random.normal(size=node.size) * is_branch,
        "nodes_truenodeids": (2 * node + 1) * is_branch,
        "nodes_falsenodeids": (2 * node + 2) * is_branch,
        "target_treeids": tree[~is_branch],
        "target_nodeids": node[~is_branch],
        "target_ids": np.zeros(leaves, int),
        "target_weights": n.random.normal(0, trees**-0.5, leaves),
    }
    attributes = {key: values.tolist() for key, values in lists.items()}
    return n.op("TreeEnsembleRegressor", n.input(1, FEATURES), shape=(1, 1), domain=ML, n_targets=1, **attributes)


def gru_step(n: Network) -> Tensor:
    """One sample through a GRU. The output `state_out` is the next event's `state_in`."""
    width = 16
    sample, before = n.input(1, 1, 1, name="sample"), n.input(1, 1, width, name="state_in")
    shapes = [(1, 3 * width, 1), (1, 3 * width, width), (1, 6 * width)]
    inputs = [sample.name, *(n.normal(*shape, deviation=width**-0.5).name for shape in shapes), "", before.name]
    after = Tensor("state_out", before.shape)
    n.nodes.append(helper.make_node("GRU", inputs, ["", after.name], "gru", hidden_size=width, linear_before_reset=1))
    n.multiply_adds += 3 * width * (1 + width)
    n.outputs.append(after)
    return n.dense(after, 1)


# The four reference architectures of MLPerf Tiny, https://github.com/mlcommons/tiny.


def anomaly_detection(n: Network) -> Tensor:
    return n.dense(n.hidden(n.input(1, 640), *[128] * 4, 8, *[128] * 4), 640)


def keyword_spotting(n: Network) -> Tensor:
    """DS-CNN."""
    x = n.relu(n.conv(n.image(49, 10, 1), 64, (10, 4), stride=2))
    for _ in range(4):
        x = n.separable(x, 64)
    return n.classifier(n.mean_of_pixels(x), 12)


def image_classification(n: Network) -> Tensor:
    """ResNet-8."""
    x = n.relu(n.conv(n.image(32, 32, 3), 16, (3, 3)))
    for channels, stride in ((16, 1), (32, 2), (64, 2)):
        residual = n.conv(n.relu(n.conv(x, channels, (3, 3), stride)), channels, (3, 3))
        x = n.relu(n.op("Add", residual, x if stride == 1 else n.conv(x, channels, (1, 1), stride)))
    return n.classifier(n.mean_of_pixels(x), 10)


def visual_wake_words(n: Network) -> Tensor:
    """MobileNet v1 at a quarter of its width."""
    x = n.relu(n.conv(n.image(96, 96, 3), 8, (3, 3), stride=2))
    for channels, stride in [
        (16, 1),
        (32, 2),
        (32, 1),
        (64, 2),
        (64, 1),
        (128, 2),
        *[(128, 1)] * 5,
        (256, 2),
        (256, 1),
    ]:
        x = n.separable(x, channels, stride)
    return n.classifier(n.mean_of_pixels(x), 2)


def llama3_attention(n: Network) -> Tensor:
    """One layer of Llama 3 8B's causal attention over 32 tokens: 32 heads of width 128 share 8 sets of keys."""
    n.opset = 23
    operands = [n.input(1, heads, 32, 128, name=name) for name, heads in (("q", 32), ("k", 8), ("v", 8))]
    return n.op("Attention", *operands, name="attention", is_causal=1)


ARCHITECTURES: dict[str, Callable[[Network], Tensor]] = {
    "anomaly_encoder": anomaly_encoder,
    "tower_cnn": tower_cnn,
    "pruned_mlp": pruned_mlp,
    "deepsets_32": partial(deep_sets, particles=32, features=FEATURES, width=32, classes=JET_CLASSES),
    "deepsets_64": partial(deep_sets, particles=64, features=21, width=64, classes=10),
    "mixer_32": mixer,
    "interaction_8": partial(interaction_network, particles=8),
    "interaction_30": partial(interaction_network, particles=30),
    "transformer_16": partial(transformer, particles=16),
    "transformer_32": partial(transformer, particles=32),
    "digit_cnn": digit_cnn,
    "forest_300": partial(forest, trees=300),
    "forest_2000": partial(forest, trees=2000),
    "gru_step": gru_step,
    "anomaly_detection": anomaly_detection,
    "keyword_spotting": keyword_spotting,
    "image_classification": image_classification,
    "visual_wake_words": visual_wake_words,
    "llama3_attention": llama3_attention,
}


def build(name: str) -> Network:
    network = Network(name)
    network.outputs.insert(0, ARCHITECTURES[name](network))
    return network
