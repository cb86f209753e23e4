"""Holds --summary against SQL, published figures and jobs whose truth is known.

JOBS_DIR/SEED has what the reference's jobs.py wrote.
"""

from __future__ import annotations

import gzip
import json
import math
import os
import sqlite3
import statistics
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from alignment import SEEDS
from common import Verdicts, arguments, run
from suggested import cut

PARTS = ("compute_ns", "exposed_comm_ns", "exposed_copy_ns", "idle_ns", "span_ns")
# With how closely each is known. TraceLens publishes the first; the second was computed from its rows.
GPU_TIMES = {
    "vllm-graph-decode.db": ((10_674_507, 0, 43_190, 25_484, 10_743_182), 100),
    "resnet-ddp-rank.db": ((26_174_953, 55_371_257, 2_455_846, 2_565_652, 86_567_708), 0),
}
ROCPD_DURATIONS = {
    "kernels": """SELECT s.display_name, k.end - k.start FROM rocpd_kernel_dispatch k
                  JOIN rocpd_info_kernel_symbol s ON s.id = k.kernel_id""",
    "copies": "SELECT s.string, c.end - c.start FROM rocpd_memory_copy c JOIN rocpd_string s ON s.id = c.name_id",
    "calls": """SELECT s.string, r.end - r.start FROM rocpd_region r JOIN rocpd_string s ON s.id = r.name_id
                WHERE s.string GLOB 'hip*'""",
}
RPD_DURATIONS = {"kernels": "SELECT description, end - start FROM op WHERE opType IN ('KernelExecution', 'Task')"}
Row = dict[str, Any]
# What was judged, what was found, and what is right.
Verdict = tuple[str, object, object]

PROGRAM, REFERENCE, SCRATCH = arguments()


def summary(source: Path) -> Any:
    # rocprofiler-systems leaves the rank only in the file's name.
    flags = ["--rank-from", r"-(\d+)\.db"] if source.name == "mpi" else []
    return json.loads(run(PROGRAM, "-q", "-i", source, *flags, "--summary", "--summary-format", "json"))


def gpu_times() -> list[Verdict]:
    verdicts: list[Verdict] = []
    for name, (published, tolerance) in GPU_TIMES.items():
        (gpu,) = summary(REFERENCE / "rebuilt" / name)["gpus"]
        wrong = [part for part, time in zip(PARTS, published, strict=True) if abs(gpu[part] - time) > tolerance]
        verdicts.append((f"the GPU's time in {name}", wrong, []))
    return verdicts


def agrees(row: Row, durations: list[int], whole: int) -> bool:
    if not durations:
        return False
    exact = {"calls": len(durations), "total_ns": sum(durations), "min_ns": min(durations), "max_ns": max(durations)}
    close = {
        "mean_ns": statistics.mean(durations),
        "stddev_ns": statistics.stdev(durations) if len(durations) > 1 else 0,
        "percent": 100 * sum(durations) / whole,
    }
    is_exact = all(row[key] == value for key, value in exact.items())
    return is_exact and all(math.isclose(row[key], value, rel_tol=1e-12) for key, value in close.items())


def tables(capture: Path) -> list[Verdict]:
    found = summary(capture)
    database = capture
    if capture.suffix == ".gz":
        database = SCRATCH / capture.stem
        database.write_bytes(gzip.decompress(capture.read_bytes()))
    verdicts: list[Verdict] = []
    for table, query in (RPD_DURATIONS if database.suffix == ".rpd" else ROCPD_DURATIONS).items():
        durations = defaultdict(list)
        with closing(sqlite3.connect(f"file:{database}?immutable=1", uri=True)) as connection:
            for name, duration in connection.execute(query):
                durations[name].append(duration)
        whole = sum(row["total_ns"] for row in found[table])
        rows = [row for row in found[table] if table != "calls" or row["name"].startswith("hip")]
        verdicts.append((f"the {table} of {capture.name}", {row["name"] for row in rows}, set(durations)))
        wrong = [row for row in rows if not agrees(row, durations[row["name"]], whole)]
        verdicts.append((f"their figures, in {len(rows)} rows", wrong, []))
    for finding in found["findings"]:
        spans, _ = cut(finding["command"], SCRATCH)
        has_kernels = any(span.category == "kernel_dispatch" for span in spans)
        verdicts.append((f"the trace of its {finding['kind']} has kernels", has_kernels, True))
    return verdicts


def straggler(job: Path, rank: int, since: str | None, scratch: Path) -> list[Verdict]:
    findings = summary(job)["findings"]
    findings = [finding for finding in findings if finding["ranks"]]
    found = [(finding["kind"], finding["ranks"], since and finding["since"]) for finding in findings]
    verdicts: list[Verdict] = [(f"{job} blames its straggler alone", found, [("straggler", [rank], since)])]
    for finding in findings[:1]:
        compute: Counter[int] = Counter()
        for span in cut(finding["command"], scratch)[0]:
            if span.category == "kernel_dispatch" and "ccl" not in span.name:
                compute[span.rank] += span.end - span.start
        (slowest, most), (_, second) = compute.most_common(2)
        verdicts.append(("its trace shows it", (slowest, most > 1.1 * second), (rank, True)))
    return verdicts


def slow_token(job: Path, name: str, scratch: Path) -> list[Verdict]:
    found = summary(job)
    findings = found["findings"]
    slowest = {row["name"]: row["slowest"] for row in found["ranges"]}["decode"]
    verdicts: list[Verdict] = [(f"{job} has its stall", (slowest, findings[0]["kind"]), (name, "idle"))]
    for finding in findings[:1]:
        spans, _ = cut(finding["command"], scratch)
        longest = max(span.end - span.start for span in spans if span.name == "decode")
        verdicts.append((f"the trace of {finding['kind']} shows it", longest > 60_000_000, True))
    return verdicts


def jobs(seed: int) -> list[Verdict]:
    folder = Path(os.environ["JOBS_DIR"]).resolve() / str(seed)
    scratch = SCRATCH / f"seed-{seed}"
    scratch.mkdir(exist_ok=True)
    truth = {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
    first_slow_steps = {"ddp": truth["ddp"]["since"], "late": truth["late"]["since"], "hybrid": None}
    verdicts = slow_token(folder / "serving", truth["serving"]["slowest"], scratch)
    for name, since in (first_slow_steps | {"mpi": "iteration#1"}).items():
        verdicts += straggler(folder / name, truth[name]["straggler"], since, scratch)
    for name in ("healthy", "unrelated"):
        alarms = [
            finding for finding in summary(folder / name)["findings"] if finding["ranks"] or finding["kind"] == "trend"
        ]
        verdicts.append((f"{folder / name} raises no alarm", alarms, []))
    return verdicts


def main() -> int:
    verdicts = Verdicts()
    captures = sorted([*REFERENCE.glob("real/*"), *REFERENCE.glob("rebuilt/*.db")])
    verdicts.expect("the real captures are there", len(captures) >= 8)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for part in ([gpu_times()], map(tables, captures), pool.map(jobs, SEEDS)):
            for some in part:
                for verdict in some:
                    verdicts.expect(*verdict)
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
