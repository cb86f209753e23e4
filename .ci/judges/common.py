"""What the judges share. Each is run as `python3 JUDGE.py PROGRAM REFERENCE_DIR SCRATCH_DIR`.

Run by itself, this does nothing.
"""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

PROJECT = Path(__file__).resolve().parents[2]


class Arguments(NamedTuple):
    program: Path
    reference: Path
    scratch: Path


def arguments() -> Arguments:
    """Reads the command line, and makes the scratch folder."""
    if len(sys.argv) != 4:
        sys.exit(f"usage: {sys.argv[0]} PROGRAM REFERENCE_DIR SCRATCH_DIR")
    given = Arguments(*(Path(argument).resolve() for argument in sys.argv[1:]))
    given.scratch.mkdir(parents=True, exist_ok=True)
    return given


def attempt(*command: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    """Runs a command that may fail, with some more environment variables."""
    environment = {**os.environ, **variables}
    return subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", check=False)


def run(*command: str | Path, **variables: str) -> str:
    """Returns the standard output. If the command fails, so does the judge."""
    done = attempt(*command, **variables)
    if done.returncode:
        sys.exit(f"{command} exits with {done.returncode}:\n{done.stderr}")
    return done.stdout


def summary(program: Path, source: Path, tables: str, *flags: str | Path) -> Any:
    return json.loads(run(program, "-q", "-i", source, "--summary", tables, "--summary-format", "json", *flags))


def seeds(first: int, usually: int, at_most: int) -> range:
    """The most with ALL_SEEDS=1 in the environment, which takes too long for every run."""
    return range(first, first + (at_most if os.environ.get("ALL_SEEDS") == "1" else usually))


def reference_tool(reference: Path, name: str) -> ModuleType:
    """Imports a module of the reference folder's tools, such as `check_trace`."""
    tools = str(reference / "tools")
    if tools not in sys.path:
        sys.path.append(tools)
    return importlib.import_module(name)


class Verdicts:
    """Prints each verdict as it is reached, so that one failure hides no other."""

    def __init__(self) -> None:
        self.passed = 0
        self.failed = 0

    def expect(self, what: str, found: object, expected: object = True) -> None:
        if found == expected:
            self.passed += 1
            print(f"ok: {what}", flush=True)
        else:
            self.failed += 1
            print(f"FAILED: {what}: {found!r:.600} is not {expected!r:.600}", flush=True)

    def exit_code(self) -> int:
        """Prints the totals. A judge that has judged nothing fails too."""
        print(f"{Path(sys.argv[0]).stem}: {self.passed} passed, {self.failed} failed")
        return 0 if self.passed and not self.failed else 1
