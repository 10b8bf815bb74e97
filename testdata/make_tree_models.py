"""Writes the small tree models in forests/, with their results, and those in cases/ that GAIA refuses.

The results are ONNX Runtime's, unless it would differ from the library that trained such a model.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import onnx
from make_forest import ML, Events, Lists, Votes, events_for, grow, record, save
from onnx import TensorProto, helper, numpy_helper

FOLDER = Path(__file__).resolve().parent
FEATURES = 4
VOTE_LISTS = ["treeids", "nodeids", "ids", "weights"]


class Model:
    """A model under construction, whose input is called x."""

    def __init__(self, name: str) -> None:
        self.random = np.random.default_rng(crc32(name.encode()))
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.forests: list[Lists] = []
        # What a library would answer, for each classifier in turn.
        self.answers: list[Callable[[Events], list[float]]] = []

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def multi(self, op_type: str, count: int, *inputs: str, **attributes: Any) -> list[str]:
        name = attributes.pop("name", f"{op_type.lower()}{len(self.nodes)}")
        outputs = [f"t{len(self.nodes)}_{index}" for index in range(count)]
        domain = "" if onnx.defs.has(op_type) else ML
        self.nodes.append(helper.make_node(op_type, inputs, outputs, name, domain=domain, **attributes))
        return outputs

    def node(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        return self.multi(op_type, 1, *inputs, **attributes)[0]

    def normal(self, *targets: int) -> Votes:
        return lambda _: {target: self.random.normal() for target in targets}

    def trees(self, count: int, depth: int, votes: Votes, prefix: str = "target", **options: Any) -> Lists:
        self.forests.append(grow(self.random, FEATURES, depth, count, votes, prefix, **options))
        return self.forests[-1]

    def regressor(self, x: str, lists: Lists, targets: int = 1, **attributes: Any) -> str:
        return self.node("TreeEnsembleRegressor", x, n_targets=targets, **(lists | attributes))

    def classifier(self, lists: Lists, labels: list[int], **attributes: Any) -> list[str]:
        return self.multi("TreeEnsembleClassifier", 2, "x", classlabels_int64s=labels, **(lists | attributes))

    def as_trained(self, lists: Lists, labels: list[int], **attributes: Any) -> list[str]:
        """A classifier whose votes stand for small fractions. Sums are exact, and the first class wins a tie."""

        def answer(event: Events) -> list[float]:
            sums = [Fraction(0)] * len(labels)
            for tree, node, target, vote in zip(*(lists[f"class_{it}"] for it in VOTE_LISTS)):
                sums[target] += Fraction(vote).limit_denominator(1000) * (node == leaf(lists, tree, event))
            sums = [votes + Fraction(base) for votes, base in zip(sums, attributes.get("base_values", [0] * len(sums)))]
            transform = attributes.get("post_transform")
            if 1 not in lists["class_ids"]:
                sums = [-sums[0], sums[0]] if transform else [1 - sums[0], sums[0]]
            scores = np.array(sums, np.float64)
            if transform:
                scores = np.exp(scores) / (np.exp(scores).sum() if transform == "SOFTMAX" else 1 + np.exp(scores))
            return [labels[sums.index(max(sums))], *scores]

        self.answers.append(answer)
        return self.classifier(lists, labels, **attributes)


def leaf(lists: Lists, tree: int, event: Events) -> int:
    """Of a full tree whose branches are LEQ."""
    first, node = lists["nodes_treeids"].index(tree), 0
    while lists["nodes_modes"][first + node] != "LEAF":
        node = 2 * node + 1 + int(event[lists["nodes_featureids"][first + node]] > lists["nodes_values"][first + node])
    return node


Build = Callable[[Model], Sequence[str]]


def model(folder: str = "forests", missing: bool = True, ml_opset: int = 3, count: int = 16) -> Callable[[Build], None]:
    def write(build: Build) -> None:
        m, path = Model(build.__name__), FOLDER / folder / build.__name__
        outputs = build(m)
        save(path, m.nodes, outputs, FEATURES, m.constants, ml_opset)
        if folder == "forests":
            events = events_for(m.random, m.forests, FEATURES, count)
            events[(m.random.random(events.shape) < 0.15) & missing] = np.nan
            record(path, events)
            if m.answers:
                rows = [[value for answer in m.answers for value in answer(event)] for event in events]
                np.savetxt(f"{path}_output.csv", rows, "%.8g", ",")

    return write


@model()
def boosted_binary(m: Model) -> list[str]:
    lists = m.trees(4, 3, m.normal(0), "class", modes=["LT"])
    return m.classifier(lists, [-1, 1], base_values=[0.1], post_transform="LOGISTIC")


@model()
def boosted_multiclass(m: Model) -> list[str]:
    lists = m.trees(6, 2, lambda tree: {tree % 3: m.random.normal()}, "class")
    label, scores = m.classifier(lists, [2, 7, 40], base_values=[0.1, -0.2, 0.3], post_transform="SOFTMAX")
    return [m.node("Cast", label, to=TensorProto.INT64), m.node("ZipMap", scores, classlabels_int64s=[2, 7, 40])]


@model()
def retrained_multiclass(m: Model) -> list[str]:
    """As `boosted_multiclass`, with fewer and deeper trees."""
    lists = m.trees(3, 3, lambda tree: {tree % 3: m.random.normal()}, "class")
    label, scores = m.classifier(lists, [2, 7, 40], base_values=[0.5, 0.1, -0.4], post_transform="SOFTMAX")
    return [m.node("Cast", label, to=TensorProto.INT64), m.node("ZipMap", scores, classlabels_int64s=[2, 7, 40])]


@model()
def tied_classes(m: Model) -> list[str]:
    lists = m.trees(2, 2, lambda _: dict(enumerate(m.random.permutation([0.5, 0.0, 0.0]))), "class")
    return m.classifier(lists, [30, 10, 20])


@model()
def oblivious(m: Model) -> list[str]:
    return [m.regressor("x", m.trees(3, 3, m.normal(0), modes=["GT"], oblivious=True), base_values=[0.5])]


@model()
def every_mode(m: Model) -> list[str]:
    return [
        m.regressor("x", m.trees(1, 1, m.normal(0), modes=[mode])) for mode in ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]
    ]


@model()
def aggregates(m: Model) -> list[str]:
    sparse = m.trees(2, 1, lambda _: {int(m.random.integers(3)): m.random.normal()})
    dense = m.trees(3, 1, m.normal(0, 1))
    return [
        *(m.regressor("x", sparse, 4, aggregate_function=kind) for kind in ["MIN", "MAX"]),
        *(m.regressor("x", dense, 2, aggregate_function=kind, base_values=[1.0, 2.0]) for kind in ["MIN", "AVERAGE"]),
    ]


@model()
def transforms(m: Model) -> list[str]:
    lists = m.trees(1, 2, lambda _: {0: m.random.uniform(0.05, 0.3), 2: m.random.uniform(0.7, 0.95)})
    return [m.regressor("x", lists, 3, post_transform=kind) for kind in ["LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]]


@model()
def two_classes(m: Model) -> list[str]:
    positive = m.trees(1, 1, lambda _: {0: 0.0}, "class") | {"class_weights": [0.2, 0.7]}
    signed = positive | {"class_weights": [-0.3, 0.3]}
    return [
        *m.classifier(positive, [5, 7]),
        *m.classifier(signed, [5, 7], base_values=[0.1], post_transform="SOFTMAX"),
        *m.classifier(positive | {"class_ids": [1, 1]}, [5, 7], post_transform="LOGISTIC"),
    ]


@model(missing=False)
def two_classes_as_trained(m: Model) -> list[str]:
    """As XGBoost's multi:softprob, LightGBM's multiclass and CatBoost write them, and one score with two bases."""
    in_turn = m.trees(4, 2, lambda tree: {tree % 2: int(m.random.integers(-99, 99)) / 64}, "class")
    opposed = m.trees(3, 2, lambda _: dict(enumerate(np.array([-1, 1]) * m.random.integers(-99, 99) / 64)), "class")
    single = m.trees(3, 2, lambda _: {0: int(m.random.integers(-99, 99)) / 64}, "class")
    return [
        *m.as_trained(in_turn, [0, 1], base_values=[0.25, -0.25], post_transform="SOFTMAX"),
        *m.as_trained(in_turn, [2, 5], post_transform="SOFTMAX"),
        *m.as_trained(opposed, [2, 5], base_values=[0.5, -0.5], post_transform="LOGISTIC"),
        *m.as_trained(single, [2, 5], base_values=[0.5, 0.5], post_transform="LOGISTIC"),
    ]


@model(missing=False, count=128)
def even_votes(m: Model) -> list[str]:
    """Random forests as skl2onnx writes them, with pure leaves and with mixed ones. They often tie."""

    def forest(trees: int, classes: int, parts: int) -> list[str]:
        def shares(_: int) -> dict[int, float]:
            counts = m.random.multinomial(parts, [1 / classes] * classes)
            return dict(enumerate(counts[int(classes == 2) :] / parts / trees))

        return m.as_trained(m.trees(trees, 1, shares, "class"), list(range(classes)))

    return [
        *forest(20, 2, 1),
        *forest(10, 2, 3),
        *forest(14, 2, 3),
        *forest(10, 3, 1),
        *forest(7, 3, 3),
        *forest(9, 3, 3),
    ]


@model(ml_opset=5)
def membership(m: Model) -> list[str]:
    def floats(values: list[float]) -> onnx.TensorProto:
        return numpy_helper.from_array(np.array(values, np.float32))

    members = [1.0, 2.0, 5.0]
    m.forests.append({"nodes_modes": ["MEMBER"] * 3, "nodes_featureids": [0] * 3, "nodes_values": members})
    lists: dict[str, Any] = {
        "tree_roots": [0],
        "nodes_modes": numpy_helper.from_array(np.array([6, 1], np.uint8)),
        "nodes_featureids": [0, 1],
        "nodes_splits": floats([0, 0.25]),
        "membership_values": floats([*members, np.nan]),
        "nodes_trueleafs": [1, 1],
        "nodes_truenodeids": [0, 1],
        "nodes_falseleafs": [0, 1],
        "nodes_falsenodeids": [1, 2],
        "leaf_targetids": [0, 1, 0],
        "leaf_weights": floats([1, 2, 3]),
    }
    return [m.node("TreeEnsemble", "x", n_targets=2, **lists)]


@model()
def scaled_columns(m: Model) -> list[str]:
    picked = [m.node("ArrayFeatureExtractor", "x", m.constant(columns, np.int64)) for columns in ([3, 0, 1], [2])]
    scaled = m.node("Scaler", picked[0], offset=[0.1, -0.3, 0.7], scale=[1.7, -0.9, 0.3])
    return [m.regressor(m.node("Concat", scaled, picked[1], axis=1), m.trees(3, 2, m.normal(0)))]


@model(missing=False)
def network_and_forest(m: Model) -> list[str]:
    hidden = m.node("Tanh", m.node("MatMul", "x", m.constant(m.random.normal(size=(FEATURES, FEATURES)))))
    scores = m.regressor(hidden, m.trees(3, 2, m.normal(0, 1)), 2)
    return [m.node("MatMul", scores, m.constant(m.random.normal(size=(2, 3))))]


@model(missing=False)
def around_forests(m: Model) -> list[str]:
    tied = m.node("Binarizer", "x", threshold=0.25)
    index = m.node("ArgMax", "x", axis=1)
    return [
        *(m.node("Normalizer", x, norm=norm) for x in ("x", tied) for norm in ["MAX", "L1", "L2"]),
        *(
            m.node(op, tied, axis=-1, keepdims=0, select_last_index=last)
            for op in ["ArgMax", "ArgMin"]
            for last in [0, 1]
        ),
        m.node("ArrayFeatureExtractor", m.constant([9, -4, 6, 100], np.int32), index),
        m.node("Mul", m.node("Cast", index, to=TensorProto.FLOAT), m.constant(0.5)),
    ]


@model("cases")
def double_thresholds(m: Model) -> list[str]:
    lists = m.trees(1, 1, m.normal(0))
    del lists["nodes_values"]
    tensor = numpy_helper.from_array(np.array([0.1, 0, 0]))
    modes = [[f"BRANCH_{mode}", "LEAF", "LEAF"] for mode in ["LEQ", "GTE", "EQ"]]
    return [m.regressor("x", lists, nodes_values_as_tensor=tensor, nodes_modes=each) for each in modes]


@model("cases")
def string_labels(m: Model) -> list[str]:
    lists = m.trees(1, 1, m.normal(0), "class")
    return m.multi("TreeEnsembleClassifier", 2, "x", name="tagger", classlabels_strings=["gluon", "quark"], **lists)


@model("cases")
def broken_trees(m: Model) -> list[str]:
    lists, classes = m.trees(1, 1, m.normal(0)), m.trees(1, 1, m.normal(0), "class")
    faults: dict[str, dict[str, Any]] = {
        "cyclic": {"nodes_falsenodeids": [0, 0, 0]},
        "dangling": {"nodes_truenodeids": [9, 0, 0]},
        "repeated": {"nodes_nodeids": [0, 1, 1]},
        "feature": {"nodes_featureids": [4, 0, 0]},
        "short": {"nodes_values": [0.5]},
        "mode": {"nodes_modes": ["BRANCH_NEAR", "LEAF", "LEAF"]},
        "stray vote": {"target_nodeids": [1, 5]},
        "target": {"target_ids": [0, 1]},
        "bases": {"base_values": [1.0, 2.0]},
        "transform": {"post_transform": "CUBE"},
        "twice": {"nodes_values_as_tensor": numpy_helper.from_array(np.zeros(3))},
        "integers": {"nodes_values_as_tensor": numpy_helper.from_array(np.zeros(3, np.int64))},
    }
    index, votes = m.node("ArgMax", "x", axis=1), [f"class_{name}" for name in VOTE_LISTS]
    return [
        *(m.regressor("x", lists, name=name, **fault) for name, fault in faults.items()),
        *m.classifier(classes, [0, 2**24 + 1], name="vast label"),
        *m.classifier(classes, [0], name="one class"),
        *m.classifier(classes, [0, 1], post_transform="PROBIT", name="probit"),
        *m.classifier(classes, [0, 1], base_values=[1.0, 2.0], name="two bases"),
        *m.classifier(classes | {key: classes[key][:1] for key in votes}, [0, 1], class_ids=[1], name="some leaves"),
        *m.classifier(classes, [0, 1], class_ids=[1, 1], base_values=[1.0, 2.0], name="second alone"),
        m.node("Pow", index, index, name="integer power"),
        m.node("Cast", index, to=TensorProto.UINT8, name="narrow"),
        m.node("ArrayFeatureExtractor", "x", index, name="moving column"),
        m.node("ArrayFeatureExtractor", "x", m.constant([4], np.int64), name="no column"),
        m.node("Scaler", "x", offset=[1.0, 2.0], name="offsets"),
        m.node("ZipMap", "x", classlabels_int64s=[0, 1], name="keys"),
    ]
