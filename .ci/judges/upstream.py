"""Checks the right result of each of the reference's upstream cases: what newer profilers and libraries write."""

from __future__ import annotations

import re
import sys
from collections import Counter
from typing import Any

from case import Case, judge_cases
from common import run


def collective_records(case: Case) -> Counter[tuple[str, str]]:
    """Converts the case, and counts the records by their operation and root."""
    case.convert("--add", "collectives")
    return Counter(re.findall(r"MPI_COLLECTIVE_END .*Operation: (\w+),.* Root: (\w+)", run("otf2-print", case.anchor)))


def regions(case: Case) -> dict[str, tuple[str, str]]:
    """The role and the paradigm of each region in the latest conversion."""
    pattern = r'^REGION .*? Name: "(.*?)" <.* Role: (\w+), Paradigm: "?(\w+)'
    found = re.findall(pattern, run("otf2-print", "-G", case.anchor), re.MULTILINE)
    return {name: (role, paradigm) for name, role, paradigm in found}


def kernel_roles(case: Case) -> Counter[str]:
    """How many kernels have each role. With short names, a kernel of RCCL has that of its operation."""
    case.convert("--kernel-names", "short")
    by_name = regions(case)
    return Counter(by_name[span.name][0] for span in case.spans() if span.category == "kernel_dispatch")


def fsdp_control(case: Case) -> None:
    case.expect("the records", collective_records(case).total(), 320)


def fsdp_nccl2(case: Case) -> None:
    control = case.other("fsdp_control")
    case.expect("the records", collective_records(case), collective_records(control))
    case.expect("the roles", kernel_roles(case), kernel_roles(control))


def pipeline_control(case: Case) -> None:
    case.expect("the collectives", collective_records(case).total(), 0)
    case.says("notes", "found 144 ", "pairs of a send and a receive")
    case.expect("the clocks", {process["clock_shift_ns"] for process in case.report["processes"]}, {0})


def verdict_of_summary(case: Case) -> Any:
    found = case.summary()
    findings = [(finding["kind"], finding["ranks"], finding["cost_ns"]) for finding in found["findings"]]
    return findings, found["budget"], found["gpus"]


def pipeline_nccl2(case: Case) -> None:
    pipeline_control(case)
    case.expect("the summary", verdict_of_summary(case), verdict_of_summary(case.other("pipeline_control")))


def download_on_gpu_0(case: Case) -> None:
    gpus = [(gpu["gpu"], round(gpu["idle_ns"] / gpu["span_ns"], 1)) for gpu in case.summary()["gpus"]]
    case.expect("the GPUs and their idle shares", gpus, [(gpu, 0) for gpu in range(4)])
    case.blames()


def on_demand_rank(case: Case) -> None:
    case.convert()
    ranks = {process["pid"]: process["rank"] for process in case.report["processes"]}
    case.expect("the ranks", ranks, {4000 + rank: rank for rank in range(4)})
    case.blames(2)


def broadcast_root(case: Case) -> None:
    roots = {root: count for (operation, root), count in collective_records(case).items() if operation == "BCAST"}
    case.expect("the broadcasts by their root", roots, {"3": 80})


def pitched_copy(case: Case) -> None:
    case.expect("the bandwidth", [round(row["bytes_per_second"] / 1e9, 1) for row in case.summary()["copies"]], [53.7])


def new_communicating_names(case: Case) -> None:
    case.has_gpu_times(compute=1, exposed_comm=10)


def all_reduce_control(case: Case) -> None:
    case.blames(3)


gin_all_reduce = symmetric_memory_barrier = all_reduce_control


def wrapped_mpi_calls(case: Case) -> None:
    case.convert()
    calls = {name: region for name, region in regions(case).items() if name.startswith("MPI_")}
    case.expect("the paradigms", Counter(paradigm for _, paradigm in calls.values()), {"MPI": 23})
    group = re.search(r'Name: "MPI" <\d+>, Type: REGIONS.*? (\d+) Member', run("otf2-print", "-G", case.anchor))
    case.expect("the members of the group MPI", group and group[1], "23")
    case.expect("the role of MPI_Isendrecv", calls["MPI_Isendrecv"][0], "POINT2POINT")


def neighbour_collective(case: Case) -> None:
    case.convert()
    case.expect("the roles", [role[:5] for role, _ in regions(case).values()], ["COLL_"] * 3)


def schema_3_control(case: Case) -> None:
    case.convert()
    case.expect("the warnings", case.report["warnings"], [])
    steps = [span.name for span in case.spans() if span.category == "marker_api"]
    case.expect("the ranges", steps, [f"step {step}" for step in range(1, 11)])
    case.expect("the marks", [span.name for span in case.spans() if span.category == "marker_mark"], ["warm"])
    architecture = re.search(
        r'"architecture" <\d+>, Type: STRING, Value: "(.*?)"', run("otf2-print", "-G", case.anchor)
    )
    case.expect("the architecture", architecture and architecture[1], "gfx942")
    case.convert("--range", "step 3")
    names = [span.name for span in case.spans()]
    case.expect("--range", ([name for name in names if name.startswith("step")], names.count("gemm")), (["step 3"], 1))


schema_4_0 = schema_4_1 = schema_3_control

if __name__ == "__main__":
    sys.exit(judge_cases("upstream_cases.py", globals()))
