"""Writes the models for functions, resampling, indexing and branches."""

from typing import Any

import numpy as np
from builder import Graph, model
from onnx import TensorProto, helper


def as_float(g: Graph, x: str) -> str:
    return g.node("Cast", x, to=TensorProto.FLOAT)


@model("operators", opset=22)
def functions(g: Graph) -> list[str]:
    x = g.node("Mul", g.input("x", [2, 5]), g.constant(2))
    halves = g.node("Mul", g.node("Round", g.node("Add", x, x)), g.constant(0.5))
    return [
        *(g.node(name, x) for name in ["Erf", "Gelu", "Mish", "Celu", "ThresholdedRelu", "Shrink"]),
        *(g.node(name, halves) for name in ["Round", "Floor", "Ceil", "Sign"]),
        g.node("Sqrt", g.node("Relu", x)),
        g.node("Gelu", x, approximate="tanh"),
        g.node("Celu", x, alpha=0.4),
        g.node("Shrink", x, bias=0.3, lambd=1.0),
        *(g.node(name, g.node("Mul", x, g.constant(60))) for name in ["Softplus", "Mish", "Gelu"]),
        g.node("ReduceProd", x, g.ints([1])),
        g.node("ReduceL2", x, g.ints([0]), keepdims=0),
    ]


@model("operators")
def powers(g: Graph) -> list[str]:
    x, y = g.input("x", [2, 4]), g.input("y", [4])
    size = g.node("Abs", x)
    return [
        *(g.node("Pow", size, g.constant(exponent)) for exponent in [0.5, -0.5, 1.5, -2.5, 0.3]),
        g.node("Pow", x, g.constant(0)),
        g.node("Pow", x, g.ints([0, 1, -2, 3])),
        g.node("Pow", x, g.node("Round", y)),
        g.node("Pow", g.node("Relu", x), g.node("Relu", y)),
        g.node("Pow", g.constant(2), x),
        g.node("Pow", g.node("Sign", x), g.constant(101)),
    ]


@model("operators", opset=20)
def logic(g: Graph) -> list[str]:
    x, y = g.node("Round", g.input("x", [2, 4])), g.node("Round", g.input("y", [4]))
    tests = [g.node(name, x, y) for name in ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]]
    positive, fixed = g.node("Greater", x, g.constant(0)), g.constant([True, False, False, True], bool)
    # NaN for a negative x, and minus infinity for 0.
    log = g.node("Log", x)
    tests += [g.node(name, positive, other) for name in ["And", "Or", "Xor"] for other in [tests[0], fixed]]
    tests += [g.node("Not", positive), g.node("IsNaN", log), g.node("IsInf", log)]
    tests += [g.node("IsInf", log, detect_negative=0), g.node("Cast", log, to=TensorProto.BOOL)]
    whole = g.node("Cast", g.node("Mul", x, g.constant(1.7)), to=TensorProto.INT64)
    count = g.node("ReduceSum", g.node("Cast", positive, to=TensorProto.INT64), g.ints([1]))
    integers = [g.node("Sub", g.ints(3), count), g.node("Where", positive, whole, g.ints(-7))]
    integers += [g.node("Equal", whole, g.ints(1)), g.node("CastLike", g.node("Mul", y, g.constant(0.7)), whole)]
    return [
        g.node("Where", positive, log, y),
        g.node("Where", g.node("Not", positive), g.constant(-1), g.node("Reciprocal", x)),
        g.node("Where", fixed, x, g.constant(-np.inf)),
        g.node("CastLike", positive, x),
        *(as_float(g, value) for value in [*tests, *integers]),
    ]


@model("operators", opset=23)
def normalization(g: Graph) -> list[str]:
    x = g.input("x", [2, 4, 3])
    return [
        g.node("LayerNormalization", x, g.weights(3), g.weights(3)),
        *g.multi("LayerNormalization", 3, x, g.weights(4, 3), axis=1, epsilon=0.1),
        g.node("RMSNormalization", x, g.weights(3)),
        g.node("InstanceNormalization", x, g.weights(4), g.weights(4), epsilon=0.01),
        g.node("GroupNormalization", x, g.weights(4), g.weights(4), num_groups=2),
        g.node("LpNormalization", g.node("Relu", x)),
        g.node("LpNormalization", x, axis=1, p=1),
        g.node("MeanVarianceNormalization", x, axes=[0, 2]),
    ]


