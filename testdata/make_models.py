"""Writes the basic networks, the models of common operators, and the cases of import errors."""

from itertools import pairwise
from typing import Any

import numpy as np
import onnx
from builder import Graph, model
from onnx import TensorProto, helper, numpy_helper

LAST = np.iinfo(np.int64).max


# Networks.


@model()
def jet_mlp(g: Graph) -> list[str]:
    x = g.input("features", ["batch", 16])
    for layer, (inputs, outputs) in enumerate(pairwise([16, 64, 32, 32]), 1):
        x = g.node("Relu", g.dense(x, inputs, outputs, f"fc{layer}"), name=f"relu{layer}")
    return [g.node("Softmax", g.dense(x, 32, 5, "fc4"), name="softmax")]


@model()
def tiny_mlp(g: Graph) -> list[str]:
    hidden = g.node("Relu", g.dense(g.input("x", [1, 3]), 3, 8, "hidden"), name="relu")
    return [g.dense(hidden, 8, 2, "head")]


@model("cases")
def retrained_mlp(g: Graph) -> list[str]:
    """`tiny_mlp` with other weights, some of them much larger."""
    hidden = g.node("Relu", g.dense(g.input("x", [1, 3]), 3, 8, "hidden"), name="relu")
    return [g.node("Gemm", hidden, g.constant(5 * g.random.normal(size=(8, 2))), g.weights(2), name="head")]


@model()
def two_heads(g: Graph) -> list[str]:
    left, right = g.dense(g.input("a", ["batch", 3]), 3, 6), g.dense(g.input("b", ["batch", 5]), 5, 6)
    trunk = g.node("Tanh", g.node("Add", left, right))
    return [g.node("Sigmoid", g.dense(trunk, 6, 2)), g.dense(trunk, 6, 3)]


@model()
def early_results(g: Graph) -> list[str]:
    """One output starts with constants, and the other is nothing else."""
    y = g.dense(g.input("x", [1, 3]), 3, 2)
    return [g.node("Concat", g.weights(1, 21), y, axis=1), g.node("Identity", g.weights(1, 2))]


def cnn_weights(seed: int = 0) -> list[Any]:
    """The filters, biases and dense weights that both twins have, in PyTorch's order."""
    random = np.random.default_rng(seed)
    return [random.normal(size=shape) / 3 for shape in [(4, 2, 3, 3), (4,), (3, 4, 2, 2), (3,), (3, 3, 2, 5)]]


@model()
def cnn_nchw(g: Graph) -> list[str]:
    """A small CNN as PyTorch exports it."""
    w1, b1, w2, b2, head = cnn_weights()
    x = g.node("Conv", g.input("image", [1, 2, 8, 6]), g.constant(w1), g.constant(b1), pads=[1] * 4, name="conv1")
    x = g.node("MaxPool", g.node("Relu", x), kernel_shape=[2, 2], strides=[2, 2], name="pool")
    x = g.node("Relu", g.node("Conv", x, g.constant(w2), g.constant(b2), name="conv2"))
    return [g.node("Gemm", g.node("Flatten", x), g.constant(head.reshape(-1, 5).T), transB=1, name="head")]


@model()
def retrained_cnn(g: Graph) -> list[str]:
    """The same with other names and other weights: larger ones, a filter that is pruned, and biases of zero."""
    w1, b1, w2, b2, head = cnn_weights(1)
    w1[0] = 0
    x = g.node("Conv", g.input("image", [1, 2, 8, 6]), g.constant(7 * w1), g.constant(0 * b1), pads=[1] * 4)
    x = g.node("MaxPool", g.node("Relu", x), kernel_shape=[2, 2], strides=[2, 2])
    x = g.node("Relu", g.node("Conv", x, g.constant(w2), g.constant(b2)))
    return [g.node("Gemm", g.node("Flatten", x), g.constant(head.reshape(-1, 5).T / 20), transB=1)]


