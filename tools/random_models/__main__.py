"""Compiles seeded random models with random flags, and checks the results against ONNX Runtime.

Each runs as C++ on the host emulation, or in the aie1 interpreter. The exit status is 1 if any gives a wrong result,
crashes or gets stuck, or if too many are refused. It needs numpy, onnx and onnxruntime.
"""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import tally
from .case import KINDS, Case, draw, kind_of
from .dice import Dice
from .tally import Outcome
from .trial import Stopped, Trial, Verdict


def seed_range(text: str) -> range:
    first, dots, end = text.partition("..")
    seeds = range(int(first), int(end) if dots else int(first) + 1)
    if not seeds or seeds[0] < 0:
        raise ValueError(text)
    return seeds


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tools.random_models", description=__doc__)
    parser.add_argument("seeds", nargs="+", type=seed_range, help="a seed, or FIRST..END without END")
    parser.add_argument("--kind", action="append", choices=sorted(set(KINDS)), help="only the seeds of these kinds")
    parser.add_argument("--cpp", type=float, default=0.3, metavar="SHARE", help="run as C++ (default: %(default)s)")
    parser.add_argument("--bin", type=Path, default=Path("target/release"), help="the folder that holds gaia_ml")
    parser.add_argument("--keep", type=Path, default=Path("build/random_models"), help="for cases that do not pass")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for one command")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    flags = parser.parse_args()
    if not (flags.bin / "gaia_ml").is_file():
        parser.error(f"{flags.bin} holds no gaia_ml")
    flags.seeds = sorted({seed for seeds in flags.seeds for seed in seeds if kind_of(seed) in (flags.kind or KINDS)})
    if not flags.seeds:
        parser.error("no seed is of that kind")
    if flags.jobs < 1 or not 0 <= flags.cpp <= 1:
        parser.error("--jobs must be at least 1, and --cpp from 0 to 1")
    return flags


def try_case(case: Case, is_forced: bool, is_lenient: bool, flags: argparse.Namespace) -> Outcome:
    as_cpp = Dice(case.seed, 1).chance(flags.cpp)
    verdict, message = Verdict.PASSED, ""
    kept = flags.keep / f"{case.seed}{'-forced' if is_forced else ''}"
    with tempfile.TemporaryDirectory() as folder:
        try:
            trial = Trial(case, flags.bin.resolve() / "gaia_ml", Path(folder), flags.timeout, is_lenient)
            trial.check(case.ordinary_flags + (case.forcing_flags if is_forced else []), as_cpp)
        except Stopped as stop:
            verdict, message = stop.verdict, str(stop)
            shutil.copytree(folder, kept, ignore=shutil.ignore_patterns("Work"), dirs_exist_ok=True)
    outcome = Outcome(case.seed, case.kind, as_cpp, is_forced, verdict, message)
    if outcome.is_fault:
        print(f"seed {case.seed}, {case.kind}, {verdict.value}: {message}\n  cd {kept} && sh commands.sh", flush=True)
    return outcome


def try_seed(seed: int, flags: argparse.Namespace) -> list[Outcome]:
    """A model that is refused is tried again: without its forcing flags, or with any quantisation error allowed."""
    case, outcomes = draw(seed), []
    is_forced, is_lenient = bool(case.forcing_flags), False
    while True:
        outcomes.append(try_case(case, is_forced, is_lenient, flags))
        if outcomes[-1].verdict is Verdict.COARSE:
            is_lenient = True
        elif outcomes[-1].verdict is Verdict.REFUSED and is_forced:
            is_forced = False
        else:
            return outcomes


def main() -> int:
    flags = parse_flags()
    with ThreadPoolExecutor(flags.jobs) as pool:
        tries = list(pool.map(lambda seed: try_seed(seed, flags), flags.seeds))
    outcomes = [outcome for outcomes in tries for outcome in outcomes]
    complaints = tally.complaints(outcomes)
    print("\n".join(tally.table([outcomes[-1] for outcomes in tries]) + tally.refusals(outcomes) + complaints))
    return int(bool(complaints))


if __name__ == "__main__":
    sys.exit(main())