@model("operators")
def transposed(g: Graph) -> list[str]:
    x, line, point = g.input("x", [1, 2, 2, 3]), g.input("line", [2, 1, 3]), g.input("point", [1, 2, 1, 1])

    def layer(name: str, x: str, *shape: int, **attributes: Any) -> str:
        bias = g.weights(shape[1] * attributes.get("group", 1))
        return g.node("ConvTranspose", x, g.weights(*shape), bias, name=name, **attributes)

    return [
        layer("blocks", x, 2, 1, 2, 2, strides=[2, 2]),
        layer("overlapping", x, 2, 1, 4, 4, strides=[2, 2], pads=[1, 1, 1, 1]),
        layer("odd", line, 1, 2, 3, strides=[2], pads=[1, 1], output_padding=[1]),
        layer("lone", point, 2, 1, 3, 3),
        layer("gaps", line, 1, 1, 2, strides=[3]),
        layer("grouped", x, 2, 2, 2, 2, strides=[1, 2], dilations=[2, 3], group=2, pads=[0, 2, 1, 0]),
        layer("upper", line, 1, 1, 3, strides=[2], auto_pad="SAME_UPPER"),
        layer("lower", line, 1, 1, 3, strides=[2], auto_pad="SAME_LOWER"),
        g.node("ConvTranspose", line, g.weights(1, 1, 4), strides=[2], output_shape=[5]),
    ]


@model("operators", opset=19)
def resampling(g: Graph) -> list[str]:
    x = g.input("x", [1, 1, 2, 4])

    def resize(scales: list[float], transform: str = "half_pixel", **attributes: Any) -> str:
        factors = g.constant([1, 1, *scales])
        return g.node("Resize", x, "", factors, coordinate_transformation_mode=transform, **attributes)

    deep = g.node("SpaceToDepth", g.node("Reshape", g.node("Concat", x, x, axis=1), g.ints([1, 2, 4, 2])), blocksize=2)
    return [
        resize([2, 1], "asymmetric", nearest_mode="floor", name="nearest"),
        resize([1, 2], mode="linear", name="linear"),
        resize([1.5, 0.6]),
        resize([1, 1.5], "asymmetric", nearest_mode="round_prefer_ceil"),
        resize([2, 1.75], "align_corners", mode="linear"),
        resize([0.5, 1.3], "pytorch_half_pixel", mode="linear"),
        resize([1, 1.4], "half_pixel_symmetric", mode="linear"),
        resize([1, 2], mode="cubic"),
        resize([1, 1.5], mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1),
        resize([1, 0.5], mode="linear", antialias=1),
        g.node("Resize", x, "", "", g.ints([3, 3]), axes=[2, 3], keep_aspect_ratio_policy="not_smaller"),
        deep,
        *(g.node("DepthToSpace", deep, blocksize=2, mode=mode) for mode in ["DCR", "CRD"]),
    ]


@model("operators", opset=9)
def upsampling(g: Graph) -> list[str]:
    x = g.input("x", [1, 1, 2, 2])
    return [g.node("Upsample", x, g.constant([1, 1, 2, 1.5]), mode=mode) for mode in ["nearest", "linear"]]


@model("operators")
def indexing(g: Graph) -> list[str]:
    x = g.input("x", [2, 3])
    index = g.node("Sub", g.node("ArgMax", x, axis=1, keepdims=0), g.ints([0, 3]))
    return [
        g.node("Gather", g.weights(3, 2), index, name="embedding"),
        g.node("Gather", x, index, axis=1),
        g.node("OneHot", index, g.ints(3), g.constant([-1, 2]), axis=0),
        g.node("GatherElements", x, g.constant([[2, 0], [-1, 1]], np.int64), axis=1),
        g.node("GatherND", x, g.constant([[1, 2], [0, -3]], np.int64)),
        g.node("GatherND", x, g.constant([[1], [0]], np.int64), batch_dims=1),
        g.node("ScatterND", x, g.constant([[1]], np.int64), g.weights(1, 3)),
        g.node("Trilu", x, g.ints(1)),
        g.node("Trilu", x, upper=0),
        g.node("Hardmax", x),
        g.node("CumSum", x, g.ints(1)),
        g.node("CumSum", x, g.ints(-1), exclusive=1, reverse=1),
    ]


