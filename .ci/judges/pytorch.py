"""Reads the real PyTorch traces with Python's json, and finds each event in both formats, to the nanosecond.

HolisticTraceAnalysis gives each GPU's span and idle time.
"""

from __future__ import annotations

import gzip
import json
import logging
import math
import re
import sys
import warnings
from collections import Counter
from decimal import Decimal
from pathlib import Path
from typing import Any

from alignment import Judge
from common import arguments, reference_tool, run, summary
from hta.trace_analysis import TraceAnalysis

GIVEN = arguments()
TRACES = GIVEN.reference / "pytorch"
CHECKER: Any = reference_tool(GIVEN.reference, "check_trace")
judge = Judge(GIVEN)


def files_of(source: Path) -> list[Path]:
    return sorted(source.iterdir()) if source.is_dir() else [source]


def load(file: Path) -> Any:
    return json.loads(gzip.decompress(file.read_bytes()), parse_float=Decimal)


def is_row(event: dict[str, Any]) -> bool:
    """The others are flows, metadata, the limits of the recording, and the GPU's copies of annotations."""
    return event["ph"] in ("X", "i") and event.get("cat") not in (None, "Trace", "gpu_user_annotation")


def judge_events(source: Path) -> None:
    recorded: Counter[tuple[str, int, int]] = Counter()
    others = 0
    for trace in map(load, files_of(source)):
        for event in filter(is_row, trace["traceEvents"]):
            start = trace.get("baseTimeNanoseconds", 0) + int(event["ts"] * 1000)
            recorded[event["name"], start, start + int(event.get("dur", 0) * 1000)] += 1
        others += sum(not is_row(event) for event in trace["traceEvents"])
    report = judge.convert(source, "-f", "otf2", "pftrace")
    counted = (report["rows"]["written"], sum(report["other_events"].values()), report["anomalies"])
    judge.expect(f"the report of {source.name} has every event", counted, (recorded.total(), others, {}))

    faults: list[str] = []
    in_otf2 = Counter((span.name, span.start, span.end) for span in CHECKER.read_otf2(str(judge.anchor), faults))
    # As text, since JavaScript's numbers cannot hold nanoseconds since 1970.
    query = "select name, cast(ts as text) as ts, dur from slice"
    rows = CHECKER.query_perfetto(str(judge.anchor.with_suffix(".pftrace")), query, faults)
    in_perfetto = Counter((row["name"], int(row["ts"]), int(row["ts"]) + row["dur"]) for row in rows)
    judge.expect("both traces are sound", faults, [])
    for name, written in (("OTF2", in_otf2), ("Perfetto", in_perfetto)):
        differences = [list(recorded - written), list(written - recorded)]
        judge.expect(f"{name} has its {recorded.total():,} events and no other", differences, [[], []])


def judge_gpu_times(source: Path) -> None:
    """HolisticTraceAnalysis shrinks each event to whole microseconds. So both tools get a copy in which that is done."""
    rounded = GIVEN.scratch / source.name
    rounded.mkdir(exist_ok=True)
    for file in files_of(source):
        trace = load(file)
        for event in (event for event in trace["traceEvents"] if "dur" in event):
            start, end = math.ceil(event["ts"]), math.floor(event["ts"] + event["dur"])
            event.update(ts=start, dur=max(0, end - start))
        (rounded / file.stem).write_text(json.dumps(trace, default=float))
    analysis = TraceAnalysis(trace_dir=str(rounded), include_last_profiler_step=True)
    theirs = analysis.get_temporal_breakdown(visualize=False).set_index("rank")
    for gpu in summary(GIVEN.program, rounded, "gpus")["gpus"]:
        row = theirs.loc[gpu["rank"]]
        expected = [1000 * int(row[column]) for column in ("kernel_time(us)", "idle_time(us)")]
        judge.expect(
            f"the span and idle time of rank {gpu['rank']} of {source.name}", [gpu["span_ns"], gpu["idle_ns"]], expected
        )


def judge_collectives(source: Path) -> Any:
    report = judge.convert(source, "--kernels", "^nccl", "--categories", "kernel_dispatch", "--add", "collectives")
    members = Counter((span.attributes["collective_id"], span.attributes["last_rank"]) for span in judge.spans())
    judge.expect(
        f"{source.name} has 21 collectives of four, with rank 3 last", members, {(n, 3): 4 for n in range(1, 22)}
    )
    return report


def judge_moved_clocks() -> None:
    moved = GIVEN.scratch / "moved"
    moved.mkdir(exist_ok=True)
    for rank, file in enumerate(files_of(TRACES / "amd-ddp4")):
        text = gzip.decompress(file.read_bytes()).decode()
        if rank in (1, 2):
            text = re.sub(r'("ts": *)(\d+)', lambda found: f"{found[1]}{int(found[2]) + 30_000}", text)
        (moved / file.stem).write_text(text)
    shifts = [shift["shift_ns"] for shift in judge_collectives(moved)["clocks"]["shifts"]]
    judge.expect(
        "the moved clocks are corrected", [round((shift - shifts[0]) / 1e5) for shift in shifts], [0, -300, -300, 0]
    )
    judge.expect("and the user is told", "30 ms" in run(GIVEN.program, moved, "-o", judge.anchor, "--report", "-"))


def main() -> int:
    logging.disable()
    warnings.simplefilter("ignore", FutureWarning)
    sources = sorted(TRACES.iterdir())
    judge.expect("the real traces are there", len(sources) >= 9)
    for source in (*sources, GIVEN.reference / "reported" / "sleeping-thread.json.gz"):
        judge_events(source)
    for job in ("amd-ddp4", "megatron-tp8"):
        judge_gpu_times(TRACES / job)
    judge_collectives(TRACES / "amd-ddp4")
    judge_moved_clocks()
    return judge.exit_code()


if __name__ == "__main__":
    sys.exit(main())
