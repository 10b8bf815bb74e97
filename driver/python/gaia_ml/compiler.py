"""Compiles and runs models, with events as NumPy arrays. A keyword such as `max_tiles=4` is the flag of that name."""

from __future__ import annotations

import io
import math
import os
import tempfile
import warnings
from pathlib import Path
from typing import Protocol, Union

import numpy as np
from numpy.typing import ArrayLike

from ._program import CompilerFailure, FlagValue, StrPath, call, report
from .project import Array, Project


class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


Model = Union[StrPath, ModelProto]
# A data file, an array with the events along its first axis, or a tuple with such an array for each input.
Events = Union[StrPath, Array, tuple[Array, ...]]


def _model_file(model: Model, scratch: str) -> StrPath:
    if isinstance(model, (str, os.PathLike)):
        return model
    path = Path(scratch, "model.onnx")
    path.write_bytes(model.SerializeToString())
    return path


def _joined(arrays: tuple[Array, ...], model: StrPath) -> Array:
    """Flat rows hide the arrays' shapes from the program, so those are checked here."""
    file = report("inspect", model, {"stage": "raw"})
    if len(arrays) != len(file["inputs"]):
        raise ValueError(f"the model's inputs are {file['inputs']}, but {len(arrays)} came")
    for name, shape, array in zip(file["inputs"], file["input_shapes"], arrays):
        found, sizes = np.shape(array)[1:], shape or [None] * np.ndim(array)
        is_flat = len(found) <= 1 and (None in sizes[1:] or math.prod(found) == math.prod(it or 1 for it in sizes))
        forms = [sizes] if sizes[0] not in (None, 1) else [sizes, sizes[1:]]
        if not is_flat and not any(
            len(it) == len(found) and all(a in (None, b) for a, b in zip(it, found)) for it in forms
        ):
            raise ValueError(f"input {name!r} takes events of shape {shape}, not an array of {np.shape(array)}")
    return np.hstack([np.reshape(it, (len(it), -1)) for it in arrays])


def _data_file(events: Events | None, model: StrPath, path: Path) -> StrPath | None:
    if events is None or isinstance(events, (str, os.PathLike)):
        return events
    np.save(path, _joined(events, model) if isinstance(events, tuple) else events)
    return path


def compile(
    model: Model,
    output: StrPath,
    *,
    data: Events | None = None,
    calibration_data: Events | None = None,
    **flags: FlagValue,
) -> Project:
    """Writes a model's project, as `gaia_ml compile` does. The compiler's warnings become Python's."""
    with tempfile.TemporaryDirectory() as scratch:
        file = _model_file(model, scratch)
        files = {
            "output": output,
            "data_file": _data_file(data, file, Path(scratch, "data.npy")),
            "calibration_data": _data_file(calibration_data, file, Path(scratch, "calibration.npy")),
        }
        result = report("compile", file, {**files, **flags})
    for diagnostic in result["diagnostics"]:
        if diagnostic["severity"] == "warning":
            warnings.warn(diagnostic["message"], stacklevel=2)
    if result["verification"] and not result["verification"]["passed"]:
        raise CompilerFailure(f"the verification failed: {result['verification']['message']}", stage="verify")
    return Project(output)


def predict(
    model: Model, *inputs: ArrayLike, calibration_data: Events | None = None, **flags: FlagValue
) -> Array | tuple[Array, ...]:
    """What the generated C++ gives, from a project that is not kept."""
    with tempfile.TemporaryDirectory() as scratch:
        project = compile(model, Path(scratch, "project"), data=None, calibration_data=calibration_data, **flags)
        return project.predict(*inputs)


def interpret(model: Model, data: Events, **flags: FlagValue) -> Array:
    """The interpreter's outputs, a flat row for each event, as `gaia_ml run` prints them. It needs no C++ compiler."""
    with tempfile.TemporaryDirectory() as scratch:
        file = _model_file(model, scratch)
        finished = call("run", file, {"data_file": _data_file(data, file, Path(scratch, "data.npy")), **flags})
    if finished.returncode != 0:
        raise CompilerFailure(finished.stderr.strip())
    return np.loadtxt(io.StringIO(finished.stdout), np.float32, delimiter=",", ndmin=2)
