"""Holds Perfetto traces against Perfetto's own trace processor, and the queries by which its UI orders tracks."""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from common import Verdicts, arguments, run

Rows = list[dict[str, Any]]

PROGRAM, REFERENCE, SCRATCH = arguments()
JOBS = Path(os.environ["JOBS_DIR"]) / "1"
VERDICTS = Verdicts()

# What each rank holds. No id in it depends on the order of packets.
CONTENTS = """
    select cast(substr(process.name, length('Rank  ')) as int) as rank,
           owned.name as track, count(*) as slices, sum(dur) as time,
           min(ts) as first, sum(length(slice.name)) as letters
    from slice
    join (select thread_track.id, thread_track.name, upid from thread_track join thread using (utid)
          union all select id, name, upid from process_track) owned on owned.id = slice.track_id
    join process using (upid)
    group by upid, 2 order by 1, 2"""
FLOWS = """
    select count(*) as flows, sum(work.ts - call.ts) as delay
    from flow join slice call on call.id = slice_out join slice work on work.id = slice_in"""
LISTING = """
    include perfetto module viz.summary.track_event;
    select child.name, parent.name as parent
    from _track_event_tracks_ordered_groups child left join track parent on parent.id = child.parent_id
    where child.upid is not null and (has_data or has_children) order by child.parent_id, order_id"""


def convert(name: str, *flags: str | Path) -> Path:
    run(PROGRAM, "-q", "-o", SCRATCH / name, *flags)
    return SCRATCH / name


def query(trace: Path, *statements: str) -> list[Rows]:
    """The judge fails if the trace processor counts any error or loss."""
    output = run("node", REFERENCE / "tools/perfetto/query.mjs", "--json", "--check", trace, *statements)
    return [json.loads(line) for line in output.splitlines()]


def moved(database: Path, host: str, pid: int) -> Path:
    """A copy of a capture, as if its process had run on another host and under another pid."""
    copy = SCRATCH / f"{host}.db"
    shutil.copyfile(database, copy)
    with closing(sqlite3.connect(copy)) as connection, connection:
        tables = [name for (name,) in connection.execute("select name from sqlite_master where type = 'table'")]
        process = next(name for name in tables if name.startswith("rocpd_info_process"))
        thread = next(name for name in tables if name.startswith("rocpd_info_thread"))
        node = next(name for name in tables if name.startswith("rocpd_info_node"))
        connection.execute(f'update "{node}" set hostname = ?', (host,))
        (recorded,) = connection.execute(f'select pid from "{process}"').fetchone()
        connection.execute(f'update "{process}" set pid = ?', (pid,))
        connection.execute(f'update "{thread}" set tid = ? where tid = ?', (pid, recorded))
    return copy


def judge_joining() -> None:
    # Of one host, so that the events of the two processes take turns.
    neighbours = sorted((JOBS / "ddp/nid000").glob("*.db"))[:2]
    twins = [moved(database, host, 4242) for database, host in zip(neighbours, ("left", "right"))]
    flags = ("--align", "none", "--add", "gpu-ranges")
    for pids, databases in (("distinct", neighbours), ("equal", twins)):
        expected = query(convert("together.pftrace", "-i", *databases, *flags), CONTENTS, FLOWS)
        VERDICTS.expect(
            f"two ranks with {pids} pids have slices and flows", bool(expected[0] and expected[1][0]["flows"])
        )
        for name, extra in (("one.pftrace", ()), ("one.pftrace", ("--compress",)), ("one.pftrace.gz", ())):
            parts = [convert(name, "-i", database, *flags, *extra).read_bytes() for database in databases]
            (SCRATCH / "joined").write_bytes(b"".join(parts))
            found = query(SCRATCH / "joined", CONTENTS, FLOWS)
            VERDICTS.expect(f"joined like converted together: {pids} pids, {name} {extra}", found, expected)


def judge_gzip() -> None:
    capture = REFERENCE / "rebuilt/resnet-ddp-rank.db"
    plain = convert("resnet.pftrace", "-i", capture)
    gzipped = convert("unpacked.pftrace.gz", "-i", capture)
    VERDICTS.expect(
        "the trace processor reads all of a gzipped trace", query(gzipped, CONTENTS), query(plain, CONTENTS)
    )
    run("gunzip", "--force", gzipped)
    VERDICTS.expect("gunzip gives the plain trace", gzipped.with_suffix("").read_bytes() == plain.read_bytes())


