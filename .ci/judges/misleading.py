"""Checks the right result of each of the reference's summary cases: captures that have misled other tools."""

from __future__ import annotations

import sys

from case import Case, judge_cases


def kinds(case: Case) -> list[str]:
    return [finding["kind"] for finding in case.summary()["findings"]]


def is_noted(case: Case, words: str) -> None:
    case.expect(f"a note says {words!r}", words in str(case.summary()["notes"]))


def control_rccl(case: Case) -> None:
    case.blames(2)
    others = [gpu for gpu in case.summary()["gpus"] if gpu["rank"] != 2]
    case.expect("the others' share", {round(gpu["exposed_comm_ns"] / gpu["span_ns"], 2) for gpu in others}, {0.35})


custom_allreduce = expert_dispatch = control_rccl


def blit_copies(case: Case) -> None:
    case.has_gpu_times(compute=40, exposed_copy=60)


def late_host(case: Case) -> None:
    case.blames(1)


def rotating_stalls(case: Case) -> None:
    found = case.summary()
    costs = [(finding["kind"], finding["ranks"], round(finding["cost_ns"] / 1e6)) for finding in found["findings"]]
    case.expect("the findings", costs[:1], [("wait", [], 30)])
    case.expect("the transfers of a step, in ms", round(found["budget"][0]["transfer_ns"] / 1e6), 2)


def start_skew(case: Case) -> None:
    case.expect(
        "the findings",
        [(finding["kind"], "15 s" in finding["text"]) for finding in case.summary()["findings"]],
        [("start_up", True)],
    )


def one_process_many_gpus(case: Case) -> None:
    case.expect(
        "the findings",
        [(finding["kind"], finding["gpu"]) for finding in case.summary()["findings"]],
        [("straggler", 3)],
    )


def sampled_ranks(case: Case) -> None:
    case.blames()
    is_noted(case, "4-7 missing")


def serving_step_names(case: Case) -> None:
    case.blames(2)
    found = case.summary()
    case.expect("the families", [row["count"] for row in found["ranges"]], [120])
    case.expect("the first slow step", found["findings"][0]["since"].endswith("#16"))


def batch_size_in_name(case: Case) -> None:
    serving_step_names(case)
    case.expect("the command", "#{15..17}" in case.summary()["findings"][0]["command"])


def deferred_burst(case: Case) -> None:
    (family,) = case.summary()["ranges"]
    case.expect("the family's times", [round(family[key] / 1e6) for key in ("gpu_ns", "median_ns")], [200, 20])
    case.convert("--range", "decode#4")
    case.expect("the kernels of one", case.report["rows_by_kind"]["kernel"]["written"], 20)


def two_streams(case: Case) -> None:
    case.has_gpu_times(compute=100, idle=0)
    case.expect("the findings", kinds(case), [])


def shared_gpu(case: Case) -> None:
    case.expect("the findings", kinds(case), [])
    is_noted(case, "share 1 GPU")


def paused(case: Case) -> None:
    case.has_gpu_times(compute=200, idle=0)
    case.expect("the findings", kinds(case), [])


def dropped_graph_kernels(case: Case) -> None:
    case.expect("the findings", kinds(case), [])
    is_noted(case, "30 graph launches have no GPU work")


def overlong_kernel(case: Case) -> None:
    (gpu,) = case.summary()["gpus"]
    case.expect("the idle share", round(gpu["idle_ns"] / gpu["span_ns"], 2), 0.5)
    is_noted(case, "1 kernel ends long after")


def counter_passes(case: Case) -> None:
    case.expect("the findings", kinds(case), [])
    is_noted(case, "3 runs")


def empty_rpd(case: Case) -> None:
    code, messages = case.attempt()
    case.expect("the refusal", (code, "holds no events" in messages), (1, True))


def pytorch_json(case: Case) -> None:
    case.expect(
        "the GPUs", [(gpu["rank"], gpu["compute_ns"]) for gpu in case.summary()["gpus"]], [(0, 10**6), (1, 10**6)]
    )


if __name__ == "__main__":
    sys.exit(judge_cases("summary_cases.py", globals()))
