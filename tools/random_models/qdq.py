"""Models that carry their own quantisers, as ONNX Runtime's static and dynamic quantisation writes them."""

import math

import numpy as np
from onnx import TensorProto, helper

from . import dense, images
from .graph import Graph, Operand, Value
from .oracle import FLOAT_SHARE

INT4: type = helper.tensor_dtype_to_np_dtype(TensorProto.INT4).type


class Quantiser:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.storage: type = graph.dice.pick([np.int8, np.uint8] * 2 + ([np.int16] if graph.opset >= 21 else []))
        self.symmetric = self.storage is not np.uint8 and graph.dice.chance(0.4)
        self.per_channel = graph.dice.chance(0.5)
        self.four_bits = graph.opset >= 21 and graph.dice.chance(0.25)
        self.steps: dict[Value, float] = {}

    def activation(self, x: Value) -> Value:
        graph, limits = self.graph, np.iinfo(self.storage)
        low, high = min(float(x.events.min()), 0), max(float(x.events.max()), 0.01)
        if self.symmetric:
            low, high = min(low, -high), max(high, -low)
        # Few digits of the range count, so that every machine makes the same model.
        step = float(f"{(high - low) / (limits.max - limits.min):.1e}") * graph.dice.real(0.9, 1.2)
        zero = 0 if self.symmetric else min(limits.max, limits.min + round(-low / step))
        grid = graph.learnt(step), graph.constant(zero, self.storage)
        y = graph.op("DequantizeLinear", graph.op("QuantizeLinear", x, *grid), *grid)
        self.steps[y] = step
        return y

    def parameters(self, x: Value, shape: list[int]) -> list[Operand]:
        """The weights and the bias of a layer on `x`. The first axis counts its outputs."""
        graph = self.graph
        weights = graph.weights(shape, x, math.prod(shape[1:])).reshape(shape[0], -1)
        most, storage = (7, INT4) if self.four_bits else (127, np.int8)
        steps = np.maximum(np.abs(weights).max(axis=1 if self.per_channel else None), 1e-3) / most
        stored = graph.constant(np.round(weights / steps.reshape(-1, 1)).reshape(shape), storage)
        sum_steps = steps * np.float32(self.steps[x])
        bias = graph.constant(np.round(graph.dice.normal(shape[:1], 0.3) / sum_steps).clip(-2e9, 2e9), np.int32)
        return [
            graph.op("DequantizeLinear", stored, graph.learnt(steps), axis=0),
            graph.op("DequantizeLinear", bias, graph.learnt(sum_steps), axis=0),
        ]

    def activated(self, x: Value) -> Value:
        name = self.graph.dice.pick(["", "Relu", "Relu", "Relu", "Sigmoid", "Tanh", "LeakyRelu"])
        if name == "Relu":
            return self.activation(self.graph.op(name, x))
        return self.activation(self.graph.op(name, self.activation(x))) if name else self.activation(x)

    def linear(self, x: Value, outputs: int) -> Value:
        return self.activated(self.graph.op("Gemm", x, *self.parameters(x, [outputs, x.shape[1]]), transB=1))

    def conv(self, x: Value) -> Value:
        dice = self.graph.dice
        (groups, outputs), window = images.filters(dice, x), images.window(dice, x, dilated=True)
        parameters = self.parameters(x, [outputs, x.shape[1] // groups, *window["kernel_shape"]])
        y = self.activated(self.graph.op("Conv", x, *parameters, group=groups, **window))
        return self.activation(images.pool(self.graph, y)) if dice.chance(0.3) else y

    def block(self, x: Value) -> Value:
        graph, join = self.graph, self.graph.dice.pick(["", "", "", "Add", "Mul", "Concat"])
        if join == "Concat":
            return self.activation(graph.op(join, x, self.linear(x, dense.width(graph)), axis=1))
        if join:
            return self.activation(graph.op(join, x, self.linear(x, x.shape[1])))
        return self.linear(x, dense.width(graph))


def dynamic_layer(graph: Graph, x: Value) -> Value:
    """The weights are unsigned too, since ONNX Runtime's mixed products saturate on some processors."""
    dice = graph.dice
    if x.rank > 2:
        (groups, outputs), window = images.filters(dice, x), images.window(dice, x, dilated=True)
        name, shape = "ConvInteger", [outputs, x.shape[1] // groups, *window["kernel_shape"]]
        attributes, terms = {"group": groups, **window}, math.prod(shape[1:])
    else:
        name, shape, attributes, terms = "MatMulInteger", [x.shape[1], dense.width(graph)], {}, x.shape[1]
    weights, zero = graph.weights(shape, x, terms), dice.pick([128, dice.between(64, 192)])
    step = max(float(np.abs(weights).max()), 1e-3) / 127
    stored = graph.constant((np.round(weights / step) + zero).clip(0, 255), np.uint8)
    integers, scale, zero_point = graph.node("DynamicQuantizeLinear", [x], 3)
    sums = graph.op(name, integers, stored, zero_point, graph.constant(zero, np.uint8), **attributes)
    return graph.op("Mul", graph.op("Cast", sums, to=TensorProto.FLOAT), graph.op("Mul", scale, graph.learnt(step)))


def dynamic_network(graph: Graph) -> tuple[Value, float]:
    dice = graph.dice
    x = images.image(graph)[0] if dice.chance(0.4) else graph.input([dice.pick([1, 3]), dense.width(graph)])
    x = dynamic_layer(graph, x)
    if dice.chance(0.5):
        x = dynamic_layer(graph, graph.op("Relu", x))
    # The result is not rounded, so it is held to what floats are.
    return x, FLOAT_SHARE * x.magnitude


def network(graph: Graph) -> tuple[Value, float]:
    """The output, and the step of its quantiser."""
    dice, quantiser = graph.dice, Quantiser(graph)
    if dice.chance(0.15):
        return dynamic_network(graph)
    if dice.chance(0.5):
        x = quantiser.activation(images.image(graph)[0])
        for _ in range(dice.between(1, 2)):
            x = quantiser.conv(x)
        if x.size > images.ROOM // 4 or dice.chance(0.4):
            return x, quantiser.steps[x]
        x = quantiser.activation(graph.op("Flatten", x))
    else:
        x = quantiser.activation(graph.input([dice.pick([1, 1, 1, 3]), dense.width(graph)]))
        for _ in range(dice.between(0, 2)):
            x = quantiser.block(x)
    x = quantiser.linear(x, dice.size(1, 20))
    if x.shape[1] > 1 and dice.chance(0.25):
        x = quantiser.activation(graph.op("Softmax", x))
    return x, quantiser.steps[x]
