//! The jobs that the tests simulate. A seed varies their sizes, periods and spreads.

use super::simulation::{Exchange, MS, SECOND, Simulation, US, mpi, rccl};
use crate::model::OperationKind;

/// The timing of a training step.
#[derive(Clone, Copy)]
pub struct Training {
    pub steps: usize,
    pub layers: usize,
    pub layer: f64,
    pub jitter: f64,
    pub gradients: Exchange,
}

impl Training {
    pub fn vary(job: &mut Simulation) -> Self {
        let spread = job.between(10.0 * US, 500.0 * US);
        let jitter = job.between(0.005, 0.04);
        Self {
            steps: job.rng.usize(20..40),
            layers: job.rng.usize(2..6),
            layer: job.between(0.7, 8.0) * spread / jitter,
            jitter,
            gradients: rccl(job.between(8.0, 40.0) * spread, spread),
        }
    }

    /// Data parallel, among some ranks.
    pub fn run(self, job: &mut Simulation, ranks: impl Iterator<Item = usize> + Clone) {
        for _ in 0..self.steps {
            job.compute(ranks.clone(), 1.7 * self.layer, self.jitter);
            for _ in 0..self.layers {
                job.compute(ranks.clone(), self.layer, self.jitter);
                job.collective(ranks.clone(), self.gradients);
            }
        }
    }
}

fn cluster(seed: u64) -> Simulation {
    Simulation::new(seed, 2 + seed as usize % 3, [1, 2, 4, 8][seed as usize / 3 % 4])
}

pub fn data_parallel(seed: u64) -> Simulation {
    let mut job = cluster(seed);
    let all = job.all();
    Training::vary(&mut job).run(&mut job, all);
    job
}

/// One host's recording begins late, and another's ends early.
pub fn late(seed: u64) -> Simulation {
    let mut job = data_parallel(seed);
    let begin = job.between(0.02, 0.4) * job.duration();
    let end = job.between(0.8, 1.0) * job.duration();
    job.keep(job.on_host(seed as usize % 2), begin..f64::MAX);
    job.keep(job.on_host(1 - seed as usize % 2), 0.0..end);
    job
}

/// Collectives within hosts, collectives of one rank of each host, and sends that end at any time. Odd seeds
/// put all on one channel.
pub fn hybrid_of(seed: u64, hosts: usize, per_host: usize) -> Simulation {
    hybrid_with(Simulation::new(seed, hosts, per_host), seed, 0.0)
}

/// The first rank computes for `slowness` longer.
fn hybrid_with(mut job: Simulation, seed: u64, slowness: f64) -> Simulation {
    let hosts = job.clocks.len();
    let per_host = job.on_host(0).len();
    let training = Training::vary(&mut job);
    let channel = |number: u64| if seed % 2 == 1 { 0 } else { number };
    let Exchange { transfer, spread, .. } = training.gradients;
    for _ in 0..training.steps {
        for _ in 0..2 * training.layers {
            job.compute(job.all(), 0.5 * training.layer, training.jitter);
            job.now[0] += slowness * 0.5 * training.layer;
            for host in 0..hosts {
                job.collective(job.on_host(host), rccl(0.3 * transfer, 0.2 * spread));
            }
        }
        for _ in 0..training.layers {
            job.compute(job.all(), 2.0 * training.layer, training.jitter);
            job.now[0] += slowness * 2.0 * training.layer;
            for place in 0..per_host {
                job.collective(
                    job.across(place),
                    Exchange { channel: channel(1), site: 1, ..training.gradients },
                );
            }
        }
        for rank in job.all() {
            let end = job.now[rank] + transfer * (1.0 + 5.0 * job.rng.f64());
            let resumed = job.now[rank] + 6.0 * transfer;
            job.lone(rank, end, Exchange { channel: channel(2), site: 2, ..training.gradients });
            job.now[rank] = resumed;
        }
    }
    job
}

pub fn hybrid(seed: u64) -> Simulation {
    hybrid_of(seed, 2 + seed as usize / 2 % 3, [2, 4, 8][seed as usize / 6 % 3])
}

/// A hybrid job in which one rank is late for every collective.
pub fn straggling(seed: u64) -> Simulation {
    let hosts = 2 + seed as usize / 2 % 3;
    hybrid_with(Simulation::new(seed, hosts, 4), seed, 0.3)
}

/// The first host lacks its first rank, and the second its last.
pub fn missing_ranks(seed: u64) -> Simulation {
    let mut job = hybrid_of(seed, 3, 4);
    job.keep(0..1, 0.0..0.0);
    job.keep(7..8, 0.0..0.0);
    job
}

