"""Checks the right result of each of the reference's format cases: what writers and readers really do."""

from __future__ import annotations

import re
import sys
from collections import Counter

from case import Case, judge_cases
from common import run


def generic_all_reduce(case: Case) -> None:
    case.blames(3)
    others = [gpu for gpu in case.summary()["gpus"] if gpu["rank"] != 3]
    case.expect("the others' share", {round(gpu["exposed_comm_ns"] / gpu["span_ns"], 2) for gpu in others}, {0.37})


aiter_all_reduce = generic_all_reduce


def dda_all_reduce(case: Case) -> None:
    generic_all_reduce(case)
    case.convert("--add", "collectives")
    members = [span.attributes for span in case.spans() if "collective_id" in span.attributes]
    case.expect("the collectives", list(Counter(member["collective_id"] for member in members).values()), [8] * 240)
    case.expect("their calls", {member["collective"] for member in members}, {"ncclAllReduce"})


def communicating_names(case: Case) -> None:
    case.has_gpu_times(compute=3, exposed_comm=14)


def copies_by_kernel(case: Case) -> None:
    case.has_gpu_times(compute=2, exposed_copy=8)


def grouped_send_and_receive(case: Case) -> None:
    case.convert("--kernel-names", "short")
    kernels = {span.name for span in case.spans() if span.category == "kernel_dispatch"}
    case.expect("the kernels' name", kernels, {"ncclSendRecv"})
    role = re.search(r'Name: "ncclSendRecv".*Role: (\w+)', run("otf2-print", "-G", case.anchor))
    case.expect("their role", role and role[1], "POINT2POINT")


def rpd_copies_on_gpu_0(case: Case) -> None:
    found = case.summary()
    case.expect("the GPUs", [(gpu["gpu"], gpu["idle_ns"]) for gpu in found["gpus"]], [(gpu, 0) for gpu in range(4)])
    case.expect("only the copies are a finding", [finding["kind"] for finding in found["findings"]], ["copy"])


def rpd_large_copies(case: Case) -> None:
    case.expect("the bytes", [row["bytes"] for row in case.summary()["copies"]], [8 << 30])


def rpd_two_nodes(case: Case) -> None:
    gpus = case.summary()["gpus"]
    case.expect("the processes", [(gpu["pid"], gpu["gpu"]) for gpu in gpus], [(1000, 1)] * 2)
    case.expect("their hosts", len({gpu["host"] for gpu in gpus}), 2)


def rpd_overhead_without_domain(case: Case) -> None:
    case.convert()
    case.expect("the anomalies", case.report["anomalies"], {})
    case.expect("the category", {span.category for span in case.spans() if span.name == "BLOCKING"}, {"rpd_tracer"})


def pc_samples(case: Case) -> None:
    case.convert()
    case.expect(
        "a note and no warning", ("PC samples" in str(case.report["notes"]), case.report["warnings"]), (True, [])
    )


def batched_copies(case: Case) -> None:
    found = case.summary()
    (copies,) = found["copies"]
    case.expect("the bandwidth", round(copies["bytes_per_second"] / 1e9, 1), 53.7)
    case.expect("the time", [copies["total_ns"], found["ranges"][0]["copy_ns"]], [50_000_000] * 2)
    case.convert()
    case.expect("a handful of locations", case.report["outputs"][0]["locations"] <= 5)
    case.expect("every row is accounted for", case.report["rows_by_kind"]["copy"]["read"], 2560)


def openmp_download(case: Case) -> None:
    case.convert("--add", "arrows")
    case.expect("the arrows", sorted(re.findall(r"RMA_(GET|PUT)", run("otf2-print", case.anchor))), ["GET", "PUT"])
    (download,) = (span for span in case.spans() if span.name == "MEMORY_COPY_DEVICE_TO_HOST")
    case.expect("the download's track", "Copy to GPU" not in download.track)


def rank_0_stays_out(case: Case) -> None:
    case.convert("--add", "collectives")
    group = re.search(r"COMM_LOCATIONS.* (\d+) Members", run("otf2-print", "-G", case.anchor))
    case.expect("MPI's locations", group and group[1], "4")


def padded_zstd(case: Case) -> None:
    case.convert()
    case.expect("the kernel", [span.category for span in case.spans()], ["kernel_dispatch"])


pax_sparse_member = torn_commit_in_wal = padded_zstd

if __name__ == "__main__":
    sys.exit(judge_cases("format_cases.py", globals()))
