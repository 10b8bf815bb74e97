"""Counts of what a graph holds."""

from __future__ import annotations

from dataclasses import dataclass, fields

from .frontend import ModelGraph


@dataclass(frozen=True)
class GraphAnalysis:
    model_name: str
    operation_count: int
    operation_counts: dict[str, int]
    tensor_count: int
    initializer_count: int
    parameter_count: int
    dynamic_tensors: tuple[str, ...]
    branch_tensors: tuple[str, ...]
    merge_operations: tuple[str, ...]


class GraphAnalyzer:
    def __init__(self, graph: ModelGraph) -> None:
        self.graph = graph

    def analyze(self) -> GraphAnalysis:
        values = [self.graph.report[field.name] for field in fields(GraphAnalysis)]
        values = [tuple(value) if isinstance(value, list) else value for value in values]
        return GraphAnalysis(*values)
