"""Runs models through `make systemsim`, and compares the rows with those of `make hostsim`.

A case is NAME.onnx with its events in NAME_input.csv. A case.json beside it may give further flags, as `args`.
With --retrain, each case is compiled with --reloadable. A copy with other weights then runs on that project from a
weights file, and is compared with the interpreter. It needs numpy and onnx.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

GAIA = Path(__file__).resolve().parent.parent / "target/release/gaia_ml"


def run(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=600).stdout


def retrain(source: Path, target: Path) -> None:
    """Scales each tensor of weights and each of its values. A forest's thresholds and votes change places."""
    model, random = onnx.load(source), np.random.default_rng(0)
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size > 4 and np.isfinite(values).all():
            factors = random.uniform(0.6, 1.6) * random.uniform(0.5, 1.5, values.shape)
            noise = random.uniform(0, 0.01, values.shape) * np.abs(values).mean()
            tensor.CopyFrom(numpy_helper.from_array((values * factors + noise).astype(np.float32), tensor.name))
    for attribute in (attribute for node in model.graph.node for attribute in node.attribute):
        if attribute.name in ("nodes_values", "target_weights"):
            attribute.floats[:] = random.permutation(attribute.floats)
    onnx.save(model, target)


def check(model: Path, flags: list[str], is_retrained: bool, work: Path) -> str:
    case, rows, project = model.parent, model.with_name(f"{model.stem}_input.csv"), work / "project"
    own = json.loads((case / "case.json").read_text())["args"] if (case / "case.json").exists() else []
    own = [str(case / flag) if (case / flag).is_file() else flag for flag in own] + flags
    if "--quantize" in flags:
        own += ["--calibration-data", str(rows), "--max-error", "inf"]
    own += ["--reloadable"] * is_retrained
    try:
        run(GAIA, "compile", model, "-o", project, *own)
    except subprocess.CalledProcessError as error:
        if error.returncode != 2:
            raise
        return "refused " + str(error.stderr).partition("message: ")[2].partition("\n")[0]
    simulate = ["make", "-s", "-C", str(project), f"INPUT={rows}", "BATCH=3", "systemsim"]
    result = project / "systemsim_output/output.csv"
    if not is_retrained:
        run(*simulate, "hostsim")
        return "ok" if result.read_text() == (project / "hostsim_output/output.csv").read_text() else "WRONG"
    retrain(model, work / "new.onnx")
    kept = [word for at, flag in enumerate(own) if flag in ("--input-shape", "--rules") for word in own[at : at + 2]]
    if "--calibration-data" in own:
        kept += own[own.index("--calibration-data") :][:2]
    run(GAIA, "weights", project, work / "new.onnx", "-o", work / "new.weights", *kept)
    run(*simulate, f"WEIGHTS={work / 'new.weights'}")
    expected = np.loadtxt(run(GAIA, "run", work / "new.onnx", "--data-file", rows, *own).splitlines(), delimiter=",")
    found, size = np.loadtxt(result, delimiter=","), np.nanmax(np.abs(expected))
    # Where floats are rounded to integers on the tiles, a value can land a step off.
    tolerance = 1e-2 if "--calibration-data" in own else 1e-4
    return "ok" if np.allclose(found, expected, rtol=0, atol=tolerance * size, equal_nan=True) else "WRONG"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="ONNX files, or folders to search for them")
    parser.add_argument("--flags", type=shlex.split, required=True, help="of compile, with --board")
    parser.add_argument("--retrain", action="store_true")
    parser.add_argument("--allow-refused", action="store_true")
    arguments = parser.parse_args()

    def verdict(case: Path) -> str:
        with tempfile.TemporaryDirectory() as work:
            try:
                said = check(case, arguments.flags, arguments.retrain, Path(work))
            except subprocess.CalledProcessError as error:
                said = "BROKEN " + " ".join(error.stderr.split())
        print(f"{said.split()[0]:8}{case.parent.name}/{case.stem} {said.partition(' ')[2][:300]}", flush=True)
        return said.split()[0]

    cases = [model.resolve() for path in arguments.paths for model in sorted(path.rglob("*.onnx")) or [path]]
    with ThreadPoolExecutor(2) as pool:
        verdicts = list(pool.map(verdict, cases))
    print(f"{verdicts.count('ok')} of {len(cases)} ok, {verdicts.count('refused')} refused")
    return int(not cases or not set(verdicts) <= {"ok", "refused" if arguments.allow_refused else "ok"})


if __name__ == "__main__":
    sys.exit(main())
