"""Converts the reference folder's runs of real MPI programs, written as logs on four invented hosts.

Each is converted alone, and with synthetic databases beside the logs. The truth is the reference's own reading of the run.
"""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from typing import Any

import mpi_trace
from common import Verdicts, arguments, reference_tool, seeds
from mpi_logs import write_reference_run

# With `calls`, a range wraps each MPI call, which must still appear once.
RECORDINGS = ("kernels", "calls")


def linked_ranks(pairs: list[tuple[int, int]], ranks: int) -> set[frozenset[int]]:
    """The groups of ranks that some chain of these pairs joins."""
    groups = {rank: frozenset([rank]) for rank in range(ranks)}
    for one, other in set(pairs):
        joined = groups[one] | groups[other]
        groups.update(dict.fromkeys(joined, joined))
    return set(groups.values())


def judge_run(
    verdicts: Verdicts, program: Path, reference: Path, name: str, folder: Path, seed: int, recording: str
) -> None:
    real_mpi: Any = reference_tool(reference, "real_mpi")
    ranks = real_mpi.load(name)
    messages = [(send.rank, send.peer, send.bytes) for send, _ in real_mpi.messages(ranks)]
    first_members: dict[Any, int] = {}
    pairs = [(sender, receiver) for sender, receiver, _ in messages]
    pairs += [(rank, first_members.setdefault(real_mpi.host_of(rank, ranks), rank)) for rank in range(len(ranks))]
    # Making a communicator need not wait for all members, so it is no communication that could link clocks.
    collectives = (row for rows in ranks for row in rows if row.kind == "collective" and "_Comm_" not in row.name)
    pairs += [(row.rank, first_members.setdefault(row.communicator, row.rank)) for row in collectives]

    job = folder / f"{name}-{seed}"
    shutil.rmtree(job, ignore_errors=True)
    true_starts = write_reference_run(ranks, name, job, seed, real_mpi)
    for what in (f"{name}, seed {seed}", f"{name}, seed {seed}, with {recording}"):
        if what.endswith(recording):
            real_mpi.write(ranks, job / "databases", recording, seed)
        trace = mpi_trace.convert(program, job)
        mpi_trace.judge_matching(verdicts, what, trace)
        mpi_trace.judge_totals(verdicts, what, program, job, trace, mpi_trace.totals(messages))
        mpi_trace.judge_clocks(verdicts, what, trace, true_starts, linked_ranks(pairs, len(ranks)))


def main() -> int:
    program, reference, scratch = arguments()
    verdicts = Verdicts()
    names = sorted(path.name.removesuffix(".csv.xz") for path in (reference / "mpi").glob("*.csv.xz"))
    for seed in seeds(1, 1, 4):
        for number, name in enumerate(names):
            # The runs take turns, since writing the databases takes most of this judge's time.
            judge_run(verdicts, program, reference, name, scratch, seed, RECORDINGS[(number + seed) % len(RECORDINGS)])
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
