//! Compares two runs of which only MPI's calls were recorded. Each is taken as a whole.

use super::measured::{Measured, paired, row};
use crate::api::{Comparison, Gate, MpiRow, Summary};
use crate::support::text::counted;

const WHAT_IS_COMPARED: &str = "The comparison is of the mean rank's time between MPI_Init and MPI_Finalize.";

/// Both summaries must have rows in `mpi`.
pub fn compare(base: &Summary, new: &Summary) -> Comparison {
    let means = |time: fn(&MpiRow) -> u64| {
        [base, new].map(|Summary { mpi, .. }| {
            Measured::without_error(mpi.iter().map(|row| time(row) as f64).sum::<f64>() / mpi.len() as f64)
        })
    };
    let mean_row = |kind, name: &str, time| {
        let [base, new] = means(time);
        row(kind, name.into(), base, new)
    };
    let mut rows = vec![
        mean_row("step", "run", |row| row.span_ns),
        mean_row("part", "inside MPI", |row| row.inside_ns),
        mean_row("part", "outside MPI", |row| row.outside_ns),
    ];
    // Calls are paired by function, since a new build moves their sites.
    let calls = |summary: &Summary| {
        let within_span = summary.calls.iter().filter(|call| {
            call.site.is_some() && !matches!(&*call.name, "MPI_Init" | "MPI_Init_thread" | "MPI_Finalize")
        });
        let ranks = summary.mpi.len() as f64;
        Vec::from_iter(
            within_span
                .map(|call| (call.name.clone(), Measured::without_error(call.total_ns as f64 / ranks))),
        )
    };
    if !base.calls.is_empty() && !new.calls.is_empty() {
        rows.extend(paired("call", calls(base), calls(new), str::to_owned));
    }

    let [base_span, new_span] = means(|row| row.span_ns);
    let change = base_span.change_to(new_span);
    let [base_ranks, new_ranks] =
        [base, new].map(|summary| counted(summary.mpi.len() as u64, "rank", "ranks"));
    let note =
        (base_ranks != new_ranks).then(|| format!("The base has {base_ranks}, and the new run {new_ranks}."));
    let gate = Gate { mean: change, median: change, unjudged_percent: 0.0 };
    Comparison {
        rows,
        text: String::new(),
        notes: [WHAT_IS_COMPARED.into()].into_iter().chain(note).collect(),
        gate,
    }
}