@model()
def cnn_nhwc(g: Graph) -> list[str]:
    """Its twin as a plain Keras converter exports it: channels last, with transposes around each layer."""

    def layer(op_type: str, x: str, *inputs: str, **attributes: Any) -> str:
        y = g.node(op_type, g.node("Transpose", x, perm=[0, 3, 1, 2]), *inputs, **attributes)
        return g.node("Transpose", y, perm=[0, 2, 3, 1])

    w1, b1, w2, b2, head = cnn_weights()
    x = g.node("Pad", g.input("image", ["batch", 8, 6, 2]), g.ints([0, 1, 1, 0] * 2))
    x = g.node("Relu", g.node("Add", layer("Conv", x, g.constant(w1), name="conv1"), g.constant(b1)))
    x = layer("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], name="pool")
    x = g.node("Relu", g.node("Add", layer("Conv", x, g.constant(w2), name="conv2"), g.constant(b2)))
    flat = g.node("Reshape", x, g.ints([0, -1]))
    return [g.node("MatMul", flat, g.constant(head.transpose(1, 2, 0, 3).reshape(-1, 5)), name="head")]


@model()
def hostile_names(g: Graph) -> list[str]:
    names = ["a/b", "a.b", "", "int", "*/\n#error INJECTED\n/*", "\\\n#error INJECTED", '"$(error INJECTED)`false`']
    x = g.input("in\n#error INJECTED\\", [1, 4])
    g.proto.name = "../$(error INJECTED)\n#error INJECTED\n<script>"
    for name in [*names, "\u5c42" * 300]:
        x = g.node("Tanh", g.dense(x, 4, 4, name), name=name and f"{name} ")
    return [x]


# One model for each family of operators, at the opsets where they differ.


@model("operators", opset=13)
def linear(g: Graph) -> list[str]:
    x, cube, vector = g.input("x", [2, 3]), g.input("cube", [2, 3, 4]), g.input("vector", [3])
    return [
        g.node("Gemm", x, g.weights(5, 3), g.weights(2, 1), alpha=2.0, beta=0.5, transB=1),
        g.node("Gemm", x, g.weights(2, 4), transA=1),
        g.node("MatMul", cube, g.weights(4, 2)),
        g.node("MatMul", vector, cube),
        g.node("MatMul", x, vector),
        g.batch_norm(cube, 3, epsilon=0.1),
        g.batch_norm(x, 3),
    ]


@model("operators", opset=13)
def arithmetic(g: Graph) -> list[str]:
    x, y = g.input("x", [2, 3]), g.input("y", [3])
    return [
        *(g.node(op_type, x, y) for op_type in ["Add", "Sub", "Mul", "Div"]),
        *(g.node(op_type, x, y, g.weights(2, 1)) for op_type in ["Sum", "Mean", "Max", "Min"]),
        *(g.node("Pow", y, g.constant(exponent)) for exponent in [2, 5, -2]),
        g.node("Clip", x, "", g.constant(0.5)),
        g.node("Clip", x, g.constant(1), g.constant(-1)),
        g.node("PRelu", x, g.weights(3)),
    ]


@model("operators")
def activations(g: Graph) -> list[str]:
    x = g.input("x", [1, 4])
    plain = ["Neg", "Abs", "Reciprocal", "Exp", "Relu", "Sigmoid", "Tanh", "Softplus", "Softsign", "HardSwish"]
    with_alpha = ["LeakyRelu", "Elu", "Selu", "HardSigmoid"]
    return [
        *(g.node(op_type, x) for op_type in plain + with_alpha),
        *(g.node(op_type, x, alpha=1.5) for op_type in with_alpha),
        g.node("Log", g.node("Abs", x)),
    ]


@model("operators", opset=18)
def reductions(g: Graph) -> list[str]:
    x = g.input("x", [2, 3, 2])
    kinds = ["Sum", "Mean", "Max", "Min", "L1", "SumSquare", "LogSumExp"]
    return [
        *(g.node(f"Reduce{kind}", x, g.ints([-1, 0]), keepdims=0) for kind in kinds),
        g.node("ReduceLogSum", g.node("Abs", x)),
        g.node("ReduceSum", x, noop_with_empty_axes=1),
        g.node("Softmax", x),
        g.node("LogSoftmax", x, axis=1),
    ]


@model("operators", opset=18)
def views(g: Graph) -> list[str]:
    x = g.input("x", [2, 3, 4])
    column = g.node("Slice", x, g.ints([1, -1]), g.ints([2, LAST]), g.ints([0, 2]))
    return [
        g.node("Transpose", x),
        g.node("Transpose", g.node("Flatten", x, axis=-1)),
        g.node("Transpose", g.node("Reshape", x, g.ints([0, -1, 2])), perm=[1, 0, 2]),
        g.node("Expand", g.node("Unsqueeze", g.node("Squeeze", column), g.ints([-1])), g.ints([1, 2])),
        g.node("Tile", column, g.ints([1, 2, 2])),
        g.node("Slice", x, g.ints([-1]), g.ints([-LAST]), g.ints([2]), g.ints([-3])),
        g.node("Gather", x, g.ints([-1, 0, 1]), axis=1),
        g.node("Concat", *reversed(g.multi("Split", 2, x, axis=1, num_outputs=2)), axis=-2),
        g.node("Identity", g.multi("Dropout", 2, g.node("CastLike", column, x), g.constant(0.5))[0]),
    ]


@model("operators", opset=22)
def windows(g: Graph) -> list[str]:
    x, line = g.input("x", [1, 2, 4, 3]), g.input("line", [2, 1, 5])
    halves: dict[str, Any] = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1}
    return [
        g.conv(x, 3, 2, 2, 2, pads=[1, 0, 0, 2], strides=[2, 1], dilations=[1, 2]),
        g.conv(x, 4, 1, 2, 2, group=2, auto_pad="SAME_LOWER"),
        g.node("Conv", line, g.weights(2, 1, 2), auto_pad="SAME_UPPER"),
        g.conv(g.node("Unsqueeze", x, g.ints([1])), 1, 1, 2, 2, 2, auto_pad="VALID"),
        g.node("MaxPool", x, kernel_shape=[2, 2], pads=[1, 1, 0, 0], dilations=[2, 1]),
        g.node("MaxPool", line, pads=[1, 1], **halves),
        g.node("AveragePool", x, kernel_shape=[3, 1], pads=[1, 0, 1, 0]),
        g.node("AveragePool", x, kernel_shape=[3, 1], pads=[1, 0, 1, 0], count_include_pad=1),
        g.node("AveragePool", line, count_include_pad=1, **halves),
        g.node("GlobalMaxPool", x),
        g.node("GlobalAveragePool", line),
    ]


