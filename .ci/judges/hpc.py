"""Checks the right result of each of the reference's HPC cases: Fortran, OpenMP, Kokkos and unified memory."""

from __future__ import annotations

import sys

from case import Case, judge_cases


def short_names(case: Case) -> set[str]:
    case.convert("--kernel-names", "short")
    return {span.name for span in case.spans() if span.category == "kernel_dispatch"}


def parked_workers(case: Case) -> None:
    texts = [finding["text"] for finding in case.summary()["findings"]]
    case.expect("the gap's cause", ("`write_restart`" in texts[0], "omp_" in str(texts)), (True, False))


def recursive_range(case: Case) -> None:
    step, cycle = case.summary()["ranges"]
    found = (step["name"], cycle["name"], cycle["gpu_ns"], round(cycle["host_ns"] / 1e7))
    case.expect("the ranges", found, ("step {0..19}", "v_cycle", 100_000_000, 12))


def padded_labels(case: Case) -> None:
    for name, word, count in (("radiation", "radiation", 12), ("step {8..11}", "step", 4)):
        case.convert("--range", name)
        case.expect(f"--range {name}", sum(span.name.startswith(word) for span in case.spans()), count)
    case.expect("the families", {row["name"] for row in case.summary()["ranges"]}, {"step {0..11}", "radiation"})


def offload_names(case: Case) -> None:
    names = short_names(case)
    case.expect("the names", (len(names), "horizontal_flux:112" in names, "offloading" in str(names)), (6, True, False))


def page_migration(case: Case) -> None:
    found = case.summary()
    totals = [(row["calls"], row["total_ns"], row["bytes"]) for row in found["copies"]]
    case.expect("the migrations", totals, [(320, 160_000_000, 640 << 20)])
    case.expect("the finding", "PAGE_MIGRATE" in found["findings"][0]["text"])


def named_rank_variable(case: Case) -> None:
    case.convert()
    case.expect("the ranks", [process["rank"] for process in case.report["processes"]], [0, 1, 2, 3])


def kokkos_names(case: Case) -> None:
    names = short_names(case)
    case.expect("the names", [name.split("::")[0] for name in sorted(names)], ["cfd", "cfd", "cfd", "md"])


if __name__ == "__main__":
    sys.exit(judge_cases("hpc_cases.py", globals()))
