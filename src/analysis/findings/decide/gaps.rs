//! Decides what kind of gaps leave the GPUs idle, from what surrounds them.

use super::losses::Losses;
use crate::analysis::budget_parts::Part;
use crate::analysis::findings::fault::{Fault, Gaps, What};
use crate::analysis::findings::measure::{GapPlace, Removal};
use crate::analysis::per_process::{CauseTotal, Class};

impl Losses<'_> {
    pub(super) fn gaps(&self, removal: Removal, cost: f64) -> Fault {
        let (peers, evidence) = (self.peers, self.peers.evidence);
        let is_relevant = |total: &CauseTotal| self.questions.removal_of(total) == Some(removal);
        let time = self.time_of(is_relevant);
        let is_most = |is_such: &dyn Fn(&CauseTotal) -> bool| {
            2.0 * self.time_of(|total| is_relevant(total) && is_such(total)) > time
        };
        let range = match removal {
            Removal::GapPlace(position) => match self.questions.gap_places[position] {
                GapPlace::Range(range) | GapPlace::Phase(range) => Some(range),
            },
            _ => None,
        };
        let steps: usize = peers.gpus.iter().map(|gpu| gpu.all_steps.max(1)).sum();
        let synchronisation =
            self.by(|total| total.cause.synchronisation.filter(|_| is_relevant(total))).into_iter().next();
        let synchronisation =
            synchronisation.filter(|(_, after)| 2.0 * after > time && !evidence.has_other_runs);
        let has_calls = evidence.totals.ids_of(Class::Call).next().is_some();
        let follows_a_stop = |total: &CauseTotal| {
            let cause = &total.cause;
            cause.site.call.is_none()
                && !cause.site.is_queued
                && if has_calls { cause.synchronisation.is_some() } else { !cause.is_short_gap }
        };
        let is_unrecorded_mpi_job = peers.budget.step.communication() == 0.0
            && peers.gpus.len() > 1
            && (0..peers.gpus.len())
                .map(|row| peers.process(row))
                .all(|process| process.is_mpi_rank && process.profile.mpi.is_none());
        self.fault(
            cost,
            |parts| parts[Part::Idle],
            &is_relevant,
            |sites| {
                What::Gaps(Gaps {
                    range,
                    sites,
                    are_short: is_most(&|total| total.cause.is_short_gap),
                    synchronisation: synchronisation.map(|(call, _)| {
                        (call, evidence.totals.sum(call).durations.count as f64 / steps as f64)
                    }),
                    may_be_mpi: is_unrecorded_mpi_job && is_most(&follows_a_stop),
                })
            },
        )
    }
}
