//! Counts the lines of a trace, and warns of those that may mislead.

use crate::support::text::counted;

/// What the traces have of the matched exchanges.
#[derive(Clone, Copy, Default)]
pub struct LinkCounts {
    pub messages: u64,
    pub collectives: u64,
    /// The messages whose receive ends before their send begins, at the times that are shown.
    pub(super) backwards: u64,
    /// The messages between hosts that are shown on different axes.
    pub(super) between_axes: u64,
    /// The receives that a cut has put before one that was posted earlier, by taking the call that posted that one.
    pub(super) out_of_order: u64,
}

impl LinkCounts {
    pub fn warnings(&self) -> impl Iterator<Item = String> + use<> {
        let order = (self.out_of_order > 0).then(|| format!(
            "the cut leaves {} out of order, since it drops calls that posted receives; a reader of OTF2 pairs by order, so it may swap their lines",
            counted(self.out_of_order, "receive", "receives")
        ));
        self.clock_warning().into_iter().chain(order)
    }

    fn clock_warning(&self) -> Option<String> {
        let messages = |count| counted(count, "message", "messages");
        if self.backwards > 0 {
            Some(format!(
                "the trace shows {} as received before being sent: the matches are true, but the hosts' clocks are not aligned that finely\n\
                 Only --align auto and --align collectives fit the clocks to the messages.",
                messages(self.backwards)
            ))
        } else {
            (self.between_axes > 0).then(|| format!(
                "the trace has {} between hosts whose clocks are not fitted to each other: the matches are true, but the lines' lengths are not",
                messages(self.between_axes)
            ))
        }
    }
}
