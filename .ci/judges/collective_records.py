"""Other people's readers accept the collective records, and find each collective whole.

otf2-print, PyPI's otf2 and ViTE read the traces of jobs with RCCL and with MPI. ViTE also gets the
empty thread of a process without host rows.
"""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import otf2
from common import Verdicts, arguments, attempt, run


class Part(NamedTuple):
    """One location's part in a collective."""

    location: Any
    begin: int
    end: int
    communicator: Any
    operation: str


def read_collectives(anchor: Path) -> list[list[Part]]:
    """Pairs the records as a viewer must: the nth on a communicator belongs with the other members' nth."""
    collectives: dict[tuple[int, int], list[Part]] = defaultdict(list)
    seen: dict[tuple[int, int], int] = defaultdict(int)
    begins = {}
    with otf2.reader.open(str(anchor)) as trace:
        for location, event in trace.events:
            if isinstance(event, otf2.events.MpiCollectiveBegin):
                begins[location] = event.time
            elif isinstance(event, otf2.events.MpiCollectiveEnd):
                communicator = event.communicator
                seen[id(communicator), id(location)] += 1
                part = Part(location, begins.pop(location), event.time, communicator, str(event.collective_op))
                collectives[id(communicator), seen[id(communicator), id(location)]].append(part)
    return list(collectives.values())


def is_whole(parts: list[Part]) -> bool:
    members = sorted(map(id, parts[0].communicator.group.members))
    return sorted(id(part.location) for part in parts) == members and len({part.operation for part in parts}) == 1


def is_simultaneous(parts: list[Part]) -> bool:
    return max(part.begin for part in parts) <= min(part.end for part in parts)


def main() -> int:
    program, _, scratch = arguments()
    jobs = Path(os.environ["JOBS_DIR"]) / "1"
    verdicts = Verdicts()
    for name, job, flags in (
        ("ddp", "ddp", ["--range", "step {20..23}", "--add", "arrows"]),
        ("hybrid", "hybrid", ["--start", "40%", "--end", "55%", "--group-by", "stream"]),
        ("kernels", "ddp", ["--range", "step 25", "--categories", "kernel_dispatch", "--add", "busy"]),
        ("mpi", "mpi", ["--end", "25%"]),
    ):
        anchor = scratch / f"{name}.otf2"
        run(program, "-i", jobs / job, "-o", anchor, "--add", "collectives", *flags)

        printed = attempt("otf2-print", "-Werror", "--show-all", anchor)
        complaint = printed.stderr.replace("=== OTF2-PRINT ===", "").strip()
        verdicts.expect(f"{name}: otf2-print accepts it", (printed.returncode, complaint), (0, ""))
        verdicts.expect(f"{name}: otf2-print resolves every reference", "INVALID" not in printed.stdout)

        collectives = read_collectives(anchor)
        # That job has no calls, so nothing says what its operations are, and OTF2 has no record for an unknown one.
        found = min(sum(len(parts) > 1 for parts in collectives), 4)
        verdicts.expect(f"{name}: how many collectives PyPI's otf2 finds", found, 0 if job == "hybrid" else 4)
        verdicts.expect(f"{name}: each has the members of its communicator", all(map(is_whole, collectives)))
        verdicts.expect(f"{name}: none ends before all have begun", all(map(is_simultaneous, collectives)))

        picture = scratch / f"{name}.svg"
        picture.unlink(missing_ok=True)
        drawn = attempt("vite", "-f", anchor, "-e", picture, QT_QPA_PLATFORM="offscreen")
        rectangles = picture.read_text().count("<rect") if picture.exists() else 0
        verdicts.expect(f"{name}: ViTE draws it", (drawn.returncode, rectangles > len(collectives)), (0, True))
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
