"""Scores the clocks and communicators on the reference's runs of real MPI programs, with a range around each MPI call.

Those captures have no peer and no communicator, so everything is inferred. The seed only chooses the hosts' clocks.
"""

from __future__ import annotations

import sys
from typing import Any

from common import Verdicts, arguments, reference_tool, seeds

SEEDS = seeds(201, usually=1, at_most=5)
WIDEST_ERRORS_US = {
    "lammps": 250,
    "lammps-half": 250,
    "hpcc": 250,
    "lammps-quiet": 20,
    "lammps-slow-quiet": 20,
    "gromacs": 1_000,
}
WIDEST_OTHER_ERROR_US = 10_000
# These have an all-reduce in each step, so a group must be found.
WITH_GROUPS = (*WIDEST_ERRORS_US, "ensembles-quiet")
# An open chain has no collective, so the ranges add only MPI_Init and MPI_Finalize. That must not make it worse.
ALSO_WITHOUT_RANGES = "halo-quiet"
# Its two fits rest on other moments of a step, whose noise differs by about this much.
NOISE_US = 20


def main() -> int:
    given, verdicts = arguments(), Verdicts()
    real_mpi = reference_tool(given.reference, "real_mpi")

    def score(ranks: Any, recorded: str, seed: int) -> Any:
        real_mpi.write(ranks, given.scratch / "job", recorded, seed)
        return real_mpi.score(ranks, given.scratch / "job", str(given.program))

    for path in sorted((given.reference / "mpi").glob("*.csv.xz")):
        name = path.name.removesuffix(".csv.xz")
        ranks = real_mpi.load(name)
        for seed in SEEDS:
            found, what = score(ranks, "calls", seed), f"{name} of seed {seed}"
            error, widest = found["error_us"], WIDEST_ERRORS_US.get(name, WIDEST_OTHER_ERROR_US)
            verdicts.expect(f"{what} is within {widest} us, at {error}", error <= widest)
            verdicts.expect(f"{what} is within its bound", found["is_beyond_bound"], False)
            verdicts.expect(f"{what} has no invented communicator", found["invented_communicators"], 0)
            verdicts.expect(f"{what} has its groups", found["communicators"] > 0, name in WITH_GROUPS)
            if name == ALSO_WITHOUT_RANGES:
                without = score(ranks, "kernels", seed)["error_us"]
                verdicts.expect(f"{what} is no worse than without ranges, at {without}", error <= without + NOISE_US)
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
