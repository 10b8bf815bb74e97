"""Times `gaia_ml compile` beside gaia-ml's, on the models of testdata/bench with the flags in its gaia_ml.json.

Both compilers get the same command, once for each metric. GAIA also runs with no flag, and within gaia-ml's tile count.
Each time is the least of a few runs, so use an idle machine.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

MODELS = Path(__file__).resolve().parent.parent / "testdata/bench"
METRICS = ("first-output", "interval")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def compile_once(program: Path, model: Path, flags: list[str]) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        files = [f"{model}.onnx", "--data-file", f"{model}_input.csv", "--output", Path(scratch) / "out"]
        start = time.perf_counter()
        child = subprocess.Popen([program, "compile", *map(str, files), *flags], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{program} failed on {model.name} with {shlex.join(flags)}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def cost(program: Path, model: Path, flags: list[str], runs: int) -> Cost:
    costs = [compile_once(program, model, flags) for _ in range(runs)]
    return Cost(min(each.seconds for each in costs), max(each.megabytes for each in costs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, required=True, help="gaia-ml's own gaia_ml")
    parser.add_argument("--gaia", type=Path, default=Path("target/release/gaia_ml"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1, help="the most that GAIA may take")
    parser.add_argument("--megabytes", type=float, default=200, help="the most that GAIA may use")
    parser.add_argument("--faster", type=float, default=5, help="the least geometric mean of the ratios")
    options = parser.parse_args()

    ratios: list[float] = []
    own: list[Cost] = []
    print(f"{'model':16} {'flags for':12} {'gaia-ml s':>9} {'GAIA s':>7} {'ratio':>6} {'other flags s':>13} {'MB':>4}")
    for name, baseline in json.loads((MODELS / "gaia_ml.json").read_text()).items():
        model = MODELS / name
        plain = cost(options.gaia, model, [], options.runs)
        for metric in METRICS:
            flags = shlex.split(baseline[metric]["flags"])
            budget = ["--latency-metric", metric, "--max-tiles", str(baseline[metric]["tiles"])]
            peer, same, budgeted = (
                cost(program, model, given, options.runs)
                for program, given in ((options.peer, flags), (options.gaia, flags), (options.gaia, budget))
            )
            ratios.append(peer.seconds / same.seconds)
            own += [plain, same, budgeted]
            print(
                f"{name:16} {metric:12} {peer.seconds:9.2f} {same.seconds:7.3f} {ratios[-1]:6.1f}"
                f" {max(plain.seconds, budgeted.seconds):13.3f} {max(each.megabytes for each in own[-3:]):4.0f}",
                flush=True,
            )
    mean, seconds, megabytes = geometric_mean(ratios), max(x.seconds for x in own), max(x.megabytes for x in own)
    print(f"{mean:.1f} times faster than gaia-ml, as a geometric mean; at most {seconds:.2f} s and {megabytes:.0f} MB")
    return int(mean < options.faster or seconds >= options.seconds or megabytes >= options.megabytes)


if __name__ == "__main__":
    sys.exit(main())