@model("operators", opset=19)
def padding(g: Graph) -> list[str]:
    x = g.input("x", [2, 3])
    return [
        g.node("Pad", x, g.ints([1, -1, 0, 2]), g.constant(1.5)),
        *(g.node("Pad", x, g.ints([2, 1]), "", g.ints([-1]), mode=mode) for mode in ["reflect", "edge", "wrap"]),
    ]


@model("operators")
def shape_arithmetic(g: Graph) -> list[str]:
    x = g.input("x", ["batch", 2, 3])
    batch = g.node("Unsqueeze", g.node("Gather", g.node("Shape", x), g.ints(0)), g.ints([0]))
    width = g.node("ReduceProd", g.node("Shape", x, start=1))
    flat = g.node("Reshape", x, g.node("Concat", batch, width, axis=0), name="flatten")
    ones = g.node("ConstantOfShape", width, value=numpy_helper.from_array(np.ones(1, np.int64)))
    ramp = g.node("Range", g.node("Constant", value_int=-3), g.ints(3), g.ints(1))
    ramp = g.node("Where", g.node("Equal", g.node("Mod", ramp, g.ints(2)), ones), g.node("Div", ramp, g.ints(2)), ramp)
    return [g.node("Add", flat, g.node("Cast", ramp, to=TensorProto.FLOAT), name="shift")]


@model("operators")
def local_functions(g: Graph) -> list[str]:
    leak = helper.make_node("LeakyRelu", ["t"], ["y"], "leak")
    leak.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    g.function("Leak", [helper.make_node("Neg", ["x"], ["t"]), leak], slope=0.25)
    first = helper.make_node("Leak", ["x"], ["t"], "first", domain="local")
    g.function("Twice", [first, helper.make_node("Leak", ["t"], ["y"], "second", domain="local", slope=0.5)])
    return [g.node("Twice", g.node("Tanh", g.input("x", [1, 4])), domain="local", name="block")]


@model("operators", opset=8)
def opset8(g: Graph) -> list[str]:
    x = g.input("x", [1, 2, 3])
    return [
        g.node("Softmax", x),
        g.node("LogSoftmax", x, axis=0),
        g.node("Clip", x, min=-0.5),
        g.node("ReduceMean", x, axes=[1]),
        g.node("Unsqueeze", g.node("Squeeze", x, axes=[0]), axes=[2, 0]),
        g.node("Slice", x, starts=[0, 1], ends=[9, 9]),
        g.multi("Split", 2, x, axis=2, split=[1, 2])[1],
        g.batch_norm(x, 2, 3, spatial=0),
    ]


