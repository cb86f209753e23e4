"""More names than OTF2 can hold are refused, and each way out that the error offers works.

It takes millions of rows, which are too slow for the unoptimised program that `cargo test` runs. Nothing
reads the traces, since otf2-print needs minutes for that many definitions.
"""

from __future__ import annotations

import shutil
import sys

from common import Verdicts, arguments, attempt, reference_tool

MOST_NAMES = 3_355_238


def main() -> int:
    program, reference, scratch = arguments()
    shapes = reference_tool(reference, "shapes")
    folder = scratch / "many_names"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    database = folder / "names.db"
    with reference_tool(reference, "rocpd_db").Capture(database) as capture:
        text = "'a, seq = ' || i"
        shapes.regions(capture, MOST_NAMES + 1, "roctxThreadRangeA", category=shapes.MARKER, message=text)
        # With this one, the group of all ranges is too large for one record even where each location fits.
        shapes.regions(
            capture, 1, "roctxThreadRangeA", "5", "6", shapes.MARKER, "0", "'other'", str(capture.thread(2000))
        )

    verdicts = Verdicts()
    refused = attempt(program, "-i", database, "-o", folder / "all.otf2")
    verdicts.expect(
        "one name too many is refused", (refused.returncode, f"{MOST_NAMES:,}" in refused.stderr), (1, True)
    )
    verdicts.expect("nothing is left behind", list(folder.iterdir()), [database])
    for offer, flags in (
        ("--range-names short", ["--range-names", "short"]),
        ("-f pftrace", ["-f", "pftrace"]),
        # This leaves the first range out, and so fills the mapping table exactly.
        ("--start and --end", ["--start", "+1ns"]),
    ):
        followed = attempt(program, "-d", folder, "-i", database, "-o", "followed", *flags)
        verdicts.expect(f"{offer} is offered and works", (offer in refused.stderr, followed.returncode), (True, 0))
    shutil.rmtree(folder)
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
