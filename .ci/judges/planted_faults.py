"""Scores the findings on recorded runs of small MPI programs, each with and without a planted fault.

A model that had not seen the method wrote the programs and their truths. Do not adapt either to the findings.
The reference folder is not used.
"""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from typing import Any, NamedTuple

from common import Verdicts, arguments, summary
from mpi_runs import OPEN_MPI, Command, c_program, launch, recorded

RANKS = 8
# An empty list is a fault that costs time, but for which no rank is to blame.
CULPRITS: dict[str, list[int]] = {
    "cartesian": [5],
    "solver": [2],
    "farm": [0],
    "snapshots": [0],
    "pipeline": [4],
    "ensembles": [3],
    "transpose": [1, 6],
    "polling": [7],
    "coupled": [6, 7],
    "wandering": [],
    "wavefront": [],
    "broadcast": [3],
    "rendezvous": [6],
}
# The runs share their cores with whatever else is running, which can make a rank slow in earnest.
RIGHT_IN_TEN = 9


class Run(NamedTuple):
    seconds: float
    findings: list[Any]

    def blamed(self) -> set[int]:
        return {rank for finding in self.findings for rank in finding["ranks"]}

    def finds(self, culprits: list[int]) -> bool:
        """The first finding must name exactly the culprits, and no other may name an innocent rank."""
        return bool(self.findings) and sorted(self.findings[0]["ranks"]) == culprits and self.blamed() <= set(culprits)


def record(program: Path, folder: Path, command: Command) -> Run:
    shutil.rmtree(folder, ignore_errors=True)
    seconds = float(launch(OPEN_MPI, folder, recorded(program, command), RANKS).stdout)
    return Run(seconds, summary(program, folder / "logs", "findings")["findings"])


def report(what: str, run: Run, is_right: bool) -> None:
    print(f"{'right' if is_right else 'MISS'}: {what}", flush=True)
    if not is_right:
        for finding in run.findings:
            print(f"    {finding['kind']} {finding['ranks']}: {finding['headline']}\n        {finding['text']}")
        if not run.findings:
            print("    There is no finding.")


def main() -> int:
    given, verdicts = arguments(), Verdicts()
    command = c_program(OPEN_MPI, given.scratch, "planted_faults")
    scores: list[bool] = []
    for pattern, culprits in CULPRITS.items():
        healthy = record(given.program, given.scratch / f"{pattern}-healthy", [*command, pattern, "0"])
        faulty = record(given.program, given.scratch / f"{pattern}-faulty", [*command, pattern, "1"])
        is_cleared, is_found = not healthy.blamed(), faulty.finds(culprits)
        reported = f"{faulty.findings[0]['share']:.1%}" if faulty.findings else "none"
        shares = f"share {reported}, measured {1 - healthy.seconds / faulty.seconds:.1%}"
        report(f"healthy {pattern}", healthy, is_cleared)
        report(f"faulty {pattern} with the culprits {culprits}: {shares}", faulty, is_found)
        scores += [is_cleared, is_found]
    right, runs = sum(scores), len(scores)
    verdicts.expect(f"{RIGHT_IN_TEN} in 10 runs are right, at {right} of {runs}", 10 * right >= RIGHT_IN_TEN * runs)
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
