#!/usr/bin/env python3
"""Report first output, intervals and throughput from aiesimulator's output files."""

from __future__ import annotations

import argparse
import csv
import math
import re
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

NANOSECONDS = {"ps": 1e-3, "ns": 1.0, "us": 1e3, "ms": 1e6, "s": 1e9}
OUTPUT_PLIO = re.compile(r'output_plio::create\(\s*"([^"]+)"\s*,[^,]+,\s*"([^"]+)"')
SAMPLE_BYTES = 4


class ReportError(Exception):
    """A file is missing or does not hold what it should."""


@dataclass(frozen=True)
class Port:
    name: str
    wire: int  # Samples an event, padding included.


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError as error:
        raise ReportError(f"cannot read {path}: {error.strerror}") from error


def output_ports(project: Path) -> list[Port]:
    path = project / "hostsim/ports.txt"
    ports = []
    for row, line in enumerate(read_lines(path), 1):
        if line.split()[:1] != ["output"]:
            continue
        match = re.fullmatch(r"output (\S+) float32 offset \d+ count \d+ wire ([1-9]\d*)", " ".join(line.split()))
        if not match:
            raise ReportError(f"{path}, row {row}: expected 'output NAME float32 offset N count N wire N'")
        ports.append(Port(match[1], int(match[2])))
    if not ports:
        raise ReportError(f"{path} lists no output")
    return ports


def output_file(project: Path, port: Port) -> Path:
    """The simulator writes each PLIO to the path that the graph names, under its own folder."""
    for source in sorted(project.glob("graph/*pp")):
        for name, file in OUTPUT_PLIO.findall("\n".join(read_lines(source))):
            if name == port.name:
                return project / "aiesimulator_output" / str(file)
    raise ReportError(f"no source in {project / 'graph'} creates the output PLIO {port.name}")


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

    def __init__(self, header: str) -> None:
        self.columns = self.cells(header)
        if "TIME_NS" not in self.columns:
            raise ValueError("no TIME_NS column; was --output-time-stamp=no given?")

    @staticmethod
    def cells(line: str) -> list[str]:
        return [cell.strip() for cell in next(csv.reader([line]))]

    def stamps(self, line: str) -> list[float]:
        cells = self.cells(line)
        command, _, repeats = cells[0].partition(":")
        if command != "DATA":
            return []
        if len(cells) < len(self.columns):
            raise ValueError(f"found {len(cells)} cells, expected {len(self.columns)}")
        named = dict(zip(self.columns, cells))
        samples = sum(column == "D" and cell != "" for column, cell in zip(self.columns, cells))
        keep = named.get("TKEEP") or "-1"
        if keep != "-1":
            samples = min(samples, math.ceil(int(keep, 0).bit_length() / SAMPLE_BYTES))
        return [parse_time(named["TIME_NS"], "ns")] * samples * int(repeats or 1)


def sample_times(path: Path) -> list[float]:
    """The time of every sample in nanoseconds. The content decides the format, not the name."""
    reader: TextFormat | CsvFormat = TextFormat()
    times: list[float] = []
    for row, line in enumerate(read_lines(path), 1):
        try:
            if line.lstrip().startswith("CMD"):
                reader = CsvFormat(line)
            elif line.strip():
                times += reader.stamps(line)
        except (ValueError, csv.Error) as error:
            raise ReportError(f"{path}, row {row}: {error}") from error
    return times


def event_times(project: Path) -> list[float]:
    """When each event's last sample left the last of the output ports."""
    by_port = []
    for port in output_ports(project):
        path = output_file(project, port)
        times = sample_times(path)
        if not times or len(times) % port.wire:
            raise ReportError(f"{path} holds {len(times)} samples, not whole events of {port.wire}; did the run stall?")
        by_port.append(times[port.wire - 1 :: port.wire])
    if len(set(map(len, by_port))) > 1:
        raise ReportError(f"the output ports gave different numbers of events: {[len(times) for times in by_port]}")
    return [max(times) for times in zip(*by_port)]


def report(times: list[float]) -> list[str]:
    lines = [f"events: {len(times)}", f"first output: {times[0] / 1e3:.4f} us after the simulation's start"]
    if times[-1] <= times[0]:
        return [*lines, "interval: needs two events at different times"]
    gaps = [(times[event] - times[event - 1]) / 1e3 for event in range(1, len(times))]
    mean = statistics.fmean(gaps)
    return [
        *lines,
        f"interval: mean {mean:.4f} us, median {statistics.median(gaps):.4f}, min {min(gaps):.4f}, max {max(gaps):.4f}",
        f"throughput: {1e6 / mean:.0f} events/s",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--project", type=Path, default=Path(), help="the project's folder (default: this one)")
    try:
        print("\n".join(report(event_times(parser.parse_args().project))))
    except ReportError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
