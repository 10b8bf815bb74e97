#!/usr/bin/env python3
"""Report first output, intervals, bubbles, throughput and stalls from aiesimulator's output."""

from __future__ import annotations

import argparse
import csv
import json
import math
import os
import re
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

NANOSECONDS = {"ps": 1e-3, "ns": 1.0, "us": 1e3, "ms": 1e6, "s": 1e9}
SAMPLE_BYTES = {"float32": 4, "int32": 4, "int16": 2, "int8": 1, "uint8": 1}
STALL_LINE = re.compile(r"stall|deadlock|\bhang\b(?!-detect-time)|core disabled", re.IGNORECASE)
BUBBLE = 1.5  # A gap this many times the usual one is a bubble.
MOST_LINES = 20
MOST_REPEATS = 1 << 24


class ReportError(Exception):
    """A file is missing or does not hold what it should."""


@dataclass(frozen=True)
class Port:
    path: Path
    wire: int  # Samples an event, padding included.
    sample_bytes: int
    beat_bytes: int
    group: int  # It carries every event whose number is this, modulo the count of groups.


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise ReportError(f"cannot read {path}: {error.strerror}") from error


class Project:
    """What the manifest says of the outputs."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.outputs = folder, folder / "aiesimulator_output"
        try:
            manifest = json.loads("\n".join(read_lines(folder / "manifest.json")))
            if "members" in manifest:
                raise ReportError("this project combines several models; simulate each by itself for its times")
            self.events = int(manifest["input_data"]["event_count"])
            self.round = int(manifest["aie_program"]["events_per_iteration"])
            self.modelled: dict[str, Any] = manifest["program_latency"]
            self.beat_bytes = int(manifest["constraints"]["architecture"]["plio_bits"]) // 8
            self.groups = int(manifest["aie_program"].get("port_groups", 1))
            data = manifest["output_data"]
            self.ports = [
                self.port(path, golden, partition.get("dtype", data["dtype"]), partition.get("group", 0))
                for path, golden, partition in zip(data["paths"], data["golden_files"], data["partitions"])
                if partition.get("group", 0) < self.events
            ]
        except (ValueError, LookupError, TypeError, ZeroDivisionError) as error:
            raise ReportError(f"{folder / 'manifest.json'} is damaged: {error!r}") from error

    def port(self, name: str, golden: str, dtype: str, group: int) -> Port:
        path = self.outputs / name
        if not path.exists() and path.with_suffix(".txt").exists():
            path = path.with_suffix(".txt")
        events = len(range(group, self.events, self.groups))
        wire = sum(len(line.split()) for line in read_lines(self.folder / golden)) // events
        if not wire:
            raise ReportError(f"{self.folder / golden} holds no whole event")
        return Port(path, wire, SAMPLE_BYTES[dtype], self.beat_bytes, group)


def parse_time(number: str, unit: str) -> float:
    if unit not in NANOSECONDS or not math.isfinite(float(number)):
        raise ValueError(f"'{number} {unit}' is not a time")
    return float(number) * NANOSECONDS[unit]


class TextFormat:
    """A line `T 1600 ns` stamps the beat that follows it."""

    def __init__(self) -> None:
        self.time: float | None = None

    def stamps(self, line: str) -> list[float]:
        fields = line.split()
        if fields[0] == "T":
            if len(fields) != 3:
                raise ValueError("expected 'T NUMBER UNIT'")
            self.time = parse_time(fields[1], fields[2])
        if fields[0] in ("T", "TLAST"):
            return []
        if self.time is None:
            raise ValueError("values without a time stamp; was --output-time-stamp=no given?")
        return [self.time] * len(fields)


class CsvFormat:
    """A row `DATA:1, 42, 0, -1, 1596.8` is a beat, under a header that names the columns."""

    def __init__(self, header: str, port: Port) -> None:
        self.columns, self.sample_bytes = self.cells(header), port.sample_bytes
        # A column D holds a sample, or 32 bits of samples.
        self.in_cell = 4 // port.sample_bytes if self.columns.count("D") * 4 == port.beat_bytes else 1
        if "TIME_NS" not in self.columns:
            raise ValueError("no TIME_NS column; was --output-time-stamp=no given?")

    @staticmethod
    def cells(line: str) -> list[str]:
        return [cell.strip() for cell in next(csv.reader([line]))]

    def stamps(self, line: str) -> list[float]:
        cells = self.cells(line)
        command, _, count = cells[0].partition(":")
        if command != "DATA":
            return []
        if len(cells) < len(self.columns):
            raise ValueError(f"found {len(cells)} cells, expected {len(self.columns)}")
        repeats = int(count or 1)
        if not 0 <= repeats <= MOST_REPEATS:
            raise ValueError(f"a beat cannot be repeated {repeats} times")
        named = dict(zip(self.columns, cells))
        samples = self.in_cell * sum(column == "D" and cell != "" for column, cell in zip(self.columns, cells))
        keep = named.get("TKEEP") or "-1"
        if keep != "-1":
            samples = min(samples, math.ceil(int(keep, 0).bit_length() / self.sample_bytes))
        return [parse_time(named["TIME_NS"], "ns")] * samples * repeats


def sample_times(port: Port) -> list[float]:
    """The time of every sample in nanoseconds. The content decides the format, not the name."""
    reader: TextFormat | CsvFormat = TextFormat()
    times: list[float] = []
    for row, line in enumerate(read_lines(port.path), 1):
        try:
            if line.lstrip().startswith("CMD"):
                reader = CsvFormat(line, port)
            elif line.strip():
                times += reader.stamps(line)
        except (ValueError, csv.Error) as error:
            raise ReportError(f"{port.path}, row {row}: {error}") from error
    return times


def event_times(project: Project) -> list[float]:
    """When each whole event's last sample left the last of the output ports, in microseconds."""
    by_port = [(port.group, sample_times(port)[port.wire - 1 :: port.wire]) for port in project.ports]
    times: list[float] = []
    while True:
        own, turn = divmod(len(times), project.groups)
        ends = [port_times[own : own + 1] for group, port_times in by_port if group == turn]
        if not ends or not all(ends):
            return times
        times.append(max(ends)[0] / 1e3)


