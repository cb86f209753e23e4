"""Holds the program against judges that it shares no code with: judge.py PROGRAM REFERENCE_DIR SCRATCH_DIR

otf2-print, PyPI's otf2 and ViTE always judge. The reference folder, which is not part of the project, adds
real captures, hard cases, a row-by-row checker, AMD's converter and Perfetto's trace processor. If it is
there, all of those must be.
"""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import otf2

DEMO = Path(__file__).resolve().parent.parent / "fixtures/demo.db"
FLAG_SETS = (
    (),
    ("--add", "all", "--compress"),
    ("--group-by", "thread", "--gpus-as-threads"),
    ("--group-by", "queue"),
    ("--group-by", "stream", "--add", "all"),
)


class Judge:
    def __init__(self, program: Path, scratch: Path) -> None:
        self.program, self.scratch = program, scratch
        self.anchor, self.pftrace = scratch / "trace.otf2", scratch / "trace.pftrace"
        self.verdicts: Counter[bool] = Counter()

    def convert(self, source: Path, *flags: str) -> None:
        run(self.program, "-q", "-i", source, "-o", self.anchor, "-f", "otf2", "pftrace", "--align", "none", *flags)

    def expect(self, what: str, found: object, expected: object) -> None:
        self.verdicts[found == expected] += 1
        print(f"ok: {what}" if found == expected else f"FAILED: {what}: {found!r:.600} is not {expected!r:.600}")

    def viewers(self, source: Path, region: str) -> None:
        self.convert(source, "--add", "all")
        printed = run("otf2-print", "-Werror", self.anchor)
        self.expect(f"otf2-print shows {region} of {source.name}", region in printed, True)
        self.expect(f"PyPI's otf2 reads {source.name}", any(event[2] == region for event in events(self.anchor)), True)
        picture = self.scratch / "vite.svg"
        picture.unlink(missing_ok=True)
        run("vite", "-f", self.anchor, "-e", picture, QT_QPA_PLATFORM="offscreen")
        self.expect(f"ViTE draws {source.name}", picture.read_text().count("<rect") > 20, True)


class ReferenceJudge(Judge):
    def __init__(self, program: Path, scratch: Path, reference: Path) -> None:
        super().__init__(program, scratch)
        self.real, self.tools, self.baseline = reference / "real", reference / "tools", reference / "baseline"
        self.cases = scratch / "cases"
        run(sys.executable, self.tools / "cases.py", self.cases)
        run(sys.executable, self.tools / "workload.py", self.cases / "workload", "10000", "2")
        run("sh", self.tools / "perfetto/install.sh", scratch / "perfetto")
        os.environ["PERFETTO_UI_DIR"] = str(scratch / "perfetto")

        # The checker reads `system_tree_domain`, which the otf2 package calls `system_tree_node_domain`.
        # Without this second name it crashes on every archive that declares a domain, as ours must.
        domain = otf2.definitions.SystemTreeNodeDomain
        domain.system_tree_domain = property(lambda own: own.system_tree_node_domain)
        sys.path.insert(0, str(self.tools))
        self.checker = importlib.import_module("check_trace")

    def every_row(self) -> None:
        sources = sorted(self.real.glob("*.db")) + sorted(self.cases.iterdir())
        self.expect("the real captures and the cases are there", len(sources) >= 15, True)
        for source in sources:
            databases = [str(path) for path in (sorted(source.rglob("*.db")) if source.is_dir() else [source])]
            for flags in FLAG_SETS:
                self.convert(source, *flags)
                for trace in (self.anchor, self.pftrace):
                    spans, faults = self.checker.check(str(trace), databases)
                    self.expect(f"{source.name} {trace.suffix} {' '.join(flags)}", (bool(spans), faults), (True, []))

    def same_as_amd(self, name: str) -> None:
        self.convert(self.real / name, "--agent-index-value", "absolute")
        run(sys.executable, self.baseline / "run.py", self.real / name, self.scratch / "amd")
        theirs = events(self.scratch / "amd/out_results.otf2")
        self.expect(f"{name} has AMD's locations, names and times", events(self.anchor), theirs)

    def sql(self, query: str) -> list[tuple[Any, ...]]:
        faults: list[str] = []
        rows = self.checker.query_perfetto(str(self.pftrace), query, faults)
        self.expect("the trace processor has no complaint", faults, [])
        return [tuple(row.values()) for row in rows]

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
               JOIN thread USING (utid) JOIN process USING (upid) GROUP BY upid ORDER BY upid"""
        )
        self.expect("processes with equal pids stay apart", owners, [(f"Rank {rank}", 2) for rank in range(4)])

    def deep_nesting(self) -> None:
        database = self.scratch / "deep.db"
        with importlib.import_module("rocpd_db").Capture(database) as capture:
            for depth in range(1300):
                capture.range(f"level {depth}", 2000 + depth, 9000 - depth)
        self.convert(database)
        self.expect("1,300 levels in Perfetto", self.checker.check(str(self.pftrace), [str(database)])[1], [])


def run(*command: str | Path, **variables: str) -> str:
    done = subprocess.run(
        command, env={**os.environ, **variables}, capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        sys.exit(f"{command} exits with {done.returncode}:\n{done.stderr}")
    return done.stdout


def events(anchor: Path) -> list[tuple[str, str, str, int]]:
    """Location, kind, region and time of every Enter and Leave."""
    with otf2.reader.open(str(anchor)) as trace:
        with_regions = ((location, event) for location, event in trace.events if hasattr(event, "region"))
        return sorted((at.name, type(event).__name__, event.region.name, event.time) for at, event in with_regions)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    program, reference, scratch = (Path(argument).resolve() for argument in sys.argv[1:])
    scratch.mkdir(parents=True)
    judge = ReferenceJudge(program, scratch, reference) if reference.exists() else Judge(program, scratch)
    judge.viewers(DEMO, "hipDeviceSynchronize")
    if isinstance(judge, ReferenceJudge):
        judge.viewers(judge.real / "rocprofsys-8gpu-overlap.db", "hipLaunchKernel")
        judge.every_row()
        judge.same_as_amd("rocprofv3-hip-api.db")
        judge.same_as_amd("rocprofv3-kernels-only.db")
        judge.samples("rocprofsys-transpose.db", 1296)
        judge.samples("rocprofsys-8gpu-overlap.db", 2684)
        judge.flows_and_counters()
        judge.deep_nesting()
    else:
        print(f"{reference} does not exist, so only the synthetic demo was judged")
    print(f"judges: {judge.verdicts[True]} passed, {judge.verdicts[False]} failed")
    sys.exit(judge.verdicts[False] > 0)


if __name__ == "__main__":
    main()
