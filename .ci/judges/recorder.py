"""Records real MPI programs, and holds the logs against what the programs and Open MPI say that they did.

It needs no reference folder.
"""

from __future__ import annotations

import re
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import mpi_runs
from common import PROJECT, Verdicts, arguments
from mpi_logs import Log, read_all, world_ranks
from mpi_runs import APPLICATIONS, FORTRAN_BINDINGS, MPICH, OPEN_MPI, RANKS, Command, Mpi, launch, recorded

MOST_BYTES_A_CALL_OF_LAMMPS = 20
COMPLETIONS = ("SendCompleted", "Received", "ReceivedWithoutStatus", "CollectiveCompleted", "Cancelled", "Freed")


class Operation(NamedTuple):
    """A send, a receive or a collective. `identity` is equal for those that MPI can match."""

    kind: str
    identity: tuple[Any, ...]
    fields: Any
    peer: int | None = None


def operations(log: Log) -> list[Operation]:
    """A rank's operations in the order of posting, without the cancelled ones."""
    rank, found = log.header["world_rank"], []
    ends = {fields["request"]: (name, fields) for name, fields in log.events() if name in COMPLETIONS}
    for name, fields in log.events():
        request = fields.get("request")
        if name not in ("Send", "ReceivePosted", "Collective") and (name, request) != ("Received", None):
            continue
        if request is not None:
            if ends[request][0] == "Cancelled":
                continue
            fields = {**fields, **ends[request][1]}
        communicator = log.communicators[fields["communicator"]]
        key, peers = communicator["key"], world_ranks(communicator["remote_members"] or communicator["members"])
        if name == "Collective":
            found.append(Operation("collective", (key, fields["number"], fields["repetition"], fields["kind"]), fields))
        elif name == "Send":
            peer = peers[fields["destination"]]
            found.append(Operation("send", (key, rank, peer, fields["tag"]), fields, peer))
        else:
            peer = peers[fields["source"]]
            found.append(Operation("receive", (key, peer, rank, fields["tag"]), fields, peer))
    return found


def judge_matching(verdicts: Verdicts, what: str, logs: list[Log]) -> list[list[Operation]]:
    """Returns each rank's operations. A receive without a status gets the size of its send."""
    whole = {"ending": "Finalized", "damaged_bytes": 0, "gaps": 0, "missing_bytes": 0}
    found = [(log.header["world_rank"], log.header["world_size"], log.outcome) for log in logs]
    verdicts.expect(f"{what}: every rank has a whole log", found, [(n, len(logs), whole) for n in range(len(logs))])

    holders: dict[int, list[int]] = defaultdict(list)
    members = {}
    for log in logs:
        for communicator in log.communicators.values():
            holders[communicator["key"]].append(log.header["world_rank"])
            sides = (communicator["members"], communicator["remote_members"])
            members[communicator["key"]] = sorted(rank for side in sides if side for rank in world_ranks(side))
    verdicts.expect(f"{what}: just its members have the key of each of {len(members)} communicators", holders, members)

    by_rank = [operations(log) for log in logs]
    queues: dict[str, dict[tuple[Any, ...], list[Any]]] = defaultdict(lambda: defaultdict(list))
    for operation in (operation for mine in by_rank for operation in mine):
        queues[operation.kind][operation.identity].append(operation.fields)
    for identity, receives in queues["receive"].items():
        for send, receive in zip(queues["send"][identity], receives, strict=False):
            receive.setdefault("bytes", send["bytes"])
    sent, received = (
        {identity: [fields.get("bytes") for fields in queue] for identity, queue in queues[kind].items()}
        for kind in ("send", "receive")
    )
    verdicts.expect(f"{what}: all {sum(map(len, sent.values()))} messages match, with equal sizes", received, sent)
    partial = [identity for identity, parts in queues["collective"].items() if len(parts) != len(members[identity[0]])]
    verdicts.expect(f"{what}: all {len(queues['collective'])} collectives have every member", partial, [])
    return by_rank


def as_truth(operation: Operation) -> str:
    fields = operation.fields
    if operation.kind == "collective":
        return f"collective {fields['kind']} {fields['bytes_sent']} {fields['bytes_received']}"
    return f"{operation.kind} {operation.peer} {fields['tag']} {fields['bytes']}"


def in_order_of_posting(lines: list[str]) -> list[str]:
    """Order only counts among collectives, and among messages with one direction, peer and tag."""
    return sorted(lines, key=lambda line: [] if line.startswith("collective") else line.split()[:3])


