"""Writes quantized/qonnx_*, whose outputs are those of the qonnx package's executor, and QONNX models in cases/."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from builder import EVENTS, Build, Graph, model
from qonnx.core.datatype import DataType  # type: ignore[import, unused-ignore]
from qonnx.core.modelwrapper import ModelWrapper  # type: ignore[import, unused-ignore]
from qonnx.core.onnx_exec import execute_onnx  # type: ignore[import, unused-ignore]
from qonnx.transformation.infer_shapes import InferShapes  # type: ignore[import, unused-ignore]

GENERAL, CHANNELS_LAST = "qonnx.custom_op.general", "qonnx.custom_op.channels_last"
MODES = ["half_even", "Ceil", "FLOOR", "UP", "DOWN", "HALF_UP", "HALF_DOWN"]


def executed(version: int = 1) -> Callable[[Build], None]:
    """As `model`, with this version of QONNX. Inputs are multiples of 1/8, so that many lie on ties."""

    def write(build: Build) -> None:
        g = Graph(f"quantized/{build.__name__}", opset=13)
        g.save(build(g), recorded=False)
        file = g.path.with_suffix(".onnx")
        proto = onnx.load(file)
        for opset in proto.opset_import:
            opset.version = {GENERAL: version, CHANNELS_LAST: 9}.get(opset.domain, opset.version)
        onnx.save(proto, file)
        # Some operators find their shape only once that of their input is known, so nodes are added one at a time.
        wrapped = ModelWrapper(proto, make_deepcopy=True)
        del wrapped.graph.node[:]
        for node in proto.graph.node:
            wrapped.graph.node.append(node)
            wrapped = wrapped.transform(InferShapes(), cleanup=False)
            if node.op_type == "Im2Col":
                wrapped.set_tensor_datatype(node.input[0], DataType["INT8"])
        shape = wrapped.get_tensor_shape("x")
        events = [(g.random.integers(-20, 21, shape) / 8).astype(np.float32) for _ in range(EVENTS)]
        results = [execute_onnx(wrapped, {"x": x}) for x in events]
        outputs = [[result[port.name] for port in proto.graph.output] for result in results]
        for kind, rows in {"input": [[x] for x in events], "output": outputs}.items():
            lines = (",".join(str(np.float32(value)) for part in row for value in part.flat) for row in rows)
            Path(f"{g.path}_{kind}.csv").write_text("".join(f"{line}\n" for line in lines))

    return write


def general(g: Graph, op_type: str, x: str, *parameters: Any, **attributes: Any) -> str:
    return g.node(op_type, x, *map(g.constant, parameters), domain=GENERAL, **attributes)


def quant(g: Graph, x: str, scale: Any, bits: Any, mode: str = "ROUND", zero: float = 0, **attributes: Any) -> str:
    return general(g, "Quant", x, scale, zero, bits, **{"signed": 1, "narrow": 0, "rounding_mode": mode, **attributes})


def layer(g: Graph, x: str, inputs: int, outputs: int) -> str:
    return g.node("MatMul", x, quant(g, g.weights(inputs, outputs), 0.25, 4))


@executed()
def qonnx_rounding(g: Graph) -> list[str]:
    x = g.input("x", [1, 8])
    tenths = quant(g, g.node("Mul", x, g.constant(5)), 0.1, 8)
    outputs = [quant(g, x, 0.25, 4, mode, narrow=1) for mode in MODES]
    outputs += [quant(g, x, 0.25, 3, "HALF_UP", zero=2, signed=0), quant(g, tenths, 0.1, 8, "FLOOR")]
    y = quant(g, x, 0.5, 4)
    for mode in MODES:
        y = quant(g, layer(g, y, 8, 8), 0.25, 5, mode)
    return [*outputs, y]


def summed(g: Graph) -> str:
    x = quant(g, g.input("x", [1, 2, 4, 4]), 0.25, 4)
    return g.node("Mul", g.node("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2]), g.constant(4))


@executed()
def qonnx_trunc(g: Graph) -> list[str]:
    return [layer(g, g.node("Flatten", general(g, "Trunc", summed(g), 0.25, 0, 6, 4, rounding_mode="FLOOR")), 8, 3)]


@executed(version=2)
def qonnx_trunc_v2(g: Graph) -> list[str]:
    return [general(g, "Trunc", summed(g), 0.25, 2, 6, 1, 3, rounding_mode="HALF_DOWN", narrow=1)]


@executed()
def qonnx_finn(g: Graph) -> list[str]:
    def thresholds(x: str, rows: Any, **attributes: Any) -> str:
        return general(g, "MultiThreshold", x, rows, out_dtype="FLOAT32", **attributes)

    def signs(*shape: int) -> str:
        return g.constant(g.random.integers(-1, 2, shape))

    x = thresholds(g.input("x", [1, 4, 4, 2]), [[1, 0, -1]], out_scale=2.0, out_bias=-3.0, data_layout="NHWC")
    x = general(g, "Im2Col", x, kernel_size=[3, 3], stride=[1, 1], pad_amount=[1] * 4, input_shape="(1,4,4,2)")
    x = thresholds(g.node("MatMul", x, signs(18, 3)), g.random.integers(-9, 9, (3, 7)), data_layout="NHWC")
    means = general(g, "QuantAvgPool2d", x, kernel=2, stride=2, ibits=3, obits=3, signed=0, data_layout="NHWC")
    x = general(g, "MaxPoolNHWC", x, kernel_shape=[2, 2], strides=[2, 2], pads=[0] * 4)
    bits = thresholds(general(g, "DebugMarker", g.node("Flatten", x), export_debug_name="flat"), [[7]])
    counts = general(g, "XnorPopcountMatMul", bits, g.random.integers(0, 2, (12, 4)))
    return [means, thresholds(counts, g.random.integers(3, 9, (4, 3)), out_scale=-0.3, out_bias=0.1)]


@executed()
def qonnx_floats(g: Graph) -> list[str]:
    def rounded(x: str, *parameters: float, **attributes: Any) -> str:
        usual = {"has_inf": 0, "has_nan": 0, "has_subnormal": 1, "saturation": 1}
        return general(g, "FloatQuant", x, *parameters, **{**usual, **attributes})

    x = g.input("x", [1, 8])
    product = g.node("MatMul", rounded(x, 0.25, 2, 1, 1, 6), rounded(g.weights(8, 3), 0.125, 2, 3, 1, 7.5))
    infinite = rounded(x, 1 / 256, 4, 3, 7, 448, saturation=0, has_inf=1)
    return [product, rounded(x, 0.01, 4, 3, 7, 200, rounding_mode="FLOOR"), infinite]


@executed()
def qonnx_channels_last(g: Graph) -> list[str]:
    x, filters = quant(g, g.input("x", [1, 5, 4, 2]), 0.25, 5), quant(g, g.weights(3, 3, 2, 2), 0.25, 4)
    window = {"kernel_shape": [3, 2], "strides": [1, 1], "dilations": [1, 1], "pads": [1, 0, 1, 0], "group": 1}
    x = g.node("Conv", x, filters, g.weights(3), domain=CHANNELS_LAST, **window)
    x = quant(g, g.batch_norm(x, 3, domain=CHANNELS_LAST, epsilon=1e-5, momentum=0.9), 0.25, 5)
    return [g.node("MaxPool", x, domain=CHANNELS_LAST, kernel_shape=[2, 2], strides=[1, 1], pads=[0] * 4)]


# The executor takes no tensor of widths.
@model("cases")
def qonnx_widths(g: Graph) -> list[str]:
    x = quant(g, g.input("x", [1, 4]), [1, 0.5, 0.25, 2], [3, 2, 1, 0])
    weights = quant(g, g.constant([[9, 0.3], [-9, 0.3], [0.3, 0.3], [1, 1]]), [[1, 0.25]], [[2], [3], [4], [5]])
    return [x, g.node("MatMul", x, weights)]


@model("cases")
def bad_qonnx(g: Graph) -> list[str]:
    x, image = g.input("x", [1, 4]), g.input("image", [1, 40, 40, 1])
    return [
        quant(g, x, 0.5, [2, 2.5, 3, 4], name="half"),
        quant(g, x, 0.5, [2, 3], name="short"),
        quant(g, x, -0.5, 4, name="negative"),
        general(g, "Trunc", x, 1e-30, 0, 8, 1e30, 4, name="apart"),
        general(g, "MultiThreshold", x, [[0], [1]], name="rows"),
        general(g, "FloatQuant", x, 1, 4, 3, 7, 448, saturation=0, name="overflow"),
        general(g, "QuantAvgPool2d", image, kernel=2, stride=2, ibits=4, obits=4, data_layout="NWHC", name="layout"),
        general(g, "Im2Col", image, kernel_size=[40, 40], stride=[1, 1], name="taps"),
        g.node("AveragePool", image, domain=CHANNELS_LAST, kernel_shape=[2, 2], name="average"),
    ]
