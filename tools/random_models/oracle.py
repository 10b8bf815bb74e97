"""What a model should give, according to ONNX Runtime, and how far a result may be from that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Union

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import numpy_helper

from .dice import Dice, Floats

# The share by which `compile --verify` and the corpus let floats differ.
FLOAT_SHARE = 1e-4


@dataclass(frozen=True)
class Tolerance:
    # One for all columns, or one for each.
    absolute: Union[float, NDArray[Any]]
    relative: float

    @staticmethod
    def around(expected: Floats, allowance: float = 0) -> "Tolerance":
        return Tolerance(FLOAT_SHARE * rms(expected) + allowance, FLOAT_SHARE)

    @staticmethod
    def by_column(expected: Floats) -> "Tolerance":
        """Each column is judged by its own usual size, which neither another column nor a few large values raise."""
        sizes = [np.median(np.abs(column[column != 0])) if column.any() else 0 for column in expected.T]
        return Tolerance(FLOAT_SHARE * np.array(sizes, np.float32), FLOAT_SHARE)

    def exceeded(self, got: Floats, want: Floats) -> NDArray[np.bool_]:
        close = np.isclose(got.astype(np.float64), want, self.relative, self.absolute, equal_nan=True)
        return np.asarray(~close)


def rms(values: NDArray[Any]) -> float:
    finite = values[np.isfinite(values)].astype(np.float64)
    return float(np.sqrt(np.mean(finite**2))) if finite.size else 0.0


def evaluate(model: onnx.ModelProto, inputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """The first axis of each input and output counts the events."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    names = [port.name for port in model.graph.input]
    events = [session.run(None, dict(zip(names, map(np.asarray, event)))) for event in zip(*inputs)]
    return [np.stack(output) for output in zip(*events)]


def as_rows(tensors: Sequence[NDArray[Any]]) -> Floats:
    return np.concatenate([tensor.reshape(len(tensor), -1).astype(np.float32) for tensor in tensors], axis=1)


def shaken(model: onnx.ModelProto, inputs: Sequence[Floats], dice: Dice, share: float) -> Floats:
    """The output rows once each input and each learnt number has moved by about this share of itself."""

    def shake(values: NDArray[Any]) -> NDArray[Any]:
        if values.dtype.kind == "i":
            return values
        return np.asarray(values * (1 + dice.normal(values.shape, share)), np.float32)

    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for tensor in copy.graph.initializer:
        if tensor.name.startswith("weight"):
            tensor.CopyFrom(numpy_helper.from_array(shake(numpy_helper.to_array(tensor)), tensor.name))
    return as_rows(evaluate(copy, [shake(values) for values in inputs]))