def judge_every_call(verdicts: Verdicts, program: Path, mpi: Mpi, folder: Path, command: Command, module: str) -> Log:
    what = folder.name
    verdicts.expect(f"{what}: no warning", "rocpd2otf2" not in launch(mpi, folder, recorded(program, command)).stderr)
    logs = read_all(folder / "logs")
    verdicts.expect(f"{what}: the number of logs", len(logs), RANKS)
    for rank, mine in enumerate(judge_matching(verdicts, what, logs)):
        truth = in_order_of_posting((folder / f"truth-{rank}.txt").read_text().splitlines())
        logged = in_order_of_posting(list(map(as_truth, mine)))
        wrong = [pair for pair in zip([*logged, ""], [*truth, ""], strict=False) if pair[0] != pair[1]]
        verdicts.expect(f"{what}: rank {rank} logs its {len(truth)} operations and no others", wrong, [])

    log = logs[0]
    posted = [f["request"] for name, f in log.events() if name in ("Send", "ReceivePosted", "Collective")]
    ended = [fields["request"] for name, fields in log.events() if name in COMPLETIONS]
    counts = [Counter(request for request in requests if request is not None) for requests in (posted, ended)]
    verdicts.expect(f"{what}: each request ends once", counts, [Counter(set(counts[0]))] * 2)
    roots = {str(fields["root"]) for name, fields in log.events() if name == "Collective"} - {"ThisGroup"}
    verdicts.expect(f"{what}: the roots", roots, {"None", str({"Rank": {"rank": 1}})})
    polls = [(call["site"]["function"], event.get("FailedPolls")) for call in log.calls for event in call["events"]]
    runs = [found["count"] for function, found in polls if found and function == "MPI_Iprobe"]
    verdicts.expect(f"{what}: 1000 failed probes are {len(runs)} records", sum(runs) >= 1000 and len(runs) < 50)
    # mpi4py has Python call `MPI_Finalize`.
    modules = {call["site"]["module"].split(".")[0] for call in log.calls[:-1]}
    verdicts.expect(f"{what}: the module of the call sites", modules, {module})
    return log


def judge_application(verdicts: Verdicts, program: Path, name: str, scratch: Path) -> None:
    application, plain, folder = APPLICATIONS[name], scratch / f"{name}-plain", scratch / name
    plain.mkdir()
    command = application.prepare(plain)
    shutil.copytree(plain, folder)
    launch(OPEN_MPI, plain, command)
    launch(OPEN_MPI, folder, recorded(program, command), RANKS, **mpi_runs.MONITORING)
    verdicts.expect(f"{name}: the result is the same", application.result(folder), application.result(plain) or "any")

    logs = read_all(folder / "logs")
    totals: dict[tuple[int, int], tuple[int, int]] = {}
    for send in (one for mine in judge_matching(verdicts, name, logs) for one in mine if one.kind == "send"):
        count, size = totals.get(send.identity[1:3], (0, 0))
        totals[send.identity[1:3]] = count + 1, size + send.fields["bytes"]
    verdicts.expect(f"{name}: counts and bytes equal Open MPI's own", totals, mpi_runs.monitored(folder))
    if name == "lammps":
        each = sum(path.stat().st_size for path in (folder / "logs").iterdir()) / sum(len(log.calls) for log in logs)
        verdicts.expect(f"lammps: {each:.1f} bytes a call", each <= MOST_BYTES_A_CALL_OF_LAMMPS)


def judge_one_recorded_rank(verdicts: Verdicts, program: Path, folder: Path) -> None:
    command = mpi_runs.c_program(OPEN_MPI, folder)
    launch(OPEN_MPI, folder, [*command, ":", "-n", "1", *recorded(program, command)], RANKS - 1)
    ranks = [log.header["world_rank"] for log in read_all(folder / "logs")]
    verdicts.expect("a job in which one rank is recorded ends", ranks, [RANKS - 1])


def main() -> int:
    program, _, scratch = arguments()
    scratch /= "runs"
    shutil.rmtree(scratch, ignore_errors=True)
    verdicts, called = Verdicts(), set()
    for mpi in (OPEN_MPI, MPICH):
        folder = scratch / f"{mpi.name}-c"
        log = judge_every_call(verdicts, program, mpi, folder, mpi_runs.c_program(mpi, folder), "every_call")
        called |= {call["site"]["function"] for call in log.calls}
        verdicts.expect(f"{folder.name}: the threads", len({call["thread"] for call in log.calls}), 3)
        for binding in FORTRAN_BINDINGS:
            folder = scratch / f"{mpi.name}-{binding.lower()}"
            command = mpi_runs.fortran_program(mpi, folder, binding)
            log = judge_every_call(verdicts, program, mpi, folder, command, "every_call")
            sites = {call["site"]["offset"] for call in log.calls if call["site"]["function"] == "MPI_Irecv"}
            verdicts.expect(f"{folder.name}: the places that call MPI_Irecv", len(sites), 3)
        folder = scratch / f"{mpi.name}-mpi4py"
        judge_every_call(verdicts, program, mpi, folder, mpi_runs.python_program(mpi, folder), "MPI")

    rows = re.findall(r'(?m)^ +(\w+)\S* "\S*" (\w+)', (PROJECT / "mpi-recorder/preload/table.rs").read_text())
    wrapped = {f"MPI_{name}" for name, action in rows if not action.startswith("Timed")}
    untried = {"MPI_Init", "MPI_Abort", "MPI_Intercomm_create_from_groups"}
    verdicts.expect("the C program calls every function that is more than timed", wrapped - called, untried)

    judge_one_recorded_rank(verdicts, program, scratch / "one-rank")
    for name in APPLICATIONS:
        judge_application(verdicts, program, name, scratch)
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
