"""Holds the traces of real captures and hard cases against judges that share no code with the program.

Those are a row-by-row checker, otf2-print, PyPI's otf2, ViTE, AMD's converter and Perfetto's trace processor.
"""

from __future__ import annotations

import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import otf2
from common import Arguments, Verdicts, arguments, reference_tool, run
from readers import events, judge_readers

FLAG_SETS = (
    (),
    ("--add", "all", "--compress"),
    ("--group-by", "thread", "--gpus-as-threads"),
    ("--group-by", "queue"),
    ("--group-by", "stream", "--add", "all"),
)
TABLES_BY_KINDS = {
    ("kernel",): ("kernel_dispatch",),
    ("copy",): ("memory_copy",),
    ("allocation",): ("memory_allocate",),
    ("call", "range", "mark", "kfd_event", "sample"): ("region", "sample"),
}


class Judge(Verdicts):
    def __init__(self, given: Arguments) -> None:
        super().__init__()
        self.given = given
        self.program, self.reference, self.scratch = given
        self.anchor = self.scratch / "trace.otf2"
        self.pftrace = self.scratch / "trace.pftrace"
        self.real = self.reference / "real"
        self.captures = sorted(self.real.glob("*.db")) + sorted((self.reference / "rebuilt").glob("*.db"))
        self.checker = reference_tool(self.reference, "check_trace")
        self.cases = self.scratch / "cases"
        run(sys.executable, self.reference / "tools/cases.py", self.cases)
        run(sys.executable, self.reference / "tools/workload.py", self.cases / "workload", "10000", "2")

    def convert(self, source: Path, *flags: str) -> Any:
        """Returns the report."""
        outputs = ("-o", self.anchor, "-f", "otf2", "pftrace", "--report", "-")
        return json.loads(run(self.program, "-q", "-i", source, *outputs, "--align", "none", *flags))

    def sql(self, query: str) -> list[tuple[Any, ...]]:
        faults: list[str] = []
        rows = self.checker.query_perfetto(str(self.pftrace), query, faults)
        self.expect("the trace processor has no complaint", faults, [])
        return [tuple(row.values()) for row in rows]

    def every_row(self) -> None:
        sources = self.captures + sorted(self.cases.iterdir())
        self.expect("the captures and the cases are there", len(self.captures) >= 6 and len(sources) >= 17)
        trials = [(source, flags) for source in sources for flags in FLAG_SETS]
        with ProcessPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            results = [pool.submit(check_rows, self.given, source, flags) for source, flags in trials]
            for (source, flags), result in zip(trials, results):
                self.expect(f"both traces of {source.name} {' '.join(flags)}", result.result(), [(True, [])] * 2)

    def no_false_alarm(self, source: Path) -> None:
        report = self.convert(source, "--add", "all")
        self.expect(f"{source.name} draws no warning", report["warnings"], [])
        alarms = {"event_without_row", "missing_detail", "outside_lifetime"} & set(report["anomalies"])
        self.expect(f"{source.name} is not taken for damaged", alarms, set())

        database = self.checker.open_read_only(source)
        for kinds, tables in TABLES_BY_KINDS.items():
            recorded = sum(database.execute(f"SELECT count(*) FROM rocpd_{table}").fetchone()[0] for table in tables)
            read = sum(report["rows_by_kind"].get(kind, {"read": 0})["read"] for kind in kinds)
            self.expect(f"the report of {source.name} has every row of {' and '.join(tables)}", read, recorded)

    def same_as_amd(self, name: str) -> None:
        self.convert(self.real / name, "--agent-index-value", "absolute")
        run(sys.executable, self.reference / "baseline/run.py", self.real / name, self.scratch / "amd")
        theirs = events(self.scratch / "amd/out_results.otf2")
        self.expect(f"{name} has AMD's locations, names and times", events(self.anchor), theirs)

    def samples(self, name: str, count: int) -> None:
        self.convert(self.real / name)
        with otf2.reader.open(str(self.anchor)) as trace:
            metrics = [event for _, event in trace.events if isinstance(event, otf2.events.Metric)]
            values = sorted((event.time, float(value)) for event in metrics for value in event.values)
        self.expect(f"{name} has {count} metric values", len(values), count)
        recorded = self.checker.open_read_only(self.real / name).execute(
            """SELECT s.timestamp, v.value FROM rocpd_sample s JOIN rocpd_track t ON t.id = s.track_id
               JOIN rocpd_string n ON n.id = t.name_id JOIN rocpd_pmc_event v ON v.event_id = s.event_id
               JOIN rocpd_info_pmc c ON c.id = v.pmc_id AND c.name = n.string"""
        )
        self.expect(f"{name} has the recorded values in OTF2", values, sorted(recorded))
        self.expect(f"{name} has them in Perfetto", sorted(self.sql("SELECT ts, value FROM counter")), values)

    def copies_with_their_streams(self, name: str) -> None:
        self.convert(self.real / name, "--group-by", "stream")
        spans = self.checker.read_otf2(str(self.anchor), [])
        to_host = {span.track for span in spans if span.name == "MEMORY_COPY_DEVICE_TO_HOST"}
        self.expect(f"{name} has copies to the host", bool(to_host))
        self.expect(f"{name} has them on GPU streams", [track for track in to_host if "GPU Agent" not in track], [])

    def flows_and_counters(self) -> None:
        self.convert(self.real / "rocprofsys-transpose.db")
        flows = self.sql(
            """SELECT work.category, count(*), count(DISTINCT work.id) FROM flow
               JOIN slice call ON call.id = slice_out JOIN slice work ON work.id = slice_in
               WHERE extract_arg(call.arg_set_id, 'debug.correlation_id')
                   = extract_arg(work.arg_set_id, 'debug.correlation_id') AND call.name GLOB 'hip*' GROUP BY 1"""
        )
        self.expect("flows from calls", flows, [("kernel_dispatch", 1004, 1004), ("memory_copy", 48, 48)])
        self.expect("no other flows", self.sql("SELECT count(*) FROM flow"), [(1052,)])

        values = "SELECT value FROM counter JOIN counter_track t ON t.id = track_id WHERE name = '{}' ORDER BY ts"
        self.convert(self.cases / "counters")
        self.expect("dispatch counters", self.sql(values.format("Agent [1] PMC SQ_WAVES")), [(60,), (600,)])
        self.convert(self.cases / "memory")
        self.expect("memory", self.sql(values.format("Memory in use on GPU Agent-1")), [(4096,), (5120,), (1024,)])

        self.convert(self.cases / "same_ids")
        owners = self.sql(
            """SELECT substr(process.name, 1, 6), count(*) FROM slice JOIN thread_track t ON t.id = track_id
               JOIN thread USING (utid) JOIN process USING (upid) GROUP BY upid ORDER BY process.name"""
        )
        self.expect("processes with equal pids stay apart", owners, [(f"Rank {rank}", 2) for rank in range(4)])

    def deep_nesting(self) -> None:
        database = self.scratch / "deep.db"
        database.unlink(missing_ok=True)
        with reference_tool(self.reference, "rocpd_db").Capture(database) as capture:
            for depth in range(1300):
                capture.range(f"level {depth}", 2000 + depth, 9000 - depth)
        self.convert(database)
        self.expect("1,300 levels in Perfetto", self.checker.check(str(self.pftrace), [str(database)])[1], [])


