"""Plots the modelled latency of one convolution against image size and kernel size.

pip install matplotlib numpy onnx
python tools/plots/convolution.py [path/to/gaia_ml]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from matplotlib import rcParams
from matplotlib.figure import Figure
from onnx import helper, numpy_helper

INPUT_CHANNELS = 2
OUTPUT_CHANNELS = 4
TILES = [1, 4, 16]
IMAGE_SIZES = [8, 12, 16, 24, 32, 48]
KERNEL_SIZES = [1, 3, 5, 7, 9]
FIXED_IMAGE = 24
FIXED_KERNEL = 3


def model(image: int, kernel: int) -> onnx.ModelProto:
    """A channels-last convolution and ReLU, as Keras exports it."""
    weights = np.random.default_rng(0).normal(size=(OUTPUT_CHANNELS, INPUT_CHANNELS, kernel, kernel))
    nodes = [
        helper.make_node("Transpose", ["x"], ["first"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["first", "weights"], ["sums"], name="conv"),
        helper.make_node("Relu", ["sums"], ["rectified"]),
        helper.make_node("Transpose", ["rectified"], ["y"], perm=[0, 2, 3, 1]),
    ]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, image, image, INPUT_CHANNELS])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "conv", [x], [y], [numpy_helper.from_array(weights.astype(np.float32), "weights")])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def latency(program: str, image: int, kernel: int, tiles: int) -> tuple[float, float]:
    """The modelled first output and the time on the wire, in microseconds."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(model(image, kernel), path)
        flags = ["--json", "--stage", "constraints", "--latency-metric", "first-output", "--max-tiles", str(tiles)]
        report = json.loads(subprocess.run([program, "inspect", path, *flags], capture_output=True, check=True).stdout)
    wire = report["latency_estimates"]["io_latency"]["steady_state_ii_us"]
    return report["program_latency"]["first_output_us"], wire


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else "target/release/gaia_ml"
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gaia"})
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = [
        (f"image size, for a {FIXED_KERNEL} x {FIXED_KERNEL} kernel", {n: (n, FIXED_KERNEL) for n in IMAGE_SIZES}),
        (f"kernel size, for a {FIXED_IMAGE} x {FIXED_IMAGE} image", {n: (FIXED_IMAGE, n) for n in KERNEL_SIZES}),
    ]
    for index, (label, points) in enumerate(panels):
        axes = figure.add_subplot(1, len(panels), index + 1)
        sizes = list(points)
        for tiles in TILES:
            first_outputs, wires = zip(*(latency(program, image, kernel, tiles) for image, kernel in points.values()))
            axes.plot(sizes, first_outputs, marker="o", label=f"--max-tiles {tiles}")
        axes.plot(sizes, wires, "k--", label="wire (floor)")
        axes.set(xlabel=label, ylabel="modelled first output (us)", xticks=sizes, ylim=0)
        axes.legend()
    figure.savefig(Path(__file__).with_suffix(".svg"), metadata={"Date": None})


if __name__ == "__main__":
    main()
