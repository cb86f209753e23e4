"""Measures what the recorder and EZTrace add to an MPI call. It is a benchmark, and CI does not run it.

It needs Debian's eztrace, and no reference folder. Run it on an idle machine.
"""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

from common import Verdicts, arguments
from mpi_runs import OPEN_MPI, Command, c_program, launch, recorded

MOST_ADDED_NANOSECONDS = 150
# The best of these is taken, since noise only ever adds time.
RUNS = 5


def measure(folder: Path, command: Command) -> dict[str, float]:
    """The nanoseconds a call for each pattern, and the bytes a call over all of them."""
    best: dict[str, float] = {}
    # One rank has nobody to yield to, and the system call would hide what a poll costs.
    command = ["env", "OMPI_MCA_mpi_yield_when_idle=0", *command]
    for _ in range(RUNS):
        shutil.rmtree(folder, ignore_errors=True)
        for words in map(str.split, launch(OPEN_MPI, folder, command, 1).stdout.splitlines()):
            if len(words) == 2 and words[0] in ("messages", "collectives", "polls", "calls"):
                best[words[0]] = min(best.get(words[0], float("inf")), float(words[1]))
    best["bytes"] = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / best.pop("calls")
    return best


def main() -> int:
    program, _, scratch = arguments()
    command = c_program(OPEN_MPI, scratch, "overhead")
    plain = measure(scratch / "run", command)
    ours = measure(scratch / "run", recorded(program, command))
    eztrace = measure(scratch / "run", ["eztrace", "-t", "openmpi", *command])
    print(f"The load average is {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")
    print(f"Bytes a call: {ours.pop('bytes'):.1f}, and with EZTrace {eztrace['bytes']:.1f}.")
    verdicts = Verdicts()
    for pattern, time in ours.items():
        added, theirs = time - plain[pattern], eztrace[pattern] - plain[pattern]
        text = f"{pattern}: {plain[pattern]:.0f} ns a call; the recorder adds {added:.0f}, and EZTrace {theirs:.0f}"
        verdicts.expect(text, added <= MOST_ADDED_NANOSECONDS)
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
