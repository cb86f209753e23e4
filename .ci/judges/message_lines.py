"""Runs the README's MPI example, and has ViTE, PyPI's otf2 and Perfetto's trace processor find the messages.

Only the trace processor needs the reference folder. It is asked if PERFETTO_UI_DIR says where it is installed.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from pathlib import Path

import mpi_runs
import otf2
from common import PROJECT, Arguments, Verdicts, arguments, run
from mpi_runs import OPEN_MPI, RANKS

# In each of its 12 steps, docs/halo.c sends a message in both directions between neighbours.
MESSAGES_OF_EXAMPLE = 12 * 2 * (RANKS - 1)
# The README's mpirun has no flags for this, so variables keep it to shared memory and the loopback interface.
LOCAL_ONLY = {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1", "OMPI_MCA_oob_tcp_if_include": "lo"}


def run_example(given: Arguments, folder: Path) -> Path:
    """Returns the folder of the logs."""
    (folder / "docs").mkdir(parents=True)
    shutil.copy(PROJECT / "docs/halo.c", folder / "docs")
    commands = re.findall(r"(?m)^    (mpi(?:cc|run) .*)", (PROJECT / "README.md").read_text())
    path = f"{given.program.parent}:{os.environ['PATH']}"
    mpi_runs.run_in(folder, "sh", "-ec", "\n".join(commands), PATH=path, **LOCAL_ONLY, **OPEN_MPI.variables)
    return folder / "logs"


def run_every_call(given: Arguments, folder: Path) -> Path:
    """It has threads, subcommunicators and intercommunicators. Returns the folder of the logs."""
    mpi_runs.launch(OPEN_MPI, folder, mpi_runs.recorded(given.program, mpi_runs.c_program(OPEN_MPI, folder)))
    return folder / "logs"


def judge_viewers(verdicts: Verdicts, given: Arguments, logs: Path) -> int:
    """Returns the number of messages."""
    what, anchor, report = logs.parent.name, logs.with_name("lines.otf2"), logs.with_name("report.json")
    run(given.program, "-q", logs, "-o", anchor, "-f", "otf2", "pftrace", "--report", report)
    messages: int = json.loads(report.read_text())["messages"]["matched"]

    with otf2.reader.open(str(anchor)) as trace:
        main_threads = next(group for group in trace.definitions.groups if group.name == "MPI_LOCATIONS").members
        senders = [at for at, event in trace.events if isinstance(event, otf2.events.MpiSend | otf2.events.MpiIsend)]
    verdicts.expect(f"{what}: PyPI's otf2 reads {messages} sends", len(senders), messages)

    # In these programs a main thread only exchanges messages with main threads.
    expected = sum(sender in main_threads for sender in senders)
    picture = logs.with_name("vite.svg")
    run("vite", "-f", anchor, "-e", picture, QT_QPA_PLATFORM="offscreen")
    verdicts.expect(f"{what}: ViTE draws {expected} lines", picture.read_text().count("<line"), expected)

    if "PERFETTO_UI_DIR" in os.environ:
        query = given.reference / "tools/perfetto/query.mjs"
        flows = run("node", query, "--json", "--check", anchor.with_suffix(".pftrace"), "select count(*) n from flow")
        verdicts.expect(f"{what}: Perfetto has a flow for each message", json.loads(flows), [{"n": messages}])
    return messages


def main() -> int:
    verdicts, given = Verdicts(), arguments()
    example, every_call = given.scratch / "example", given.scratch / "every-call"
    for folder in (example, every_call):
        shutil.rmtree(folder, ignore_errors=True)
    messages = judge_viewers(verdicts, given, run_example(given, example))
    verdicts.expect("the example's messages", messages, MESSAGES_OF_EXAMPLE)
    judge_viewers(verdicts, given, run_every_call(given, every_call))
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
