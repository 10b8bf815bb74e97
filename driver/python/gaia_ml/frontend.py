"""The graph of an ONNX file, as it is written there."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._program import StrPath, report


@dataclass(frozen=True)
class Operation:
    id: str
    name: str
    op_type: str
    domain: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any]


@dataclass(frozen=True)
class ModelGraph:
    name: str
    source: Path
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    opsets: Mapping[str, int]
    operations: tuple[Operation, ...]
    # All that `gaia_ml inspect --stage raw --json` prints.
    report: Mapping[str, Any] = field(repr=False)


class OnnxModelLoader:
    """Reads a model, whether or not its operators are supported."""

    def __init__(self, path: StrPath, *, input_shape: Sequence[int] | None = None) -> None:
        self.path = Path(path)
        self.input_shape = None if input_shape is None else tuple(input_shape)

    def load(self) -> ModelGraph:
        raw = report("inspect", self.path, {"stage": "raw", "input_shape": self.input_shape})
        return ModelGraph(
            name=raw["model_name"],
            source=self.path,
            inputs=tuple(raw["inputs"]),
            outputs=tuple(raw["outputs"]),
            opsets=raw["opsets"],
            operations=tuple(map(_operation, raw["operations"])),
            report=raw,
        )


def _operation(node: Mapping[str, Any]) -> Operation:
    inputs, outputs = tuple(node["inputs"]), tuple(node["outputs"])
    return Operation(node["id"], node["name"], node["type"], node["domain"], inputs, outputs, node["attributes"])
