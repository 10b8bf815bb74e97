"""Runs a GAIA project on this machine: its C++ on the host emulation, and the host's parts on ONNX Runtime.

This file stands alone, since a project with parts for the host carries it as host/run.py.
"""

from __future__ import annotations

import argparse
import contextlib
import csv
import functools
import json
import math
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

PLACEMENT_FORMAT = 1

Array = NDArray[Any]
# The tensors of one event, by name.
Event = dict[str, Array]


class SimulationError(RuntimeError):
    """The project's C++ did not build, refused an input, or did not run to its end."""


@dataclass(frozen=True)
class Port:
    """An input or output, with its shape in one event."""

    name: str
    shape: tuple[int, ...]
    dtype: str

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def tensor(self, values: Array) -> Array:
        if values.size != self.size:
            raise ValueError(f"{self.name!r} has the shape {values.shape}, but was compiled as {self.shape}")
        if self.dtype == "string":
            return values.reshape(self.shape).astype(object)
        if "int" in self.dtype and values.dtype.kind == "f" and (values != np.trunc(values)).any():
            raise ValueError(f"{self.name!r} is {self.dtype}, but not all its values are whole numbers")
        with np.errstate(over="ignore", invalid="ignore"):
            cast = values.reshape(self.shape).astype(self.dtype)
        is_lost = (
            cast.ravel() != values.ravel() if "int" in self.dtype else np.isinf(cast.ravel()) > np.isinf(values.ravel())
        )
        if is_lost.any():
            raise ValueError(f"{self.name!r} is {self.dtype}, which cannot hold {values.ravel()[is_lost][0]}")
        return cast

    def events(self, given: ArrayLike) -> list[Array]:
        values = np.asarray(given)
        rest = values.shape[1:]
        is_batched = bool(self.shape) and rest == self.shape[1:] and values.size % self.size == 0
        if not (is_batched or rest in (self.shape, (self.size,)) or values.shape in (self.shape[1:], (self.size,))):
            raise ValueError(f"input {self.name!r} takes events of shape {self.shape}, not an array of {values.shape}")
        return [self.tensor(row) for row in values.reshape(-1, self.size)]


def _ports(entries: Sequence[Mapping[str, Any]], usual: str = "float32") -> list[Port]:
    return [Port(entry["name"], tuple(entry["shape"] or ()), entry.get("dtype") or usual) for entry in entries]


def _row(event: Event, ports: Sequence[Port]) -> Array:
    return np.concatenate([port.tensor(event[port.name]).astype(np.float64).ravel() for port in ports])


def _event(row: Array, ports: Sequence[Port]) -> Event:
    ends = np.cumsum([port.size for port in ports])
    if row.size != ends[-1]:
        raise ValueError(f"a row has {row.size} values, but an event has {ends[-1]}")
    return {port.name: port.tensor(values) for port, values in zip(ports, np.split(row, ends[:-1]))}


def _as_array(result: Any) -> Array:
    """ZipMap gives a dictionary of scores for each row."""
    if isinstance(result, list) and all(isinstance(scores, dict) for scores in result):
        return np.array([list(scores.values()) for scores in result], np.float32)
    return np.asarray(result)