@model("operators", dtype=np.float64)
def double(g: Graph) -> list[str]:
    return [g.node("Relu", g.dense(g.input("x", [1, 3]), 3, 4))]


# Traps and faults, for the lit tests.


@model("cases", opset=6)
def opset6(g: Graph) -> list[str]:
    x, bias = g.input("x", [1, 2, 2]), g.constant([10, 20])
    g.input(bias, [2])
    return [g.node("Add", x, bias, broadcast=1, axis=1, name=""), g.node("PRelu", g.node("Neg", x), bias)]


@model("cases", dtype=np.float16)
def half(g: Graph) -> list[str]:
    g.proto.initializer.append(helper.make_tensor("typed", TensorProto.FLOAT16, [2], [0.5, -3]))
    g.proto.initializer.append(helper.make_tensor("brain", TensorProto.BFLOAT16, [2], [1.5, 256]))
    scaled = g.node("Mul", g.node("Mul", g.input("x", [1, 2]), "typed"), g.constant([4, 0.25]))
    return [g.node("Add", scaled, g.node("Cast", "brain", to=TensorProto.FLOAT16))]


def external(g: Graph, **entries: str) -> list[str]:
    tensor = g.proto.initializer.add(
        name="w", data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL
    )
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=value)
    return [g.node("Add", g.input("x", [1, 2]), "w")]


@model("cases")
def external_data(g: Graph) -> list[str]:
    (g.path.parent / "weights.bin").write_bytes(np.array([9, 1.5, -2, 9], "<f4").tobytes())
    return external(g, location="weights.bin", offset="4", length="8")


@model("cases")
def external_escape(g: Graph) -> list[str]:
    return external(g, location="../tiny_mlp.onnx")


@model("cases")
def dynamic(g: Graph) -> list[str]:
    return [g.node("Add", g.input("a", ["batch", "length", 2]), g.input("b", ["batch", "length", 1]))]


@model("cases")
def custom_op(g: Graph) -> list[str]:
    squared = g.node("Square", g.input("x", [1, 2]), domain="example", name="square")
    return [g.node("Neg", squared)]


@model("cases")
def host_ends(g: Graph) -> list[str]:
    bent = g.node("Det", g.input("x", ["batch", 4, 2, 2]), name="bend")
    layer = g.dense(bent, 4, 4, "layer")
    square = g.node("Reshape", layer, g.ints([-1, 2, 2]), name="square")
    return [g.node("Neg", g.node("Det", square, name="volume"), name="flip")]


@model("cases")
def two_custom_ops(g: Graph) -> list[str]:
    warped = g.node("Warp", g.input("x", [1, 2]), domain="example", name="warp")
    return [g.node("Square", warped, domain="example", name="square")]


@model("cases")
def declared_custom_ops(g: Graph) -> list[str]:
    first = g.node("Warp", g.input("x", ["batch", 2]), domain="example", name="first", factor=2.0)
    second = g.node("Range", g.node("Relu", first), first, first, name="second")
    g.proto.value_info.extend(g.declare(name, ["batch", 2]) for name in [first, second])
    return [g.node("Neg", second)]


@model("cases")
def unsupported(g: Graph) -> list[str]:
    x = g.input("x", [1, 2])
    branch = helper.make_graph([helper.make_node("Neg", [x], ["y"])], "branch", [], [g.declare("y", None)])
    hidden = g.node("Relu", g.node("Warp", x, domain="example", name="first"))
    return [
        g.node("Relu", g.node("Det", hidden, name="after an unknown type"), name="odd", slope=2.0),
        g.node("Range", hidden, hidden, hidden, name="hidden range"),
        g.node("Range", g.ints(0), g.node("Size", hidden), g.ints(1), name="folds"),
        g.node("SequenceMap", x, body=branch, name="mapping"),
        g.node("Squeeze", x, axes=[0], name="old form"),
        g.node("Tile", x, x, name="moving count"),
        g.node("Cast", x, to=TensorProto.INT8, name="truncate"),
        g.node("Pow", g.ints(2), x, name="root"),
        g.batch_norm(x, 2, training_mode=1, name="learning"),
        g.node("Dropout", x, "", g.constant(True, bool), name="dropping"),
        g.node("Neg", g.multi("Dropout", 2, x)[1], name="mask"),
        g.node("Slice", x, g.ints([1]), g.ints([1]), name="nothing"),
    ]


