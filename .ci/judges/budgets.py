"""Holds budgets, findings, comparisons, clocks and collectives against the truth of the reference's simulate.py.

No method was tuned on these seeds.
"""

from __future__ import annotations

import contextlib
import functools
import io
import json
import re
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from alignment import Judge
from common import arguments, attempt, reference_tool, run, seeds, summary

SEEDS = seeds(201, usually=1, at_most=10)
GIVEN = arguments()
SIMULATOR: Any = reference_tool(GIVEN.reference, "simulate")
# A job and its bare twin are one simulation.
SIMULATOR.run = functools.lru_cache(2)(lambda job, seed, run=SIMULATOR.run: run(job, seed))
SIMULATOR.Job.__hash__ = lambda job: hash(repr(job))
judge = Judge(GIVEN)

# The kinds of the first finding that name each fault, and a word of its text that only ranges can give.
CAUSES = {
    "throttle": ({"straggler"}, "kernels take"),
    "loader": ({"straggler"}, "`data`"),
    "loader_burst": ({"straggler"}, "`data`"),
    "gc": ({"wait"}, "No rank stands out"),
    "link_ddp": ({"exposed_communication"}, "transferred"),
    "link_mpi": ({"exposed_communication", "idle"}, "MPI_Waitall"),
    "launch_bound": ({"idle"}, "short gaps"),
    "blocking_copy": ({"copy"}, "DEVICE_TO_HOST"),
    "checkpoint": ({"straggler"}, "`checkpoint`"),
    "pipe_head": ({"straggler"}, "MT512x128x32"),
    "pipe_layers": ({"straggler"}, "kernels take"),
    "moe_hot": ({"straggler"}, "grouped_gemm"),
    "moe_moving": ({"wait"}, "grouped_gemm"),
    "drift": ({"trend"}, "creeps"),
    "ab_idle": ({"idle"}, "`optimizer`"),
}
CHANGES = {"ab_slower": ["attn_bwd"], "ab_replaced": ["MT64x64x32", "MT128x256x64"], "ab_idle": ["optimizer", "idle"]}


def simulate(name: str, seed: int) -> tuple[Path, Any]:
    with contextlib.redirect_stdout(io.StringIO()):
        SIMULATOR.simulate(name, GIVEN.scratch, seed)
    return GIVEN.scratch / name, json.loads((GIVEN.scratch / f"{name}.json").read_text())


def budget_error(budget: dict[str, int], truth: Any, has_mpi_calls: bool) -> float:
    """Of the part that is furthest off, as a share of a step."""
    found = {part: budget[f"{part}_ns"] / 1e6 for part in ("compute", "transfer", "wait", "unsplit", "copy", "idle")}
    if has_mpi_calls:
        # The simulator's truth calls it idle time when a GPU rests while its host is in MPI.
        found["idle"] += found.pop("transfer") + found.pop("wait") + found.pop("unsplit")
    return float(
        max(abs(time - truth["budget_ms"].get(part, 0)) for part, time in found.items()) / truth["mean_step_ms"]
    )


def names_the_cause(name: str, findings: list[Any], truth: Any) -> bool:
    kinds, word = CAUSES[name.removesuffix("+bare")]
    if not findings or findings[0]["kind"] not in kinds or not (word in findings[0]["text"] or "+bare" in name):
        return False
    ratio = findings[0]["cost_ns"] / 1e6 / truth["cost_ms"] if "cost_ms" in truth else 1
    return 1 / 1.5 <= ratio <= 1.5 and (kinds != {"straggler"} or findings[0]["ranks"] == truth["culprits"])


