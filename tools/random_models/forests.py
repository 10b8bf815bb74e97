"""Tree ensembles, in the forms on which ONNX Runtime and the specification agree, and random forests that tie."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from .dice import Dice, Floats
from .graph import EVENTS, ML, Graph, Value

Lists = dict[str, list[Any]]


def grow(dice: Dice, cuts: Floats, prefix: str, targets: Sequence[Sequence[int]]) -> Lists:
    """The attributes of a tree for each list of targets. `cuts` has a column of thresholds for each feature."""
    lists: Lists = defaultdict(list)
    modes = dice.pick([["LEQ"], ["LEQ"], ["LT"], ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]])
    depth, oblivious = dice.between(1, 7 if len(targets) < 10 else 4), dice.chance(0.15)
    stop = 0 if oblivious else dice.pick([0, 0.15, 0.35])

    def append(kind: str, **fields: Any) -> None:
        for name, value in fields.items():
            lists[f"{kind}_{name}"].append(value)

    def test() -> dict[str, Any]:
        mode, feature = dice.pick(modes), dice.between(0, cuts.shape[1] - 1)
        return {
            "modes": f"BRANCH_{mode}",
            "featureids": feature,
            "values": float(cuts[dice.between(0, len(cuts) - 1), feature]),
            # ONNX Runtime lets NaN pass BRANCH_NEQ whatever the flag says.
            "missing_value_tracks_true": int(mode == "NEQ" or dice.chance(0.5)),
        }

    leaf = {"modes": "LEAF", "featureids": 0, "values": 0.0, "missing_value_tracks_true": 0}
    for tree, voted in enumerate(targets):
        levels, ids, waiting = [test() for _ in range(depth)], itertools.count(1), [(0, 0)]
        while waiting:
            node, level = waiting.pop(0)
            if level == depth or dice.chance(stop if level else stop / 4):
                fields, children = leaf, [0, 0]
                for target in voted:
                    append(prefix, treeids=tree, nodeids=node, ids=target, weights=dice.real(-1, 1))
            else:
                fields, children = levels[level] if oblivious else test(), [next(ids), next(ids)]
                waiting += [(child, level + 1) for child in children]
            append("nodes", treeids=tree, nodeids=node, truenodeids=children[0], falsenodeids=children[1], **fields)
    return dict(lists)


def votes(dice: Dice, scores: int) -> list[Sequence[int]]:
    """Each tree votes for all scores, as in a random forest, or for one in turn, as in boosting."""
    trees = dice.size(1, 60)
    return [range(scores)] * trees if dice.chance(0.5) else [[tree % scores] for tree in range(max(trees, scores))]


def regressor(graph: Graph, x: Value, cuts: Floats) -> list[Value]:
    dice = graph.dice
    targets = dice.pick([1, 1, 1, 2, 3, 9])
    return graph.node(
        "TreeEnsembleRegressor",
        [x],
        1,
        ML,
        n_targets=targets,
        aggregate_function=dice.pick(["SUM", "SUM", "SUM", "AVERAGE", "MIN", "MAX"]),
        base_values=dice.normal([targets]).tolist() if dice.chance(0.5) else None,
        **grow(dice, cuts, "target", votes(dice, targets)),
    )


def classifier(graph: Graph, x: Value, cuts: Floats) -> list[Value]:
    dice = graph.dice
    classes = dice.pick([2, 2, 3, 5, 10])
    scores = 1 if classes == 2 else classes
    lists = grow(dice, cuts, "class", votes(dice, scores))
    # Without a negative vote, ONNX Runtime takes a lone score for a probability.
    lists["class_weights"][0] = -abs(lists["class_weights"][0])
    return graph.node(
        "TreeEnsembleClassifier",
        [x],
        2,
        ML,
        classlabels_int64s=list(range(classes)),
        post_transform=dice.pick(["NONE", "LOGISTIC", "LOGISTIC" if classes == 2 else "SOFTMAX"]),
        base_values=dice.normal([scores]).tolist() if dice.chance(0.5) else None,
        **lists,
    )


def ensemble(graph: Graph, x: Value, cuts: Floats) -> list[Value]:
    outputs = graph.dice.pick([regressor, classifier])(graph, x, cuts)
    return outputs + regressor(graph, x, cuts) if graph.dice.chance(0.1) else outputs


def shape(dice: Dice) -> list[int]:
    return [EVENTS, dice.pick([1] * 8 + [2, 3]), dice.size(1, 60)]


def on_floats(graph: Graph) -> list[Value]:
    """Many features lie on a threshold or beside one, and some are missing."""
    dice = graph.dice
    events = dice.normal(shape(dice))
    cuts = events[:, 0].copy()
    events = np.nextafter(events, events + np.round(dice.uniform(events.shape, -1, 1)))
    if dice.chance(0.4):
        events[dice.uniform(events.shape, 0, 1) < 0.1] = np.nan
    x = graph.input_of(events)
    if dice.chance(0.2):
        offset, scale = dice.normal(x.shape[1:]), dice.normal(x.shape[1:])
        [x] = graph.node("Scaler", [x], 1, ML, offset=offset.tolist(), scale=scale.tolist())
        cuts = (cuts - offset) * scale
    return ensemble(graph, x, cuts)


def even_votes(graph: Graph) -> list[Value]:
    """A random forest as skl2onnx writes it. The answer is scikit-learn's, from sums of whole numbers."""
    dice = graph.dice
    x = graph.input_of(dice.normal([EVENTS, dice.pick([1, 3]), dice.size(2, 12)]))
    classes, trees, parts = dice.pick([2, 2, 3, 4]), 2 * dice.size(3, 30), dice.pick([1, 1, 2, 3])
    lists = grow(dice, x.events[:, 0], "class", [range(classes)] * trees)
    leaves = range(len(lists["class_ids"]) // classes)
    drawn = [np.bincount([dice.between(0, classes - 1) for _ in range(parts)], minlength=classes) for _ in leaves]
    counts = np.concatenate(drawn).astype(np.float64)
    counting = {name.replace("class_", "target_"): values for name, values in lists.items()}
    [sums] = graph.node(
        "TreeEnsembleRegressor", [x], 1, ML, n_targets=classes, **(counting | {"target_weights": counts.tolist()})
    )
    graph.undo()
    lists["class_weights"] = (counts / parts / trees).tolist()
    if classes == 2:
        lists |= {name: values[1::2] for name, values in lists.items() if name.startswith("class_")}
        lists["class_ids"] = [0] * len(leaves)
    label, scores = graph.node("TreeEnsembleClassifier", [x], 2, ML, classlabels_int64s=list(range(classes)), **lists)
    return [Value(label.name, sums.events.argmax(-1)), Value(scores.name, sums.events / np.float32(parts * trees))]


def on_whole_numbers(graph: Graph) -> list[Value]:
    """Such features keep every decision when they are quantised."""
    dice = graph.dice
    events = np.round(dice.uniform(shape(dice), -50, 50))
    return ensemble(graph, graph.input_of(events), events[:, 0] + np.float32(dice.pick([0, 0.5])))