/// Each host shares collectives only with its two neighbours on a path, which visits them out of order.
pub fn chain(seed: u64) -> Simulation {
    let mut job = Simulation::new(seed, 5, 4);
    let training = Training::vary(&mut job);
    let mut path = [0, 1, 2, 3, 4];
    job.rng.shuffle(&mut path);
    for pair in path.windows(2) {
        let ranks = job.on_host(pair[0]).skip(2).chain(job.on_host(pair[1]).take(2));
        training.run(&mut job, ranks);
    }
    job
}

/// A separate run of one program on each host, with a long pause at the same step.
pub fn unrelated(seed: u64) -> Simulation {
    let mut job = cluster(seed);
    let mut training = Training::vary(&mut job);
    training.steps = job.between(2.0, 40.0) as usize;
    training.jitter *= job.between(0.01, 1.0);
    for host in 0..job.clocks.len() {
        let ranks = job.on_host(host);
        training.run(&mut job, ranks.clone());
        job.compute(ranks.clone(), (seed % 2) as f64 * 3.3 * training.layer, training.jitter);
        training.run(&mut job, ranks);
    }
    job
}

/// Separate runs over the same inputs, so that their steps vary alike and never repeat.
pub fn replayed(seed: u64) -> Simulation {
    let mut job = cluster(seed);
    let mut training = Training::vary(&mut job);
    training.jitter *= job.between(0.05, 1.0);
    for _ in 0..job.between(10.0, 200.0) as usize {
        let duration = job.between(0.3, 3.0) * training.layer;
        job.compute(job.all(), duration, training.jitter);
        for host in 0..job.clocks.len() {
            job.collective(job.on_host(host), training.gradients);
        }
    }
    job
}

/// Each host is a stage with collectives of its own, which follow the previous stage's at a steady distance.
/// With `joined`, one short collective a step joins all ranks.
pub fn pipeline(seed: u64, joined: bool) -> Simulation {
    let mut job = Simulation::new(seed, 2 + seed as usize % 3, 4);
    let training = Training::vary(&mut job);
    let stages = job.clocks.len();
    let transfer = Exchange { channel: seed % 2, ..training.gradients };
    for _ in 0..training.steps {
        let loading = job.between(1.0, 3.0) * training.layer;
        job.compute(job.on_host(0), loading, training.jitter);
        let path: Vec<_> = (0..stages).chain((0..stages - 1).rev()).collect();
        for (index, &stage) in path.iter().enumerate() {
            let ranks = job.on_host(stage);
            Training { steps: 1, ..training }.run(&mut job, ranks);
            let Some(&next) = path.get(index + 1) else { break };
            for (sender, receiver) in job.on_host(stage).zip(job.on_host(next)) {
                let arrival = job.now[sender].max(job.now[receiver]) + 6.0 * MS + transfer.transfer;
                let sent = job.now[sender] + (arrival - job.now[sender]) * job.rng.f64();
                job.lone(sender, sent, transfer);
                let received = arrival + 0.3 * transfer.spread * job.rng.f64();
                job.lone(receiver, received, transfer);
            }
        }
        if joined {
            job.compute(job.all(), 0.2 * training.layer, training.jitter);
            job.collective(job.all(), Exchange { site: 1, ..rccl(30.0 * US, 5.0 * US) });
        }
    }
    job
}

/// The last host's clock is set forward or back, by a millisecond to an hour.
pub fn clock_step(seed: u64) -> Simulation {
    let mut job = data_parallel(seed);
    let at = (0.1 + 0.8 * job.rng.f64()) * job.duration();
    let by = if seed.is_multiple_of(4) {
        -job.between(2.0 * MS, 10.0 * MS)
    } else {
        job.between(2.0 * MS, 3600.0 * SECOND)
    };
    job.clocks.last_mut().unwrap().step = Some((at, by));
    job
}

/// The steps vary less than the ends of one collective do.
pub fn regular(seed: u64) -> Simulation {
    let mut job = Simulation::new(seed, 2, 2);
    let spread = job.between(20.0 * US, 400.0 * US);
    let gradients = rccl(20.0 * spread, spread);
    let all = job.all();
    Training { steps: 500, layers: 3, layer: 100.0 * spread, jitter: 0.001, gradients }.run(&mut job, all);
    let begin = job.between(0.001, 0.05) * job.duration();
    job.keep(job.on_host(1), begin..f64::MAX);
    job
}

/// Bursts of tiny collectives, with pauses in which the clocks drift apart by many of their periods.
pub fn dense(seed: u64) -> Simulation {
    let mut job = Simulation::new(seed, 2, 2);
    let period = job.between(15.0 * US, 200.0 * US);
    let burst = job.between(30.0, 400.0) as usize;
    for _ in 0..6 {
        for _ in 0..burst {
            job.compute(job.all(), period, 0.15);
            job.collective(job.all(), rccl(18.0 * US, 4.0 * US));
        }
        let pause = job.between(0.5 * SECOND, 10.0 * SECOND);
        job.compute(job.all(), pause, 0.001);
    }
    job
}

