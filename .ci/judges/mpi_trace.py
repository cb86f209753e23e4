"""Converts a job with logs, reads its trace with otf2-print, and pairs the records as a viewer must.

otf2-print turns each peer and root into a location by OTF2's rules, so none of those rules is repeated here. Run by
itself, this does nothing.
"""

from __future__ import annotations

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from common import Verdicts, run, summary

MOST_CLOCK_ERROR_NS = 150_000
# The hosts' clocks are compared at this many moments of a run.
CLOCK_SAMPLES = 50

# The count and the bytes of messages, by sender and receiver.
Totals = dict[tuple[int, int], tuple[int, int]]

EVENT = re.compile(r"(?m)^(ENTER|MPI_\w+|NON_BLOCKING_\w+) +(\d+) +(\d+) *(.*)")
MESSAGE = re.compile(r"\w+: \d+ \(.*? <(\d+)>\), Communicator: .*? <(\d+)>, Tag: (\d+), Length: (\d+)")
COLLECTIVE = re.compile(
    r"Operation: (\w+), Communicator: .*? <(\d+)>, Root: (?:\d+ \(.*? <(\d+)>\)|(\w+)), Sent: (\d+), Received: (\d+)"
)


@dataclass
class MessageEnd:
    sender: int
    receiver: int
    communicator: int
    tag: int
    size: int
    time: int


@dataclass
class CollectivePart:
    operation: str
    communicator: int
    # A world rank, or OTF2's word for none.
    root: int | str
    sent: int
    received: int


class Communicator(NamedTuple):
    # The world ranks. An intercommunicator has those of both its sides.
    members: tuple[int, ...]
    has_two_sides: bool = False


class Rank(NamedTuple):
    """The operations are in the order of posting."""

    sends: list[MessageEnd]
    receives: list[MessageEnd]
    collectives: list[CollectivePart]
    call_starts: list[int]


class Trace(NamedTuple):
    ranks: list[Rank]
    communicators: dict[int, Communicator]


def read_definitions(anchor: Path) -> tuple[dict[int, int], dict[int, Communicator]]:
    """Returns the rank of each location, and the members of each communicator."""
    text = run("otf2-print", "-G", anchor)
    locations = re.findall(r'(?m)^LOCATION +(\d+) .*, Group: "[^"]*Rank (\d+)', text)
    rank_of = {int(location): int(rank) for location, rank in locations}
    groups = {
        group: tuple(rank_of[int(location)] for location in re.findall(r"<(\d+)>\)", members))
        for group, members in re.findall(
            r"(?m)^GROUP +(\d+) .*Type: COMM_GROUP, Paradigm: \"?MPI.*Members?: (.*)", text
        )
    }
    communicators = {}
    for number, name, group in re.findall(r'(?m)^COMM +(\d+) +Name: "([^"]*)".* Group: "[^"]*" <(\d+)>', text):
        if group in groups:
            communicators[int(number)] = Communicator(groups[group], name.startswith("intercommunicator"))
    return rank_of, communicators


def read(anchor: Path) -> Trace:
    rank_of, communicators = read_definitions(anchor)
    ranks = [Rank([], [], [], []) for _ in range(max(rank_of.values()) + 1)]
    postings: dict[tuple[int, str], int] = {}
    completed: list[tuple[int, int, MessageEnd | CollectivePart]] = []
    for position, event in enumerate(EVENT.finditer(run("otf2-print", "-Werror", anchor))):
        kind, rank, time, fields = event[1], rank_of[int(event[2])], int(event[3]), event[4]
        _, has_request, request = fields.partition("Request: ")
        if kind == "ENTER":
            if fields.startswith('Region: "MPI_'):
                ranks[rank].call_starts.append(time)
        elif kind.endswith("_REQUEST"):
            postings[rank, request] = position
        elif message := MESSAGE.match(fields):
            location, *numbers = map(int, message.groups())
            communicator, tag, size = numbers
            if kind.endswith("SEND"):
                ranks[rank].sends.append(MessageEnd(rank, rank_of[location], communicator, tag, size, time))
            else:
                end = MessageEnd(rank_of[location], rank, communicator, tag, size, time)
                completed.append((postings.pop((rank, request)) if has_request else position, rank, end))
        elif found := COLLECTIVE.match(fields):
            root = found[4] or rank_of[int(found[3])]
            part = CollectivePart(found[1], int(found[2]), root, int(found[5]), int(found[6]))
            completed.append((postings.pop((rank, request)) if has_request else position, rank, part))
        elif kind not in ("MPI_COLLECTIVE_BEGIN", "MPI_ISEND_COMPLETE", "MPI_REQUEST_CANCELLED"):
            raise ValueError(f"{anchor} has a record that is not understood: {event[0]}")
    for _, rank, operation in sorted(completed, key=lambda entry: entry[0]):
        if isinstance(operation, MessageEnd):
            ranks[rank].receives.append(operation)
        else:
            ranks[rank].collectives.append(operation)
    return Trace(ranks, communicators)


