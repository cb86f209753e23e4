"""Builds and runs real MPI programs on this machine, over shared memory and the loopback interface only.

Each `Program` prepares a folder and returns the command of one rank. Run by itself, this does nothing.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).resolve().parent / "mpi_programs"
RANKS = 4
# Every run takes seconds. One that hangs must not hold up CI.
TIME_LIMIT_SECONDS = 300
UNSHARE = "unshare --uts --time --fork"
CLOCK_STEP_SECONDS = 1000
FORTRAN_BINDINGS = ("MPIF_H", "USE_MPI", "MPI_F08")

Command = Sequence[str | Path]


class Mpi(NamedTuple):
    name: str
    launcher: str
    variables: dict[str, str]


OPEN_MPI = Mpi(
    "openmpi",
    "mpirun.openmpi --oversubscribe --bind-to none --mca btl self,vader --mca oob_tcp_if_include lo"
    " --mca pml ob1,monitoring --mca osc ^ucx --mca mpi_yield_when_idle 1",
    {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"},
)
MPICH = Mpi("mpich", "mpirun.mpich -launcher fork -hosts 127.0.0.1 -iface lo", {"UCX_TLS": "self,sm"})


def run_in(folder: Path, *command: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    """If the command fails, so does the judge."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **variables}
    limited = ["timeout", str(TIME_LIMIT_SECONDS), *command]
    done = subprocess.run(
        limited, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{command} exits with {done.returncode} in {folder}:\n{done.stdout[-2000:]}{done.stderr[-4000:]}")
    return done


def launch(
    mpi: Mpi, folder: Path, command: Command, ranks: int = RANKS, **variables: str
) -> subprocess.CompletedProcess[str]:
    return run_in(folder, *mpi.launcher.split(), "-n", str(ranks), *command, **mpi.variables, **variables)


def recorded(program: Path, command: Command) -> Command:
    """The logs go to `logs` in the run's folder."""
    return [program, "record", "-d", "logs", "--", *command]


def on_pretended_hosts(command: Command) -> Command:
    """Gives each of Open MPI's ranks a host name, and a clock that is ahead by its rank times `CLOCK_STEP_SECONDS`."""
    rank = "$OMPI_COMM_WORLD_RANK"
    named = f'hostname "node{rank}" && exec "$@"'
    script = f"exec {UNSHARE} --boottime $(({rank} * {CLOCK_STEP_SECONDS})) sh -c '{named}' sh \"$@\""
    return ["sh", "-c", script, "sh", *command]


def c_program(mpi: Mpi, folder: Path, name: str = "every_call") -> Command:
    run_in(folder, f"mpicc.{mpi.name}", "-O1", "-pthread", SOURCES / f"{name}.c", "-o", name)
    return [folder / name]


def fortran_program(mpi: Mpi, folder: Path, binding: str) -> Command:
    flags = [f"-D{binding}", "-fallow-argument-mismatch", "-ffree-line-length-none"]
    run_in(folder, f"mpif90.{mpi.name}", *flags, SOURCES / "every_call.F90", "-o", "every_call")
    return [folder / "every_call"]


def python_program(mpi: Mpi, folder: Path) -> Command:
    """PyPI's mpi4py serves both libraries. It knows MPICH's by a name that Debian does not give it."""
    folder.mkdir(parents=True, exist_ok=True)
    if mpi is MPICH:
        (folder / "libmpi.so.12").symlink_to("/usr/lib/x86_64-linux-gnu/libmpich.so.12")
    return ["env", f"LD_LIBRARY_PATH={folder}", f"MPI4PY_MPIABI={mpi.name}", sys.executable, SOURCES / "every_call.py"]


class Application(NamedTuple):
    """A program as Debian ships it, for Open MPI. `result` reads what must not change from a run's folder."""

    prepare: Callable[[Path], Command]
    result: Callable[[Path], object]


def prepare_gromacs(folder: Path) -> Command:
    shutil.copy(SOURCES / "water.top", folder)
    run_in(folder, "gmx", "solvate", "-cs", "spc216", "-box", "3", "-p", "water.top", "-o", "water.gro")
    run_in(folder, "gmx", "grompp", "-f", SOURCES / "water.mdp", "-c", "water.gro", "-p", "water.top", "-maxwarn", "2")
    return ["gmx_mpi", "mdrun", "-reprod", "-npme", "1", "-ntomp", "1"]


def prepare_hpcc(folder: Path) -> Command:
    example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    (folder / "hpccinf.txt").write_text(re.sub(r"(?m)^\d+(?= +Ns$)", "200", example))
    return ["hpcc"]


def hpcc_result(folder: Path) -> object:
    """Its other figures are times, or depend on seeds that it takes from the clock."""
    pattern = r"(?m)^(?:Success|HPL_[AX]norm[1I]|HPL_RnormI|MPIRandomAccess(?:_LCG)?_Errors|MPIFFT_N)=.*"
    return re.findall(pattern, (folder / "hpccoutf.txt").read_text())


APPLICATIONS = {
    "lammps": Application(
        lambda _: ["lmp", "-in", SOURCES / "melt.lammps"], lambda folder: (folder / "result.txt").read_text()
    ),
    "gromacs": Application(prepare_gromacs, lambda folder: (folder / "confout.gro").read_text()),
    "hpcc": Application(prepare_hpcc, hpcc_result),
}

# With these, Open MPI counts each rank's messages itself. It leaves out persistent ones.
MONITORING = {
    "OMPI_MCA_pml_monitoring_enable": "2",
    "OMPI_MCA_pml_monitoring_enable_output": "3",
    "OMPI_MCA_pml_monitoring_filename": "monitored",
    # It would count the messages inside its linear all-to-all as the program's, so the pairwise one is chosen.
    "OMPI_MCA_coll_tuned_use_dynamic_rules": "1",
    "OMPI_MCA_coll_tuned_alltoall_algorithm": "2",
}


def monitored(folder: Path) -> dict[tuple[int, int], tuple[int, int]]:
    """The count and the bytes of the program's own messages, by sender and receiver."""
    text = "".join(path.read_text() for path in folder.glob("monitored.*.prof"))
    rows = re.findall(r"(?m)^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", text)
    return {(int(sender), int(receiver)): (int(count), int(size)) for sender, receiver, size, count in rows}
