"""Writes the models for comparisons, powers, normalisation and resampling, in the manner of make_models.py."""

import numpy as np
from make_models import Graph, model
from onnx import TensorProto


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
