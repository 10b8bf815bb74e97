"""Writes quantized/: models from ONNX Runtime's quantiser, and QONNX models."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from builder import Build, Graph, model
from onnx import TensorProto, helper
from onnxruntime import quantization  # type: ignore[import-untyped]

CALIBRATION_EVENTS = 64
QDQ, OPERATORS = quantization.QuantFormat.QDQ, quantization.QuantFormat.QOperator
INT8, UINT8 = quantization.QuantType.QInt8, quantization.QuantType.QUInt8
INT4, UINT4 = map(helper.tensor_dtype_to_np_dtype, [TensorProto.INT4, TensorProto.UINT4])


class Events:
    """Seeded calibration events, as the quantiser reads them."""

    def __init__(self, g: Graph) -> None:
        shapes = {port.name: [dim.dim_value for dim in port.type.tensor_type.shape.dim] for port in g.proto.input}
        self.events: Iterator[dict[str, Any]] = (
            {name: g.random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
            for _ in range(CALIBRATION_EVENTS)
        )

    def get_next(self) -> dict[str, Any] | None:
        return next(self.events, None)


def quantize(path: str, build: Build, **options: Any) -> None:
    g = Graph(path, opset=21)
    g.save(build(g), recorded=True)
    file = g.path.with_suffix(".onnx")
    quantization.quantize_static(onnx.load(file), file, Events(g), **options)
    g.record()


def residual_mlp(g: Graph) -> list[str]:
    x = g.node("Relu", g.dense(g.input("x", [1, 6]), 6, 8, "fc1"))
    y = g.node("Add", g.node("MatMul", x, g.weights(8, 8), name="fc2"), g.weights(8))
    gated = g.node("Mul", g.node("Add", x, y, name="skip"), g.node("Sigmoid", y))
    joined = g.node("Concat", g.node("LeakyRelu", gated, alpha=0.1), x, axis=1)
    return [g.node("Softmax", g.dense(joined, 16, 3, "fc3"))]


def separable_cnn(g: Graph) -> list[str]:
    x = g.node("Relu", g.conv(g.input("x", [1, 2, 6, 6]), 4, 2, 3, 3, pads=[1, 1, 1, 1], name="conv"))
    x = g.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    y = g.conv(x, 4, 1, 3, 3, pads=[1, 1, 1, 1], group=4, name="depthwise")
    x = g.node("AveragePool", g.node("Add", x, y, name="skip"), kernel_shape=[2, 2], pads=[1, 1, 0, 0])
    x = g.node("GlobalAveragePool", g.conv(x, 5, 4, 1, 1, name="pointwise"))
    return [g.dense(g.node("Flatten", x), 5, 3, "fc")]


def quant(g: Graph, x: str, scale: Any, bits: int, **attributes: Any) -> str:
    parameters = [g.constant(value) for value in [scale, 0, bits]]
    return g.node("Quant", x, *parameters, domain="qonnx.custom_op.general", **attributes)


if __name__ == "__main__":
    quantize("quantized/qdq_mlp", residual_mlp, quant_format=QDQ, activation_type=INT8)
    quantize("quantized/qdq_cnn", separable_cnn, quant_format=QDQ, activation_type=UINT8, per_channel=True)
    quantize("quantized/qlinear_mlp", residual_mlp, quant_format=OPERATORS, activation_type=UINT8, weight_type=UINT8)
    # With weights of all 8 bits, ONNX Runtime's uint8 by int8 products saturate on processors without VNNI.
    narrow = {"activation_type": UINT8, "per_channel": True, "reduce_range": True}
    quantize("quantized/qlinear_cnn", separable_cnn, quant_format=OPERATORS, **narrow)

    dynamic = Graph("quantized/dynamic_cnn", opset=21)
    dynamic.save(separable_cnn(dynamic), recorded=True)
    file = dynamic.path.with_suffix(".onnx")
    quantization.quantize_dynamic(onnx.load(file), file, weight_type=UINT8)
    dynamic.record()

    @model("quantized")
    def dynamic_grid(g: Graph) -> list[str]:
        return [g.node("DequantizeLinear", *g.multi("DynamicQuantizeLinear", 3, g.input("x", [2, 3])))]

    @model("quantized", opset=21)
    def four_bits(g: Graph) -> list[str]:
        grid = g.constant(0.125), g.constant(-2, INT4)
        x = g.node("DequantizeLinear", g.node("QuantizeLinear", g.input("x", [1, 5]), *grid), *grid)
        signed = g.node("DequantizeLinear", g.constant(g.random.integers(-8, 8, (5, 3)), INT4), g.positive(3))
        stored, zero_points = (g.constant(g.random.integers(0, 16, (rows, 3)), UINT4) for rows in [5, 2])
        blocked = g.node("DequantizeLinear", stored, g.positive(2, 3), zero_points, axis=0, block_size=3)
        return [g.node("MatMul", x, signed), blocked]

    @model("cases", dtype=np.uint8)
    def bytes_in(g: Graph) -> list[str]:
        x, weights = g.input("x", [2, 2]), g.constant([[1, -2], [3, 4]], np.int8)
        sums = g.node("MatMulInteger", x, weights, g.constant([1, 200]))
        steps = g.node("Cast", g.node("Add", sums, g.constant([5, 6], np.int32)), to=TensorProto.FLOAT)
        return [g.node("QuantizeLinear", steps, g.constant(2, np.float32), g.constant(100))]

    @model("cases", dtype=np.int8)
    def bytes_moved(g: Graph) -> list[str]:
        return [g.node("MaxPool", g.input("x", [1, 1, 4]), kernel_shape=[2])]

    @model("cases")
    def qonnx(g: Graph) -> list[str]:
        x = quant(g, g.input("x", [1, 4]), 0.125, 6)
        weights = quant(g, g.weights(4, 3), [[0.25, 0.125, 0.5]], 4, narrow=1)
        x = quant(g, g.node("Relu", g.node("MatMul", x, weights, name="fc1")), 0.25, 3, signed=0)
        signs = g.node("BipolarQuant", g.weights(3, 12), g.constant(0.5), domain="qonnx.custom_op.general")
        x = g.node("MatMul", x, signs, name="fc2")
        return [g.node("MatMul", quant(g, x, 0.5, 4, rounding_mode="FLOOR"), g.weights(12, 2), name="untrained")]

    @model("cases", opset=21)
    def bad_quantizers(g: Graph) -> list[str]:
        x, scale = g.input("x", [1, 4]), g.constant(0.5)
        return [
            g.node("QuantizeLinear", x, g.constant(0), name="flat"),
            g.node("QuantizeLinear", x, g.constant([1, 2, 3]), name="uneven"),
            g.node("QuantizeLinear", x, g.constant([[1, 2, 3]]), block_size=2, name="blocked"),
            quant(g, x, 0.5, 40, name="wide"),
            quant(g, x, 0.5, 4, rounding_mode="STOCHASTIC", name="random"),
            g.node("QuantizeLinear", x, scale, g.constant(0, np.int64), name="long"),
            g.node("DequantizeLinear", g.constant([1, 2, 3, 4], np.int8), x, name="computed"),
            g.node("Cast", x, to=TensorProto.INT4, name="nibbles"),
        ]


@model("quantized", opset=21)
def close_rounding(g: Graph) -> list[str]:
    """So many results that arithmetic of 15 bits would round some of them the other way."""

    def rounded(x: str, scale: float, zero_point: int) -> str:
        grid = g.constant(scale), g.constant(zero_point, np.uint8)
        return g.node("DequantizeLinear", g.node("QuantizeLinear", x, *grid), *grid)

    x = rounded(g.input("x", [1, 48, 8]), 0.0213, 128)
    functions = [("Tanh", 0.00714, 140), ("Tanh", 0.00791, 127), ("Sigmoid", 0.00377, 0), ("Softmax", 0.00213, 0)]
    return [rounded(g.node(name, x), scale, zero_point) for name, scale, zero_point in functions]