class Project:
    """A directory that `gaia_ml compile` has written."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).resolve()
        self.manifest: dict[str, Any] = json.loads((self.path / "manifest.json").read_text(encoding="utf-8"))
        self._placement: dict[str, Any] = self.manifest.get("placement", {})
        if self._placement.get("format", PLACEMENT_FORMAT) != PLACEMENT_FORMAT:
            raise ValueError(f"{self.path} has a placement of another format than {PLACEMENT_FORMAT}")
        whole = self._placement or self.manifest.get("signature")
        if not whole:
            raise ValueError(f"the manifest in {self.path} has no signature; write it with `gaia_ml compile`")
        array = self._placement.get("array", whole)
        # The emulation gets every digit of an input, so that it can refuse one that float32 would spoil.
        self.inputs, self.outputs = _ports(whole["inputs"], "float64"), _ports(whole["outputs"])
        self._array_inputs, self._array_outputs = _ports(array["inputs"], "float64"), _ports(array["outputs"])

    def predict(self, *inputs: ArrayLike) -> Array | tuple[Array, ...]:
        """As `run`, with the inputs in the model's order. It gives the output, or a tuple if there are several."""
        if len(inputs) != len(self.inputs):
            raise ValueError(f"the model's inputs are {[port.name for port in self.inputs]}, but {len(inputs)} came")
        results = self.run({port.name: values for port, values in zip(self.inputs, inputs)})
        outputs = tuple(results[port.name] for port in self.outputs)
        return outputs[0] if len(outputs) == 1 else outputs

    def run(self, inputs: Mapping[str, ArrayLike]) -> dict[str, Array]:
        """The model's outputs, by name. The events lie along the first axis of every array."""
        if set(inputs) != {port.name for port in self.inputs}:
            raise ValueError(f"the model's inputs are {[port.name for port in self.inputs]}, not {list(inputs)}")
        columns = {port.name: port.events(inputs[port.name]) for port in self.inputs}
        counts = {name: len(column) for name, column in columns.items()}
        if len(set(counts.values())) > 1 or 0 in counts.values():
            raise ValueError(f"each input needs the same number of events, at least one, but they have {counts}")
        events = self._complete([dict(zip(columns, tensors)) for tensors in zip(*columns.values())])
        batches = {(1,), self.inputs[0].shape[:-1][:1]} - {()}
        results = {}
        for port in self.outputs:
            tensors = [event[port.name] for event in events]
            results[port.name] = np.concatenate(tensors) if tensors[0].shape[:1] in batches else np.stack(tensors)
        return results

    def _complete(self, events: Sequence[Event]) -> list[Event]:
        """Each event with the results of all three parts."""
        started = [self._on_host("before", event) for event in events]
        rows = self._simulate(np.stack([_row(event, self._array_inputs) for event in started]))
        return [
            self._on_host("after", {**event, **_event(row, self._array_outputs)}) for event, row in zip(started, rows)
        ]

    def _on_host(self, part: str, event: Event) -> Event:
        if not self._placement.get(part):
            return event
        inputs, outputs = ([port["name"] for port in self._placement[part][key]] for key in ("inputs", "outputs"))
        results = self._sessions[part].run(outputs, {name: event[name] for name in inputs})
        return {**event, **dict(zip(outputs, map(_as_array, results)))}

    @functools.cached_property
    def _sessions(self) -> dict[str, Any]:
        import onnxruntime  # type: ignore[import-untyped, import-not-found, unused-ignore]

        files = {part: self._placement[part]["file"] for part in ("before", "after") if self._placement[part]}
        cpu = ["CPUExecutionProvider"]
        return {
            part: onnxruntime.InferenceSession(str(self.path / file), providers=cpu) for part, file in files.items()
        }

    def _simulate(self, rows: Array) -> Array:
        with self._locked(), tempfile.NamedTemporaryFile("w", dir=self.path, prefix="rows_", suffix=".csv") as file:
            np.savetxt(file, rows, fmt="%.17g", delimiter=",")
            file.flush()
            command = ["make", "hostsim", f"INPUT={Path(file.name).name}"]
            environment = {**os.environ, "MAKEFLAGS": ""}
            made = subprocess.run(command, cwd=self.path, env=environment, capture_output=True, text=True)
            if made.returncode != 0:
                raise SimulationError(f"make hostsim failed in {self.path}:\n{made.stderr}")
            counters = json.loads((self.path / "hostsim_output" / "counters.json").read_text(encoding="utf-8"))
            if saturated := counters.get("saturated_inputs"):
                warnings.warn(f"{saturated} of {rows.size} input values saturate", stacklevel=5)
            return np.loadtxt(self.path / "hostsim_output" / "output.csv", np.float32, delimiter=",", ndmin=2)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Runs of one project share its output files, so they take turns."""
        import fcntl

        directory = os.open(self.path, os.O_RDONLY)
        try:
            # Some network file systems have no locks.
            with contextlib.suppress(OSError):
                fcntl.flock(directory, fcntl.LOCK_EX)
            yield
        finally:
            os.close(directory)


def _read_rows(path: str, ports: Sequence[Port]) -> Iterator[Array]:
    if path.endswith(".npy"):
        array = np.load(path, mmap_mode="r")
        if array.ndim > 2 and (len(ports) > 1 or array.shape[1:] not in (ports[0].shape, ports[0].shape[1:])):
            raise ValueError(f"{path} has the shape {array.shape}; give flat rows, or the shape of the only input")
        yield from (row.ravel() for row in array)
        return
    with open(path, encoding="utf-8-sig") as file:
        yield from (np.array(line.split(","), np.float64) for line in file if line.strip())


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the whole model's outputs, a row for each event.")
    parser.add_argument("rows", help="the model's inputs, an event a row: plain CSV with no header, or .npy")
    parser.add_argument("--array-inputs", action="store_true", help="print the rows that the array gets instead")
    flags = parser.parse_args()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    try:
        project = Project(Path(__file__).resolve().parent.parent)
        events = (_event(row, project.inputs) for row in _read_rows(flags.rows, project.inputs))
        if flags.array_inputs:
            writer.writerows(_row(project._on_host("before", event), project._array_inputs) for event in events)
            return
        for event in project._complete(list(events)):
            tensors = (event[port.name] for port in project.outputs)
            writer.writerow(cell for it in tensors for cell in (it.astype(int) if it.dtype == bool else it).flat)
    except (OSError, ValueError, ImportError, SimulationError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
