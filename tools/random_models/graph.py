"""Builds an ONNX model a node at a time, and evaluates each node so that the next can suit its shape and range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Optional, Union

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

from .dice import Dice, Floats
from .oracle import evaluate, rms

EVENTS = 24
ML = "ai.onnx.ml"


@dataclass(frozen=True, eq=False)
class Value:
    name: str
    # Its first axis counts the events.
    events: NDArray[Any]

    @property
    def shape(self) -> list[int]:
        return list(self.events.shape[1:])

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def magnitude(self) -> float:
        """A power of two, so that the last bits of one machine's arithmetic do not change the model."""
        return float(2.0 ** round(math.log2(max(rms(self.events), 2**-6))))

    def port(self) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(self.name, helper.np_dtype_to_tensor_dtype(self.events.dtype), self.shape)


Operand = Union[Value, onnx.TensorProto, None]


class Graph:
    def __init__(self, dice: Dice, opset: int) -> None:
        self.dice = dice
        self.opset = opset
        self.inputs: list[Value] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def input(self, shape: Sequence[int]) -> Value:
        return self.input_of(self.dice.uniform([EVENTS, *shape], -2, 2))

    def input_of(self, events: NDArray[Any]) -> Value:
        self.inputs.append(Value(f"input{len(self.inputs)}", events))
        return self.inputs[-1]

    def constant(self, values: ArrayLike, dtype: type = np.float32, name: str = "constant") -> onnx.TensorProto:
        self._constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"{name}{len(self._constants)}"))
        return self._constants[-1]

    def integers(self, values: ArrayLike) -> onnx.TensorProto:
        return self.constant(values, np.int64)

    def learnt(self, values: ArrayLike) -> onnx.TensorProto:
        """A constant that `oracle.shaken` may move."""
        return self.constant(values, name="weight")

    def bias(self, shape: Sequence[int]) -> onnx.TensorProto:
        return self.learnt(self.dice.normal(shape, 0.3))

    def gain(self, shape: Sequence[int]) -> onnx.TensorProto:
        return self.learnt(self.dice.uniform(shape, 0.5, 1.5))

    def weights(self, shape: Sequence[int], x: Value, terms: int) -> Floats:
        """Sums of so many products with `x` are near 1 in size. Some layers are pruned."""
        values = self.dice.normal(shape, 1 / (x.magnitude * math.sqrt(terms)))
        if terms > 8 and self.dice.chance(0.1):
            values[self.dice.uniform(shape, 0, 1) < 0.6] = 0
        return values

    def op(self, operator: str, *operands: Operand, **attributes: Any) -> Value:
        return self.node(operator, operands, 1, **attributes)[0]

    def node(
        self, operator: str, operands: Sequence[Operand], results: int, domain: Optional[str] = None, **attributes: Any
    ) -> list[Value]:
        name = f"{operator.lower()}{len(self._nodes)}"
        outputs = [f"{name}_{index}" for index in range(results)]
        inputs = ["" if operand is None else operand.name for operand in operands]
        while not inputs[-1]:
            inputs.pop()
        self._nodes.append(helper.make_node(operator, inputs, outputs, name, None, domain, **attributes))
        values = list(dict.fromkeys(operand for operand in operands if isinstance(operand, Value)) or self.inputs[:1])
        alone = self._model(self._nodes[-1:], values, [helper.make_empty_tensor_value_info(name) for name in outputs])
        return list(map(Value, outputs, evaluate(alone, [value.events for value in values])))

    def undo(self) -> None:
        """Takes the last node out of the model, once it has served to compute something."""
        self._nodes.pop()

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        return self.op("Reshape", x, self.integers(shape))

    def model(self, outputs: Sequence[Value]) -> onnx.ModelProto:
        return self._model(self._nodes, self.inputs, [value.port() for value in outputs])

    def _model(
        self, nodes: Sequence[onnx.NodeProto], inputs: Sequence[Value], outputs: Sequence[onnx.ValueInfoProto]
    ) -> onnx.ModelProto:
        used = {name for node in nodes for name in node.input}
        constants = [constant for constant in self._constants if constant.name in used]
        graph = helper.make_graph(nodes, "random", [value.port() for value in inputs], outputs, constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(ML, 3)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)