def check_rows(given: Arguments, source: Path, flags: tuple[str, ...]) -> list[tuple[bool, list[str]]]:
    """For each format, whether it has any spans, and its faults."""
    anchor = given.scratch / f"worker{os.getpid()}" / "trace.otf2"
    run(given.program, "-q", "-i", source, "-o", anchor, "-f", "otf2", "pftrace", "--align", "none", *flags)
    databases = [str(path) for path in (sorted(source.rglob("*.db")) if source.is_dir() else [source])]
    check = reference_tool(given.reference, "check_trace").check
    results = (check(str(trace), databases) for trace in (anchor, anchor.with_suffix(".pftrace")))
    return [(bool(spans), faults) for spans, faults in results]


def main() -> int:
    judge = Judge(arguments())
    judge_readers(judge, judge.given, judge.real / "rocprofsys-8gpu-overlap.db", "hipLaunchKernel")
    for capture in judge.captures:
        judge.no_false_alarm(capture)
    judge.same_as_amd("rocprofv3-hip-api.db")
    judge.same_as_amd("rocprofv3-kernels-only.db")
    for name, count in (("rocprofsys-transpose.db", 1296), ("rocprofsys-8gpu-overlap.db", 2684)):
        judge.samples(name, count)
        judge.copies_with_their_streams(name)
    judge.flows_and_counters()
    judge.deep_nesting()
    judge.every_row()
    return judge.exit_code()


if __name__ == "__main__":
    sys.exit(main())
