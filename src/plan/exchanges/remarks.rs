//! Tells the user what was not matched, and why.

use super::verdict::Conflict;
use crate::api::{ExchangeCounts, Remarks};
use crate::support::text::counted;

pub fn conflict(conflict: Conflict) -> String {
    let evidence = match conflict {
        Conflict::RankTwice(rank) => format!("rank {rank} has two logs"),
        Conflict::WorldSizes(a, b) => format!("one is of a job of {a} ranks and another of a job of {b}"),
        Conflict::Bytes(from, to) => {
            format!("rank {to} received a message with another size than rank {from} sent it with")
        }
        Conflict::Backwards(from, to) => {
            format!("rank {to} received a message before rank {from} sent it, on one clock")
        }
        Conflict::Lifetimes(a, b) => format!("ranks {a} and {b} did not run at the same time"),
        Conflict::Collective(a, b) => format!("ranks {a} and {b} disagree about a collective"),
    };
    format!(
        "some MPI logs seem to be of different runs, so none of their messages and collectives is matched: {evidence}\n\
         Record each run into a folder of its own, or name the files of one run."
    )
}

/// Ranks that the user left out are worth a note. Anything else means that the logs are not whole.
pub fn remark_on_unmatched(
    messages: &ExchangeCounts,
    collectives: &ExchangeCounts,
    remarks: &mut Remarks<'_>,
) {
    let reason = |count: fn(&ExchangeCounts) -> u64, why: &str| {
        let kinds = [
            (count(messages), "send or receive", "sends and receives"),
            (count(collectives), "collective call", "collective calls"),
        ];
        let kinds = kinds
            .into_iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, one, many)| counted(count, one, many));
        kinds.reduce(|a, b| format!("{a}, and {b},")).map(|ends| format!("{ends} {why}"))
    };
    let reasons = [
        reason(|counts| counts.peer_missing, "with a rank that has no log among the inputs"),
        reason(
            |counts| counts.no_counterpart,
            "without a counterpart in the peer's log, as when a rank was killed",
        ),
        reason(|counts| counts.order_unknown, "whose place in MPI's order the log does not tell"),
    ];
    let are_logs_whole = reasons[1..].iter().all(Option::is_none);
    let Some(reasons) = reasons.into_iter().flatten().reduce(|a, b| format!("{a}; {b}")) else { return };
    let text =
        format!("some MPI calls stay unmatched, so they have no lines and no waiting times: {reasons}");
    if are_logs_whole { remarks.note(text) } else { remarks.warn(text) }
}
