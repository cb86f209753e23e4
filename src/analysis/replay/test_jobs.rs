//! Holds blame and cost against small jobs, which are simulated with and without a fault.

use smallvec::smallvec;

use super::pass::Pass;
use super::savings::{Changes, MOST_SCENARIOS, PerScenario, Replay};
use super::tracing::Tracer;
use crate::analysis::budget_parts::Part;
use crate::analysis::per_process::{CauseId, CauseTime, ReplayRecord};
use crate::timeline::{Begin, Completion, DependencyEvent, DependencyKey, DependencyKind};

const MS: u64 = 1_000_000;
const USUAL: CauseId = CauseId(0);
const FAULT: CauseId = CauseId(1);

/// Ranks whose sends return at once, and whose receives and collectives block.
#[derive(Default)]
struct Job {
    now: Vec<u64>,
    since_record: Vec<Vec<CauseTime>>,
    records: Vec<(u64, usize, ReplayRecord, Vec<CauseTime>)>,
    latency: u64,
}

impl Job {
    fn new(ranks: usize, latency: u64) -> Self {
        Self { now: vec![0; ranks], since_record: vec![Vec::new(); ranks], latency, ..Self::default() }
    }

    fn spend(&mut self, rank: usize, cause: CauseId, part: Part, time: u64) {
        self.now[rank] += time;
        self.since_record[rank].push((cause, part, time));
    }

    fn record(&mut self, rank: usize, event: Option<DependencyEvent>) {
        let record = ReplayRecord { step: Some(0), is_exposed: true, event };
        self.records.push((self.now[rank], rank, record, std::mem::take(&mut self.since_record[rank])));
    }

    fn new_key(&self, kind: DependencyKind) -> DependencyKey {
        DependencyKey { kind, id: self.records.len() as u64 }
    }

    fn send(&mut self, rank: usize) -> (DependencyKey, u64) {
        let key = self.new_key(DependencyKind::Sender);
        self.record(rank, Some(DependencyEvent::Begins(smallvec![Begin { key, dependents: 1 }])));
        (key, self.now[rank])
    }

    fn receive(&mut self, rank: usize, sent: &[(DependencyKey, u64)]) {
        let wait = sent.iter().map(|(_, time)| time.saturating_sub(self.now[rank])).max().unwrap();
        self.spend(rank, USUAL, Part::Wait, wait);
        self.spend(rank, USUAL, Part::Transfer, self.latency);
        let keys = sent.iter().map(|(key, _)| *key).collect();
        self.record(
            rank,
            Some(DependencyEvent::Ends(Completion {
                keys,
                needed: sent.len(),
                duration: wait + self.latency,
                wait,
            })),
        );
    }

    fn barrier(&mut self) {
        let (key, ranks) = (self.new_key(DependencyKind::LoggedMembers), self.now.len());
        let (begin, last) = (Begin { key, dependents: ranks as u32 }, *self.now.iter().max().unwrap());
        (0..ranks).for_each(|rank| self.record(rank, Some(DependencyEvent::Begins(smallvec![begin]))));
        (0..ranks).for_each(|rank| self.receive(rank, &[(key, last)]));
    }

    /// Each rank of an open chain sends to its neighbours and receives from them.
    fn exchange_halos(&mut self) {
        let ranks = self.now.len();
        let mut inboxes = vec![Vec::new(); ranks];
        for rank in 0..ranks {
            for neighbour in [rank.wrapping_sub(1), rank + 1].into_iter().filter(|other| *other < ranks) {
                inboxes[neighbour].push(self.send(rank));
            }
        }
        inboxes.iter().enumerate().for_each(|(rank, sent)| self.receive(rank, sent));
    }

    fn play(&mut self, pass: &mut impl Pass) {
        (0..self.now.len()).for_each(|rank| self.record(rank, None));
        // The simulation makes its records in an order in which every start precedes what depends on it.
        self.records.sort_by_key(|(time, ..)| *time);
        self.records.iter().for_each(|(time, rank, record, before)| pass.add(*rank, *time, record, before));
    }
}

