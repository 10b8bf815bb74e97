"""What the scripts in this folder build their models with. It needs numpy, onnx and onnxruntime.

Weights and events are seeded random numbers. Each `_output.csv` is ONNX Runtime's result for its `_input.csv`, or
that of ONNX's reference evaluator if the opset is newer than ONNX Runtime knows.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

FOLDER = Path(__file__).resolve().parent
EVENTS = 4
RUNTIME_OPSET = 26

Shape = Sequence[int | str | None]


class Graph:
    """A model under construction. Tensors are passed around by name."""

    def __init__(self, path: str, opset: int, dtype: DTypeLike = np.float32) -> None:
        self.path, self.opset, self.dtype = FOLDER / path, opset, np.dtype(dtype)
        self.random = np.random.default_rng(crc32(path.encode()))
        self.proto = helper.make_graph([], self.path.name, [], [])
        self.functions: list[onnx.FunctionProto] = []

    def declare(self, name: str, shape: Shape | None) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(self.dtype), shape)

    def input(self, name: str, shape: Shape) -> str:
        self.proto.input.append(self.declare(name, shape))
        return name

    def constant(self, value: Any, dtype: DTypeLike | None = None) -> str:
        name = f"c{len(self.proto.initializer)}"
        self.proto.initializer.append(numpy_helper.from_array(np.asarray(value, dtype or self.dtype), name))
        return name

    def ints(self, value: int | list[int]) -> str:
        return self.constant(value, np.int64)

    def weights(self, *shape: int) -> str:
        return self.constant(self.random.normal(size=shape) / np.sqrt(shape[0]))

    def positive(self, *shape: int) -> str:
        return self.constant(self.random.uniform(0.5, 2, shape))

    def multi(self, op_type: str, count: int, *inputs: str, name: str | None = None, **attributes: Any) -> list[str]:
        label = f"{op_type.lower()}{len(self.proto.node)}"
        outputs = [f"{label}_{index}" for index in range(count)]
        self.proto.node.append(
            helper.make_node(op_type, inputs, outputs, label if name is None else name, **attributes)
        )
        return outputs

    def node(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        return self.multi(op_type, 1, *inputs, **attributes)[0]

    def dense(self, x: str, inputs: int, outputs: int, name: str | None = None) -> str:
        return self.node("Gemm", x, self.weights(inputs, outputs), self.weights(outputs), name=name)

    def conv(self, x: str, *shape: int, **attributes: Any) -> str:
        filters = self.constant(self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:])))
        return self.node("Conv", x, filters, self.weights(shape[0]), **attributes)

    def batch_norm(self, x: str, *shape: int, **attributes: Any) -> str:
        statistics = [self.weights(*shape), self.weights(*shape), self.weights(*shape), self.positive(*shape)]
        return self.node("BatchNormalization", x, *statistics, **attributes)

    def function(self, name: str, nodes: list[onnx.NodeProto], **defaults: float) -> None:
        """Defines a local function from x to y."""
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("local", 1)]
        given = [helper.make_attribute(key, value) for key, value in defaults.items()]
        self.functions.append(helper.make_function("local", name, ["x"], ["y"], nodes, opsets, attribute_protos=given))

    def save(self, outputs: Sequence[str], recorded: bool) -> None:
        self.proto.output.extend(self.declare(name, None) for name in outputs)
        domains = sorted({node.domain for node in self.proto.node} - {""})
        opsets = [helper.make_opsetid("", self.opset), *(helper.make_opsetid(domain, 1) for domain in domains)]
        model = helper.make_model(
            self.proto, opset_imports=opsets, ir_version=9 if self.functions else 8, functions=self.functions
        )
        self.path.parent.mkdir(exist_ok=True)
        if recorded:
            model = onnx.shape_inference.infer_shapes(model)
            del model.graph.value_info[:]
        self.path.with_suffix(".onnx").write_bytes(model.SerializeToString())
        if recorded:
            self.record()

    def record(self) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        file = str(self.path.with_suffix(".onnx"))
        session: Any = (
            ReferenceEvaluator(file) if self.opset > RUNTIME_OPSET else onnxruntime.InferenceSession(file, options)
        )
        constants = {tensor.name for tensor in self.proto.initializer}
        ports = [port for port in self.proto.input if port.name not in constants]
        shapes = {port.name: [dim.dim_value or 1 for dim in port.type.tensor_type.shape.dim] for port in ports}
        events = [
            {name: self.random.normal(size=shape).round(3).astype(self.dtype) for name, shape in shapes.items()}
            for _ in range(EVENTS)
        ]
        tables = {"input": [list(event.values()) for event in events], "output": [session.run(None, e) for e in events]}
        for kind, rows in tables.items():
            lines = (",".join(str(np.float32(value)) for part in row for value in np.ravel(part)) for row in rows)
            Path(f"{self.path}_{kind}.csv").write_text("".join(f"{line}\n" for line in lines))


Build = Callable[[Graph], Sequence[str]]


def model(folder: str = ".", opset: int = 17, dtype: DTypeLike = np.float32) -> Callable[[Build], None]:
    """Writes the model that a function builds, under the function's name. Those in cases/ get no CSV files."""

    def write(build: Build) -> None:
        graph = Graph(f"{folder}/{build.__name__}", opset, dtype)
        graph.save(build(graph), recorded=folder != "cases")

    return write
