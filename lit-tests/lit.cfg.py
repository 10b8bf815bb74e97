"""Runs these tests under LLVM's lit and FileCheck.

    lit lit-tests -Dbin=target/release [-Dmlir]

`bin` holds GAIA's programs; `mlir` says that they were built with that feature. FileCheck and
`not` come from PATH. `cargo test` runs the same files through driver/tests/lit.rs.
"""

import os
import shutil
from pathlib import Path
from typing import Any

import lit.formats  # type: ignore[import-not-found]

# lit defines both before it runs this file.
config: Any = globals()["config"]
parameters: dict[str, str] = globals()["lit_config"].params

suite = Path(__file__).resolve().parent
programs = Path(parameters.get("bin", suite.parent / "target" / "debug")).resolve()

config.name = "GAIA"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".rules", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(suite)
config.test_exec_root = str(programs / "lit-output")
# Tests expect %t to be new, but lit keeps what its last run left there.
shutil.rmtree(config.test_exec_root, ignore_errors=True)
config.substitutions.append(("%testdata", str(suite.parent / "testdata")))
config.environment["PATH"] = os.pathsep.join([str(programs), os.environ["PATH"]])
if "mlir" in parameters:
    config.available_features.add("mlir")
