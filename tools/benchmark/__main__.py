"""Prints the tables of docs/benchmarks.md. It needs numpy, onnx and onnxruntime, and a release build."""

import argparse
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .runner import ROOT, Runner
from .tables import TABLES

MANUAL = ROOT / "docs/benchmarks.md"


def line(cells: Sequence[object]) -> str:
    return "|" + "".join(f" {cell} |" if cell != "" else " |" for cell in cells) + "\n"


def published(manual: str, head: str) -> str:
    """The rows under this head."""
    found = re.search(rf"^{re.escape(head)}((?:\|.*\n)*)", manual, re.MULTILINE)
    return found[1] if found else sys.exit(f"{MANUAL} has no table that starts with\n{head}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmark", description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"by default all of: {', '.join(TABLES)}")
    parser.add_argument("--only", type=lambda names: names.split(","), default=[], metavar="MODEL,...")
    parser.add_argument("--gaia", type=Path, default=ROOT / "target/release/gaia_ml", help="the compiler")
    parser.add_argument("--verify", action="store_true", help="also run the C++ of each project, and check its results")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="fail if a row is not the manual's, compile times aside")
    action.add_argument("--update", action="store_true", help="write the tables into the manual")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    if arguments.update and arguments.only:
        parser.error("--update writes whole tables, so it cannot go with --only")
    if not arguments.gaia.is_file():
        parser.error(f"{arguments.gaia} does not exist: run `cargo build --release`, or give --gaia")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    stale: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(arguments.gaia.resolve(), Path(folder), arguments.only, arguments.verify)
        for name in arguments.tables or TABLES:
            table = TABLES[name]
            head = line(table.headings) + "|---" * len(table.headings) + "|\n"
            rows = [line(cells) for cells in table.rows(runner)]
            if rows:
                print(head + "".join(rows), flush=True)
            manual = MANUAL.read_text()
            if arguments.update:
                MANUAL.write_text(manual.replace(head + published(manual, head), head + "".join(rows)))
            elif arguments.check and not table.is_timed:
                stale += [row for row in rows if row not in published(manual, head)]
    if unused := set(arguments.only) - runner.used:
        sys.exit(f"these tables have no row for: {', '.join(sorted(unused))}")
    if stale:
        sys.exit(f"{MANUAL} lacks these rows. If they are meant, run this command with --update.\n{''.join(stale)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