@model("operators")
def contractions(g: Graph) -> list[str]:
    x, y = g.input("x", [2, 3, 2]), g.input("y", [2, 2])
    image = g.node("Transpose", x, perm=[2, 1, 0])
    return [
        g.node("Einsum", x, g.weights(2, 3), equation="...i,io->...o", name="layer"),
        g.node("Einsum", x, x, equation="bid,bjd->bji"),
        g.node("Einsum", x, y, y, equation="bid, bd, ce -> ic"),
        g.node("Einsum", y, y, equation="ja,ab"),
        g.node("Einsum", x, equation="bid->db"),
        g.node("LpPool", image, kernel_shape=[2], pads=[1, 0]),
        g.node("GlobalLpPool", image, p=3),
        g.node("LRN", g.node("Unsqueeze", image, g.ints([3])), size=3, alpha=0.5),
    ]


@model("operators")
def trigonometry(g: Graph) -> list[str]:
    x = g.node("Mul", g.input("x", [6]), g.constant(4))
    return [g.node(name, x) for name in ["Sin", "Cos", "Tan", "Atan", "Sinh", "Cosh"]]


@model("operators")
def encoders(g: Graph) -> list[str]:
    x = g.node("Round", g.input("x", [2, 2]))
    ml: dict[str, Any] = {"domain": "ai.onnx.ml"}
    filled = g.node("Imputer", g.node("Sqrt", x), imputed_value_floats=[5.0, 6.0], replaced_value_float=np.nan, **ml)
    return [
        g.node("FeatureVectorizer", filled, x, inputdimensions=[2, 2], **ml),
        g.node("Imputer", x, imputed_value_floats=[7.0], **ml),
        g.node("OneHotEncoder", x, cats_int64s=[1, 0, -1], **ml),
    ]


