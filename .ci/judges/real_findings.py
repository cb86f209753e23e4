"""Holds waiting, steps and findings against the truth of the reference's runs of real MPI programs.

Each run is read as logs, and as databases with and without ranges. The methods were developed on these runs.
"""

from __future__ import annotations

import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from statistics import mean, median
from typing import Any, NamedTuple

from common import Verdicts, arguments, reference_tool, summary
from mpi_logs import write_reference_run

GIVEN = arguments()
REAL_MPI: Any = reference_tool(GIVEN.reference, "real_mpi")
JOB = GIVEN.scratch / "job"
verdicts = Verdicts()


class Truth(NamedTuple):
    culprits: Sequence[int] = ()
    cost_ms: float | None = None
    # A name that the first finding must have where kernels were recorded.
    kernel: str = ""
    groups: Sequence[list[int]] = ()


TRUTHS = {
    "lammps": Truth(),
    "lammps-half": Truth([0, 1, 2, 3], kernel="PairLJCut::compute"),
    "lammps-quiet": Truth(kernel="PairLJCut::compute"),
    "lammps-slow-quiet": Truth([5], 1.16, "PairLJCut::compute"),
    "gromacs": Truth(groups=[[0, 1, 2, 4, 5, 6], [3, 7]]),
    "hpcc": Truth(),
    "halo-quiet": Truth(),
    "halo-slow-quiet": Truth([5], 2.9, "stencil"),
    "halo-polling": Truth([5], 1.77, "stencil"),
    "farm-quiet": Truth([0], groups=[[0], [1, 2, 3, 4, 5, 6, 7]]),
    "sweep-quiet": Truth(),
    "ensembles-quiet": Truth([5], 3.0, "stencil", [[0, 1, 2, 3], [4, 5, 6, 7]]),
}
# Without a log, nothing shows whom the workers wait for.
ONLY_WITH_LOGS = "farm-quiet"


def judge_findings(what: str, found: Any, culprits: list[int]) -> None:
    findings = found["findings"]
    verdicts.expect(f"{what}: who is blamed", [rank for finding in findings for rank in finding["ranks"]], culprits)
    if culprits and findings:
        verdicts.expect(f"{what}: the culprits come first", findings[0]["ranks"], culprits)
    verdicts.expect(f"{what}: headlines fit", all(len(finding["headline"]) <= 80 for finding in findings))


def judge_steps(what: str, found: Any, ranks: Any) -> None:
    # Ranks differ in their steps: a master has shorter ones, and each half of an ensemble has its own.
    steps_by_rank = ([row.end - row.start for row in rows if row.kind == "step"] for rows in ranks)
    lengths = [mean(steps) for steps in steps_by_rank if steps]
    budget = found["budget"][0]
    if not lengths:
        verdicts.expect(f"{what}: no steps are invented", budget["steps"], 0)
    else:
        ratio = budget["total_ns"] / median(lengths)
        verdicts.expect(f"{what}: the step is {ratio:.2f} times the true one", abs(ratio - 1) <= 0.1)


def judge_logs(name: str, truth: Truth, ranks: Any) -> None:
    shutil.rmtree(JOB, ignore_errors=True)
    write_reference_run(ranks, name, JOB, 1, REAL_MPI)
    found, what = summary(GIVEN.program, JOB, "findings,budget,groups,efficiency,messages"), f"{name} as logs"
    judge_findings(what, found, list(truth.culprits))
    judge_steps(what, found, ranks)
    if truth.cost_ms and found["findings"]:
        ratio = found["findings"][0]["cost_ns"] / 1e6 / truth.cost_ms
        verdicts.expect(f"{what}: the cost is {ratio:.2f} times the true one", abs(ratio - 1) <= 0.2)
    if truth.groups:
        verdicts.expect(f"{what}: the groups", [group["ranks"] for group in found["groups"]], truth.groups)
    verdicts.expect(f"{what}: nothing is unsplit", {group["unsplit_ns"] for group in found["groups"]}, {0})
    (pop,) = found["efficiency"]
    product = pop["load_balance"] * pop["serialisation"] * pop["transfer"]
    verdicts.expect(f"{what}: the efficiencies multiply to {product:.2f}", abs(product - pop["parallel"]) < 1e-6)

    late: Counter[int] = Counter()
    for row in found["messages"]:
        late[row["from_rank"]] += row["late_sender_ns"]
    errors = {rank: (late[rank] - true) / max(true, 1) for rank, true in REAL_MPI.late_senders(ranks).items()}
    worst = max(map(abs, errors.values()), default=0)
    verdicts.expect(f"{what}: late senders are within {worst:.2%}", worst <= 0.02 or errors)


def judge_databases(name: str, truth: Truth, ranks: Any, recorded: str) -> None:
    REAL_MPI.write(ranks, JOB, recorded, 1)
    found, what = summary(GIVEN.program, JOB, "findings,budget"), f"{name} with {recorded}"
    judge_findings(what, found, [] if name == ONLY_WITH_LOGS else list(truth.culprits))
    if recorded == "kernels":
        judge_steps(what, found, ranks)
    elif truth.kernel:
        verdicts.expect(f"{what}: the kernel is named", truth.kernel in str(found["findings"][:1]))


def main() -> int:
    for name, truth in TRUTHS.items():
        ranks = REAL_MPI.load(name)
        judge_logs(name, truth, ranks)
        for recorded in ("steps", "kernels"):
            judge_databases(name, truth, ranks, recorded)
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