def shortened(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - MOST_LINES} more"] if len(lines) > MOST_LINES else []
    return [f"  {line}" for line in lines[:MOST_LINES] + more]


def bubbles(gaps: list[float], period: int) -> list[str]:
    """Replicas answer in bursts, so a gap is held against those at the same place in other rounds too."""
    usual = [statistics.median_low(gaps[place::period]) for place in range(period)]
    floor = statistics.fmean(usual)
    found = [
        f"after event {event + 1}: {gap:.4f} us"
        for event, gap in enumerate(gaps)
        if gap > BUBBLE * max(usual[event % period], floor)
    ]
    return [f"bubbles: {len(found) or 'none'} (gaps over {BUBBLE} times the usual)", *shortened(found)]


def timing(project: Project, times: list[float]) -> list[str]:
    lines = [f"events: {len(times)}"]
    if not times:
        return lines
    modelled = project.modelled
    lines.append(
        f"first output: {times[0]:.4f} us after the simulation's start "
        f"(modelled from the first input: {modelled['first_output_us']:.4f})"
    )
    # Replicas answer in bursts, so only whole rounds give a steady interval.
    period = project.round if len(times) > project.round else 1
    span = (len(times) - 1) // period * period
    if not span or times[-1] <= times[-1 - span]:
        return [*lines, "interval: needs two events at different times"]
    if period < project.round:
        lines.append(f"warning: a steady interval needs {project.round + 1} events, and may be longer than this")
    gaps = [after - before for before, after in zip(times, times[1:])]
    mean = (times[-1] - times[-1 - span]) / span
    megabytes = sum(port.wire * port.sample_bytes for port in project.ports if port.group == 0) / mean
    return [
        *lines,
        f"interval: mean {mean:.4f} us, median {statistics.median(gaps):.4f}, min {min(gaps):.4f}, "
        f"max {max(gaps):.4f} (modelled: {modelled['steady_state_ii_us']:.4f})",
        *bubbles(gaps, period),
        f"throughput: {1e6 / mean:.0f} events/s, {megabytes:.1f} MB/s out",
    ]


def kernel_stalls(project: Project) -> list[str]:
    """From `--profile`: a kernel's cycles a call, less its instructions, are about its stalls."""
    modelled = {kernel["kernel"]: kernel["stalled_cycles"] for kernel in project.modelled["kernels"]}
    rows = []
    for path in sorted(project.outputs.glob("profile_funct_*.xml")):
        try:
            for function in ElementTree.parse(path).iter("function"):
                name = (function.findtext("function_name") or "").strip()
                if name in modelled:
                    cycles = float(function.findtext("function_and_descendants_time/average_cycle_count") or "")
                    issued = "function_and_descendants_instruction_count/average_instruction_count"
                    stalled = cycles - float(function.findtext(issued) or "")
                    text = f"{name}: {stalled:.0f} of {cycles:.0f} cycles a call (modelled: {modelled[name]:.0f})"
                    rows.append((stalled, text))
        except (OSError, ValueError, ElementTree.ParseError):
            rows.append((math.inf, f"{path.name} cannot be read"))
    if not rows:
        return ["stalls by kernel: not measured; run make aiesim_profile"]
    return ["stalls by kernel:", *shortened([text for _, text in sorted(rows, reverse=True)])]


def logged_stalls(project: Project) -> list[str]:
    """From the simulator's own log, and from what it printed."""
    logs = [project.folder / name for name in ("AIESimulator.log", os.environ.get("AIESIM_LOG", "aiesim.log"))]
    if not any(log.is_file() for log in logs):
        return [f"stalls in the log: there is no {logs[0].name}"]
    lines = (line.strip() for log in logs if log.is_file() for line in read_lines(log))
    found = list(dict.fromkeys(filter(STALL_LINE.search, lines)))
    return [f"stalls in the log: {len(found) or 'none'}", *shortened(found)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--project", type=Path, default=Path(), help="the project's folder (default: this one)")
    try:
        project = Project(parser.parse_args().project)
        stalls = [*kernel_stalls(project), *logged_stalls(project)]
        try:
            times = event_times(project)
            print("\n".join(timing(project, times)))
        finally:
            # They matter most when the run gave no output.
            print("\n".join(stalls))
        if len(times) < project.events:
            raise ReportError(f"only {len(times)} of {project.events} events came out; did the run stall?")
    except ReportError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print("values: not checked here; run gaia_ml verify on the project")
    return 0


if __name__ == "__main__":
    sys.exit(main())