/// Scenario 0 changes nothing, 1 takes out the fault, and 2 has an instant network.
struct Scenarios;

fn only(scenario: usize) -> PerScenario {
    std::array::from_fn::<_, MOST_SCENARIOS, _>(|at| f64::from(at == scenario))
}

impl Changes for Scenarios {
    fn share_removed(&mut self, _: usize, _: u64, cause: CauseId, _: Part) -> PerScenario {
        if cause == FAULT { only(1) } else { PerScenario::default() }
    }

    fn share_of_network_removed(&self) -> PerScenario {
        only(2)
    }
}

/// A random mix of halo exchanges, barriers and wavefronts, in which one rank has extra work now and then.
fn random_job(seed: u64, has_fault: bool, latency: u64) -> Job {
    let mut random = fastrand::Rng::with_seed(seed);
    let ranks = random.usize(2..10);
    let (mut job, culprit) = (Job::new(ranks, latency), random.usize(..ranks));
    for _ in 0..40 {
        for rank in 0..ranks {
            job.spend(rank, USUAL, Part::Compute, random.u64(MS..3 * MS));
        }
        let extra = random.u64(..3 * MS);
        job.spend(culprit, FAULT, Part::Compute, if has_fault { extra } else { 0 });
        match random.u8(..3) {
            0 => job.exchange_halos(),
            1 => job.barrier(),
            _ => (1..ranks).for_each(|rank| {
                let sent = job.send(rank - 1);
                job.receive(rank, &[sent]);
            }),
        }
    }
    job
}

#[test]
fn a_replay_saves_what_the_job_without_the_cause_saves() {
    for seed in 0..200 {
        let mut job = random_job(seed, true, 50_000);
        let mut replay = Replay::new(job.now.len(), Scenarios);
        job.play(&mut replay);
        let others =
            [random_job(seed, true, 50_000), random_job(seed, false, 50_000), random_job(seed, true, 0)];
        for (rank, saving) in replay.savings().iter().enumerate() {
            let truth = others.each_ref().map(|other| (job.now[rank] - other.now[rank]) as f64);
            assert_eq!(saving.saved[..3], truth, "seed {seed}, rank {rank}");
        }
    }
}

#[test]
fn waiting_that_is_passed_down_a_chain_leads_back_to_the_slow_rank() {
    for has_barrier in [false, true] {
        let mut job = Job::new(8, 2_000);
        for _ in 0..50 {
            (0..8).for_each(|rank| {
                job.spend(rank, USUAL, Part::Compute, if rank == 5 { 13 * MS } else { 10 * MS })
            });
            job.exchange_halos();
            if has_barrier {
                job.barrier();
            }
        }
        let mut tracer = Tracer::new(&[0; 8]);
        job.play(&mut tracer);
        let traced = tracer.finish();
        assert!(traced.total > (900 * MS) as f64 && traced.caused_by(5, |_| true) > 0.99 * traced.total);
    }
}

#[test]
fn ranks_that_take_turns_are_each_charged_with_the_others_waiting() {
    let mut job = Job::new(4, 2_000);
    for _ in 0..20 {
        for (rank, work) in [(0, 3 * MS), (1, MS), (2, MS), (3, MS)] {
            job.spend(rank, USUAL, Part::Compute, work);
            let sent = job.send(rank);
            job.receive(rank ^ 1, &[sent]);
        }
    }
    let mut tracer = Tracer::new(&[0; 4]);
    job.play(&mut tracer);
    let traced = tracer.finish();
    assert_eq!([0, 1].map(|rank| (traced.caused_by(rank, |_| true) / MS as f64).round()), [60.0, 20.0]);
    let parts = &traced.components;
    assert!(parts[0] == parts[1] && parts[2] == parts[3] && parts[0] != parts[2]);
}
