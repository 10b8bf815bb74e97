"""Writes benchmark models as NAME.onnx, with seeded events in NAME_input.csv and NAME_calibration.csv.

NAME_output.csv holds ONNX Runtime's results for the first of those. The rows of a model with a state are one sequence,
and leave the state out.
"""

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray

from .models import ARCHITECTURES, build
from .network import Network

Rows = NDArray[np.float32]
STATE_IN, STATE_OUT = "state_in", "state_out"
EVENTS = 64
# Large events are fewer, so that a file has no more values than this.
MOST_VALUES = 400_000


def evaluate(model: Path, events: Rows) -> Rows:
    """ONNX Runtime's row of results for each row of events."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    shapes = {port.name: [size if isinstance(size, int) else 1 for size in port.shape] for port in session.get_inputs()}
    feeds: dict[str, Any] = {STATE_IN: np.zeros(shapes.pop(STATE_IN), np.float32)} if STATE_IN in shapes else {}
    ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
    rows = []
    for event in events:
        feeds |= {name: part.reshape(shapes[name]) for name, part in zip(shapes, np.split(event, ends[:-1]))}
        results = dict(zip((port.name for port in session.get_outputs()), session.run(None, feeds)))
        if STATE_OUT in results:
            feeds[STATE_IN] = results.pop(STATE_OUT)
        rows.append(np.concatenate([result.ravel() for result in results.values()]))
    return np.array(rows)


def save_rows(path: Path, rows: Rows) -> Path:
    np.savetxt(path, rows, "%.9g", ",")
    return path


def draw_events(network: Network) -> Rows:
    """Normal numbers, but attention gets numbers from -1 to 1, as in the design that it is compared with."""
    columns = sum(tensor.size for tensor in network.inputs if tensor.name != STATE_IN)
    shape = (min(EVENTS, MOST_VALUES // columns), columns)
    is_attention = network.nodes[0].op_type == "Attention"
    return (network.random.uniform(-1, 1, shape) if is_attention else network.random.normal(size=shape)).astype("f")


def beside(model: Path, kind: str) -> Path:
    return model.with_name(f"{model.stem}_{kind}.csv")


def generate(name: str, folder: Path) -> Path:
    network, model = build(name), folder / f"{name}.onnx"
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(network.model(), model)
    events = draw_events(network)
    save_rows(beside(model, "input"), events)
    save_rows(beside(model, "output"), evaluate(model, events))
    save_rows(beside(model, "calibration"), draw_events(network))
    return model


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmark.generate", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all of: {', '.join(ARCHITECTURES)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(ARCHITECTURES):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")
    for name in arguments.names or ARCHITECTURES:
        generate(name, arguments.folder)


if __name__ == "__main__":
    main()
