"""Writes ranges/: models whose inputs or outputs differ much in size.

The tests draw their events, so there are no CSV files.
"""

from builder import Build, Graph

# pT in MeV, eta, an isolation and a count.
SIZES = [1e5, 2.5, 0.2, 8]


def model(build: Build) -> None:
    graph = Graph(f"ranges/{build.__name__}", opset=17)
    graph.save(build(graph), recorded=False)


def head(g: Graph, x: str, inputs: int, outputs: int) -> str:
    return g.dense(g.node("Relu", g.dense(x, inputs, 16, "hidden")), 16, outputs, "last")


@model
def standardised(g: Graph) -> list[str]:
    centred = g.node("Sub", g.input("x", [1, 4]), g.constant([size / 4 for size in SIZES]))
    return [g.node("Softmax", head(g, g.node("Div", centred, g.constant(SIZES)), 4, 3))]


@model
def separate_inputs(g: Graph) -> list[str]:
    joined = g.node("Concat", g.input("pt", [1, 1]), g.input("rest", [1, 3]), axis=1)
    return [head(g, g.node("Div", joined, g.constant(SIZES)), 4, 3)]


@model
def beside_a_root(g: Graph) -> list[str]:
    """The root needs floats, so the port carries those."""
    x = g.input("x", [1, 4])
    root = g.node("Sqrt", g.node("Abs", g.node("Slice", x, g.ints([1]), g.ints([2]), g.ints([1]))))
    return [g.node("Add", head(g, g.node("Div", x, g.constant(SIZES)), 4, 3), root)]


@model
def channels(g: Graph) -> list[str]:
    image = g.node("Transpose", g.input("x", [1, 3, 3, 4]), perm=[0, 3, 1, 2])
    x = g.node("Div", image, g.constant([[[size]] for size in SIZES]))
    return [g.conv(x, 4, 2, 2, 2, group=2, pads=[1, 0, 0, 0])]


@model
def trees(g: Graph) -> list[str]:
    """A stump for each feature."""
    nodes = [(tree, node) for tree in range(4) for node in range(3)]
    leaves = [(tree, node) for tree, node in nodes if node]
    attributes = {
        "nodes_treeids": [tree for tree, _ in nodes],
        "nodes_nodeids": [node for _, node in nodes],
        "nodes_featureids": [tree for tree, _ in nodes],
        "nodes_modes": ["LEAF" if node else "BRANCH_LEQ" for _, node in nodes],
        "nodes_values": [SIZES[tree] * 0.37 for tree, _ in nodes],
        "nodes_truenodeids": [0 if node else 1 for _, node in nodes],
        "nodes_falsenodeids": [0 if node else 2 for _, node in nodes],
        "target_treeids": [tree for tree, _ in leaves],
        "target_nodeids": [node for _, node in leaves],
        "target_ids": [0] * len(leaves),
        "target_weights": [(-1.0) ** node * (1 + tree / 4) for tree, node in leaves],
    }
    x = g.input("x", [1, 4])
    return g.multi("TreeEnsembleRegressor", 1, x, name="trees", domain="ai.onnx.ml", n_targets=1, **attributes)


@model
def energy_and_angle(g: Graph) -> list[str]:
    scaled = g.node("Mul", head(g, g.input("x", [1, 4]), 4, 2), g.constant([1e5, 1]))
    return [g.node("Add", scaled, g.constant([2e5, 0]))]


@model
def energy_and_probability(g: Graph) -> list[str]:
    x = g.input("x", [1, 4])
    energy = g.node("Mul", g.dense(x, 4, 1, "energy"), g.constant(1e5))
    return [g.node("Concat", energy, g.node("Sigmoid", g.dense(x, 4, 1, "tag")), axis=1)]


@model
def anomaly_score(g: Graph) -> list[str]:
    """Every weight is positive, so an event of equal signs scores far above random ones."""
    latent = g.node("MatMul", g.input("x", [1, 32]), g.positive(32, 4), name="encoder")
    return [g.node("ReduceSum", g.node("Mul", latent, latent), g.ints([1]))]


@model
def difference(g: Graph) -> list[str]:
    """Of inputs that nearly agree, it needs many bits."""
    return [g.node("MatMul", g.input("x", [1, 2]), g.constant([[1], [-1]]), name="difference")]


@model
def imputed(g: Graph) -> list[str]:
    x = g.input("x", [1, 4])
    return [head(g, g.node("Where", g.node("IsNaN", x), g.constant(0.5), x), 4, 2)]
