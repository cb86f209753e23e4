//! Synthetic jobs whose true clocks and collectives are known.

mod alignment;
mod labels;

use rocpd_fixtures::job::{Job, Truth};

use crate::support::Scratch;

const RANK_IN_NAME: &str = r"--rank-from -(\d+)\.db";

/// A scratch folder with the job in `job`.
fn written(job: &Job) -> (Scratch, Truth) {
    let scratch = Scratch::new();
    let truth = job.write(&scratch.path("job"));
    (scratch, truth)
}