/// Hours of collectives that are seconds apart, on clocks that wander.
pub fn sparse(seed: u64) -> Simulation {
    let mut job = Simulation::new(seed, 3, 2);
    let period = job.between(2.0 * SECOND, 60.0 * SECOND);
    for _ in 0..300 {
        job.compute(job.all(), period, 0.003);
        job.collective(job.all(), rccl(5.0 * MS, 150.0 * US));
    }
    job.clocks[1].wander = Some((100.0 * US, 0.7 * job.duration()));
    job
}

/// Each long collective is followed at once by two tiny ones, which end nearer to it than its own members.
pub fn back_to_back(seed: u64) -> Simulation {
    let mut job = cluster(seed);
    for _ in 0..40 {
        job.compute(job.all(), 20.0 * MS, 0.02);
        job.collective(job.all(), rccl(8.0 * MS, 400.0 * US));
        job.collective(job.all(), rccl(15.0 * US, 3.0 * US));
        job.compute(job.all(), 15.0 * US, 0.2);
        job.collective(job.all(), rccl(15.0 * US, 3.0 * US));
    }
    job
}

/// An MPI solver, whose broadcasts are over at once on every rank but those that wait for the root.
pub fn solver(seed: u64) -> Simulation {
    let mut job = cluster(seed);
    let period = job.between(0.5 * MS, 200.0 * MS);
    job.collective(job.all(), mpi(OperationKind::Barrier));
    for _ in 0..job.between(12.0, 200.0) as usize {
        job.compute(job.all(), period, 0.03);
        let root = job.now[0];
        for rank in job.all() {
            job.lone(rank, job.now[rank].max(root) + 9.0 * US, mpi(OperationKind::Send));
        }
        job.compute(job.all(), period, 0.03);
        job.collective(job.all(), mpi(OperationKind::AllReduce));
    }
    job
}

/// Stages that pass several micro-batches on. A send is buffered, and a receive ends a steady time after both
/// it and its send have begun. With `joined`, one short collective a step joins all ranks.
pub fn micro_batches(seed: u64, joined: bool) -> Simulation {
    let mut job = Simulation::new(seed, 2 + seed as usize % 3, [2, 1, 4][seed as usize / 3 % 3]);
    let latency = job.between(0.3 * MS, 5.0 * MS);
    let batches = job.rng.usize(2..6);
    let transfer = rccl(3.0 * MS, 150.0 * US);
    let forward: Vec<_> = (0..job.clocks.len()).collect();
    let backward: Vec<_> = forward.iter().copied().rev().collect();
    for _ in 0..20 {
        for path in [&forward, &backward].into_iter().flat_map(|path| vec![path; batches]) {
            for (index, &stage) in path.iter().enumerate() {
                job.compute(job.on_host(stage), 20.0 * MS, 0.02);
                let Some(&next) = path.get(index + 1) else { break };
                for (sender, receiver) in job.on_host(stage).zip(job.on_host(next)) {
                    let sent = job.now[sender] + job.between(200.0 * US, 220.0 * US);
                    job.lone(sender, sent, transfer);
                    let received = sent.max(job.now[receiver]) + latency + 30.0 * US * job.rng.f64();
                    job.lone(receiver, received, transfer);
                }
            }
        }
        for &stage in &forward {
            job.collective(job.on_host(stage), Exchange { site: 2, ..transfer });
        }
        if joined {
            job.collective(job.all(), Exchange { site: 1, ..rccl(40.0 * US, 5.0 * US) });
        }
    }
    job
}

/// A time service changes the rate of the last host's clock, which adds up to many milliseconds.
pub fn slewed(seed: u64) -> Simulation {
    let mut job = Simulation::new(seed, 2, 2);
    let all = job.all();
    let gradients = rccl(3.0 * MS, job.between(20.0 * US, 400.0 * US));
    Training { steps: 100, layers: 4, layer: SECOND, jitter: 0.002, gradients }.run(&mut job, all);
    let at = (0.2 + 0.6 * job.rng.f64()) * job.duration();
    job.clocks[1].slew = Some((at, job.between(10e-6, 500e-6)));
    job
}

