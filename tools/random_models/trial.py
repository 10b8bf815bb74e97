"""Compiles and runs one case, and judges what comes out."""

import io
import json
import os
import re
import shlex
import signal
import subprocess
from enum import Enum
from pathlib import Path

import numpy as np

from .case import Case
from .dice import Dice, Floats
from .flags import PRECISIONS
from .oracle import Tolerance, rms

# The relative RMS error that no model may pass, as in the back end's tests.
QUANTISATION_LIMITS = {"int8": 0.15, "int16": 2e-3, "int32": 2e-5}
# The same for each column of a strict case. The compiler allows 0.1 for a group of columns of one size.
COLUMN_LIMIT = 0.25
# Any other error on a valid model is the compiler's own fault.
REFUSALS = ("GAIA-UNSUPPORTED-OP", "GAIA-SCHEDULE-ILLEGAL", "GAIA-AIE-MEMORY-FIT", "GAIA-AIE-RESOURCE-FIT")


class Verdict(Enum):
    PASSED = "passed"
    REFUSED = "refused"
    # Refused, since its quantisation error is over --max-error.
    COARSE = "coarse"
    WRONG = "wrong"
    CRASHED = "crashed"
    STUCK = "stuck"


class Stopped(Exception):
    """The case did not pass."""

    def __init__(self, verdict: Verdict, message: str) -> None:
        super().__init__(message)
        self.verdict = verdict


class Trial:
    """Leaves the case's files in `folder`, with the commands that it ran in `commands.sh`."""

    def __init__(self, case: Case, compiler: Path, folder: Path, timeout: float, is_lenient: bool) -> None:
        self.case, self.compiler, self.folder, self.timeout = case, compiler, folder, timeout
        numbers = [f"--quantize={case.precision}", "--calibration-data=events.csv", f"--layer-config={PRECISIONS}"]
        self.numbers = (numbers if case.precision else []) + (["--max-error=1e9"] if is_lenient else [])
        self.is_lenient = is_lenient

    def check(self, flags: list[str], as_cpp: bool) -> None:
        case = self.case
        (self.folder / "model.onnx").write_bytes(case.model.SerializeToString())
        for name, rows in {"events": case.events, "rows": case.events[: case.rows], "expected": case.expected}.items():
            np.savetxt(self.folder / f"{name}.csv", rows, "%.9g", ",")
        for name, config in case.layer_configs.items():
            (self.folder / name).write_text(json.dumps(config))

        if as_cpp:
            self.gaia("compile", *flags, "--output=project", "--force")
            lockstep = f"LOCKSTEP={int(Dice(case.seed, 2).chance(0.5))}"
            self.run("make", "-s", "-j1", "-C", "project", "hostsim", "INPUT=../rows.csv", lockstep)
            got = parse((self.folder / "project/hostsim_output/output.csv").read_text())
        else:
            got = parse(self.gaia("run", *flags, "--stage=aie1", "--data-file=rows.csv"))

        if case.precision is None:
            compare(got, case.expected[: case.rows], case.tolerance, "the oracle")
        if case.precision or case.kind == "qdq":
            self.check_quantised(got)

    def check_quantised(self, got: Floats) -> None:
        case = self.case
        reference = parse(self.gaia("run", "--stage=math", "--data-file=events.csv"))
        accuracy = json.loads(self.gaia("inspect", "--stage=math", "--json")).get("accuracy") or {}
        mixed = Tolerance.around(reference, accuracy.get("rounding_tolerance", 0))
        compare(got, reference[: case.rows], Tolerance(0, 0) if accuracy.get("all_integer") else mixed, "stage math")
        if case.precision:
            error = rms(reference - case.expected) / rms(case.expected)
            if not (np.isfinite(reference).all() and error <= QUANTISATION_LIMITS[case.precision]):
                raise Stopped(Verdict.WRONG, f"{case.precision} has a relative RMS error of {error:.2g}")
        if case.is_strict and not self.is_lenient:
            for column, (found, want) in enumerate(zip(reference.T, case.expected.T)):
                if rms(found - want) > COLUMN_LIMIT * rms(want):
                    error = rms(found - want) / rms(want)
                    raise Stopped(Verdict.WRONG, f"column {column} has a relative RMS error of {error:.2g}")

    def gaia(self, command: str, *flags: str) -> str:
        return self.run(str(self.compiler), command, "model.onnx", *self.numbers, *flags)

    def run(self, *command: str) -> str:
        with (self.folder / "commands.sh").open("a") as script:
            print(shlex.join(command), file=script)
        pipe = subprocess.PIPE
        # In a group of its own, so that a time-out also ends what make started.
        with subprocess.Popen(
            command, cwd=self.folder, stdout=pipe, stderr=pipe, errors="replace", start_new_session=True
        ) as process:
            try:
                output, errors = process.communicate(timeout=self.timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise Stopped(Verdict.STUCK, f"no answer in {self.timeout:g} s") from None
        if process.returncode != 0:
            (self.folder / "errors.txt").write_text(errors)
            raise failure(process.returncode, errors, may_be_coarse=bool(self.case.precision) and not self.is_lenient)
        return output


def failure(status: int, errors: str, may_be_coarse: bool) -> Stopped:
    reported = re.search(r"code: (.*)\n.*\n +message: (.*)", errors)
    lines = [line for line in errors.splitlines() if re.search("error|panicked", line)]
    message = reported[2] if reported else lines[0] if lines else f"exit status {status}"
    if "deadlock" in errors:
        return Stopped(Verdict.STUCK, message)
    if may_be_coarse and status == 2 and "--max-error" in errors:
        return Stopped(Verdict.COARSE, message)
    is_refusal = status == 2 and reported is not None and reported[1] in REFUSALS
    return Stopped(Verdict.REFUSED if is_refusal else Verdict.CRASHED, message)


def parse(text: str) -> Floats:
    try:
        return np.loadtxt(io.StringIO(text), np.float32, delimiter=",", ndmin=2)
    except ValueError as error:
        raise Stopped(Verdict.WRONG, f"the output is not rows of numbers: {error}") from None


def compare(got: Floats, want: Floats, tolerance: Tolerance, source: str) -> None:
    if got.shape != want.shape:
        raise Stopped(Verdict.WRONG, f"the output has the shape {got.shape}, but {source} gives {want.shape}")
    if len(places := np.argwhere(tolerance.exceeded(got, want))):
        event, column = places[0]
        values = f"is {got[event, column]:.8g}, but {source} gives {want[event, column]:.8g}"
        raise Stopped(Verdict.WRONG, f"event {event}, value {column} {values} ({len(places)} of {got.size} differ)")
