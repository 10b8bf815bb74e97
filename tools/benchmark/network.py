"""Builds an ONNX network with seeded weights, and counts the multiply-adds that its layers need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

ML = "ai.onnx.ml"
Pair = tuple[int, int]


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def port(self) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(self.name, TensorProto.FLOAT, self.shape)


class Network:
    def __init__(self, name: str) -> None:
        self.name = name
        self.random = np.random.default_rng(crc32(name.encode()))
        self.opset = 17
        self.multiply_adds = 0
        self.inputs: list[Tensor] = []
        self.outputs: list[Tensor] = []
        self.nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def input(self, *shape: int, name: str = "x") -> Tensor:
        self.inputs.append(Tensor(name, shape))
        return self.inputs[-1]

    def constant(self, values: ArrayLike, dtype: type = np.float32) -> Tensor:
        array: NDArray[Any] = np.asarray(values, dtype)
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return Tensor(self._constants[-1].name, array.shape)

    def normal(self, *shape: int, deviation: float = 0.1) -> Tensor:
        return self.constant(self.random.normal(0, deviation, shape))

    def op(self, operator: str, *operands: Tensor, shape: Sequence[int] = (), name: str = "", **given: Any) -> Tensor:
        """A node of one result, which by default has the shape of the first operand."""
        name = name or f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [operand.name for operand in operands], [name], name, **given))
        return Tensor(name, tuple(shape or operands[0].shape))

    def relu(self, x: Tensor) -> Tensor:
        return self.op("Relu", x)

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return self.op("Reshape", x, self.constant(shape, np.int64), shape=shape)

    def flatten(self, x: Tensor) -> Tensor:
        return self.reshape(x, 1, x.size)

    def transpose(self, x: Tensor, *order: int) -> Tensor:
        return self.op("Transpose", x, shape=[x.shape[axis] for axis in order], perm=order)

    def mean_of_rows(self, x: Tensor) -> Tensor:
        return self.op("ReduceMean", x, shape=(1, x.shape[2]), axes=[1], keepdims=0)

    def product(self, a: Tensor, b: Tensor, is_useful: bool = True) -> Tensor:
        """A product that only selects or sums rows is not useful arithmetic, and is not counted."""
        result = self.op("MatMul", a, b, shape=(*a.shape[:-1], b.shape[-1]))
        self.multiply_adds += is_useful * result.size * a.shape[-1]
        return result

    def dense(self, x: Tensor, width: int, gain: float = 1) -> Tensor:
        weights = self.normal(x.shape[-1], width, deviation=math.sqrt(gain / x.shape[-1]))
        return self.op("Add", self.product(x, weights), self.normal(width))

    def hidden(self, x: Tensor, *widths: int) -> Tensor:
        """Dense layers, each with a ReLU. The gain of 2 keeps the size of the values from layer to layer."""
        for width in widths:
            x = self.relu(self.dense(x, width, gain=2))
        return x

    def classifier(self, x: Tensor, *widths: int) -> Tensor:
        return self.op("Softmax", self.dense(self.hidden(x, *widths[:-1]), widths[-1]))

    def image(self, height: int, width: int, channels: int) -> Tensor:
        """A channels-last input, as Keras and TensorFlow Lite export it."""
        return self.transpose(self.input(1, height, width, channels), 0, 3, 1, 2)

    def conv(
        self, x: Tensor, channels: int, window: Pair, stride: int = 1, same: bool = True, group: int = 1
    ) -> Tensor:
        """With `same`, the image is padded as TensorFlow pads it."""
        sides = list(zip(x.shape[2:], window))
        sizes = [math.ceil(side / stride) if same else (side - taps) // stride + 1 for side, taps in sides]
        missing = [max(0, (size - 1) * stride + taps - side) for size, (side, taps) in zip(sizes, sides)]
        pads = [total // 2 for total in missing] + [total - total // 2 for total in missing]
        terms = x.shape[1] // group * math.prod(window)
        weights = self.normal(channels, x.shape[1] // group, *window, deviation=math.sqrt(2 / terms))
        attributes: dict[str, Any] = {"strides": [stride, stride], "pads": pads, "group": group}
        result = self.op("Conv", x, weights, self.normal(channels), shape=(1, channels, *sizes), **attributes)
        self.multiply_adds += result.size * terms
        return result

    def separable(self, x: Tensor, channels: int, stride: int = 1) -> Tensor:
        depthwise = self.relu(self.conv(x, x.shape[1], (3, 3), stride, group=x.shape[1]))
        return self.relu(self.conv(depthwise, channels, (1, 1)))

    def pool(self, operator: str, x: Tensor, window: Sequence[int]) -> Tensor:
        sizes = [side // taps for side, taps in zip(x.shape[2:], window)]
        return self.op(operator, x, shape=(*x.shape[:2], *sizes), kernel_shape=window, strides=window)

    def mean_of_pixels(self, x: Tensor) -> Tensor:
        return self.flatten(self.pool("AveragePool", x, x.shape[2:]))

    def layer_norm(self, x: Tensor) -> Tensor:
        scale = self.constant(self.random.uniform(0.8, 1.2, x.shape[-1]))
        return self.op("LayerNormalization", x, scale, self.normal(x.shape[-1]))

    def model(self) -> onnx.ModelProto:
        inputs, outputs = ([tensor.port() for tensor in side] for side in (self.inputs, self.outputs))
        graph = helper.make_graph(self.nodes, self.name, inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(ML, 3)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        onnx.checker.check_model(model, full_check=True)
        return model
