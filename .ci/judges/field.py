"""Converts the reference's field cases, shapes that profilers write, and checks each one's right result.

The traces are read by PyPI's otf2 and Perfetto's trace processor. A case that has no check here fails.
"""

from __future__ import annotations

import json
import sys

import otf2
from case import Case, judge_cases
from common import run

ARROWS = """SELECT call.name AS cause, work.name FROM flow JOIN slice call ON call.id = slice_out
            JOIN slice work ON work.id = slice_in ORDER BY 1, 2"""


def polled_gauges(case: Case) -> None:
    case.convert()
    case.has_series({"device_power [0]": [650, 651, 652], "device_temp [0]": [61, 62, 63]})
    case.expect("anomalies", case.report["anomalies"], {})


def gauges_by_core(case: Case) -> None:
    case.convert()
    case.has_series({"core 0": [1000], "core 1": [2000]})


def replayed_counters(case: Case) -> None:
    case.convert("--add", "counters")
    case.has_series({"SQ_WAVES": [100]})


def streamed_counters(case: Case) -> None:
    case.convert()
    case.has_series({"SQ_WAVES": [0, 1, 2, 3, 4]})
    (kernel,) = (span for span in case.spans() if span.name == "k")
    times = [time for time, _ in case.metrics()["SQ_WAVES"]]
    case.expect("the samples lie apart in the kernel", len({t for t in times if kernel.start <= t <= kernel.end}), 5)
    case.expect("the trace's length", case.sql("SELECT end_ts - start_ts FROM trace_bounds"), [(8000,)])
    case.expect("the repair is counted", case.report["anomalies"], {"sample_in_ticks": 5})


def frees_not_recorded(case: Case) -> None:
    case.convert("--add", "memory")
    case.has_series({})
    case.says("notes", "memory in use", "frees")
    case.has_every_row()


def negative_size(case: Case) -> None:
    case.convert()
    case.expect("`bytes` in OTF2", ["bytes" in span.attributes for span in case.spans()], [False])
    case.expect("`bytes` in Perfetto", case.sql("SELECT extract_arg(arg_set_id, 'debug.bytes') FROM slice"), [(None,)])
    case.expect("it is counted", case.report["anomalies"], {"invalid_size": 1})


def clipped_stack(case: Case) -> None:
    case.convert("--start", "4000", "--end", "5000", "--clip")
    case.expect("the stack in OTF2", case.outline(), {"Thread 1000": ["outer", ">inner"]})
    slices = case.sql("SELECT name, ts, dur, depth FROM slice ORDER BY depth")
    case.expect("the stack in Perfetto", slices, [("outer", 4000, 1000, 0), ("inner", 4000, 1000, 1)])


def crossing_range(case: Case) -> None:
    case.convert()
    lanes = {"Thread 1000": ["step", ">hipMalloc", ">hipFree"], "Thread 1000 [2]": ["prefetch"]}
    case.expect("the lanes in OTF2", case.outline(), lanes)
    children = case.sql("SELECT up.name AS up, s.name FROM slice s JOIN slice up ON up.id = s.parent_id ORDER BY 2")
    case.expect("the children in Perfetto", children, [("step", "hipFree"), ("step", "hipMalloc")])
    case.has_every_row()


def open_requests(case: Case) -> None:
    case.expect("it is listed", "request {0..5999}" in run(case.program, "-i", case.inputs, "--list"))
    case.convert()
    case.expect("every row is in Perfetto", case.checker.check(str(case.pftrace), [case.inputs / "run.db"])[1], [])
    # Readers of OTF2 hold a buffer and a file for each location, so they get one request at a time.
    definitions = run("otf2-print", "-G", case.anchor).splitlines()
    locations = [line for line in definitions if line.startswith("LOCATION ")]
    case.expect("each has a location in OTF2", len(locations), 6001)
    last_request = next(line.split()[1] for line in locations if "[6000]" in line)
    case.expect("the last one is there", '"request 5999"' in run("otf2-print", "-L", last_request, case.anchor))


def systems_categories(case: Case) -> None:
    case.convert()
    spans = {span.name: span for span in case.spans()}
    for name in ("PAGE_FAULT_READ_FAULT_MIGRATED", "PAGE_MIGRATE_PAGEFAULT_GPU"):
        case.expect(name, (spans[name].category, spans[name].track), ("kfd_events", "KFD Events"))
    case.expect("omp_parallel", spans["omp_parallel"].category, "openmp")
    case.expect("the Kokkos instant is named", "my_view" in spans)
    with otf2.reader.open(str(case.anchor)) as trace:
        (region,) = (region for region in trace.definitions.regions if region.name == "MPI_Allreduce")
        expected = (otf2.RegionRole.COLL_ALL2ALL, otf2.Paradigm.MPI)
        case.expect("MPI_Allreduce", (region.region_role, region.paradigm), expected)
    case.has_every_row()


