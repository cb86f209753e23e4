"""A step can be cut out of a training job, and a serving run made small, without losing what matters.

The expected rows come from the databases by SQL. PyPI's otf2 and Perfetto's trace processor read the traces.
"""

from __future__ import annotations

import json
import os
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any

from common import Arguments, Verdicts, arguments, reference_tool, run

STEP = "step 25"
KERNELS_OF_A_STEP = 45
LIMIT_BYTES = 2 << 20
STALL_NS = 60_000_000


def kernels_launched_in_step(database: Path) -> list[tuple[int, int]]:
    with closing(sqlite3.connect(f"{database.as_uri()}?immutable=1", uri=True)) as connection:
        query = """
            WITH call AS (SELECT r.start, r.end, e.stack_id, e.extdata
                          FROM rocpd_region r JOIN rocpd_event e ON e.id = r.event_id),
                 step AS (SELECT start, end FROM call WHERE json_extract(extdata, '$.message') = ?)
            SELECT k.start, k.end FROM rocpd_kernel_dispatch k JOIN rocpd_event e ON e.id = k.event_id
            WHERE e.stack_id IN (SELECT stack_id FROM call, step WHERE call.start BETWEEN step.start AND step.end)"""
        return connection.execute(query, (STEP,)).fetchall()


def judge_step(given: Arguments, jobs: Path, verdicts: Verdicts) -> None:
    checker = reference_tool(given.reference, "check_trace")
    databases = sorted((jobs / "ddp").rglob("*.db"))
    expected = sorted(times for database in databases for times in kernels_launched_in_step(database))
    for ending, read in ((".otf2", checker.read_otf2), (".pftrace", checker.read_perfetto)):
        trace = given.scratch / f"step{ending}"
        run(given.program, "-i", jobs / "ddp", "-o", trace, "--range", STEP, "--align", "none")
        faults: list[str] = []
        kernels = [span for span in read(str(trace), faults) if span.category == "kernel_dispatch"]
        verdicts.expect(f"{trace.name} is sound", faults, [])
        verdicts.expect(f"{trace.name} has the step's kernels", sorted((k.start, k.end) for k in kernels), expected)

    trace = given.scratch / "aligned.otf2"
    run(given.program, "-i", jobs / "ddp", "-o", trace, "--range", STEP)
    spans = checker.read_otf2(str(trace), [])
    by_rank = Counter(span.process for span in spans if span.category == "kernel_dispatch")
    verdicts.expect("each rank has them when aligned", list(by_rank.values()), [KERNELS_OF_A_STEP] * len(databases))


def blocks_of(checker: Any, trace: Path, faults: list[str]) -> list[tuple[int, int, int]]:
    """The start, end and busy time of everything that stands for kernels."""
    if trace.suffix == ".otf2":
        spans = [span for span in checker.read_otf2(str(trace), faults) if span.category == "kernel_dispatch"]
        return sorted((span.start, span.end, span.attributes.get("busy_ns", span.end - span.start)) for span in spans)
    query = """select ts, dur, coalesce(extract_arg(arg_set_id, 'debug.busy_ns'), dur) as busy
               from slice where category = 'kernel_dispatch'"""
    rows = checker.query_perfetto(str(trace), query, faults)
    return sorted((row["ts"], row["ts"] + row["dur"], row["busy"]) for row in rows)


def judge_serving(given: Arguments, jobs: Path, verdicts: Verdicts) -> None:
    checker = reference_tool(given.reference, "check_trace")
    truth = json.loads((jobs / "serving.json").read_text())
    stalled = int(truth["slowest"].partition("#")[2])
    report = given.scratch / "serving.json"
    flags = ["-f", "otf2", "pftrace", "--max-size", "2M", "--report", str(report)]
    run(given.program, "-i", jobs / "serving", "-o", given.scratch / "serving.otf2", *flags)
    for output in json.loads(report.read_text())["outputs"]:
        trace = Path(output["path"])
        files = [trace]
        if trace.suffix == ".otf2":
            files += [trace.with_suffix(".def"), *trace.with_suffix("").iterdir()]
        verdicts.expect(f"{trace.name} fits", sum(file.stat().st_size for file in files) <= LIMIT_BYTES)

        faults: list[str] = []
        blocks = blocks_of(checker, trace, faults)
        verdicts.expect(f"{trace.name} is sound", faults, [])
        verdicts.expect(f"{trace.name} keeps the busy time", sum(busy for _, _, busy in blocks), truth["busy_ns"])
        verdicts.expect(f"{trace.name} has a block for each replay", len(blocks), truth["replays"])
        gaps = [later[0] - earlier[1] for earlier, later in pairwise(blocks)]
        stalls = [number for number, gap in enumerate(gaps, 2) if gap > STALL_NS]
        verdicts.expect(f"{trace.name} shows the stall", stalls, [stalled] if stalled > 1 else [])

    slowest = given.scratch / "slowest.otf2"
    run(given.program, "-i", jobs / "serving", "-o", slowest, "--range", "decode#slowest", "--report", report)
    notes = json.loads(report.read_text())["notes"]
    verdicts.expect("decode#slowest is the stalled replay", any(f"`{truth['slowest']}`" in note for note in notes))


def main() -> int:
    given = arguments()
    jobs = Path(os.environ["JOBS_DIR"]).resolve() / "1"
    verdicts = Verdicts()
    judge_step(given, jobs, verdicts)
    judge_serving(given, jobs, verdicts)
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
