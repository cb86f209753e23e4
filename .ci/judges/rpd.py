"""Holds the traces of the real rpd files against their tables, row for row: rpd.py PROGRAM REFERENCE_DIR SCRATCH_DIR

What a trace must hold is written in SQL on the rpd file. PyPI's otf2 and Perfetto's trace processor (in
PERFETTO_UI_DIR) read the traces, and SQL compares the two as multisets.
"""

from __future__ import annotations

import gzip
import json
import re
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import otf2
from common import Arguments, Verdicts, arguments, run

Row = tuple[Any, ...]
ATTRIBUTES = ("correlation_id", "bytes", "grid_x", "workgroup_x")
# Calls, ops and samples, as the files' source states them.
FILES = {"legacy-matmul.rpd": (125, 85, 15), "legacy-vllm.rpd.gz": (14_736, 10_124, 81)}

# A span has a thread, and a GPU unless it is a call or copies to the host.
EXPECTED = """
CREATE TEMP VIEW expected_spans AS
SELECT tid, NULL AS gpu, start, end, iif(apiName = 'UserMarker', args, apiName) AS name,
       CASE WHEN apiName = 'UserMarker' THEN 'marker_api' WHEN apiName GLOB 'hip*' THEN 'hip_api'
            WHEN apiName = 'run_to_completion' THEN 'user' ELSE 'rpd_tracer' END AS category,
       iif(id IN (SELECT api_id FROM rocpd_api_ops), id, NULL) AS correlation_id,
       NULL AS bytes, NULL AS grid_x, NULL AS workgroup_x
FROM api
UNION ALL
SELECT tid, iif(opType = 'CopyDeviceToHost', NULL, gpuId), op.start, op.end, iif(description = '', opType, description),
       iif(description = '', 'memory_copy', 'kernel_dispatch'), api.id,
       nullif(size, ''), gridX * iif(apiName = 'hipExtModuleLaunchKernel', 1, workgroupX), workgroupX
FROM op JOIN rocpd_api_ops ON op_id = op.id JOIN api ON api.id = api_id
LEFT JOIN rocpd_copyapi c ON c.api_ptr_id = api.id LEFT JOIN rocpd_kernelapi k ON k.api_ptr_id = api.id;

CREATE TEMP VIEW expected_samples AS
SELECT monitorType || ' [' || deviceType || ' ' || deviceId || ']', start, CAST(value AS REAL) FROM rocpd_monitor;

CREATE TEMP VIEW expected_arrows AS
SELECT a.start, o.start FROM rocpd_api_ops JOIN rocpd_api a ON a.id = api_id JOIN rocpd_op o ON o.id = op_id
WHERE o.start >= a.start;
"""

PERFETTO_SPANS = f"""
SELECT coalesce('Thread ' || thread.tid, track.name), ts, ts + dur, slice.name, category,
       {", ".join(f"extract_arg(arg_set_id, 'debug.{name}') AS {name}" for name in ATTRIBUTES)}
FROM slice JOIN track ON track.id = slice.track_id
LEFT JOIN thread_track ON thread_track.id = track.id LEFT JOIN thread ON thread.utid = thread_track.utid
"""
PERFETTO_SAMPLES = "SELECT name, ts, value FROM counter JOIN counter_track t ON t.id = track_id"
PERFETTO_ARROWS = """
SELECT a.ts AS launch, b.ts AS work FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in
"""


def placed(span: Row) -> Row:
    """Replaces the name of the track by the thread and the GPU that it names."""
    track, *rest = span
    found = (re.search(pattern, track) for pattern in (r"Thread (\d+)", r"GPU Agent-(\d+)"))
    return (*(int(match[1]) if match else None for match in found), *rest)


def read_otf2(anchor: Path) -> tuple[list[Row], list[Row]]:
    spans: list[Row] = []
    samples: list[Row] = []
    stacks: dict[Any, list[Any]] = {}
    with otf2.reader.open(str(anchor)) as trace:
        for location, event in trace.events:
            if isinstance(event, otf2.events.Enter):
                stacks.setdefault(location, []).append(event)
            elif isinstance(event, otf2.events.Leave):
                enter = stacks[location].pop()
                values = {key.name: value for key, value in enter.attributes.items()}
                attributes = (values.get(name) for name in ("category", *ATTRIBUTES))
                spans.append(placed((location.name, enter.time, event.time, event.region.name, *attributes)))
            else:
                samples += [
                    (m.name, event.time, float(v)) for m, v in zip(event.metric.members, event.values, strict=True)
                ]
    return spans, samples


def query_perfetto(reference: Path, trace: Path, *queries: str) -> Iterator[list[Row]]:
    for line in run("node", reference / "tools/perfetto/query.mjs", "--json", "--check", trace, *queries).splitlines():
        yield [tuple(row.values()) for row in json.loads(line)]


def differences(database: sqlite3.Connection, expected: str, found: list[Row]) -> list[Row]:
    """The rows that one side has more often than the other, each with by how many."""
    width = len(database.execute(f"SELECT * FROM {expected} LIMIT 0").description)
    columns = ", ".join(f"c{number}" for number in range(width))
    database.executescript(f"DROP TABLE IF EXISTS temp.sides; CREATE TEMP TABLE sides (side, {columns})")
    database.execute(f"INSERT INTO sides SELECT -1, * FROM {expected}")
    database.executemany(f"INSERT INTO sides VALUES (1{', ?' * width})", found)
    return database.execute(f"SELECT sum(side), {columns} FROM sides GROUP BY {columns} HAVING sum(side)").fetchall()


def judge(given: Arguments, name: str, verdicts: Verdicts) -> None:
    source = given.reference / "real" / name
    plain = given.scratch / "plain.rpd"
    plain.write_bytes(gzip.decompress(source.read_bytes()) if source.suffix == ".gz" else source.read_bytes())
    database = sqlite3.connect(plain)
    database.executescript(EXPECTED)

    def compare(what: str, expected: str, found: list[Row]) -> None:
        verdicts.expect(f"{name}: {what}", differences(database, expected, found), [])

    tables = ("rocpd_api", "rocpd_op", "rocpd_monitor")
    counts = tuple(database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables)
    verdicts.expect(f"{name}: the file has its known rows", counts, FILES[name])

    anchor = given.scratch / "rpd.otf2"
    flags = ["-f", "otf2", "pftrace", "--align", "none", "--group-by", "thread", "--track-names", "full"]
    report = json.loads(run(given.program, "-q", "-i", source, "-o", anchor, "--report", "-", *flags))
    verdicts.expect(f"{name}: the report counts them all as written", report["rows"]["written"], sum(counts))
    verdicts.expect(f"{name}: no false alarm", [report["anomalies"], report["warnings"]], [{}, []])

    spans, samples = read_otf2(anchor)
    compare("OTF2 has every call and op", "expected_spans", spans)
    compare("OTF2 has every sample", "expected_samples", samples)
    lost = differences(database, "expected_spans", spans[1:])
    verdicts.expect(f"{name}: the comparison notices a lost span", len(lost), 1)

    queries = (PERFETTO_SPANS, PERFETTO_SAMPLES, PERFETTO_ARROWS)
    spans, samples, arrows = query_perfetto(given.reference, anchor.with_suffix(".pftrace"), *queries)
    compare("Perfetto has every call and op", "expected_spans", [placed(span) for span in spans])
    compare("Perfetto has every sample", "expected_samples", samples)
    compare("Perfetto has an arrow for every link", "expected_arrows", arrows)
    database.close()


def main() -> int:
    given = arguments()
    verdicts = Verdicts()
    for name in FILES:
        judge(given, name, verdicts)
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