@model("operators")
def support_vectors(g: Graph) -> list[str]:
    x = g.input("x", [3, 2])

    def machine(kernel: str, weights: int, scores: int) -> dict[str, Any]:
        sizes = {"support_vectors": 8, "coefficients": weights, "rho": scores}
        lists = {name: g.random.normal(size=size).tolist() for name, size in sizes.items()}
        return {"domain": "ai.onnx.ml", "kernel_type": kernel, "kernel_params": [0.4, 0.3, 3.0], **lists}

    outputs = [g.node("SVMRegressor", x, n_supports=4, **machine(kernel, 4, 1)) for kernel in ["POLY", "SIGMOID"]]
    outputs.append(g.node("SVMRegressor", x, n_supports=4, one_class=1, **machine("LINEAR", 4, 1)))
    for labels, counts in [([5, 2], [1, 3]), ([1, 2, 7], [1, 2, 1])]:
        attributes = machine("RBF", 4 * (len(labels) - 1), len(labels) * (len(labels) - 1) // 2)
        label, scores = g.multi("SVMClassifier", 2, x, classlabels_ints=labels, vectors_per_class=counts, **attributes)
        outputs += [as_float(g, label), scores]
    return outputs


@model("operators")
def class_probabilities(g: Graph) -> list[str]:
    x, outputs = g.input("x", [1, 2]), []
    for classes in [2, 3, 4]:
        pairs = classes * (classes - 1) // 2
        sizes = {"support_vectors": 2 * classes, "coefficients": classes * (classes - 1), "rho": pairs, "prob_b": pairs}
        attributes: dict[str, Any] = {name: g.random.normal(size=size).tolist() for name, size in sizes.items()}
        attributes |= {"prob_a": g.random.uniform(-4, -1, pairs).tolist(), "vectors_per_class": [1] * classes}
        attributes |= {"kernel_type": "RBF", "kernel_params": [0.4, 0.0, 3.0], "classlabels_ints": range(classes)}
        label, probabilities = g.multi("SVMClassifier", 2, x, domain="ai.onnx.ml", **attributes)
        outputs += [as_float(g, label), probabilities]
    return outputs


@model("cases")
def strict_encoder(g: Graph) -> list[str]:
    """scikit-learn's OneHotEncoder on two of three columns. The last has its missing values filled in first."""
    x, ml = g.input("x", [1, 3]), dict[str, Any](domain="ai.onnx.ml")
    charge, kind = (g.node("ArrayFeatureExtractor", x, g.ints([column]), **ml) for column in [0, 2])
    kind = g.node("Imputer", kind, imputed_value_floats=[13.0], replaced_value_float=np.nan, **ml)
    return [
        g.node("OneHotEncoder", g.node("Cast", column, to=TensorProto.INT64), cats_int64s=known, zeros=0, **ml)
        for column, known in [(charge, [-1, 1]), (kind, [11, 13, 22])]
    ]


@model("operators", opset=15)
def computed_statistics(g: Graph) -> list[str]:
    """LayerNormalization as tf2onnx exports that of Keras 2, then a scale and a shift that are computed too."""
    x = g.node("Reshape", g.input("x", [3, 4]), g.ints([1, 3, 4, 1]))
    mean = g.node("ReduceMean", x, axes=[0, 2, 3])
    distance = g.node("Sub", x, mean)
    variance = g.node("ReduceMean", g.node("Mul", distance, distance), axes=[0, 2, 3], keepdims=0)
    mean, ones, zeros = g.node("Reshape", mean, g.ints([3])), g.constant([1] * 3), g.constant([0] * 3)
    return [
        g.node("BatchNormalization", x, ones, zeros, mean, variance, epsilon=1e-3),
        g.node("BatchNormalization", x, variance, mean, g.weights(3), g.positive(3)),
    ]


@model("operators", opset=29)
def small_arguments(g: Graph) -> list[str]:
    x = g.input("x", [6])
    unit, tiny = g.node("Tanh", x), g.node("Mul", x, g.constant(1e-7))
    # The factor brings a lost digit above the tests' absolute tolerance.
    magnified = [g.node("Mul", g.node(name, tiny), g.constant(1e7)) for name in ["Log1p", "Expm1", "Asinh", "Atanh"]]
    return [
        *magnified,
        *(g.node(name, g.node("Mul", unit, g.constant(0.9))) for name in ["Log1p", "Asin", "Acos", "Atanh"]),
        *(g.node(name, g.node("Mul", x, g.constant(5))) for name in ["Expm1", "Asinh"]),
        g.node("Acosh", g.node("Add", g.node("Abs", x), g.constant(1.1))),
        g.node("Celu", x, alpha=1000.0),
    ]


@model("operators")
def remainders(g: Graph) -> list[str]:
    x, y = g.input("x", [2, 4]), g.input("y", [4])
    whole = g.node("Cast", g.node("Mul", x, g.constant(64)), to=TensorProto.INT64)
    divisors = g.ints([3, -3, 7, -1])
    integers = [g.node("Mod", whole, divisors), g.node("Mod", whole, divisors, fmod=1), g.node("Div", whole, divisors)]
    return [
        g.node("Mod", x, y, fmod=1),
        g.node("Mod", g.node("Mul", x, g.constant(1024)), g.constant(0.001), fmod=1),
        *(as_float(g, value) for value in integers),
    ]


@model("operators", opset=29)
def transformer_parts(g: Graph) -> list[str]:
    x, past = g.input("x", [1, 3, 4]), g.input("past", [1, 3, 2])
    heads, gate = g.node("Reshape", x, g.ints([1, 1, 3, 4])), g.node("Neg", x)
    positions, experts = g.constant([[2, 0, 3]], np.int64), g.constant([[1, 0], [1, 1], [0, 1]], np.int64)
    rows = g.node("Reshape", x, g.ints([3, 4]))
    return [
        g.node("GeGLU", gate, x),
        g.node("SwiGLU", gate, x, alpha=0.5),
        g.node("RotaryEmbedding", heads, g.weights(4, 2), g.weights(4, 2), positions),
        g.node("RotaryEmbedding", heads, g.weights(1, 3, 1), g.weights(1, 3, 1), rotary_embedding_dim=2),
        g.node("RotaryEmbedding", x, g.weights(1, 3, 2), g.weights(1, 3, 2), num_heads=1, interleaved=1),
        *g.multi("CausalConvWithState", 2, x, g.weights(3, 1, 3), g.weights(3), past, activation="silu"),
        *g.multi("CausalConvWithState", 2, x, g.weights(3, 1, 2), dilation=2),
        g.node("GroupedMatMul", rows, g.weights(2, 2, 4), experts, g.weights(2, 2), transB=1),
    ]


@model("operators", opset=29)
def attention_options(g: Graph) -> list[str]:
    q, k = g.input("q", [2, 1, 2, 2]), g.input("k", [2, 1, 4, 2])
    short = g.constant([[True, False, True], [False, False, False]], bool)
    shown = [g.multi("Attention", 4, q, k, k, short, softcap=2.0, qk_matmul_output_mode=mode)[3] for mode in [1, 3]]
    return [
        g.node("Attention", q, k, k, left_window_size=0, right_window_size=1),
        g.node("Attention", q, k, k, "", "", "", g.ints([3, 1]), is_causal=1),
        g.multi("Attention", 4, q, k, k)[3],
        *shown,
    ]


@model("operators")
def losses(g: Graph) -> list[str]:
    x, fixed = g.input("x", [2, 3, 2]), g.constant([[2, 0], [1, 1]], np.int64)
    computed = g.node("ArgMin", x, axis=1, keepdims=0)
    return [
        g.node("NegativeLogLikelihoodLoss", x, fixed, reduction="none"),
        g.node("NegativeLogLikelihoodLoss", x, fixed, g.positive(3), ignore_index=1),
        g.node("SoftmaxCrossEntropyLoss", x, computed, g.positive(3), reduction="sum"),
        *g.multi("SoftmaxCrossEntropyLoss", 2, x, fixed),
    ]


@model("operators", opset=29)
def running(g: Graph) -> list[str]:
    x = g.input("x", [2, 5])
    return [
        g.node("CumProd", x, g.ints(1)),
        g.node("CumProd", x, g.ints(-1), exclusive=1, reverse=1),
        g.node("LogCumSumExp", g.node("Mul", x, g.constant(100)), axis=1),
        g.node("ReverseSequence", x, g.ints([4, 1]), batch_axis=0, time_axis=1),
        g.node("CenterCropPad", x, g.ints([5, 2])),
        g.node("Add", x, g.node("EyeLike", x, k=1)),
        g.node("MeanVarianceNormalization", x, axes=[1], epsilon=0.1),
    ]


@model("operators", opset=20)
def signals(g: Graph) -> list[str]:
    x = g.input("x", [1, 4, 3, 2])
    real, grid = g.node("Reshape", x, g.ints([4, 6, 1])), g.constant(g.random.uniform(-1.5, 1.5, [1, 2, 2, 2]))
    columns = g.node("Reshape", x, g.ints([1, 4, 6]))
    return [
        g.node("DFT", x),
        g.node("DFT", x, "", g.ints(1), inverse=1),
        g.node("DFT", real, g.ints(8), onesided=1),
        g.node("Col2Im", columns, g.ints([2, 7]), g.ints([1, 2]), strides=[1, 3], dilations=[1, 2], pads=[0, 1, 0, 2]),
        g.node("GridSample", x, grid),
        g.node("GridSample", x, grid, mode="nearest", padding_mode="border"),
        g.node("GridSample", x, grid, mode="cubic", padding_mode="reflection", align_corners=1),
    ]


@model("cases", opset=29)
def bad_layers(g: Graph) -> list[str]:
    x, image = g.input("x", [1, 2, 4]), g.input("image", [1, 1, 2, 2])
    labels, table, ml = g.ints([0]), g.weights(1, 2, 2), dict[str, Any](domain="ai.onnx.ml")
    row = g.node("Flatten", image)

    def machine(name: str, classes: int, sigmoids: int) -> str:
        sizes = {"support_vectors": 4 * classes, "coefficients": classes * (classes - 1), "prob_a": sigmoids}
        sizes |= {"prob_b": sigmoids, "rho": classes * (classes - 1) // 2}
        lists = {key: [1.0] * size for key, size in sizes.items()}
        counts = {"classlabels_ints": range(classes), "vectors_per_class": [1] * classes}
        return g.node("SVMClassifier", row, name=name, **(ml | lists | counts))

    return [
        g.node("Celu", x, alpha=0.0, name="flat"),
        g.node("Mod", x, x, fmod=2, name="mode"),
        g.node("GeGLU", x, g.weights(4), name="gate"),
        g.node("InstanceNormalization", x, g.weights(2), g.weights(3), name="biases"),
        g.node("RotaryEmbedding", x, table, table, name="headless"),
        g.node("RotaryEmbedding", x, table, table, num_heads=1, rotary_embedding_dim=3, name="odd"),
        g.node("RotaryEmbedding", x, table, table, labels, num_heads=1, name="positions"),
        g.node("RotaryEmbedding", x, table, table, num_heads=2, name="angles"),
        g.node("CausalConvWithState", x, g.weights(2, 2, 2), name="mixing"),
        g.node("CausalConvWithState", x, g.weights(3, 1, 2), name="filters"),
        g.node("CausalConvWithState", x, g.weights(2, 1, 2), "", x, name="past"),
        g.node("GroupedMatMul", x, table, labels, name="ranks"),
        g.node("GroupedMatMul", row, table, g.constant([[0]], np.int64), name="depth"),
        g.node("NegativeLogLikelihoodLoss", x, labels, name="targets"),
        g.node("SoftmaxCrossEntropyLoss", row, labels, g.weights(3), name="weights"),
        g.node("ReverseSequence", x, g.ints([1, 2]), name="lengths"),
        g.node("ReverseSequence", x, g.ints([1, 1]), batch_axis=0, name="axes"),
        g.node("CenterCropPad", x, g.ints([1]), name="sizes"),
        g.node("EyeLike", x, name="cube"),
        g.node("DFT", x, name="parts"),
        g.node("DFT", image, "", g.ints(3), name="last"),
        g.node("DFT", image, onesided=1, name="complex"),
        g.node("DFT", image, g.ints(4096), name="long"),
        g.node("Col2Im", x, g.ints([4]), g.ints([2]), name="columns"),
        g.node("Col2Im", x, g.ints([1]), g.ints([2]), name="block"),
        g.node("Col2Im", x, g.ints([5]), g.ints([2]), strides=[0], name="stride"),
        g.node("GridSample", image, image, name="moving"),
        g.node("GridSample", image, g.weights(2, 1, 1, 2), name="grids"),
        g.node("GridSample", image, g.constant(np.full([1, 1, 1, 2], np.nan)), name="nowhere"),
        g.node("Attention", image, image, image, left_window_size=-2, name="window"),
        g.node("Attention", image, image, image, "", "", "", g.ints([1, 1]), name="padding"),
        g.node("Attention", image, image, image, qk_matmul_output_mode=4, name="scores"),
        machine("sigmoids", 3, 1),
        machine("classes", 11, 55),
        g.node("OneHotEncoder", row, cats_int64s=[1], zeros=0, name="one", **ml),
        g.node("OneHotEncoder", row, cats_int64s=[2], zeros=0, name="two", **ml),
    ]


def choice(g: Graph, condition: str, then: list[Any], otherwise: list[Any]) -> dict[str, Any]:
    """The attributes of an If, whose branches each give the output of their last node."""
    graphs = (
        helper.make_graph(nodes, condition, [], [g.declare(nodes[-1].output[0], None)]) for nodes in [then, otherwise]
    )
    return dict(zip(["then_branch", "else_branch"], graphs, strict=True))


@model("operators")
def branches(g: Graph) -> list[str]:
    node, x = helper.make_node, g.input("x", ["batch", 2])
    narrow = g.node("Equal", g.node("Shape", x, start=1), g.ints([2]))
    inner = node("If", [narrow], ["u"], **choice(g, "inner", [node("Exp", ["t"], ["v"])], [node("Neg", ["t"], ["v"])]))
    nested = choice(g, "nested", [node("Tanh", [x], ["t"]), inner], [node("Abs", [x], ["t"])])
    # The function's x is not the model's.
    local = choice(g, "local", [node("Abs", ["x"], ["t"])], [node("Sigmoid", ["x"], ["t"])])
    never = node("Constant", [], ["no"], value=helper.make_tensor("no", TensorProto.BOOL, [], [False]))
    g.function("Pick", [never, node("If", ["no"], ["y"], **local)])
    first = g.node("If", narrow, **nested)
    return [first, g.node("If", g.node("Not", narrow), **nested), g.node("Pick", first, domain="local")]


@model("cases")
def long_selections(g: Graph) -> list[str]:
    x = g.input("x", [1, 1, 3000])
    return [
        g.node("Slice", x, g.ints([1]), g.ints([3000]), g.ints([2]), g.ints([2])),
        g.node("Resize", x, "", g.constant([1, 1, 2]), mode="linear"),
        g.node("Pad", x, g.ints([0, 0, 2000, 0, 0, 3]), mode="edge"),
    ]


@model("cases", opset=19)
def bad_general(g: Graph) -> list[str]:
    x, long = g.input("x", [1, 2, 2, 2]), g.input("long", [3000])
    ml: dict[str, Any] = {"domain": "ai.onnx.ml"}
    twice, row = g.constant([1, 1, 2, 2]), g.node("Flatten", x)
    return [
        g.node("ConvTranspose", x, g.weights(3, 1, 1, 1), name="channels"),
        g.node("ConvTranspose", x, g.weights(2, 1, 1, 1), pads=[1, 1, 1, 1], name="cut"),
        g.node("Resize", x, name="aimless"),
        g.node("Resize", x, "", g.constant([1, 1, 0.1, 1]), name="vanishing"),
        g.node("Resize", x, "", twice, coordinate_transformation_mode="tf_crop_and_resize", name="crop"),
        g.node("Resize", x, "", twice, mode="area", name="area"),
        g.node("DepthToSpace", x, blocksize=2, name="shallow"),
        g.node("Slice", long, g.ints([-1]), g.ints([0]), g.ints([0]), g.ints([-1]), name="backwards"),
        g.node("GatherND", x, g.ints([0, 2]), name="outside"),
        g.node("Einsum", x, equation="abcc->abc", name="diagonal"),
        g.node("Einsum", x, equation="ab->a", name="rank"),
        g.node("OneHotEncoder", g.node("Abs", row), cats_int64s=[1], zeros=0, name="strict", **ml),
        g.node("LabelEncoder", row, keys_floats=[1.0], values_floats=[1.0, 2.0], name="keys", **ml),
        g.node("LayerNormalization", x, g.weights(3), name="scale"),
        g.node("GroupNormalization", x, g.weights(2), g.weights(2), num_groups=3, name="groups"),
        g.node("LpNormalization", x, p=3, name="cubes"),
        g.node("Gelu", x, approximate="fast", name="fast"),
    ]


@model("cases")
def label_encoder(g: Graph) -> list[str]:
    keys, values = [1.0, np.nan, 3.0, 1.0], [10, 20, 30, 40]
    return [g.node("LabelEncoder", g.input("x", [4]), keys_floats=keys, values_int64s=values, domain="ai.onnx.ml")]


# Small files that ask for a great deal.


@model("cases")
def bombs(g: Graph) -> list[str]:
    x, one, side = g.input("x", [1, 1, 1]), g.constant([[[1]]]), 1 << 13
    column, row = (g.node("ConstantOfShape", g.ints(shape)) for shape in ([side, 1], [1, side]))
    return [
        g.node("ConstantOfShape", g.ints([side, side])),
        g.node("Range", g.ints(0), g.ints(1 << 40), g.ints(1)),
        *(g.node(name, one, g.ints([1, side, side])) for name in ["Expand", "Tile"]),
        g.node("Pad", x, g.ints([0, 0, 0, 0, 0, side * side]), mode="edge"),
        g.node("Resize", x, "", g.constant([1, 1, side * side])),
        g.node("OneHot", x, g.ints(side * side), g.constant([0, 1])),
        g.node("ConvTranspose", one, one, output_shape=[side * side]),
        g.node("Add", column, row),
    ]


@model("cases")
def vast_event(g: Graph) -> list[str]:
    return [g.node("ReduceSum", g.node("Exp", g.node("Expand", g.input("x", [1]), g.ints([1 << 14, 1 << 14]))))]


@model("cases")
def recursive_branch(g: Graph) -> list[str]:
    again = [helper.make_node("Again", ["x"], ["t"], domain="local")]
    always = helper.make_node("Constant", [], ["yes"], value_int=1)
    g.function("Again", [always, helper.make_node("If", ["yes"], ["y"], **choice(g, "again", again, again))])
    return [g.node("Again", g.input("x", [1]), domain="local")]


@model("cases")
def doubling_calls(g: Graph) -> list[str]:
    g.function("F0", [helper.make_node("Neg", ["x"], ["y"])])
    for level in range(30):
        calls = [helper.make_node(f"F{level}", [a], [b], domain="local") for a, b in [("x", "t"), ("t", "y")]]
        g.function(f"F{level + 1}", calls)
    return [g.node("F30", g.input("x", [1]), domain="local")]