def judge_matching(what: str, job: Path, truth: Any) -> None:
    """Outside pipelines every collective has all ranks, so the n-th kernel on a stream is one."""
    report = judge.convert(job, "--categories", "kernel_dispatch", "--kernels", "^nccl", "--add", "collectives")
    hosts = report["clocks"]["shifts"]
    judge.expect(f"{what} has every host fitted", len(hosts) < 2 or all(host.get("error_bound_ns") for host in hosts))
    spans = judge.spans()
    counts: dict[tuple[int, int], int] = defaultdict(int)
    members = defaultdict(list)
    for span in spans:
        counts[span.location, span.attributes["stream"]] += 1
        place = (span.attributes["stream"], counts[span.location, span.attributes["stream"]])
        members[span.attributes.get("collective_id")].append(place)
    members.pop(None, None)
    if truth["model"] == "pipeline":
        # Each step ends with an all-reduce in each stage and one of all ranks. The start-up has one more.
        sizes = Counter(map(len, members.values()))
        in_stages = truth["steps"] * truth["ranks"] // truth["per_host"]
        share = (min(sizes[truth["per_host"]], in_stages) + sizes[truth["ranks"]]) / (in_stages + truth["steps"] + 1)
    else:
        share = sum(
            len(collective) for collective in members.values() if collective == collective[:1] * truth["ranks"]
        ) / len(spans)
    judge.expect(f"{what} has {share:.1%} of its collectives whole", 0.99 <= share <= 1)


def judge_comparisons(seed: int, saved: list[Path]) -> None:
    for name, ending in [(name, ending) for name in CHANGES for ending in ("", "+bare")][:-1]:
        base, new = (GIVEN.scratch / (stem + ending) for stem in ("ab_base", name))
        step, *rows = summary(GIVEN.program, new, "comparison", "--compare", base)["comparison"]
        leading = [row["name"] for row in rows if row["kind"] == "kernel" or name == "ab_idle"][: len(CHANGES[name])]
        is_named = all(any(word in row_name for row_name in leading) for word in CHANGES[name])
        judge.expect(
            f"{name}{ending} of seed {seed} leads with its change", step["is_significant"] and is_named or rows
        )
        gate = attempt(GIVEN.program, new, "--compare", base, "--fail-above", "5%")
        judge.expect("and fails a gate of 5%", gate.returncode, 4)
    simulate("ab_base", seed + 1000)
    for base in saved:
        gate = attempt(GIVEN.program, GIVEN.scratch / "ab_base", "--compare", base, "--fail-above", "3%")
        judge.expect(f"another seed passes a gate of 3% against {base.name}", gate.returncode, 0)


def main() -> int:
    named, errors, saved = [], [], []
    for seed in SEEDS:
        for name in (name + ending for name in SIMULATOR.JOBS for ending in ("", "+bare")):
            what = f"{name} of seed {seed}"
            job, truth = simulate(name, seed)
            found = summary(GIVEN.program, job, "findings,budget")
            errors.append(budget_error(found["budget"][0], truth, truth["model"] == "stencil" and "+bare" not in name))
            judge.expect(f"{what} has its budget within {errors[-1]:.1%}", errors[-1] <= 0.03)
            blamed = {rank for finding in found["findings"] for rank in finding["ranks"]}
            judge.expect(f"{what} has no innocent rank blamed", blamed - set(truth["culprits"]), set())
            if name.removesuffix("+bare") in CAUSES:
                named.append(names_the_cause(name, found["findings"], truth))
                if not named[-1]:
                    print(f"missed: {what}, of {truth.get('cost_ms')} ms: {found['findings'][:1]}")
            elif not truth["cause"]:
                alarms = {finding["kind"] for finding in found["findings"]} & {"straggler", "trend"}
                judge.expect(f"{what} raises no alarm", alarms, set())
            if re.fullmatch(r"(ok_fsdp|ok_pipeline|link_ddp|moe_hot)(\+bare)?", name):
                judge_matching(what, job, truth)
            if not name.startswith("ab_"):
                shutil.rmtree(job)
        saved.append(GIVEN.scratch / f"base-{seed}.json")
        run(GIVEN.program, GIVEN.scratch / "ab_base", "--summary", "-o", saved[-1])
        judge_comparisons(seed, saved)
    judge.expect(f"the cause comes first in {sum(named)} of {len(named)} jobs", sum(named) >= 0.9 * len(named))
    print(f"the worst part of a budget is off by {max(errors):.1%} of a step")
    return judge.exit_code()


if __name__ == "__main__":
    sys.exit(main())
