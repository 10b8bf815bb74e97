"""Writes a seeded random forest as PATH.onnx, events as PATH_input.csv, and ONNX Runtime's results as PATH_output.csv.

It needs numpy, onnx and onnxruntime.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import TensorProto, helper

ML = "ai.onnx.ml"

Events = NDArray[np.float32]
Lists = dict[str, list[Any]]
Votes = Callable[[int], dict[int, float]]


def grow(
    random: np.random.Generator,
    features: int,
    depth: int,
    trees: int,
    votes: Votes,
    prefix: str = "target",
    modes: Sequence[str] = ("LEQ",),
    oblivious: bool = False,
) -> Lists:
    """The attributes of full trees. `votes` gives a leaf of a tree its value for each target."""
    lists: Lists = defaultdict(list)

    def test() -> dict[str, Any]:
        mode = modes[int(random.integers(len(modes)))]
        return {
            "modes": f"BRANCH_{mode}",
            "featureids": int(random.integers(features)),
            "values": float(np.float32(random.normal())),
            # ONNX Runtime lets NaN pass BRANCH_NEQ whatever the flag says.
            "missing_value_tracks_true": int(mode == "NEQ" or random.integers(2)),
        }

    for tree in range(trees):
        levels = [test() for _ in range(depth)]
        for node in range(2 ** (depth + 1) - 1):
            level = (node + 1).bit_length() - 1
            if level < depth:
                fields = levels[level] if oblivious else test()
                fields |= {"truenodeids": 2 * node + 1, "falsenodeids": 2 * node + 2}
            else:
                fields = {"modes": "LEAF", "featureids": 0, "values": 0.0, "missing_value_tracks_true": 0}
                fields |= {"truenodeids": 0, "falsenodeids": 0}
                for target, weight in votes(tree).items():
                    for name, value in {"treeids": tree, "nodeids": node, "ids": target, "weights": weight}.items():
                        lists[f"{prefix}_{name}"].append(value)
            for name, value in (fields | {"treeids": tree, "nodeids": node}).items():
                lists[f"nodes_{name}"].append(value)
    return dict(lists)


def events_for(random: np.random.Generator, forests: Sequence[Lists], features: int, count: int) -> Events:
    """Normal numbers. In every second event each feature is one of its thresholds, or a neighbouring float."""
    thresholds = defaultdict(list)
    for lists in forests:
        for mode, feature, value in zip(lists["nodes_modes"], lists["nodes_featureids"], lists["nodes_values"]):
            if mode != "LEAF":
                thresholds[feature].append(value)
    events = random.normal(size=(count, features)).astype(np.float32)
    for feature, values in thresholds.items():
        picked = random.choice(values, count // 2).astype(np.float32)
        events[1::2, feature] = np.nextafter(picked, picked + random.integers(-1, 2, count // 2).astype(np.float32))
    return events


def save(
    path: Path,
    nodes: Sequence[onnx.NodeProto],
    outputs: Sequence[str],
    features: int,
    constants: Sequence[onnx.TensorProto] = (),
    ml_opset: int = 3,
) -> None:
    """Writes a model whose input is called x."""
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", features])
    graph = helper.make_graph(nodes, path.name, [x], list(map(helper.make_empty_tensor_value_info, outputs)), constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(ML, ml_opset)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Path(f"{path}.onnx").write_bytes(model.SerializeToString())


def record(path: Path, events: Events) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(f"{path}.onnx", options)

    def flat(output: Any) -> Any:
        return list(output[0].values()) if isinstance(output, list) else output.ravel()

    results = [np.concatenate([flat(output) for output in session.run(None, {"x": row[None]})]) for row in events]
    for kind, rows in (("input", list(events)), ("output", results)):
        lines = (",".join(str(np.float32(value)) for value in row) for row in rows)
        Path(f"{path}_{kind}.csv").write_text("".join(f"{line}\n" for line in lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("path", type=Path, metavar="PATH")
    sizes = {"features": 16, "depth": 5, "trees": 8, "events": 64}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="at least 1")
    parser.add_argument("--seed", type=int, default=0, help="of the trees and the events")
    parser.add_argument("--oblivious", action="store_true", help="give all nodes of a level one test")
    args = parser.parse_args()
    if any(getattr(args, name) < 1 for name in sizes) or args.seed < 0:
        parser.error("every size must be at least 1, and the seed at least 0")

    random = np.random.default_rng(args.seed)
    scale = args.trees**-0.5
    lists = grow(
        random, args.features, args.depth, args.trees, lambda _: {0: random.normal(0, scale)}, oblivious=args.oblivious
    )
    node = helper.make_node("TreeEnsembleRegressor", ["x"], ["y"], "forest", None, ML, None, n_targets=1, **lists)
    save(args.path, [node], ["y"], args.features)
    record(args.path, events_for(random, [lists], args.features, args.events))


if __name__ == "__main__":
    main()
