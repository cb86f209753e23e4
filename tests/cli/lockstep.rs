//! A small job whose every time is known, for the tests of budgets, findings and comparisons.

use rocpd_fixtures::Process;
use serde_json::Value;

use crate::summary::{fields, summary};
use crate::support::Scratch;

pub const MS: i64 = 1_000_000;
pub const RCCL: &str = "ncclDevKernel_Generic(int)";
const LAYERS: i64 = 4;

/// What a rank does in a step. Its host is in `data` first, and then launches all the work in `train`.
#[derive(Clone, Copy)]
pub struct Work {
    pub data: i64,
    /// Of each of four layers.
    pub gemm: i64,
    /// After each layer.
    pub gap: i64,
    pub optimizer: &'static str,
    /// Of the all-reduce that ends the step, from when the last rank has come.
    pub transfer: i64,
}

/// A step takes 43 ms, of which 41 are compute.
pub const USUAL: Work = Work { data: MS, gemm: 10 * MS, gap: 0, optimizer: "adam", transfer: MS };

#[derive(Clone, Copy)]
pub struct Lockstep {
    pub folder: &'static str,
    pub ranks: i64,
    pub steps: i64,
    pub start: i64,
    /// The text of a step's range. Without it, only kernels are recorded.
    pub text: Option<fn(i64) -> String>,
    /// SQL that changes each rank's file in the end.
    pub damage: &'static str,
}

pub const JOB: Lockstep = Lockstep {
    folder: "job",
    ranks: 4,
    steps: 30,
    start: 1_000 * MS,
    text: Some(|step| format!("step {step}")),
    damage: "",
};
pub const KERNELS_ONLY: Lockstep = Lockstep { text: None, ..JOB };

impl Lockstep {
    /// `work` takes a rank and a step.
    pub fn with(self, work: impl Fn(i64, i64) -> Work) -> Scratch {
        let scratch = Scratch::new();
        self.write(&scratch, work);
        scratch
    }

    pub fn write(self, scratch: &Scratch, work: impl Fn(i64, i64) -> Work) {
        let length = |work: Work| work.data + LAYERS * (work.gemm + work.gap) + MS;
        for rank in 0..self.ranks {
            let process = Process { pid: self.start / MS + rank, ..Process::rank(rank, "node1") };
            let capture = scratch.capture(&format!("{}/{}.db", self.folder, process.pid), &process);
            capture.sql("BEGIN");
            let mut start = self.start;
            for step in 0..self.steps {
                let rank_work = work(rank, step);
                let end = start
                    + (0..self.ranks).map(|rank| length(work(rank, step))).max().unwrap()
                    + rank_work.transfer;
                let mut now = start + rank_work.data;
                let launch = self.text.map(|text| {
                    capture.range(&text(step), start..end);
                    capture.range("data", start + 1..now - 100);
                    capture.range("train", now - 90..end - 1);
                    capture.call("hipLaunchKernel", now - 50..now - 10)
                });
                let kernels = [("gemm", rank_work.gemm); LAYERS as usize]
                    .into_iter()
                    .chain([(rank_work.optimizer, MS), (RCCL, i64::MAX)]);
                for (name, length) in kernels {
                    let kernel = capture.kernel(name, now..now.saturating_add(length).min(end));
                    launch.map(|launch| kernel.launched_by(launch));
                    now = now.saturating_add(length + if name == "gemm" { rank_work.gap } else { 0 });
                }
                start = end;
            }
            capture.sql(self.damage);
            capture.sql("COMMIT");
        }
    }
}

/// The kind, the ranks and the cost in whole milliseconds of each finding.
pub fn causes(scratch: &Scratch, arguments: &str) -> Value {
    let mut causes = fields(&summary(scratch, arguments)["findings"], &["kind", "ranks", "cost_ns"]);
    for cause in causes.as_array_mut().unwrap() {
        cause[2] = ((cause[2].as_i64().unwrap() + MS / 2) / MS).into();
    }
    causes
}

pub fn first_finding(scratch: &Scratch, arguments: &str) -> Value {
    summary(scratch, arguments)["findings"][0].take()
}

#[track_caller]
pub fn assert_has(text: &Value, part: &str) {
    assert!(text.to_string().contains(part), "{part:?} is not in {text}");
}
