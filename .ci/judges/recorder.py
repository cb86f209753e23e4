"""Records real MPI programs, and holds their traces against what the programs and Open MPI say that they did.

It needs no reference folder.
"""

from __future__ import annotations

import re
import shutil
import sys
from collections import Counter
from itertools import zip_longest
from pathlib import Path

import mpi_runs
import mpi_trace
from common import PROJECT, Verdicts, arguments
from mpi_logs import Log, read_all
from mpi_runs import APPLICATIONS, FORTRAN_BINDINGS, MPICH, OPEN_MPI, RANKS, Command, Mpi, launch, recorded
from mpi_trace import Communicator

MOST_BYTES_A_CALL_OF_LAMMPS = 20
COMPLETIONS = ("SendCompleted", "Received", "ReceivedWithoutStatus", "CollectiveCompleted", "Cancelled", "Freed")
# The communicators that each test program uses, as its source makes them.
COMMUNICATORS_OF_PYTHON = set(map(Communicator, [(0, 1, 2, 3), (1, 0), (3, 2)]))
COMMUNICATORS_OF_FORTRAN = {*COMMUNICATORS_OF_PYTHON, Communicator((1, 0, 3, 2), has_two_sides=True)}
COMMUNICATORS_OF_C = {
    *COMMUNICATORS_OF_PYTHON,
    *map(Communicator, [(0,), (1,), (2,), (3,), (1, 2, 3), (3, 2, 1, 0), (0, 2), (1, 3), (2, 3, 0, 1)]),
    Communicator((0, 1, 2, 3), has_two_sides=True),
}
# Every test program gives this rank all collectives that have a root.
ROOT = 1
# On every intercommunicator this rank is on the side of the root, so it is not told which rank that is.
BESIDE_ROOT = 0
ROOTED = ("BCAST", "GATHER", "GATHERV", "SCATTER", "SCATTERV", "REDUCE")


def read_whole_logs(verdicts: Verdicts, folder: Path) -> list[Log]:
    logs = read_all(folder / "logs")
    whole = {"ending": "Finalized", "damaged_bytes": 0, "gaps": 0, "missing_bytes": 0}
    found = [(log.header["world_rank"], log.header["world_size"], log.outcome) for log in logs]
    verdicts.expect(f"{folder.name}: every rank has a whole log", found, [(n, RANKS, whole) for n in range(RANKS)])
    return logs


def as_truth(rank: mpi_trace.Rank) -> list[str]:
    lines = [f"send {end.receiver} {end.tag} {end.size}" for end in rank.sends]
    lines += [f"receive {end.sender} {end.tag} {end.size}" for end in rank.receives]
    for part in rank.collectives:
        kind = "MakeCommunicator" if part.operation == "CREATE_HANDLE" else part.operation.title().replace("_", "")
        lines.append(f"collective {kind} {part.sent} {part.received}")
    return lines


def in_order_of_posting(lines: list[str]) -> list[str]:
    """Order only counts among collectives, and among messages with one direction, peer and tag."""
    return sorted(lines, key=lambda line: [] if line.startswith("collective") else line.split()[:3])


def true_root(rank: int, part: mpi_trace.CollectivePart, communicator: Communicator) -> int | str:
    knows_root = not (communicator.has_two_sides and rank == BESIDE_ROOT)
    return ROOT if part.operation in ROOTED and knows_root else "NONE"


def judge_trace(verdicts: Verdicts, program: Path, folder: Path, communicators: set[Communicator]) -> None:
    what, trace = folder.name, mpi_trace.convert(program, folder / "logs")
    mpi_trace.judge_matching(verdicts, what, trace)
    verdicts.expect(f"{what}: the members of the communicators", set(trace.communicators.values()), communicators)
    for number in range(RANKS):
        # OTF2 has no operations for collectives among neighbours, so they have the ordinary ones.
        lines = (folder / f"truth-{number}.txt").read_text().replace("NeighborA", "A").splitlines()
        rank, truth = trace.ranks[number], in_order_of_posting(lines)
        wrong = [pair for pair in zip_longest(in_order_of_posting(as_truth(rank)), truth) if pair[0] != pair[1]]
        verdicts.expect(f"{what}: rank {number} has its {len(truth)} operations and no others", wrong, [])
    parts = [(number, part) for number, rank in enumerate(trace.ranks) for part in rank.collectives]
    misrooted = [
        part for number, part in parts if part.root != true_root(number, part, trace.communicators[part.communicator])
    ]
    verdicts.expect(f"{what}: the roots", misrooted, [])


def judge_every_call(
    verdicts: Verdicts,
    program: Path,
    mpi: Mpi,
    folder: Path,
    command: Command,
    module: str,
    communicators: set[Communicator],
) -> Log:
    what = folder.name
    verdicts.expect(f"{what}: no warning", "rocpd2otf2" not in launch(mpi, folder, recorded(program, command)).stderr)
    logs = read_whole_logs(verdicts, folder)
    judge_trace(verdicts, program, folder, communicators)

    log = logs[0]
    posted = [f["request"] for name, f in log.events() if name in ("Send", "ReceivePosted", "Collective")]
    ended = [fields["request"] for name, fields in log.events() if name in COMPLETIONS]
    counts = [Counter(request for request in requests if request is not None) for requests in (posted, ended)]
    verdicts.expect(f"{what}: each request ends once", counts, [Counter(set(counts[0]))] * 2)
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
    command = mpi_runs.on_pretended_hosts(recorded(program, command))
    launch(OPEN_MPI, folder, command, RANKS, **mpi_runs.MONITORING)
    verdicts.expect(f"{name}: the result is the same", application.result(folder), application.result(plain) or "any")

    logs, trace = read_whole_logs(verdicts, folder), mpi_trace.convert(program, folder / "logs")
    mpi_trace.judge_matching(verdicts, name, trace)
    verdicts.expect(f"{name}: every rank sends", all(rank.sends for rank in trace.ranks))
    mpi_trace.judge_totals(verdicts, name, program, folder / "logs", trace, mpi_runs.monitored(folder))
    verdicts.expect(f"{name}: the hosts", len({log.header["host"] for log in logs}), RANKS)
    step = mpi_runs.CLOCK_STEP_SECONDS * 10**9
    true_starts = [sorted(call["start"] - rank * step for call in log.calls) for rank, log in enumerate(logs)]
    mpi_trace.judge_clocks(verdicts, name, trace, true_starts, [range(RANKS)])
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
        log = judge_every_call(
            verdicts, program, mpi, folder, mpi_runs.c_program(mpi, folder), "every_call", COMMUNICATORS_OF_C
        )
        called |= {call["site"]["function"] for call in log.calls}
        verdicts.expect(f"{folder.name}: the threads", len({call["thread"] for call in log.calls}), 3)
        for binding in FORTRAN_BINDINGS:
            folder = scratch / f"{mpi.name}-{binding.lower()}"
            command = mpi_runs.fortran_program(mpi, folder, binding)
            log = judge_every_call(verdicts, program, mpi, folder, command, "every_call", COMMUNICATORS_OF_FORTRAN)
            sites = {call["site"]["offset"] for call in log.calls if call["site"]["function"] == "MPI_Irecv"}
            verdicts.expect(f"{folder.name}: the places that call MPI_Irecv", len(sites), 3)
        folder = scratch / f"{mpi.name}-mpi4py"
        judge_every_call(
            verdicts, program, mpi, folder, mpi_runs.python_program(mpi, folder), "MPI", COMMUNICATORS_OF_PYTHON
        )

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
