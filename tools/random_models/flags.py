"""Random flags of `gaia_ml compile`."""

from typing import Optional

import onnx

from .dice import Dice

# For each flag, how likely it is and its values.
Chances = dict[str, tuple[float, list[object]]]

# The files that `layer_configs` fills.
PRECISIONS, PINS = "precisions.json", "pins.json"

DENSE = ["output_stationary", "stream_outer_product", "mmul", "mmul_direct", "vector_dot", "scalar"]
CONV = ["spatial_oc_vector", "stream_vector", "sliding_mac", "line_buffer", "vector_dot", "direct"]
DEPTHWISE = ["multiplier_vector", "sliding_mac", "line_buffer", "vector_dot", "direct"]
FOREST = ["tree_lanes", "tree_traversal", "quickscorer", "quickscorer_prefix"]


def roll(dice: Dice, chances: Chances) -> list[str]:
    return [f"--{name}={dice.pick(values)}" for name, (chance, values) in chances.items() if dice.chance(chance)]


def ordinary(dice: Dice) -> list[str]:
    """Goals and ports. They leave every choice to the search, so a refusal is worth a look."""
    objective = dice.pick(["auto"] * 7 + ["latency", "throughput", "compact"])
    chances: Chances = {
        "schedule-objective": (objective != "auto", [objective]),
        "latency-metric": (0 if objective == "throughput" else 0.6, ["first-output", "interval", "burst", "balanced"]),
        "search-effort": (1, [0, 0.02, 0.02, 0.02, 0.03, 0.05, 0.05, 0.1, 0.1, 0.3]),
        "max-tiles": (0.6, [6, 8, 12, 16, 32]),
        "target": (0.3, ["xcvc1902", "xcvp2802"]),
        "plio-bits": (0.5, [32, 64, 128, 128]),
        "plio-frequency-mhz": (0.15, [100, 250, 500, 625]),
        "max-plios": (0.3, [8, 10, 16]),
        "interface": (0.25, ["auto", "auto", "stream"]),
        "io-vectorization": (0.2, ["padded", "auto"]),
        "vector-lanes": (0.1, [1, 2, 4, 4]),
        "preferred-ii-us": (0.05, [0.1, 1, 10]),
    }
    return roll(dice, chances)


def choices(graph: onnx.GraphProto) -> tuple[list[str], list[str]]:
    """The strategies and the splits that may suit a graph."""
    strategies, splits = [], []
    for node in graph.node:
        if node.op_type in ("Gemm", "MatMul", "LSTM", "GRU", "RNN", "Attention"):
            strategies += DENSE
            splits += ["output_split", "reduction_split"] * 3 + ["batch_split"]
        elif node.op_type in ("Conv", "ConvTranspose"):
            is_grouped = any(attribute.name == "group" and attribute.i > 1 for attribute in node.attribute)
            strategies += [f"depthwise_conv2d_{s}" for s in DEPTHWISE] if is_grouped else [f"conv2d_{s}" for s in CONV]
            splits += ["spatial_split", "output_split", "spatial_output_split", "reduction_split", "channel_unroll"]
        elif node.op_type.startswith("TreeEnsemble"):
            return FOREST, ["forest_split"]
    return [*strategies, "vector", "line_buffer"], splits


def forcing(dice: Dice, graph: onnx.GraphProto) -> list[str]:
    """Tight budgets and forced choices, which may be refused with a reason. They come last, and so win."""
    strategies, splits = choices(graph)
    chances: Chances = {
        "schedule-implementation": (0.2, [*strategies]),
        "interface": (0.1, ["window"]),
        "memory-limit-bytes": (0.06, [8192, 16384]),
        "layer-config": (0.25, [PINS]),
        "max-tiles": (0.2, [1, 2, 3, 4]),
    }
    if splits and dice.chance(0.25):
        chances |= {"multi-tile": (0.8, [*splits]), "max-tiles": (1, [64]), "tile-output": (0.3, [3, 5, 8, 16])}
        chances |= {"tile-input": (0.1, [3, 7, 16]), "tile-batch": (0.1, [1, 2, 3])}
    elif dice.chance(0.04):
        chances |= {"max-tiles": (1, [64]), "exact-tiles": (1, [2, 3, 5])}
    return roll(dice, chances)


def layer_configs(dice: Dice, graph: onnx.GraphProto, precision: Optional[str]) -> dict[str, object]:
    """Wider precisions for some layers, without and with choices for the graph that a short search seldom makes."""
    types = ["int8", "int16", "int32", "float32"]
    layers = {}
    if precision and dice.chance(0.3):
        kinds = ("Gemm", "Conv", "RNN", "GRU", "LSTM")
        named = [node.name for node in graph.node if node.op_type in kinds and dice.chance(0.5)]
        layers = {name: {"precision": dice.pick(types[types.index(precision) + 1 :])} for name in named}
    switches = ["cascades", "hold_results", "recycle", "skip_masked", "branch_sums", "hand_on", "in_step"]
    values: dict[str, list[object]] = {
        "replicas": [1, 2, 3],
        "unroll": [0, 100],
        "dealers": [0, 1, 2],
        **{s: [False, True] for s in switches},
    }
    pins = {key: dice.pick(values[key]) for key in dice.some(list(values))}
    return {PRECISIONS: {"layers": layers}, PINS: {"layers": layers, "graph": pins}}
