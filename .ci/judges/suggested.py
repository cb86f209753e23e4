"""Runs a command that the summary or the page gave, and reads what it cut. Run by itself, this does nothing."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from common import run

LOCATION = re.compile(r'^LOCATION +(\d+) .*Group: "(.*?)" <\d+>', re.MULTILINE)
EVENT = re.compile(
    r'^(ENTER|LEAVE) +(\d+) +(\d+) +Region: "(.*)" <\d+>(?:\n.*?"category" <\d+>; STRING; "(\w+)")?', re.MULTILINE
)


class Span(NamedTuple):
    rank: int
    name: str
    category: str
    start: int
    end: int


def spans_of(anchor: Path) -> list[Span]:
    """As otf2-print reads them. A process without a rank has -1."""
    ranks = {}
    for location, group in LOCATION.findall(run("otf2-print", "-G", anchor)):
        rank = re.search(r"ank (\d+)", group)
        ranks[location] = int(rank[1]) if rank else -1
    stacks: dict[str, list[Span]] = {location: [] for location in ranks}
    spans = []
    for kind, location, time, name, category in EVENT.findall(run("otf2-print", anchor)):
        if kind == "ENTER":
            stacks[location].append(Span(ranks[location], name, category, int(time), 0))
        else:
            spans.append(stacks[location].pop()._replace(end=int(time)))
    return spans


def cut(command: str, folder: Path) -> tuple[list[Span], int]:
    """Returns the spans, from OTF2 that the same reading writes, and the size of the Perfetto trace."""
    run("sh", "-c", f"cd {shlex.quote(str(folder))} && {command} -q -f pftrace otf2")
    trace = folder / command.split()[-1]
    return spans_of(trace.with_suffix(".otf2")), trace.stat().st_size
