"""The tables of docs/benchmarks.md. The only figures written here are budgets, and others' published measurements."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from zlib import crc32

import numpy as np

from .generate import STATE_IN, STATE_OUT, beside, evaluate, save_rows
from .models import build
from .runner import ROOT, Design, Runner, parse_rows, run

Cells = Iterator[Sequence[object]]
METRICS = ("first-output", "interval")

CYCLES_PER_US = 1250
MULTIPLY_ADDS_PER_CYCLE = {"float32": 8, "int8": 128}
# A PLIO of 128 bits at 312.5 MHz carries 32 bits in each cycle of the core.
VALUES_PER_CYCLE = {"float32": 1, "int8": 4}
# The least published latency through one kernel: M9 in target-aie1/src/timing/validation.md.
TRANSIT_CYCLES = 71

# For each small model and metric, flags for gaia-ml 0.13.21 and the budget of tiles for the comparison with it.
SMALL = json.loads((ROOT / "testdata/bench/gaia_ml.json").read_text())
# The first output and the interval in µs that gaia-ml's authors measured in aiesimulator, from its sources.
GAIA_ML = {"conv_k7": (3.616, 2.548), "cnn3": (6.742, 2.624), "bdt_8x5": (1.971, 0.830)}
# Those first outputs count from the start of the simulation. On one kernel they exceed the interval by about this.
START_UP_US = 0.63

# The budgets of tiles in float32 and in int8.
TRIGGER = {
    "anomaly_encoder": (8, 4),
    "tower_cnn": (8, 4),
    "pruned_mlp": (8, 4),
    "deepsets_32": (32, 8),
    "deepsets_64": (64, 16),
    "mixer_32": (32, 8),
    "interaction_8": (32, 16),
    "interaction_30": (64, 32),
    "transformer_16": (64, 32),
    "transformer_32": (64, 32),
    "digit_cnn": (48, 16),
}
# Cycles and kernels, from docs/md/profile.md of https://github.com/rehohoho/onnx2versal. Its kernels are our budget.
ONNX2VERSAL = {
    "anomaly_detection": {"float32": (28_453, 122), "int8": (4_625, 138)},
    "keyword_spotting": {"float32": (839_599, 100), "int8": (402_772, 108)},
    "image_classification": {"float32": (808_574, 134), "int8": (492_622, 116)},
    "visual_wake_words": {"int8": (2_249_859, 101)},
}
BUDGETS = {name: dict(zip(MULTIPLY_ADDS_PER_CYCLE, tiles)) for name, tiles in TRIGGER.items()} | {
    name: {precision: kernels for precision, (_, kernels) in figures.items()} for name, figures in ONNX2VERSAL.items()
}

PRECISIONS = ("int32", "int16", "int8")
FOREST_STRATEGIES = ("tree_lanes", "tree_traversal", "quickscorer", "quickscorer_prefix")
LLAMA_FLAGS = "--target xcvc1902 --max-tiles 64 --plio-bits 128 --max-plios 16".split()


@dataclass(frozen=True)
class Table:
    headings: tuple[str, ...]
    rows: Callable[[Runner], Cells]
    # Whether its figures depend on the machine.
    is_timed: bool


TABLES: dict[str, Table] = {}


def table(*headings: str, is_timed: bool = False) -> Callable[[Callable[[Runner], Cells]], None]:
    def register(rows: Callable[[Runner], Cells]) -> None:
        TABLES[rows.__name__.replace("_", "-")] = Table(headings, rows, is_timed)

    return register


def real_size(runner: Runner, name: str, precision: str, metric: str) -> Design:
    flags = f"--plio-bits 128 --latency-metric {metric} --max-tiles {BUDGETS[name][precision]}"
    return runner.compile(name, flags, precision)


def floor_cycles(name: str, precision: str, metric: str) -> float:
    network = build(name)
    wire = max(tensor.size for tensor in network.inputs + network.outputs) / VALUES_PER_CYCLE[precision]
    arithmetic = network.multiply_adds / MULTIPLY_ADDS_PER_CYCLE[precision] / BUDGETS[name][precision]
    return max(wire, arithmetic) + (TRANSIT_CYCLES if metric == "first-output" else 0)


def ratio_to_floor(runner: Runner, name: str, precision: str, metric: str) -> float:
    return real_size(runner, name, precision, metric).us(metric) * CYCLES_PER_US / floor_cycles(name, precision, metric)


def against_floor(runner: Runner, name: str, precision: str) -> list[str]:
    cells = [f"`{name}`", precision, f"{floor_cycles(name, precision, 'interval'):,.0f}"]
    for metric in METRICS:
        design = real_size(runner, name, precision, metric)
        cells.append(f"{design.us(metric) * CYCLES_PER_US:,.0f} ({design.tiles})")
        cells.append(f"{ratio_to_floor(runner, name, precision, metric):.1f}")
    return cells


@table("Modelled latency over the floor", "Geometric mean", "Worst")
def floor(runner: Runner) -> Cells:
    for precision in () if runner.only else MULTIPLY_ADDS_PER_CYCLE:
        for metric in METRICS:
            ratios = [ratio_to_floor(runner, name, precision, metric) for name in BUDGETS if precision in BUDGETS[name]]
            yield f"{precision}, {metric.replace('-', ' ')}", f"{geometric_mean(ratios):.1f}", f"{max(ratios):.1f}"


FLOOR_HEADINGS = ("Type", "Floor", "First output, modelled", "Ratio", "Interval, modelled", "Ratio")


@table("MLPerf Tiny", *FLOOR_HEADINGS, "onnx2versal's latency, measured")
def mlperf(runner: Runner) -> Cells:
    for name in runner.chosen(ONNX2VERSAL):
        for precision, (cycles, kernels) in ONNX2VERSAL[name].items():
            yield *against_floor(runner, name, precision), f"{cycles:,} ({kernels})"


@table("Network", *FLOOR_HEADINGS, "Budget")
def trigger(runner: Runner) -> Cells:
    for name in runner.chosen(TRIGGER):
        for precision, tiles in BUDGETS[name].items():
            yield *against_floor(runner, name, precision), tiles


@table("Model", "Type", "Figure", "Modelled")
def rate(runner: Runner) -> Cells:
    precisions = {"anomaly_encoder": "int8", "tower_cnn": "int8", "forest_300": "float32"}
    for name in runner.chosen(precisions):
        design = runner.compile(name, "--event-period-ns 25 --plio-bits 128 --max-plios 16", precisions[name])
        yield f"`{name}`", precisions[name], "Worst case", design.show("worst-case")
    for name in runner.chosen(["gru_step"]):
        design = runner.compile(name, f"--state {STATE_OUT}={STATE_IN}")
        yield f"`{name}`", "float32", "Interval", design.show("interval")


@table("Scores", "First output, modelled", "Interval, modelled", "Wire", "Mean absolute error, emulated")
def attention(runner: Runner) -> Cells:
    for name in runner.chosen(["llama3_attention"]):
        model, config = runner.model(name), runner.folder / "scores.json"
        config.write_text(json.dumps({"layers": {"attention/scores": {"precision": "int8"}}}))
        int8 = ["--layer-config", str(config), "--calibration-data", str(beside(model, "calibration"))]
        for precision, flags in (("float32", []), ("int8", int8)):
            design = runner.compile_anew(name, LLAMA_FLAGS + flags)
            errors = runner.emulate(beside(model, "input")) - parse_rows(beside(model, "output").read_text())
            times = (f"{design.us(metric):.1f} µs ({design.tiles})" for metric in METRICS)
            yield precision, *times, f"{design.wire_us:.1f} µs", f"{np.abs(errors).mean():.1e}"


def small(runner: Runner, name: str, metric: str, tiles: int = 0, flags: str = "") -> tuple[Design, str]:
    """The design, and the case as driver/tests/command_line/ceilings.rs reads it from the manual."""
    tiles = tiles or SMALL[name][metric]["tiles"]
    case = f"latency {name} {metric} {tiles} {flags}".strip()
    return runner.compile(name, f"--latency-metric {metric} --max-tiles {tiles} {flags}"), f"`{case}`"


@table("Model", "First output, modelled", "Case")
def first_output(runner: Runner) -> Cells:
    for name in runner.chosen(SMALL):
        design, case = small(runner, name, "first-output")
        yield f"`{name}`", design.show("first-output"), case


@table("Model", "Interval, modelled", "Over the wire's, with 64 tiles", "Case")
def interval(runner: Runner) -> Cells:
    for name in runner.chosen(SMALL):
        (design, case), (wide, _) = small(runner, name, "interval"), small(runner, name, "interval", 64)
        yield f"`{name}`", design.show("interval"), f"{wide.us('interval') / wide.wire_us:.2f}", case


@table("Model", "Interval on one tile, modelled", "Case")
def one_tile(runner: Runner) -> Cells:
    precisions = ["", *(f"--quantize {precision}" for precision in PRECISIONS)]
    strategies = [f"--schedule-implementation {strategy}" for strategy in FOREST_STRATEGIES]
    variants = {"dense_64": precisions, "conv_k7": precisions, "bdt_8x5": strategies}
    for name in runner.chosen(variants):
        for flags in variants[name]:
            design, case = small(runner, name, "interval", 1, flags)
            yield f"`{name}`", design.show("interval"), case


@table("Model", "gaia-ml's first output, measured", "Speed-up", "gaia-ml's interval, measured", "Speed-up")
def gaia_ml(runner: Runner) -> Cells:
    gains: dict[str, list[float]] = {metric: [] for metric in METRICS}
    for name in runner.chosen(GAIA_ML):
        cells = [f"`{name}`"]
        for metric, theirs in zip(METRICS, (GAIA_ML[name][0] - START_UP_US, GAIA_ML[name][1])):
            gains[metric].append(theirs / small(runner, name, metric)[0].us(metric))
            cells += [f"{theirs:.3f} µs ({SMALL[name][metric]['tiles']})", f"{gains[metric][-1]:.1f}"]
        yield cells
    if not runner.only:
        first_outputs, intervals = (f"{geometric_mean(gains[metric]):.1f}" for metric in METRICS)
        yield "Geometric mean", "", first_outputs, "", intervals


@table("Model", "Type", "Fixed weights", "Reloadable weights")
def reloadable(runner: Runner) -> Cells:
    precisions = {"jet_mlp": "float32", "cnn3": "int8", "bdt_200x4": "float32"}
    flags = "--board vck190 --max-tiles 8 --latency-metric first-output"
    for name in runner.chosen(precisions):
        designs = [runner.compile(name, given, precisions[name]) for given in (flags, f"{flags} --reloadable")]
        cells = (f"{design.show('first-output')}, {design.data_bytes / 1000:.0f} kB" for design in designs)
        yield f"`{name}`", precisions[name], *cells


def relative_error(runner: Runner, name: str, precision: str) -> float:
    """On other events than those that the scales come from."""
    model, random = runner.model(name), np.random.default_rng(crc32(name.encode()))
    columns = parse_rows(beside(model, "input").read_text()).shape[1]
    calibration, events = random.normal(size=(2, 256, columns)).astype(np.float32)
    flags = ["--calibration-data", save_rows(runner.folder / "calibration.csv", calibration)]
    flags += ["--data-file", save_rows(runner.folder / "events.csv", events)]
    found = parse_rows(run(runner.program, "run", model, "--quantize", precision, *flags))
    expected = evaluate(model, events)
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


@table("Type", "Worst relative RMS error")
def accuracy(runner: Runner) -> Cells:
    networks = [name for name in SMALL if not name.startswith("bdt_")]
    for precision in () if runner.only else PRECISIONS:
        yield precision, f"{max(relative_error(runner, name, precision) for name in networks):.0e}"


@table("Compilation", "Processor time", "Peak memory", is_timed=True)
def compile_time(runner: Runner) -> Cells:
    def row(label: str, *costs: tuple[float, float]) -> Sequence[str]:
        seconds, megabytes = map(max, zip(*costs))
        return label, f"{seconds:.1f} s", f"{megabytes:.0f} MB"

    if not runner.only:
        yield row("The worst of the twelve small models", *map(runner.cost, SMALL))
    labels = {
        "forest_2000": "2,000 trees of depth 4",
        "dense_1024_1024": "A dense layer of a million weights",
        "image_128": "Two convolutions of a 128 x 128 x 3 image",
        "keyword_spotting": "`keyword_spotting`",
        "image_classification": "`image_classification`",
    }
    for name in runner.chosen(labels):
        yield row(labels[name], runner.cost(name))
    for name in runner.chosen(["llama3_attention"]):
        yield row(f"`{name}`, with the flags above", runner.cost(name, LLAMA_FLAGS))
    for name in runner.chosen(["jet_mlp"]):
        events = np.random.default_rng(0).normal(size=(100_000, 16)).astype(np.float32)
        flags = ["--data-file", save_rows(runner.folder / "events.csv", events)]
        yield row(f"`{name}` with {len(events):,} events", runner.cost(name, flags))
