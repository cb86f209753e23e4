"""Checks the right result of each of the reference's user cases: PyTorch's traces as users have reported them."""

from __future__ import annotations

import sys
from typing import Any

from case import Case, judge_cases
from common import summary


def first_budget_row(case: Case) -> Any:
    return case.summary()["budget"][0]


def sleeping_thread(case: Case) -> None:
    case.convert()
    case.expect("the processes", len(case.report["processes"]), 1)
    steps = [row["count"] for row in case.summary()["ranges"] if row["name"].startswith("ProfilerStep")]
    case.expect("the steps", steps, [12])
    tracks = {span.name: span.track for span in case.spans() if ".py(" in span.name}
    main = tracks.pop("train.py(40): main")
    case.expect("the sleeping frames", len(tracks), 3)
    case.expect("they are on one other thread", len(set(tracks.values())) == 1 and main not in tracks.values())


def quoted_frame(case: Case) -> None:
    code, messages = case.attempt()
    case.expect("the error points to --salvage", (code, "--salvage" in messages), (1, True))
    code, _ = case.attempt("--salvage")
    case.expect("the exit code with --salvage", code, 3)
    kernels = [span for span in case.spans() if span.category == "kernel_dispatch"] if case.report else []
    case.expect("the kernels", len(kernels), 24)


raw_bytes_in_name = infinite_bandwidth = quoted_frame


def some_groups_missing(case: Case) -> None:
    case.blames(2)
    step = first_budget_row(case)
    case.expect(
        "waiting and transfer in us", [round(step[part] / 1e3, -1) for part in ("wait_ns", "transfer_ns")], [2250, 870]
    )
    shares = {round(gpu["transfer_ns"] / gpu["span_ns"], 3) for gpu in case.summary()["gpus"]}
    case.expect("each rank's share of transfer", shares, {0.087})


def steps_and_milliseconds(case: Case) -> tuple[int, int]:
    step = first_budget_row(case)
    return step["steps"], round(step["total_ns"] / 1e6)


def leaked_warm_up(case: Case) -> None:
    case.expect("the steady steps", steps_and_milliseconds(case), (11, 10))


def one_marked_step(case: Case) -> None:
    case.expect("the steps", steps_and_milliseconds(case), (1, 48))
    reported = summary(case.program, case.given.reference / "reported/vllm-one-step.json.gz", "budget")
    case.expect("the steps of the reported trace", reported["budget"][0]["steps"], 1)


def stages_apart(case: Case) -> None:
    found = case.summary()
    case.expect("the findings", [finding["kind"] for finding in found["findings"] if finding["kind"] == "idle"], [])
    case.expect("a note names the other steps", "step[DECODE" in str(found["notes"]))


def slow_loader(case: Case) -> None:
    first = case.summary()["findings"][0]
    found = ("DataLoader" in first["headline"], round(first["cost_ns"] / 1e6), "workers" in first["advice"])
    case.expect("the range, its cost in ms, and the advice", found, (True, 40, True))


def merged_beside_ranks(case: Case) -> None:
    case.convert()
    case.expect("the ranks", [process["rank"] for process in case.report["processes"]], [0, 1, 2, 3])
    case.says("notes", "merged-1700000000.5.trace.json.gz", "passed over")
    case.blames(2)


def copy_engine_collective(case: Case) -> None:
    case.blames(2)
    costs = [round(finding["cost_ns"] / 1e6) for finding in case.summary()["findings"] if finding["ranks"]]
    case.expect("its cost a step in ms", costs, [3])


if __name__ == "__main__":
    sys.exit(judge_cases("user_cases.py", globals()))
