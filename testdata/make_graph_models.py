"""Writes the models for TopK, gathers and scatters."""

import numpy as np
from builder import Graph, model
from onnx import TensorProto


def whole(g: Graph, x: str) -> str:
    """Indices from -2 to 1, with many repeats."""
    return g.node("Cast", g.node("Clip", g.node("Floor", x), g.constant(-2), g.constant(1)), to=TensorProto.INT64)


@model("operators", opset=18)
def top_k(g: Graph) -> list[str]:
    x = g.node("Round", g.input("x", [3, 17]))
    results = [
        *g.multi("TopK", 2, x, g.ints([5]), name="ranks"),
        *g.multi("TopK", 2, x, g.ints([2]), largest=0, name="rounds"),
        *g.multi("TopK", 2, x, g.ints([3]), axis=0, largest=0),
    ]
    return [g.node("Cast", result, to=TensorProto.FLOAT) for result in results]


@model("operators", opset=18)
def gathers(g: Graph) -> list[str]:
    x, at = g.input("x", [2, 3, 4]), whole(g, g.input("at", [2, 2, 2]))
    return [
        g.node("Gather", x, at, axis=1, name="entries"),
        g.node("Gather", x, g.node("Reshape", at, g.ints([-1])), axis=-1, name="last"),
        g.node("GatherElements", x, at, axis=2, name="elements"),
        g.node("GatherND", x, at, name="slices"),
        g.node("GatherND", x, at, batch_dims=1, name="batches"),
    ]


@model("operators", opset=18)
def scatters(g: Graph) -> list[str]:
    x, updates, at = g.input("x", [3, 2]), g.input("updates", [4, 2]), whole(g, g.input("at", [4, 1]))
    repeated, fixed = g.node("Expand", at, g.ints([4, 2])), g.constant([[2], [0], [-1], [2]], np.int64)
    column = g.node("Slice", updates, g.ints([0]), g.ints([1]), g.ints([1]))
    results = [g.node("ScatterElements", x, at, column, reduction="add", name="narrow")]
    for kind in ["none", "add", "mul", "max", "min"]:
        results.append(g.node("ScatterElements", x, repeated, updates, reduction=kind, name=f"computed {kind}"))
        results.append(g.node("ScatterND", x, fixed, updates, reduction=kind, name=f"constant {kind}"))
    pairs, values = g.node("Concat", at, at, axis=1), g.node("Reshape", column, g.ints([4]))
    return [*results, g.node("ScatterND", x, pairs, values, reduction="add", name="pairs")]


@model("cases", opset=29)
def odd_values(g: Graph) -> list[str]:
    x, at = g.input("x", [5]), g.node("Cast", g.input("at", [5]), to=TensorProto.INT64)
    fixed, data = g.ints([0, 1, 2, -1, 4]), g.constant([1, 1, 1, 1, 1, 1])
    return [
        *g.multi("TopK", 2, x, g.ints([3])),
        g.multi("TopK", 2, g.node("Tile", x, g.ints([5])), g.ints([3]), largest=0)[1],
        g.node("Gather", x, at),
        *(g.node("ScatterElements", data, indices, x, reduction="mean") for indices in [at, fixed]),
    ]


@model("cases", opset=29)
def bad_graphs(g: Graph) -> list[str]:
    x, long = g.input("x", [2, 3]), g.input("long", [600])
    at, vast = whole(g, x), g.node("Expand", g.input("one", [1]), g.ints([1 << 23]))
    return [
        *g.multi("TopK", 2, x, g.ints([4]), name="many"),
        *g.multi("TopK", 2, long, g.ints([17]), name="sort"),
        *g.multi("TopK", 2, x, at, name="moving"),
        *g.multi("TopK", 2, x, g.ints([1]), stable=1, name="stable"),
        g.node("Gather", vast, at, name="vast"),
        g.node("GatherElements", long, at, name="rank"),
        g.node("GatherND", x, g.constant(np.zeros([2, 0]), np.int64), name="empty"),
        g.node("ScatterND", x, g.ints([2]), g.weights(3), name="outside"),
        g.node("ScatterElements", x, at, long, name="updates"),
        g.node("ScatterElements", x, at, x, reduction="median", name="median"),
        g.node("ScatterElements", at, at, at, reduction="mean", name="floor"),
    ]
