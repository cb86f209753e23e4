"""One of the reference's small cases, and the loop that gives each its check. Run by itself, this does nothing."""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import otf2
from common import Arguments, Verdicts, arguments, attempt, reference_tool, run, summary


class Case:
    """One case's inputs, and its latest conversion to both formats."""

    def __init__(self, name: str, given: Arguments, verdicts: Verdicts) -> None:
        self.name = name
        self.given = given
        self.program = given.program
        self.inputs = given.scratch / "cases" / name
        self.outputs = given.scratch / "traces" / name
        self.anchor = self.outputs / "trace.otf2"
        self.pftrace = self.outputs / "trace.pftrace"
        self.checker = reference_tool(given.reference, "check_trace")
        self.verdicts = verdicts
        self.report: Any = None

    def other(self, name: str) -> Case:
        """Another case of the same generator, to compare with."""
        return Case(name, self.given, self.verdicts)

    def expect(self, what: str, found: object, expected: object = True) -> None:
        self.verdicts.expect(f"{self.name}: {what}", found, expected)

    def attempt(self, *flags: str) -> tuple[int, str]:
        """Returns the exit code and the messages."""
        outputs = ("-o", self.anchor, "-f", "otf2", "pftrace", "--report", "-")
        done = attempt(self.program, "-i", self.inputs, *outputs, *flags)
        self.report = json.loads(done.stdout) if done.returncode in (0, 3) else None
        return done.returncode, done.stderr

    def convert(self, *flags: str) -> None:
        code, messages = self.attempt(*flags)
        if code:
            sys.exit(f"{self.name} exits with {code}:\n{messages}")

    def summary(self, *flags: str) -> Any:
        return summary(self.program, self.inputs, "findings,budget,gpus,kernels,ranges,copies", *flags)

    def blames(self, *ranks: int) -> None:
        findings = self.summary()["findings"]
        self.expect("who is blamed", [rank for finding in findings for rank in finding["ranks"]], list(ranks))

    def has_gpu_times(self, **milliseconds: int) -> None:
        (gpu,) = self.summary()["gpus"]
        self.expect("the GPU's time", {part: round(gpu[f"{part}_ns"] / 1e6) for part in milliseconds}, milliseconds)

    def has_every_row(self) -> None:
        databases = [str(path) for path in sorted(self.inputs.glob("*.db"))]
        for trace in (self.anchor, self.pftrace):
            self.expect(f"every row is in the {trace.suffix}", self.checker.check(str(trace), databases)[1], [])

    def spans(self) -> list[Any]:
        faults: list[str] = []
        spans: list[Any] = self.checker.read_otf2(str(self.anchor), faults)
        self.expect("the archive keeps the rules", faults, [])
        return spans

    def sql(self, query: str) -> list[tuple[Any, ...]]:
        faults: list[str] = []
        rows = self.checker.query_perfetto(str(self.pftrace), query, faults)
        self.expect("the trace processor has no complaint", faults, [])
        return [tuple(row.values()) for row in rows]

    def metrics(self) -> dict[str, list[tuple[int, float]]]:
        points = defaultdict(list)
        with otf2.reader.open(str(self.anchor)) as trace:
            for _, event in trace.events:
                if isinstance(event, otf2.events.Metric):
                    points[event.member.name].append((event.time, float(event.value)))
        return dict(points)

    def has_series(self, expected: dict[str, list[float]]) -> None:
        values = {name: [value for _, value in points] for name, points in self.metrics().items()}
        self.expect("the values in OTF2", values, expected)
        by_track = defaultdict(list)
        for track, value in self.sql("SELECT track_id, value FROM counter ORDER BY ts"):
            by_track[track].append(value)
        self.expect("the values in Perfetto", sorted(by_track.values()), sorted(expected.values()))

    def outline(self) -> dict[str, list[str]]:
        """The names on each location, each after a `>` for every span around it."""
        names = defaultdict(list)
        depths: dict[str, int] = defaultdict(int)
        with otf2.reader.open(str(self.anchor)) as trace:
            for location, event in trace.events:
                if isinstance(event, otf2.events.Enter):
                    names[location.name].append(">" * depths[location.name] + event.region.name)
                    depths[location.name] += 1
                elif isinstance(event, otf2.events.Leave):
                    depths[location.name] -= 1
        return dict(names)

    def says(self, level: str, *words: str) -> None:
        said = self.report[level]
        is_said = any(all(word in text for word in words) for text in said)
        self.expect(f"one of the {level} has {words}", is_said or said)


def judge_cases(generator: str, checks: dict[str, Any]) -> int:
    """`checks` has a function under the name of each case that the generator writes. A case without one fails."""
    given = arguments()
    verdicts = Verdicts()
    run(sys.executable, given.reference / "tools" / generator, given.scratch / "cases")
    for folder in sorted(Path(given.scratch / "cases").iterdir()):
        if folder.name in checks:
            checks[folder.name](Case(folder.name, given, verdicts))
        else:
            verdicts.expect(f"{folder.name} has a check", False)
    return verdicts.exit_code()
