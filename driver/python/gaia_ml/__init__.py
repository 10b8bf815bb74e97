"""GAIA, a compiler from ONNX to the AMD AI Engine."""

from ._program import CompilerFailure
from .analysis import GraphAnalysis, GraphAnalyzer
from .compiler import compile, interpret, predict
from .frontend import ModelGraph, OnnxModelLoader, Operation
from .project import Port, Project, SimulationError

__all__ = [
    "CompilerFailure",
    "GraphAnalysis",
    "GraphAnalyzer",
    "ModelGraph",
    "OnnxModelLoader",
    "Operation",
    "Port",
    "Project",
    "SimulationError",
    "compile",
    "interpret",
    "predict",
]
