"""Holds the default alignment against synthetic jobs whose true clocks are known.

JOBS_DIR names a folder with a subfolder for each seed, filled by the reference's jobs.py. Every rank of a job
has three marks `probe` from the same true instants, so their spread in a trace is its error.
"""

from __future__ import annotations

import json
import os
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from common import Arguments, Verdicts, arguments, attempt, run, seeds

SEEDS = seeds(1, usually=5, at_most=20)
WIDEST_ERROR_NS = 100_000
RANK_IN_NAME = ("--rank-from", r"-(\d+)\.db")


class Job(NamedTuple):
    name: str
    ranks: int
    # How many it has of each size, counting only the members that were recorded.
    collectives: dict[int, int]
    flags: tuple[str, ...] = ()


RELATED = (
    Job("ddp", 16, {16: 160}),
    Job("hybrid", 16, {4: 40 * (8 * 4 + 4 * 4)}),
    Job("late", 8, {4: 28, 8: 132}),
    Job("mpi", 8, {8: 201}, RANK_IN_NAME),
)
EVENT = re.compile(r'(ENTER|LEAVE) +(\d+) +(\d+) +Region: "(.*)" <\d+>$')
NUMBER_ATTRIBUTE = re.compile(r'\("(\w+)" <\d+>; UINT64; (\d+)\)')


class Span(NamedTuple):
    location: int
    name: str
    start: int
    end: int
    attributes: dict[str, int]


class Judge(Verdicts):
    def __init__(self, given: Arguments) -> None:
        super().__init__()
        self.program = given.program
        self.anchor = given.scratch / "trace.otf2"

    def convert(self, job: Path, *flags: str) -> Any:
        """Returns the report."""
        return json.loads(run(self.program, "-q", "-i", job, "-o", self.anchor, "--report", "-", *flags))

    def spans(self) -> list[Span]:
        spans = []
        stacks: dict[int, list[tuple[int, dict[str, int]]]] = defaultdict(list)
        attributes: dict[str, int] = {}
        for line in run("otf2-print", "-Werror", self.anchor).splitlines():
            event = EVENT.match(line)
            if event is None:
                attributes.update((name, int(value)) for name, value in NUMBER_ATTRIBUTE.findall(line))
            elif event[1] == "ENTER":
                attributes = {}
                stacks[int(event[2])].append((int(event[3]), attributes))
            else:
                start, entered_attributes = stacks[int(event[2])].pop()
                spans.append(Span(int(event[2]), event[4], start, int(event[3]), entered_attributes))
        return spans

    def related(self, job: Job, seed: Path) -> tuple[int, float]:
        """Returns the widest spread of a probe, and the share of the collectives that were found whole."""
        what = f"{job.name} of seed {seed.name}"
        rows = ("--categories", "marker_mark,kernel_dispatch", "--kernels", "nccl")
        rows_of_mpi = ("--categories", "marker_mark,mpi")
        selection = rows_of_mpi if job.name == "mpi" else rows
        report = self.convert(seed / job.name, *job.flags, *selection, "--add", "collectives")
        clocks = report["clocks"]
        self.expect(f"{what} is fitted without a warning", (clocks["method"], report["warnings"]), ("collectives", []))

        # A shift makes up for a slow clock, so a host's drift and that of its shift add up to the same everywhere.
        truth = json.loads((seed / f"{job.name}.json").read_text())["drift_ppm"]
        rates = [truth[shift["host"]] + shift.get("drift_ppm", 0) for shift in clocks["shifts"]]
        self.expect(f"{what} has the true drifts to 5 ppm", max(rates) - min(rates) < 5 or rates)

        spans = self.spans()
        probes = defaultdict(list)
        for span in spans:
            if span.name == "probe":
                probes[span.location].append(span.start)
        self.expect(f"{what} has three probes a rank", [len(starts) for starts in probes.values()], [3] * job.ranks)
        error = max(max(times) - min(times) for times in zip(*probes.values()))
        self.expect(f"{what} has its probes within 100 us", error <= WIDEST_ERROR_NS or error)
        return error, self.collectives(what, job, spans)

    def collectives(self, what: str, job: Job, spans: list[Span]) -> float:
        members = defaultdict(list)
        for span in spans:
            if "collective_id" in span.attributes:
                members[span.attributes["collective_id"]].append(span)
        impossible = []
        wrong_waits = []
        for number, collective in members.items():
            last_start = max(span.start for span in collective)
            if any(span.end < last_start for span in collective):
                impossible.append(number)
            # Each host's times are rounded to nanoseconds separately.
            if any(abs(span.start + span.attributes["wait_ns"] - last_start) > 2 for span in collective):
                wrong_waits.append(number)
        self.expect(f"no collective of {what} ends on one rank before it starts on another", impossible, [])
        self.expect(f"the waits of {what} reach to the last start", wrong_waits, [])

        sizes = [len(collective) for collective in members.values()]
        self.expect(f"no collective of {what} is too large", max(sizes, default=0), max(job.collectives))
        whole = sum(min(sizes.count(size), count) for size, count in job.collectives.items())
        share = whole / sum(job.collectives.values())
        self.expect(f"nine in ten collectives of {what} are found whole", share >= 0.9 or share)
        return share

    def unrelated(self, seed: Path) -> None:
        what = f"unrelated of seed {seed.name}"
        report = self.convert(seed / "unrelated", "--categories", "marker_mark")
        is_warned = any("seconds apart" in warning for warning in report["warnings"])
        self.expect(f"{what} falls back with a warning", (report["clocks"]["method"], is_warned), ("start", True))
        done = attempt(self.program, "-i", seed / "unrelated", "-o", self.anchor, "--align", "collectives")
        self.expect(f"{what} cannot be forced", (done.returncode, "cannot align the clocks" in done.stderr), (1, True))


def main() -> int:
    judge = Judge(arguments())
    folders = [Path(os.environ["JOBS_DIR"]) / str(seed) for seed in SEEDS]
    lines = []
    for job in RELATED:
        errors, shares = zip(*(judge.related(job, seed) for seed in folders))
        spread = f"median {statistics.median(errors) / 1000:.1f} us, worst {max(errors) / 1000:.1f} us"
        found = f"mean {statistics.mean(shares):.1%}, worst {min(shares):.1%}"
        lines.append(f"{job.name}: spread of the probes: {spread}; collectives found whole: {found}")
    for seed in folders:
        judge.unrelated(seed)
    print("\n".join(lines))
    return judge.exit_code()


if __name__ == "__main__":
    sys.exit(main())
