"""Holds collectives, clocks and findings against four real jobs, which the reference's real_jobs.py rebuilds as rocPD."""

from __future__ import annotations

import sys
from collections import Counter
from typing import Any

from common import Verdicts, arguments, reference_tool, seeds, summary

GIVEN = arguments()
REBUILDER: Any = reference_tool(GIVEN.reference, "real_jobs")
SEEDS = seeds(201, usually=2, at_most=20)
# Its ranks, the share of its collectives that must be whole, and how far apart its hosts may be in microseconds.
JOBS = {"amd-ddp4": (4, 1, 50), "megatron-tp8": (8, 1, 50), "pipeline-st": (8, 0.99, 200)}
BLAMED = {"amd-ddp4": [3], "megatron-tp8": [0, 6], "pipeline-st": [6, 7], "pipeline-ar": [0]}
verdicts = Verdicts()


def rebuild(job: str, ranks: Any, *flags: str) -> tuple[Any, Any]:
    options = REBUILDER.options([job, str(GIVEN.scratch / job), "--score", str(GIVEN.program), *flags])
    options.out.mkdir(exist_ok=True)
    return options, REBUILDER.rebuild(options, ranks)


def judge_job(job: str, ranks: Any) -> None:
    count, least_whole, widest_error = JOBS[job]
    for flags in ([], ["--generic"], ["--kernels-only"], ["--generic", "--kernels-only"], ["--calls"]):
        score = REBUILDER.score(*rebuild(job, ranks, *flags))
        outcomes: Counter[str] = sum(map(Counter, score["true"].values()), Counter())
        is_whole = outcomes["whole"] >= least_whole * outcomes.total()
        verdicts.expect(f"{job} {flags} has its collectives whole: {dict(outcomes)}", is_whole)
        verdicts.expect("with the right last rank", score["wrong_last_rank"] <= (1 - least_whole) * outcomes.total())
    for hosts in (2, 4):
        spread = ("--kernels-only", "--per-host", str(count // hosts))
        errors = [REBUILDER.score(*rebuild(job, ranks, *spread, "--seed", str(seed)))["error_us"] for seed in SEEDS]
        good = sum(error <= widest_error for error in errors)
        verdicts.expect(f"{job} on {hosts} hosts is aligned to {sorted(errors)} us", good >= 0.95 * len(SEEDS))


def main() -> int:
    for job, culprits in BLAMED.items():
        ranks = REBUILDER.load(REBUILDER.options([job, str(GIVEN.scratch / job)]))
        findings = summary(GIVEN.program, rebuild(job, ranks)[0].out, "findings")["findings"]
        verdicts.expect(
            f"who is blamed in {job}", [rank for finding in findings for rank in finding["ranks"]], culprits
        )
        if job in JOBS:
            judge_job(job, ranks)
    kernels_only = summary(GIVEN.program, GIVEN.reference / "rebuilt/training-kernels-only.db.xz", "budget,steps")
    found = (len(kernels_only["steps"]), round(kernels_only["budget"][0]["median_ns"] / 1e6))
    verdicts.expect("the steps of a real run of kernels alone, and their milliseconds", found, (50, 39))
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
