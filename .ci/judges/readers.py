"""Has otf2-print, PyPI's otf2 and ViTE read the demo's trace. This judge needs no reference folder."""

from __future__ import annotations

import sys
from pathlib import Path

import otf2
from common import PROJECT, Arguments, Verdicts, arguments, run


def events(anchor: Path) -> list[tuple[str, str, str, int]]:
    """Location, kind, region and time of every Enter and Leave."""
    with otf2.reader.open(str(anchor)) as trace:
        with_regions = ((location, event) for location, event in trace.events if hasattr(event, "region"))
        return sorted((at.name, type(event).__name__, event.region.name, event.time) for at, event in with_regions)


def judge_readers(verdicts: Verdicts, given: Arguments, source: Path, region: str) -> None:
    anchor = given.scratch / "read.otf2"
    run(given.program, "-q", "-i", source, "-o", anchor, "--add", "all")
    verdicts.expect(f"otf2-print shows {region} of {source.name}", region in run("otf2-print", "-Werror", anchor))
    verdicts.expect(f"PyPI's otf2 reads {source.name}", any(event[2] == region for event in events(anchor)))
    picture = given.scratch / "vite.svg"
    picture.unlink(missing_ok=True)
    run("vite", "-f", anchor, "-e", picture, QT_QPA_PLATFORM="offscreen")
    verdicts.expect(f"ViTE draws {source.name}", picture.read_text().count("<rect") > 20)


def main() -> int:
    verdicts = Verdicts()
    judge_readers(verdicts, arguments(), PROJECT / "fixtures/demo.db", "hipDeviceSynchronize")
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
