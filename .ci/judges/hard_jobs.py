"""Tries to provoke a confident wrong alignment, with synthetic jobs that share no code with the program's tests.

Only RCCL's kernels are recorded, all under one name. A refusal is right unless the job says otherwise. The hosts
that are fitted must have their marks `probe`, made at the same true instants, within the bounds that they are given.
"""

from __future__ import annotations

import random
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from alignment import Judge
from common import arguments, reference_tool, seeds

US, MS, SECOND = 1e3, 1e6, 1e9
KERNEL = "ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)"
PROBES = 5
WIDEST_ERROR = 150 * US


class Clock:
    def __init__(self, rng: random.Random) -> None:
        self.uptime = rng.randrange(10**13, 10**15)
        self.drift = rng.uniform(-40e-6, 40e-6)
        self.error: Callable[[float], float] = lambda _: 0

    def read(self, time: float) -> int:
        return self.uptime + round(time * (1 + self.drift) + self.error(time))


class Job:
    """Runs in true time."""

    def __init__(self, rng: random.Random, hosts: int, per_host: int) -> None:
        self.rng = rng
        self.per_host = per_host
        self.clocks = [Clock(rng) for _ in range(hosts)]
        self.ranks = range(hosts * per_host)
        self.now = [SECOND + rng.uniform(0, 20 * MS) for _ in self.ranks]
        self.kernels: list[list[tuple[float, float]]] = [[] for _ in self.ranks]

    def on_host(self, host: int) -> range:
        return self.ranks[host * self.per_host : (host + 1) * self.per_host]

    def compute(self, ranks: Iterable[int], duration: float, jitter: float = 0.02) -> None:
        for rank in ranks:
            self.now[rank] += duration * self.rng.gauss(1, jitter)

    def communicate(self, rank: int, end: float) -> None:
        self.kernels[rank].append((self.now[rank], end))
        self.now[rank] = end + 5 * US

    def collective(self, ranks: range, transfer: float = 3 * MS, spread: float = 150 * US) -> None:
        done = max(self.now[rank] for rank in ranks) + transfer
        for rank in ranks:
            self.communicate(rank, done + self.rng.uniform(0, spread))

    def train(self, ranks: range, steps: int, layer: float = 40 * MS, jitter: float = 0.02) -> None:
        for _ in range(steps):
            self.compute(ranks, 2 * layer, jitter)
            for _ in range(4):
                self.compute(ranks, layer, jitter)
                self.collective(ranks)

    def write(self, folder: Path, capture: Any) -> None:
        first = min(kernels[0][0] for kernels in self.kernels)
        last = max(kernels[-1][1] for kernels in self.kernels)
        for rank in self.ranks:
            host = rank // self.per_host
            clock = self.clocks[host]
            identity = (f"host{host}", 100 + rank, {"RANK": str(rank)}, clock.read(0), clock.read(last))
            with capture(folder / f"{rank}.db", *identity) as database:
                for start, end in self.kernels[rank]:
                    database.kernel(KERNEL, clock.read(start), clock.read(end))
                for probe in range(PROBES):
                    database.mark("probe", clock.read(first + (last - first) * probe / (PROBES - 1)))


def pipeline(rng: random.Random, is_joined: bool) -> Job:
    """A stage on each host. A receive ends a steady while after its send, which is buffered and does not wait."""
    job = Job(rng, rng.choice((2, 3, 4)), 2)
    stages = [job.on_host(host) for host in range(len(job.clocks))]
    latency = rng.uniform(1 * MS, 5 * MS)
    for _ in range(20):
        for order in (stages, stages[::-1]):
            for _microbatch in range(3):
                for stage, following in zip(order, [*order[1:], range(0)]):
                    job.compute(stage, 20 * MS)
                    for sender, receiver in zip(stage, following):
                        sent = job.now[sender] + rng.uniform(200 * US, 220 * US)
                        job.communicate(sender, sent)
                        job.communicate(receiver, max(sent, job.now[receiver]) + latency + rng.uniform(0, 30 * US))
        for stage in stages:
            job.collective(stage)
        if is_joined:
            job.collective(job.ranks, 40 * US, 5 * US)
    return job


def broadcasts(rng: random.Random) -> Job:
    """The root leaves at once, and the others a steady while after it."""
    job = Job(rng, 2, 2)
    for _ in range(100):
        job.compute(job.ranks[:1], 50 * MS)
        job.compute(job.ranks[1:], 30 * MS)
        sent = job.now[0] + 500 * US
        job.communicate(0, sent)
        for rank in job.ranks[1:]:
            job.communicate(rank, max(sent, job.now[rank]) + 3 * MS + rng.uniform(0, 50 * US))
    return job


def few_collectives(rng: random.Random, count: int) -> Job:
    job = Job(rng, 2, 2)
    for _ in range(count):
        job.compute(job.ranks, 200 * MS)
        job.collective(job.ranks)
    return job


def clock_step(rng: random.Random, size: float, between: tuple[float, float] = (0.15, 0.85)) -> Job:
    """`between` bounds its time, as shares of the job's."""
    job = Job(rng, 2, 2)
    job.train(job.ranks, 40)
    at = SECOND + (job.now[0] - SECOND) * rng.uniform(*between)
    job.clocks[1].error = lambda time: size if time > at else 0
    return job


