"""Holds clocks and findings against the truth of the reference's mpi_job.py, as each of three profilers records it.

No method was tuned on these seeds, or on these numbers of ranks and steps together.
"""

from __future__ import annotations

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from alignment import RANK_IN_NAME, Judge
from common import arguments, reference_tool, seeds, summary

GIVEN = arguments()
SOLVER: Any = reference_tool(GIVEN.reference, "mpi_job")
# The ranks that the first finding blames, and what it names.
FAULTS = {
    "": ([], ""),
    "imbalance": ([6], "`flux_interior`"),
    "host": ([9], "`boundary_conditions`"),
    "serial_io": ([0], "`checkpoint`"),
    "staged": ([], "`hipMemcpy`"),
    "malloc": ([], "`hipMalloc`"),
    "link": ([], "`halo_exchange`"),
}
judge = Judge(GIVEN)


def judge_clocks(what: str, job: Path, flags: tuple[str, ...]) -> None:
    shifts = judge.convert(job, *flags, "--categories", "marker_mark")["clocks"]["shifts"]
    marks: dict[int, list[int]] = {}
    for span in judge.spans():
        marks.setdefault(span.location, []).append(span.start)
    error = max(max(times) - min(times) for times in zip(*marks.values(), strict=True))
    bound = 2 * max(shift.get("error_bound_ns") or 0 for shift in shifts)
    judge.expect(f"{what} has its hosts within {error / 1000:.1f} us", error <= min(bound, 50_000))


def keep_kernels_and_marks(job: Path) -> None:
    for database in job.rglob("*.db"):
        with closing(sqlite3.connect(database)) as connection, connection:
            query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'rocpd_region*'"
            for (table,) in connection.execute(query).fetchall():
                connection.execute(f'DELETE FROM "{table}" WHERE end > start')


def main() -> int:
    job = GIVEN.scratch / "job"
    for seed in seeds(101, usually=1, at_most=2):
        for profiler in ("v3", "wrapped", "systems"):
            flags = RANK_IN_NAME if profiler == "systems" else ()
            for fault, (culprits, name) in FAULTS.items():
                ranks, steps = (16, 24) if seed % 2 else (36, 42)
                what = f"{fault or 'healthy'} under {profiler}, {ranks} ranks, seed {seed}"
                shutil.rmtree(job, ignore_errors=True)
                SOLVER.Job(SOLVER.Options(profiler, frozenset({fault} - {""}), ranks, steps, seed=seed), job).run()
                findings = summary(GIVEN.program, job, "findings", *flags)["findings"]
                # Without MPI's calls, the rank that writes and those that wait for it are all idle in one range.
                culprits = [] if (fault, profiler) == ("serial_io", "v3") else culprits
                judge.expect(
                    f"{what}: who is blamed", [rank for finding in findings for rank in finding["ranks"]], culprits
                )
                judge.expect(f"{what}: the cause", not fault or name in findings[0]["text"] or findings[0])
                if fault == "staged":
                    judge.expect(f"{what}: the advice", "GPU-aware" in findings[0]["advice"] or findings[0])
                judge_clocks(what, job, flags)
                if profiler == "v3":
                    keep_kernels_and_marks(job)
                    judge_clocks(f"{what}, kernels alone,", job, flags)
    return judge.exit_code()


if __name__ == "__main__":
    sys.exit(main())