def judge_amd_annotations() -> None:
    """Against the views from which AMD's converter takes them."""
    times = {"begin_ns": "start", "end_ns": "end", "delta_ns": "end - start", "tid": "tid", "corr_id": "stack_id"}
    of_calls = {"kind": "category", "operation": "name", "ancestor_id": "parent_stack_id"}
    of_kernels = {
        "kind": "category",
        "agent": "'Agent-' || agent_log_index",
        "queue": "queue_id",
        "kernel_id": "kernel_id",
        "stream_id": "stream_id",
        "Scratch_Size": "scratch_size",
        "LDS_Block_Size": "lds_size",
        "grid_size": "grid_x * grid_y * grid_z",
        "workgroup_size": "workgroup_x * workgroup_y * workgroup_z",
    }
    of_copies = {
        "operation": "name",
        "copy_bytes": "size",
        "src_agent": "src_agent_log_index",
        "dst_agent": "dst_agent_log_index",
    }
    for file, view, category, view_columns in (
        ("real/rocprofv3-hip-api.db", "regions", "hip_api", of_calls),
        ("real/rocprofv3-kernels-only.db", "kernels", "kernel_dispatch", of_kernels),
        ("real/rocprofsys-transpose.db", "memory_copies", "memory_copy", of_copies),
    ):
        columns = {**times, **view_columns}
        with closing(sqlite3.connect(f"file:{REFERENCE / file}?immutable=1", uri=True)) as connection:
            recorded = connection.execute(f"select {', '.join(columns.values())} from {view}").fetchall()
        trace = convert("amd.pftrace", "-i", REFERENCE / file, "--annotations", "amd")
        annotations = ", ".join(f"extract_arg(arg_set_id, 'debug.{name}') as {name}" for name in columns)
        (rows,) = query(trace, f"select {annotations} from slice where category = '{category}'")
        VERDICTS.expect(f"{file} has {view}", bool(recorded))
        VERDICTS.expect(f"AMD's annotations of {view}", sorted(tuple(row.values()) for row in rows), sorted(recorded))


def judge_layout() -> None:
    trace = convert("node.pftrace", "-i", REFERENCE / "real/rocprofsys-8gpu-overlap.db")
    rows, strays = query(trace, LISTING, "select id from counter_track except select id from process_counter_track")
    top = [row["name"] for row in rows if row["parent"] is None]
    VERDICTS.expect("counters come last", top[-2:], ["~ GPU Agent-2 counters", "~ Other GPUs"])
    VERDICTS.expect("seven GPUs are folded away", sum(row["parent"] == "~ Other GPUs" for row in rows), 7)
    VERDICTS.expect("counters still belong to their process", strays, [])

    trace = convert("ranges.pftrace", "-i", JOBS / "ddp", "--ranks", "0", "--add", "gpu-ranges")
    of_threads = "select distinct name from thread_track where name glob '*ROCTx Ranges*'"
    rows, ranges = query(trace, LISTING, of_threads)
    # The UI lists the tracks of threads first.
    VERDICTS.expect("ranges stand with their thread", len(ranges), 1)
    VERDICTS.expect("no stream is folded away", {row["parent"] for row in rows if "Stream" in row["name"]}, {None})


def judge_cuts() -> None:
    kernels = """
        select count(*) as kernels from slice join process_track on process_track.id = track_id
        where category = 'kernel_dispatch' group by upid"""
    labels = "select string_value as label from args where flat_key = 'chrome.process_label'"
    counts, found = query(convert("step.pftrace", "-i", JOBS / "ddp", "--range", "step 25"), kernels, labels)
    ranks = len(list((JOBS / "ddp").glob("*/*.db")))
    VERDICTS.expect("a step has 45 kernels on each rank", counts, [{"kernels": 45}] * ranks)
    VERDICTS.expect("a label gives the clock's drift", any(" ppm, aligned by" in row["label"] for row in found))

    trace = convert("serving.pftrace", "-i", JOBS / "serving", "--max-size", "2M")
    on_gpu = "from slice where category = 'kernel_dispatch'"
    busy, gap = query(
        trace,
        f"select sum(coalesce(extract_arg(arg_set_id, 'debug.busy_ns'), dur)) as ns {on_gpu}",
        f"select max(gap) as ns from (select lead(ts) over (order by ts) - ts - dur as gap {on_gpu})",
    )
    truth = json.loads((JOBS / "serving.json").read_text())
    VERDICTS.expect("a coalesced trace fits", trace.stat().st_size <= 2 << 20)
    VERDICTS.expect("it keeps the busy time", busy[0]["ns"], truth["busy_ns"])
    VERDICTS.expect("it keeps the stall", gap[0]["ns"] >= 60_000_000)


for judge in (judge_joining, judge_gzip, judge_amd_annotations, judge_layout, judge_cuts):
    judge()
sys.exit(VERDICTS.exit_code())