def slewed_clock(rng: random.Random, rate: float) -> Job:
    """A time service changes one clock's rate halfway through ten minutes."""
    job = Job(rng, 2, 2)
    job.train(job.ranks, 100, layer=SECOND, jitter=0.002)
    job.clocks[1].error = lambda time: rate * max(0, time - 300 * SECOND)
    return job


def no_common_time(rng: random.Random) -> Job:
    """One job, but the first host's recording ends before the second's begins."""
    job = Job(rng, 2, 2)
    job.train(job.ranks, 60, jitter=rng.choice((0.02, 0.002)))
    for rank in job.ranks:
        job.kernels[rank] = job.kernels[rank][:120] if rank < 2 else job.kernels[rank][120:]
    return job


def steady_twins(rng: random.Random) -> Job:
    """Two runs of one program whose steps vary no more than the ends of their collectives do."""
    job = Job(rng, 2, 2)
    for host in (0, 1):
        job.compute(job.on_host(host), rng.uniform(0, SECOND), 0)
        job.train(job.on_host(host), 40, jitter=rng.choice((0.0003, 0.001)))
    return job


def one_rank_a_host(rng: random.Random) -> Job:
    job = Job(rng, 4, 1)
    job.train(job.ranks, 40)
    return job


def any_size(rng: random.Random) -> Job:
    job = Job(rng, round(2 ** rng.uniform(1, 6)), rng.choice((1, 1, 2)))
    transfer, jitter = 10 ** rng.uniform(4.5, 6.7), 10 ** rng.uniform(-2.5, -1)
    work, spread = transfer * 10 ** rng.uniform(0, 2), transfer * rng.uniform(0.005, 0.1)
    for _ in range(rng.randrange(20, 80)):
        job.compute(job.ranks, work, jitter)
        job.collective(job.ranks, transfer, spread)
    return job


class Kind(NamedTuple):
    name: str
    make: Callable[[random.Random], Job]
    must_be_fitted: bool = False
    job_seeds: range = seeds(1, usually=5, at_most=10)


KINDS = (
    Kind("2 to 64 hosts", any_size, job_seeds=seeds(2001, usually=50, at_most=500)),
    # Twelve collectives of two of its hosts agree by luck, at a wrong offset.
    Kind("2 to 64 hosts", any_size, job_seeds=range(1106, 1107)),
    Kind("one rank on each of four hosts", one_rank_a_host, must_be_fitted=True),
    Kind("pipeline stages with a short collective a step", lambda rng: pipeline(rng, True), must_be_fitted=True),
    Kind("pipeline stages that only hand over", lambda rng: pipeline(rng, False)),
    Kind("broadcasts alone", broadcasts),
    Kind("three collectives", lambda rng: few_collectives(rng, 3)),
    Kind("twenty collectives", lambda rng: few_collectives(rng, 20)),
    Kind("a clock step of 0.3 ms", lambda rng: clock_step(rng, 0.3 * MS)),
    Kind("a clock step of 5 ms", lambda rng: clock_step(rng, 5 * MS)),
    Kind("a clock step of 2 s", lambda rng: clock_step(rng, 2 * SECOND)),
    Kind("a clock step of 2 s near the end", lambda rng: clock_step(rng, 2 * SECOND, (0.93, 0.97))),
    Kind("a rate that changes by 1 ppm", lambda rng: slewed_clock(rng, 1e-6)),
    Kind("a rate that changes by 20 ppm", lambda rng: slewed_clock(rng, 20e-6)),
    Kind("recordings with no common time", no_common_time, job_seeds=range(1, 21)),
    Kind("two very steady runs of one program", steady_twins),
)


def error_of_fit(judge: Judge, folder: Path, per_host: int) -> tuple[int, bool] | None:
    """The widest spread of a probe among the hosts that were fitted, if any were, and whether their bounds hold."""
    shifts = judge.convert(folder, "--categories", "marker_mark")["clocks"]["shifts"]
    fitted = {host for host, shift in enumerate(shifts) if shift.get("residual_ns") is not None}
    by_location = defaultdict(list)
    for span in judge.spans():
        by_location[span.location].append(span.start)
    by_rank = enumerate(times for _, times in sorted(by_location.items()))
    probes = [(times, shifts[rank // per_host]) for rank, times in by_rank if rank // per_host in fitted]
    if not probes:
        return None
    error = max(max(times) - min(times) for times in zip(*(times for times, _ in probes)))
    first = probes[0][0]
    bounded = [(times, shift["error_bound_ns"]) for times, shift in probes if shift["error_bound_ns"] is not None]
    return error, all(abs(a - b) <= bound for times, bound in bounded for a, b in zip(times, first))


def main() -> int:
    given = arguments()
    judge = Judge(given)
    capture = reference_tool(given.reference, "rocpd_db").Capture
    folder = given.scratch / "job"
    for kind in KINDS:
        errors = []
        for seed in kind.job_seeds:
            shutil.rmtree(folder, ignore_errors=True)
            job = kind.make(random.Random(f"{kind.name} {seed}"))
            job.write(folder, capture)
            error, is_right = error_of_fit(judge, folder, job.per_host) or (None, True)
            if kind.must_be_fitted:
                is_right &= error is not None and error <= WIDEST_ERROR
            judge.expect(f"{kind.name}, seed {seed}: the error in ns", is_right or error)
            errors += [] if error is None else [error]
        worst = f", worst {max(errors) / US:.0f} us" if errors else ""
        print(f"{kind.name}: {len(errors)} of {len(kind.job_seeds)} fitted{worst}")
    return judge.exit_code()


if __name__ == "__main__":
    sys.exit(main())