def backward_thread(case: Case) -> None:
    case.convert("--add", "gpu-ranges")
    expected = [("backward", 4500, 8000), ("forward", 2500, 3500), ("step", 2500, 8000)]
    projected = sorted((span.name, span.start, span.end) for span in case.spans() if span.category == "gpu_range")
    case.expect("on the GPU in OTF2", projected, expected)
    projected = case.sql("SELECT name, ts, ts + dur FROM slice WHERE category = 'gpu_range' ORDER BY name")
    case.expect("on the GPU in Perfetto", projected, expected)


def repeated_stack_id(case: Case) -> None:
    case.convert()
    case.expect("the arrows", case.sql(ARROWS), [("first", "of_first"), ("second", "of_second")])
    case.has_every_row()


def ranks_apart(case: Case) -> None:
    parts = []
    for rank in (0, 1):
        run(case.program, "-q", "-i", case.inputs / f"{rank}.db", "-o", case.pftrace)
        parts.append(case.pftrace.read_bytes())
    case.pftrace.write_bytes(b"".join(parts))
    owned = """WITH owned AS (
        SELECT s.id, s.name, coalesce(thread.upid, p.upid) AS upid FROM slice s
        LEFT JOIN thread_track t ON t.id = s.track_id LEFT JOIN thread USING (utid)
        LEFT JOIN process_track p ON p.id = s.track_id)"""
    slices = case.sql(f"{owned} SELECT pid, owned.name, count(*) FROM owned JOIN process USING (upid) GROUP BY 1, 2")
    expected = [(1000 + rank, name, 2) for rank in (0, 1) for name in ("hipLaunchKernel", f"kernel_of_{rank}")]
    case.expect("each rank's slices", slices, expected)
    arrows = case.sql(
        f"""{owned} SELECT work.name, call.upid = work.upid, count(*) FROM flow
        JOIN owned call ON call.id = slice_out JOIN owned work ON work.id = slice_in GROUP BY 1, 2"""
    )
    case.expect("each rank's arrows", arrows, [("kernel_of_0", 1, 2), ("kernel_of_1", 1, 2)])


def two_clocks(case: Case) -> None:
    case.convert()
    case.says("warnings", "run.db", "3 d apart")
    case.has_every_row()


def truncated_start(case: Case) -> None:
    case.convert("--align", "start")
    times = [(span.start, span.end) for span in case.spans()]
    case.expect("the two calls coincide", (len(times), len(set(times))), (2, 1))


def aborted_writer(case: Case) -> None:
    case.convert()
    case.says("warnings", "worker.db", "unfinished")
    case.expect("the processes", [process["pid"] for process in case.report["processes"]], [1000])


def killed_between_tables(case: Case) -> None:
    case.convert()
    case.says("warnings", "run.db", "1,004")


def flipped_bit(case: Case) -> None:
    code, messages = case.attempt()
    is_said = code in (0, 1) and "run.db" in messages and "missing" in messages
    case.expect("it is said that rows are missing", is_said or messages)


def secrets(case: Case) -> None:
    _, messages = case.attempt("-f", "otf2", "pftrace", "html")
    messages += json.dumps(case.report)
    for flag in ("--list", "--summary"):
        messages += run(case.program, "-i", case.inputs, flag)
    case.expect("no message has it", "hunter2" not in messages)
    files = [path for path in case.outputs.rglob("*") if path.is_file()]
    case.expect("no file has it", [path for path in files if b"hunter2" in path.read_bytes()], [])
    case.expect("OTF2 has the program's name", "python3" in run("otf2-print", "-G", case.anchor))
    case.convert("--command")
    case.expect("with --command, OTF2 has the whole line", "hunter2" in run("otf2-print", "-G", case.anchor))
    case.expect("and so has Perfetto", b"hunter2" in case.pftrace.read_bytes())


def cold_journal(case: Case) -> None:
    case.convert()
    case.expect("the kernels", [span.name for span in case.spans()], ["committed"])


def cut_off(case: Case) -> None:
    case.expect("the exit code", case.attempt("--salvage")[0], 3)
    rows = {(span.name, span.start, span.end) for span in case.spans()}
    starts = range(2000, 502_000, 100)
    recorded = {("k", at + 50, at + 90) for at in starts} | {("hipLaunchKernel", at, at + 20) for at in starts}
    case.expect("most rows are saved, and each is exact", (len(rows) >= 8000, rows - recorded), (True, set()))


def unread_table_differs(case: Case) -> None:
    case.convert("--add", "all")
    case.expect("SQ_WAVES", case.metrics()["SQ_WAVES"], [(2000, 5)])


def schema_4_views(case: Case) -> None:
    case.convert()
    names = sorted(span.name for span in case.spans())
    case.expect("the spans", names, ["MEMORY_COPY_HOST_TO_DEVICE", "hipLaunchKernel", "k"])


if __name__ == "__main__":
    sys.exit(judge_cases("field_cases.py", globals()))
