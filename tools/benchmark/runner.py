"""Runs the compiler on the benchmark models, once for each set of flags."""

import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .generate import Rows, beside, generate
from .models import ARCHITECTURES

ROOT = Path(__file__).resolve().parents[2]
STORED = (ROOT / "testdata/bench", ROOT / "testdata/cases")
# A process starts with the peak memory of its parent, so a small process stands between this one and the compiler.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


@dataclass(frozen=True)
class Design:
    """What a project's manifest says of it."""

    manifest: dict[str, Any]

    @property
    def tiles(self) -> int:
        return int(self.manifest["aie_program"]["kernel_count"])

    @property
    def wire_us(self) -> float:
        return float(self.manifest["latency_estimates"]["io_latency"]["steady_state_ii_us"])

    @property
    def data_bytes(self) -> int:
        return sum(kernel["memory"]["total_bytes"] for kernel in self.manifest["constraints"]["kernels"])

    def us(self, metric: str) -> float:
        key = {"first-output": "first_output_us", "interval": "steady_state_ii_us", "worst-case": "worst_case_us"}
        return float(self.manifest["program_latency"][key[metric]])

    def show(self, metric: str) -> str:
        return f"{self.us(metric):.3f} µs ({self.tiles})"


def run(*words: object) -> str:
    command = [str(word) for word in words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{shlex.join(command)} failed with status {done.returncode}:\n{done.stdout[-2000:]}{done.stderr}")
    return done.stdout


def parse_rows(text: str) -> Rows:
    return np.loadtxt(text.splitlines(), np.float32, delimiter=",", ndmin=2)


class Runner:
    def __init__(self, program: Path, folder: Path, only: Sequence[str], verifies: bool) -> None:
        self.program, self.folder, self.only, self.verifies = program, folder, only, verifies
        self.project = folder / "project"
        self.used: set[str] = set()
        self._designs: dict[tuple[str, ...], Design] = {}

    def chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self.only or name in self.only]

    def model(self, name: str) -> Path:
        self.used.add(name)
        if name not in ARCHITECTURES:
            return next(path for folder in STORED if (path := folder / f"{name}.onnx").exists())
        path = self.folder / f"{name}.onnx"
        return path if path.exists() else generate(name, self.folder)

    def _compile(self, name: str, flags: Sequence[object]) -> list[object]:
        shutil.rmtree(self.project, ignore_errors=True)
        return [self.program, "compile", self.model(name), "-o", self.project, *flags]

    def compile(self, name: str, flags: str, precision: str = "float32") -> Design:
        key = (name, flags, precision)
        if key not in self._designs:
            self._designs[key] = self.compile_anew(name, shlex.split(flags), precision)
        return self._designs[key]

    def compile_anew(self, name: str, flags: Sequence[object], precision: str = "float32") -> Design:
        """Leaves the project in `self.project`. The search for advice is left out, since it changes no figure."""
        model = self.model(name)
        flags = [*flags, "--advise", "false", "--data-file", beside(model, "input"), *["--verify"] * self.verifies]
        if precision != "float32":
            flags += ["--quantize", precision]
            if name in ARCHITECTURES:
                flags += ["--calibration-data", beside(model, "calibration")]
        run(*self._compile(name, flags))
        return Design(json.loads((self.project / "manifest.json").read_text()))

    def emulate(self, rows: Path) -> Rows:
        """The results of the last project's C++."""
        run("make", "-C", self.project, "hostsim", f"INPUT={rows}")
        return parse_rows((self.project / "hostsim_output/output.csv").read_text())

    def cost(self, name: str, flags: Sequence[object] = ()) -> tuple[float, float]:
        """The processor seconds of a compilation, over all its threads, and its peak memory in megabytes."""
        seconds, kibibytes = run(sys.executable, "-S", "-c", METER, *self._compile(name, flags)).split()
        return float(seconds), int(kibibytes) * 1024 / 1e6