@model("cases")
def invalid(g: Graph) -> list[str]:
    x = g.input("x", [1, 2])
    g.proto.initializer.add(name="short", data_type=TensorProto.FLOAT, dims=[2], raw_data=b"1234")
    g.proto.initializer.add(name="vast", data_type=TensorProto.FLOAT, dims=[1 << 40, 1 << 40])
    return [
        g.node("MatMul", x, g.weights(3, 3), name="misfit"),
        g.node("Reshape", x, g.ints([3, -1]), name="indivisible"),
        g.node("Softmax", x, axis=2, name="axis"),
        g.node("Gemm", x, g.weights(2, 2), alpha=2, name="kind"),
        g.node("Add", x, name="lonely"),
        g.node("Add", x, "nowhere", name="dangling"),
        g.node("Add", x, "short", name="short"),
        g.node("Add", x, "vast", name="vast"),
        g.node("Add", x, g.constant(1e300, np.float64), name="overflow"),
        g.node("ConstantOfShape", g.ints([1 << 14, 1 << 14]), name="bomb"),
        g.node("MatMul", *[g.node("ConstantOfShape", g.ints([2049, 2049]))] * 2, name="slow"),
        g.node("Reshape", x, g.node("Expand", g.ints(1), g.ints([9999])), name="deep"),
    ]


@model("cases")
def bad_windows(g: Graph) -> list[str]:
    x = g.input("x", [1, 2, 3])
    return [
        g.multi("MaxPool", 2, x, kernel_shape=[2], name="indices")[0],
        g.conv(g.input("y", [1] * 6), *[1] * 6, name="four axes"),
        g.conv(g.input("z", [1, 2]), 1, 2, name="flat"),
        g.conv(x, 1, 2, 1, 1, name="rank"),
        g.conv(x, 3, 1, 1, group=2, name="groups"),
        g.conv(x, 1, 2, 2, kernel_shape=[3], name="kernel"),
        g.conv(x, 1, 2, 2, dilations=[3], name="wide"),
        g.conv(x, 1, 2, 2, strides=[0], name="stuck"),
        g.conv(x, 1, 2, 2, pads=[1], name="one pad"),
        g.conv(x, 1, 2, 2, pads=[1, 1], auto_pad="VALID", name="both"),
        g.conv(x, 1, 2, 2, auto_pad="SAME", name="same"),
        g.node("AveragePool", x, kernel_shape=[2], pads=[2, 0], name="hollow"),
        g.node("Pad", x, g.ints([0] * 6), mode="mirror", name="mode"),
        g.node("Pad", x, g.ints([0, 0, -2, 0, 0, -1]), name="cut"),
        g.node("Pad", x, g.ints([1 << 40] * 6), name="vast"),
    ]


@model("cases")
def unsorted(g: Graph) -> list[str]:
    result = g.node("Relu", g.node("Neg", g.input("x", [1, 2])))
    g.proto.node.reverse()
    return [result]


@model("cases")
def recursive(g: Graph) -> list[str]:
    g.function("Again", [helper.make_node("Again", ["x"], ["y"], "again", domain="local")])
    return [g.node("Again", g.input("x", [1, 2]), domain="local")]


@model("cases", opset=5, dtype=np.int64)
def ancient(g: Graph) -> list[str]:
    return [g.node("Abs", g.input("tokens", [1, 2]))]


@model("operators")
def linear_models(g: Graph) -> list[str]:
    x = g.input("x", [2, 3])

    def layer(scores: int) -> dict[str, Any]:
        weights, intercepts = (g.random.normal(size=size).tolist() for size in (scores * 3, scores))
        return {"domain": "ai.onnx.ml", "coefficients": weights, "intercepts": intercepts}

    outputs = [g.node("LinearRegressor", x, **layer(1)), g.node("LinearRegressor", x, targets=4, **layer(4))]
    for labels, transform in [([0, 1], "LOGISTIC"), ([7, -2, 4], "SOFTMAX"), ([1, 2, 3], "NONE")]:
        attributes = {"classlabels_ints": labels, "post_transform": transform, "multi_class": 1, **layer(len(labels))}
        label, scores = g.multi("LinearClassifier", 2, x, **attributes)
        outputs += [g.node("Cast", label, to=TensorProto.FLOAT), scores]
    return outputs


