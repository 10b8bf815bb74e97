"""Calls the `gaia_ml` program."""

from __future__ import annotations

import functools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any, Union

StrPath = Union[str, os.PathLike[str]]
# True is a switch, a tuple is one value with commas, and a list repeats the flag.
FlagValue = Union[None, bool, int, float, StrPath, tuple[Any, ...], list[Any]]


class CompilerFailure(RuntimeError):
    """The compiler refused a model, or the verification of a project failed."""

    def __init__(self, message: str, code: str = "", stage: str = "", diagnostics: Sequence[Any] = ()) -> None:
        helps = dict.fromkeys(f"help: {entry['help']}" for entry in diagnostics if "help" in entry)
        faults = [f"{entry.get('operation_id', stage)}: {entry['message']}" for entry in diagnostics]
        super().__init__("\n".join([message, *(faults if len(faults) > 1 else []), *helps]))
        self.code, self.stage, self.diagnostics = code, stage, tuple(diagnostics)


@functools.cache
def program() -> str:
    """The one that came with this package, whose directory need not be on PATH."""
    try:
        files = metadata.files("gaia-ml") or []
    except metadata.PackageNotFoundError:
        files = []
    is_ours = any(file.name == "gaia-opt" for file in files)
    found = next((str(file.locate()) for file in files if is_ours and file.name == "gaia_ml"), None)
    found = found if found and os.path.isfile(found) else shutil.which("gaia_ml")
    if found is None:
        raise FileNotFoundError("the program gaia_ml is neither installed with this package nor on PATH")
    return found


def _arguments(flags: Mapping[str, FlagValue]) -> list[str]:
    arguments = []
    for name, given in flags.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if value is True:
                arguments.append(flag)
            elif isinstance(value, tuple):
                arguments.append(f"{flag}={','.join(map(str, value))}")
            elif value is not None and value is not False:
                arguments.append(f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}")
    return arguments


def call(command: str, model: StrPath, flags: Mapping[str, FlagValue]) -> subprocess.CompletedProcess[str]:
    arguments = [program(), command, *_arguments(flags), os.path.abspath(model)]
    environment = {"GAIA_PYTHON": sys.executable, **os.environ}
    return subprocess.run(arguments, env=environment, capture_output=True, encoding="utf-8", errors="replace")


def report(command: str, model: StrPath, flags: Mapping[str, FlagValue]) -> dict[str, Any]:
    """What a command prints under --json."""
    finished = call(command, model, {**flags, "json": True})
    if finished.returncode not in (0, 1, 2) or not finished.stdout:
        raise CompilerFailure(f"gaia_ml ended with status {finished.returncode}\n{finished.stderr}")
    result: dict[str, Any] = json.loads(finished.stdout)
    if "error" in result:
        raise CompilerFailure(*(result["error"][key] for key in ("message", "code", "stage", "diagnostics")))
    return result
