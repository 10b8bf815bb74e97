"""What a seed stands for: a model, its events, what they should give, and flags."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Optional

import numpy as np
import onnx

from . import dense, edges, flags, forests, general, graphs, images, qdq, sequences, structure
from .dice import Dice, Floats
from .graph import Graph, Value
from .oracle import Tolerance, as_rows, rms, shaken

Maker = Callable[[Graph], list[Value]]

FLOAT: dict[str, Maker] = {
    "dense": dense.network,
    "conv": images.network,
    "forest": forests.on_floats,
    "recurrence": sequences.recurrence,
    "attention": sequences.attention,
    "general": general.network,
    "graph": graphs.network,
    "pruned": structure.pruned,
    "interaction": structure.interaction,
}
# No event of these is excused, and each column has its own tolerance.
STRICT: dict[str, Maker] = {
    "cuts": edges.on_cuts,
    "ties": forests.even_votes,
    "sizes": edges.mixed_sizes,
    "offsets": edges.large_offsets,
    "guards": edges.guards,
    "indices": graphs.operator,
}
QUANTISED: list[Maker] = [dense.network, images.network] * 3
QUANTISED += [forests.on_whole_numbers, general.network, sequences.recurrence, sequences.attention]
QUANTISED += [edges.mixed_sizes] * 2 + [graphs.network, structure.pruned, structure.interaction]
KINDS = [*FLOAT, *STRICT, "dense", "conv", "general", "cuts", "qdq", *["quantize"] * 4]

# How many events are run, unless the case is strict.
ROWS = 5
# Some ten roundings of a float32.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Case:
    seed: int
    kind: str
    model: onnx.ModelProto
    is_strict: bool
    # All of them calibrate, and the first `rows` are run.
    events: Floats
    expected: Floats
    # Around `expected`, unless the compiler quantises the model.
    tolerance: Tolerance
    precision: Optional[str]
    ordinary_flags: list[str]
    forcing_flags: list[str]
    # JSON, by the name of its file.
    layer_configs: dict[str, object]

    @property
    def rows(self) -> int:
        return len(self.events) if self.is_strict else ROWS


def kind_of(seed: int) -> str:
    return KINDS[seed % len(KINDS)]


def draw(seed: int) -> Case:
    dice = Dice(seed)
    while True:
        if case := attempt(seed, kind_of(seed), dice):
            return case


def attempt(seed: int, kind: str, dice: Dice) -> Optional[Case]:
    """Nothing, if the model could not tell a right compiler from a wrong one."""
    graph = Graph(dice, dice.pick([13, 17, 17, 18, 21, 23]))
    step, is_strict = None, False
    if kind == "qdq":
        output, step = qdq.network(graph)
        outputs = [output]
    else:
        maker = dice.pick(QUANTISED) if kind == "quantize" else (FLOAT | STRICT)[kind]
        outputs, is_strict = maker(graph), maker in STRICT.values()
    model, inputs = graph.model(outputs), [value.events for value in graph.inputs]
    expected = as_rows([value.events for value in outputs])
    if not np.isfinite(expected).all() or rms(expected - expected[0]) <= (0 if is_strict else 1e-2) * rms(expected):
        return None

    # The corpus allows a quantised model two steps of its output.
    tolerance = Tolerance.around(expected) if step is None else Tolerance(2 * step, 0)
    if is_strict:
        tolerance = Tolerance.by_column(expected)
    # A forest's decisions are exact. Elsewhere an event has no one right answer if rounding alone moves it far.
    elif not any(node.op_type.startswith("TreeEnsemble") for node in model.graph.node):
        margin = Tolerance(tolerance.absolute / 3, tolerance.relative / 3)
        moved = [margin.exceeded(shaken(model, inputs, dice, ROUNDING), expected) for _ in range(3)]
        steady = ~np.any(moved, axis=(0, 2))
        if steady.mean() < 0.5 or not expected[steady].any():
            return None
        inputs, expected = [events[steady] for events in inputs], expected[steady]

    precision = dice.pick(["int8", "int8", "int16", "int16", "int32"]) if kind == "quantize" else None
    ordinary, forcing = flags.ordinary(dice), flags.forcing(dice, model.graph)
    configs = flags.layer_configs(dice, model.graph, precision)
    return Case(
        seed, kind, model, is_strict, as_rows(inputs), expected, tolerance, precision, ordinary, forcing, configs
    )
