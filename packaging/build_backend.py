"""Maturin's build backend, with one addition: its source packages lose the launchers' permission to run."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import maturin
from maturin import *


def build_wheel(*arguments: Any, **keywords: Any) -> str:
    for launcher in Path("packaging/wheel/scripts").iterdir():
        launcher.chmod(0o755)
    # The pip that fetches OTF2 during the build would look for OTF2's backend in this folder too.
    for variable in ("PEP517_BACKEND_PATH", "_PYPROJECT_HOOKS_BACKEND_PATH"):
        os.environ.pop(variable, None)
    return maturin.build_wheel(*arguments, **keywords)
