"""Reads and writes the recorder's logs, through the examples `dump` and `undump` of the crate mpi-log.

    mpi_logs.py REFERENCE_DIR RUN OUT [SEED]

writes a run of the reference's `mpi` folder as logs. Their hosts, pids and clocks are those of the databases that
the reference's real_mpi.py writes for that seed, so they can be put beside them afterwards.
"""

from __future__ import annotations

import json
import random
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from common import PROJECT, reference_tool, run


class Log(NamedTuple):
    header: Any
    communicators: dict[int, Any]
    # Each call also has its `site`.
    calls: list[Any]
    outcome: Any

    def events(self) -> Iterator[tuple[str, Any]]:
        return (item for call in self.calls for event in call["events"] for item in event.items())


@cache
def example(name: str) -> str:
    flags = ("--manifest-path", PROJECT / "Cargo.toml", "-p", "mpi-log", "--features", "serde", "--example", name)
    messages = map(json.loads, run("cargo", "build", "--locked", *flags, "--message-format", "json").splitlines())
    return str(next(message["executable"] for message in messages if message.get("executable")))


def read(path: Path) -> Log:
    first, *lines, last = map(json.loads, run(example("dump"), path).splitlines())
    communicators = {line["communicator"]["id"]: line["communicator"] for line in lines if "communicator" in line}
    calls = [{**line["call"], "site": line["site"]} for line in lines if "call" in line]
    return Log(first["header"], communicators, calls, last["outcome"])


def read_all(folder: Path) -> list[Log]:
    return sorted(map(read, folder.rglob("*.mpilog")), key=lambda log: log.header["world_rank"])


def write(path: Path, lines: list[Any]) -> None:
    """The lines are those that `dump` prints."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        subprocess.run(example("undump"), input="\n".join(map(json.dumps, lines)).encode(), stdout=file, check=True)


def group_of(ranks: list[int]) -> Any:
    return {"runs": [{"end": index + 1, "first": rank, "step": 0} for index, rank in enumerate(ranks)]}


def write_reference_run(ranks: list[list[Any]], name: str, folder: Path, seed: int, real_mpi: Any) -> list[list[int]]:
    """Takes a run as the reference's `real_mpi` loads it, and returns the true starts of each rank's calls.

    The runs keep no roots and no requests. So a collective's root is left out, a send counts as blocking, and a
    receive that a wait completed is posted by the `MPI_Irecv` that has its place in the order of posting."""
    true_starts = []
    members: dict[int, set[int]] = defaultdict(set)
    for row in (row for rows in ranks for row in rows if row.kind in ("send", "receive", "collective")):
        members[row.communicator] |= {row.rank} if row.kind == "collective" else {row.rank, row.peer}
    for rank, rows in enumerate(ranks):
        host, pid = real_mpi.host_of(rank, ranks), 7000 + rank
        chance = random.Random(f"{seed}/{host}")
        offset, drift = chance.randrange(10**12, 10**15), chance.uniform(-40e-6, 40e-6)
        mine = {number: sorted(group) for number, group in members.items() if rank in group}
        lines = [*communicator_lines(rank, len(ranks), mine), *call_lines(rows, pid, mine, name)]
        calls = [line["call"] for line in lines if "call" in line]
        true_starts.append([call["start"] for call in calls])
        for call in calls:
            call.update({edge: offset + call[edge] + round(call[edge] * drift) for edge in ("start", "end")})
        header = {"host": host, "machine_id": "", "pid": pid, "program": name, "library": "Open MPI v4.1.4"}
        header |= {"world_rank": rank, "world_size": len(ranks), "opened": calls[0]["end"], "opened_unix": 0}
        write(folder / f"{host}_{pid}.mpilog", [{"header": header}, *lines, {"outcome": {"ending": "Finalized"}}])
    return true_starts


def communicator_lines(rank: int, size: int, members: dict[int, list[int]]) -> Iterator[Any]:
    world = min((number for number, group in members.items() if len(group) == size), default=None)
    for number, group in members.items():
        origin = "World" if number == world else {"Members": {"number": 0}}
        place = {"rank": group.index(rank), "members": group_of(group), "sources": [], "destinations": []}
        yield {"communicator": {"id": list(members).index(number), "key": number, "origin": origin, **place}}


def call_lines(rows: list[Any], pid: int, members: dict[int, list[int]], module: str) -> Iterator[Any]:
    def envelope(row: Any, peer: str) -> dict[str, int]:
        number = row.communicator
        return {"communicator": list(members).index(number), peer: members[number].index(row.peer), "tag": row.tag}

    rows = [row for row in rows if row.kind not in ("kernel", "step")]
    # A receive's `count` is its place among all of the rank's postings, cancelled ones too.
    first_place = min((row.count for row in rows if row.kind == "receive"), default=0)
    receives = {row.count - first_place: row for row in rows if row.kind == "receive"}
    postings = 0
    sites: dict[tuple[str, str], int] = {}
    collectives: Counter[int] = Counter()
    for _, same_times in groupby(rows, key=lambda row: (row.start, row.end)):
        together = list(same_times)
        call = next(row for row in together if row.kind != "receive")
        events: list[Any] = []
        if call.kind == "send":
            events.append({"Send": {**envelope(call, "destination"), "bytes": call.bytes, "mode": "Standard"}})
        elif call.kind == "polls":
            events.append({"FailedPolls": {"count": call.count, "time_inside": call.end - call.start}})
        elif call.kind == "collective":
            kind = call.name.removeprefix("MPI_").title().replace("_", "")
            kind = "MakeCommunicator" if kind.startswith(("Comm", "Cart")) else kind
            fields = {"kind": kind, "communicator": list(members).index(call.communicator), "root": "None"}
            fields |= {"number": collectives[call.communicator], "repetition": 0}
            events.append({"Collective": {**fields, "bytes_sent": call.bytes or 0, "bytes_received": call.bytes or 0}})
            collectives[call.communicator] += 1
        if call.name == "MPI_Irecv" and postings in receives:
            events.append({"ReceivePosted": {"request": postings, **envelope(receives[postings], "source")}})
        is_blocking = call.name in ("MPI_Recv", "MPI_Sendrecv")
        postings += is_blocking or call.name == "MPI_Irecv"
        for row in (row for row in together if row.kind == "receive"):
            request = None if is_blocking else row.count - first_place
            events.append({"Received": {"request": request, **envelope(row, "source"), "bytes": row.bytes}})
        site = sites.setdefault((call.name, call.site), len(sites))
        yield {
            "call": {"thread": pid, "site": site, "start": call.start, "end": call.end, "events": events},
            "site": {"id": site, "function": call.name, **place_of(call.site, module)},
        }


def place_of(site: str, module: str) -> dict[str, Any]:
    symbol, _, offset = site.rpartition("+")
    return {"module": module, "offset": int(offset or "0", 16), "symbol": "" if symbol == "site" else symbol}


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    tool, run_name = reference_tool(Path(sys.argv[1]), "real_mpi"), sys.argv[2]
    write_reference_run(tool.load(run_name), run_name, Path(sys.argv[3]), int(sys.argv[4]) if sys.argv[4:] else 1, tool)