/// A chain of ranks that only exchange halos with their neighbours. Odd seeds have a slow rank, which the others lead.
pub fn halos(seed: u64) -> Simulation {
    let mut job = Simulation::new(seed, 2 + seed as usize / 2 % 5, [1, 2, 4][seed as usize / 10 % 3]);
    let (period, jitter) = (job.between(0.1 * MS, 20.0 * MS), job.between(0.003, 0.05));
    let (message, slowness) = (job.between(0.01, 0.3) * period, (seed % 2) as f64 * job.between(0.05, 0.5));
    let slow = job.rng.usize(job.all());
    for _ in 0..job.between(100.0, 700.0) as usize {
        job.compute(job.all(), period, jitter);
        job.now[slow] += slowness * period;
        let ready = job.now.clone();
        for rank in job.all() {
            let neighbours = &ready[rank.saturating_sub(1)..ready.len().min(rank + 2)];
            let end = neighbours.iter().copied().fold(0.0, f64::max) + message + 5.0 * US * job.rng.f64();
            job.lone(rank, end, rccl(0.0, 0.0));
        }
    }
    job
}

/// Stages that finish one after the other, each with an all-reduce of its own, and then sum one number all together.
/// Now and then a rank leaves its stage's all-reduce late.
pub fn staggered_stages(seed: u64) -> Simulation {
    let mut job = Simulation::new(seed, 3, 4);
    for step in 0..40 {
        for stage in 0..3 {
            job.compute(job.on_host(stage), (20.0 + 10.0 * ((stage + step) % 3) as f64) * MS, 0.05);
            job.collective(
                job.on_host(stage),
                rccl(2.0 * MS, if step % 10 == 5 { 150.0 * US } else { 5.0 * US }),
            );
        }
        job.collective(job.all(), rccl(30.0 * US, 10.0 * US));
    }
    job
}

/// The root leaves each broadcast at once, and the others a steady while after it.
pub fn broadcasts(seed: u64) -> Simulation {
    let mut job = Simulation::new(seed, 2, 2);
    let exchange = rccl(3.0 * MS, 50.0 * US);
    for _ in 0..100 {
        job.compute(0..1, 50.0 * MS, 0.02);
        job.compute(1..4, 30.0 * MS, 0.02);
        let sent = job.now[0] + 500.0 * US;
        job.lone(0, sent, exchange);
        for rank in 1..4 {
            let received = sent + exchange.transfer + exchange.spread * job.rng.f64();
            job.lone(rank, received, exchange);
        }
    }
    job
}

/// Two groups of two hosts each leave a collective of all together, and then each does an all-gather of its own. Those
/// overlap, and end about a millisecond apart. Odd seeds spread both groups over all hosts.
pub fn side_by_side(seed: u64) -> Simulation {
    let mut job = Simulation::new(seed, 4, 4);
    let (jitter, spread) = (job.between(0.0005, 0.05), job.between(5.0 * US, 200.0 * US));
    for _ in 0..job.rng.usize(20..90) {
        job.compute(job.all(), 20.0 * MS, jitter);
        for (group, transfer) in [(0, 6.0 * MS), (1, 7.0 * MS)] {
            let ranks =
                job.all().filter(move |rank| if seed % 2 == 1 { rank % 2 } else { rank / 8 } == group);
            job.collective(ranks, Exchange { channel: 1, ..rccl(transfer, spread) });
        }
        job.collective(job.all(), rccl(40.0 * US, 5.0 * US));
    }
    job
}

/// Two groups run side by side and take equally long, so only their last starts and some noise set their ends apart.
pub fn twin_groups(seed: u64) -> Simulation {
    let mut job = Simulation::new(seed, 2 + seed as usize % 3, 2);
    let jitter = job.between(0.01, 0.05);
    for _ in 0..job.rng.usize(30..90) {
        job.compute(job.all(), 20.0 * MS, jitter);
        for group in 0..2 {
            let transfer = job.between(6.0 * MS, 6.6 * MS);
            job.collective(job.all().filter(move |rank| rank % 2 == group), rccl(transfer, 180.0 * US));
        }
    }
    job
}

/// An MPI code on a square of ranks, which sums along rows and along columns in turn, and now and then over all.
pub fn rows_and_columns(seed: u64) -> Simulation {
    let mut job = Simulation::new(seed, 4, 4);
    let (period, jitter) = (job.between(0.5 * MS, 50.0 * MS), job.between(0.01, 0.2));
    for _ in 0..job.rng.usize(50..300) {
        for is_row in [true, false] {
            job.compute(job.all(), period, jitter);
            for place in 0..4 {
                let ranks = job.all().filter(move |rank| if is_row { rank / 4 } else { rank % 4 } == place);
                job.collective(ranks, mpi(OperationKind::AllReduce));
            }
        }
        if job.rng.u8(0..5) == 0 {
            job.collective(job.all(), mpi(OperationKind::Barrier));
        }
    }
    job
}
