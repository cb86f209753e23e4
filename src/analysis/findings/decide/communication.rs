//! Decides what can be said about the communication that no computation hides.

use super::losses::Losses;
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::analysis::findings::fault::{Fault, Sites, What};
use crate::analysis::findings::measure::Peers;
use crate::analysis::per_process::CauseTotal;
use crate::model::Role;
use crate::support::statistics::lower_median;

/// Communication takes much longer for a GPU if it has this many times the median GPU's, and half of the cost more.
const MUCH_LONGER: f64 = 1.5;
/// Even Ethernet of 1 Gbit/s takes no more than these nanoseconds for a message, and for each byte of it.
const SLOWEST_LATENCY: f64 = 100_000.0;
const SLOWEST_BYTE: f64 = 8.0;

impl Losses<'_> {
    pub(super) fn communication(&self, cost: f64) -> Fault {
        let peers = self.peers;
        let measure = |parts: &MeanParts| parts[Part::Transfer] + parts[Part::Unsplit];
        let times = peers.by_gpu(measure);
        let usual = lower_median(times.iter().copied());
        let is_slow = |row: &usize| {
            self.suspects.is_empty() && times[*row] >= (MUCH_LONGER * usual).max(usual + cost / 2.0)
        };
        let slowest = peers.indexes(&Vec::from_iter((0..times.len()).filter(is_slow)));
        let [transfer, unsplit] =
            [Part::Transfer, Part::Unsplit].map(|part| self.common(&peers.by_gpu(|parts| parts[part])));
        let is_relevant =
            |total: &CauseTotal| matches!(total.cause.site.part, Part::Transfer | Part::Unsplit);
        self.fault(cost, measure, &is_relevant, |sites| match mean_message(peers, &sites) {
            _ if transfer < unsplit => {
                let is_in_calls = sites.first().is_some_and(|(site, _)| site.call.is_some());
                What::Unsplit {
                    sites,
                    slowest,
                    is_unlogged_mpi: is_in_calls && peers.process(0).profile.mpi.is_none(),
                }
            }
            Some((time, bytes)) if time > SLOWEST_LATENCY + SLOWEST_BYTE * bytes => {
                What::Stalled { sites, time, bytes }
            }
            _ => What::Transfer { sites, slowest },
        })
    }
}

/// The exposed transfer and the bytes of the mean message, if messages were logged and no collective is among the sites.
fn mean_message(peers: &Peers<'_>, sites: &Sites) -> Option<(f64, f64)> {
    for (site, _) in sites {
        let name = peers.evidence.totals.name(site.call?).ok()?;
        if !matches!(Role::of_communication_call(&name), Role::PointToPoint | Role::ApiCall) {
            return None;
        }
    }
    let (mut time, mut count, mut bytes) = (0.0, 0.0, 0.0);
    for (row, gpu) in peers.gpus.iter().enumerate() {
        time += gpu.step[Part::Transfer] * gpu.steady_steps as f64;
        for (_, sent) in peers.process(row).profile.sent.iter().flatten() {
            (count, bytes) = (count + sent.count as f64, bytes + sent.bytes as f64);
        }
    }
    (count > 0.0).then(|| (time / count, bytes / count))
}
