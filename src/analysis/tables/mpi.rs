//! The table of the time inside and outside MPI of each process with a log of MPI calls, and a sentence that sums it
//! up.

use anyhow::Result;

use crate::analysis::analysed_process::AnalysedProcess;
use crate::analysis::overview::Overview;
use crate::analysis::per_process::MpiTime;
use crate::analysis::units::{percent, share, time};
use crate::api::{Condition, Fills, MpiRow, SummaryTable, Table};

/// The pauses between failed polls are mentioned if they take this share of a rank's time.
const NOTABLE_POLLING: f64 = 0.01;

impl Overview {
    pub fn logged(&self) -> impl Iterator<Item = (&AnalysedProcess, MpiTime)> {
        self.processes.iter().filter_map(|process| Some((process, process.profile.mpi?)))
    }

    /// Says how much of the shown run is spent in MPI. A log with gaps would understate that, so it is left out.
    pub fn mpi_text(&self) -> Option<String> {
        let run = self.shown_run_index();
        let ranks = Vec::from_iter(
            self.logged()
                .filter(|(process, mpi)| Some(process.run) == run && !process.is_incomplete && mpi.span > 0),
        );
        let total = |time: fn(&MpiTime) -> u64| ranks.iter().map(|(_, mpi)| time(mpi) as f64).sum::<f64>();
        let share_inside = |mpi: &MpiTime| share(mpi.inside() as f64, mpi.span as f64);
        let by_share = |one: &&(_, MpiTime), other: &&(_, MpiTime)| {
            share_inside(&one.1).total_cmp(&share_inside(&other.1))
        };
        let (least, most) = ranks.iter().min_by(by_share).zip(ranks.iter().max_by(by_share))?;
        let (span, count) = (total(|mpi| mpi.span), ranks.len() as f64);
        let mut text = format!(
            "Without `MPI_Init` and `MPI_Finalize`, {} spends {} of {} in MPI ({})",
            if ranks.len() == 1 { least.0.name() } else { "the mean rank".into() },
            time(total(MpiTime::inside) / count),
            time(span / count),
            percent(total(MpiTime::inside) / span),
        );
        let [least_share, most_share] = [least, most].map(|(_, mpi)| percent(share_inside(mpi)));
        if least_share != most_share {
            text +=
                &format!(", from {least_share} in {} to {most_share} in {}", least.0.name(), most.0.name());
        }
        text += ". That includes the waiting for other ranks.";
        let polling = total(|mpi| mpi.between_polls) / span;
        if polling >= NOTABLE_POLLING {
            text += &format!(
                " Another {} lies between polls that found nothing, and may be waiting too.",
                percent(polling)
            );
        }
        Some(text)
    }
}

impl Fills<MpiRow> for Overview {
    fn fill(&self, _: SummaryTable) -> Result<Table<'_, MpiRow>> {
        let first_run = self.processes.first().map(|process| process.run);
        let table = Table::of_items(self.logged().collect(), |(process, mpi)| {
            Ok(MpiRow {
                rank: process.rank,
                host: process.host.clone(),
                pid: process.pid,
                span_ns: mpi.span,
                outside_ns: mpi.span - mpi.inside(),
                inside_ns: mpi.inside(),
                point_to_point_ns: mpi.point_to_point,
                completion_ns: mpi.completion,
                collective_ns: mpi.collective,
                file_ns: mpi.file,
                other_ns: mpi.other,
                between_polls_ns: mpi.between_polls,
                init_ns: mpi.init,
                finalize_ns: mpi.finalize,
                run: process.run as u64 + 1,
            })
        });
        Ok(table.with(
            Condition::SeveralRuns,
            self.processes.iter().any(|process| Some(process.run) != first_run),
        ))
    }
}