@model("cases")
def bad_linear_models(g: Graph) -> list[str]:
    x = g.input("x", [1, 2])
    row: dict[str, Any] = {"domain": "ai.onnx.ml", "coefficients": [1.0, 2.0]}
    return [
        g.node("LinearRegressor", x, targets=2, name="short", **row),
        g.node("LinearRegressor", x, intercepts=[1.0, 2.0], name="long", **row),
        *g.multi("LinearClassifier", 2, x, classlabels_ints=[0, 1], name="one row", **row),
    ]


@model("cases", dtype=np.uint8)
def pixels(g: Graph) -> list[str]:
    image = g.node("Cast", g.node("Flatten", g.input("image", [1, 2, 2])), to=TensorProto.FLOAT)
    g.dtype = np.dtype(np.bool_)
    mask = g.node("Cast", g.input("mask", [1, 4]), to=TensorProto.FLOAT)
    g.dtype = np.dtype(np.float32)
    return [g.node("Mul", g.node("Mul", image, g.constant(0.5)), mask)]


@model("cases", dtype=np.float64)
def doubles(g: Graph) -> list[str]:
    """Each input is used in its own way."""
    start, stop, time, mass, gained, narrowed, px, py = (
        g.input(name, [1, 1]) for name in ["start", "stop", "time", "mass", "gained", "narrowed", "px", "py"]
    )
    centred = g.node("Sub", g.input("jet", [1, 2]), g.constant([50000.123, 0.1]))
    standard = g.node("Div", centred, g.constant([20000, 1]))
    return [
        g.node("Sub", stop, start),
        g.node("Sub", time, g.constant(86400)),
        g.node("Sub", mass, g.constant(91.1876)),
        g.node("Mul", g.node("Sub", gained, g.constant(1)), g.constant(1e8)),
        g.node("Sub", g.node("Cast", narrowed, to=TensorProto.FLOAT), g.constant(1024, np.float32)),
        g.node("Sqrt", g.node("Add", g.node("Mul", px, px), g.node("Mul", py, py))),
        g.node("MatMul", standard, g.constant([[2], [1]])),
    ]


@model("cases", dtype=np.int64)
def integers(g: Graph) -> list[str]:
    a, b, c, moved, narrowed = (g.input(name, [1, 1]) for name in ["a", "b", "c", "moved", "narrowed"])
    return [
        g.node("Sub", g.node("Mul", a, b), c),
        g.node("Identity", moved),
        g.node("Cast", narrowed, to=TensorProto.FLOAT),
    ]


@model("cases", dtype=np.float64)
def epoch(g: Graph) -> list[str]:
    offset = g.node("Cast", g.ints(1700000030), to=TensorProto.DOUBLE)
    return [g.node("Sub", g.input("time", [1, 1]), offset, name="since")]


@model("cases", dtype=np.float64)
def poles(g: Graph) -> list[str]:
    p, mass, beta = (g.input(name, [1, 1]) for name in ["p", "mass", "beta"])
    distance = g.node("Sub", g.node("Mul", mass, g.constant(2)), g.constant(91))
    return [g.node("Log", g.node("Sub", g.constant(1), p)), g.node("Reciprocal", distance), g.node("Atanh", beta)]


@model("cases", dtype=np.float64)
def vanishing_guard(g: Graph) -> list[str]:
    return [g.node("Log", g.node("Add", g.input("p", [1, 1]), g.constant(1e-300)))]


@model("cases", dtype=np.int64)
def not_numbers(g: Graph) -> list[str]:
    g.proto.input.append(helper.make_tensor_value_info("word", TensorProto.STRING, [1]))
    counts = g.input("counts", [1, 2])
    return [g.node("Pow", counts, g.ints(2), name="square"), g.node("Cast", counts, to=TensorProto.UINT8, name="wrap")]


@model("cases", opset=99)
def future(g: Graph) -> list[str]:
    return [g.node("Abs", g.input("x", [1, 2]))]