def convert(program: Path, job: Path) -> Trace:
    anchor = job.with_name(f"{job.name}-trace") / "trace.otf2"
    run(program, "-q", job, "-o", anchor)
    return read(anchor)


def queues(ends: Iterable[MessageEnd]) -> dict[tuple[int, int, int, int], list[MessageEnd]]:
    found = defaultdict(list)
    for end in ends:
        found[end.sender, end.receiver, end.communicator, end.tag].append(end)
    return found


def totals(messages: Iterable[tuple[int, int, int]]) -> Totals:
    """Takes each message's sender, receiver and bytes."""
    found: Totals = {}
    for sender, receiver, size in messages:
        count, total = found.get((sender, receiver), (0, 0))
        found[sender, receiver] = count + 1, total + size
    return found


def judge_matching(verdicts: Verdicts, what: str, trace: Trace) -> None:
    sends = queues(end for rank in trace.ranks for end in rank.sends)
    receives = queues(end for rank in trace.ranks for end in rank.receives)
    unequal = [
        key for key in {*sends, *receives} if [end.size for end in sends[key]] != [end.size for end in receives[key]]
    ]
    verdicts.expect(f"{what}: all {sum(map(len, sends.values()))} messages match, with equal sizes", unequal, [])
    pairs = (pair for key in sends for pair in zip(sends[key], receives[key], strict=False))
    verdicts.expect(f"{what}: messages that run backwards", [pair for pair in pairs if pair[1].time < pair[0].time], [])

    collectives = defaultdict(list)
    for number, rank in enumerate(trace.ranks):
        seen: Counter[int] = Counter()
        for part in rank.collectives:
            seen[part.communicator] += 1
            collectives[part.communicator, seen[part.communicator], part.operation].append(number)
    members = {number: sorted(communicator.members) for number, communicator in trace.communicators.items()}
    partial = [key for key, ranks in collectives.items() if ranks != members[key[0]]]
    verdicts.expect(f"{what}: all {len(collectives)} collectives have every member", partial, [])


def judge_totals(verdicts: Verdicts, what: str, program: Path, job: Path, trace: Trace, truth: Totals) -> None:
    drawn = totals((end.sender, end.receiver, end.size) for rank in trace.ranks for end in rank.sends)
    verdicts.expect(f"{what}: counts and bytes in the trace", drawn, truth)
    rows = summary(program, job, "messages")["messages"]
    listed = {(row["from_rank"], row["to_rank"]): (row["count"], row["bytes"]) for row in rows}
    verdicts.expect(f"{what}: counts and bytes in the summary", listed, truth)


def judge_clocks(
    verdicts: Verdicts, what: str, trace: Trace, true_starts: list[list[int]], linked: Iterable[Iterable[int]]
) -> None:
    """`true_starts` has each rank's calls on one clock. The clocks are compared within each group of `linked` ranks."""
    counts = [len(rank.call_starts) for rank in trace.ranks]
    verdicts.expect(f"{what}: each call appears once", counts, list(map(len, true_starts)))

    def shown(rank: int, time: int) -> int:
        truth, starts = true_starts[rank], trace.ranks[rank].call_starts
        after = min(bisect(truth, time), len(truth) - 1, len(starts) - 1)
        elapsed, length = time - truth[after - 1], max(truth[after] - truth[after - 1], 1)
        return starts[after - 1] + (starts[after] - starts[after - 1]) * elapsed // length

    # The first call is `MPI_Init`, before whose end nothing links the hosts.
    first, last = max(starts[1] for starts in true_starts), min(starts[-1] for starts in true_starts)
    moments = [first + (last - first) * sample // CLOCK_SAMPLES for sample in range(CLOCK_SAMPLES + 1)]
    samples = [[shown(rank, time) for rank in ranks] for ranks in map(list, linked) for time in moments]
    error = max(max(times) - min(times) for times in samples)
    verdicts.expect(f"{what}: hosts are {error / 1000:.0f} us apart", error <= MOST_CLOCK_ERROR_NS)
