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

/// The logs of the sender and the receiver, the receiver's communicator, and the tag.
type Envelope = [u32; 4];

/// Counts some consecutive exchanges.
#[derive(Default)]
pub(super) struct LinkCounter {
    pub counts: LinkCounts,
    /// The first and the latest receive in a trace that is cut, each with the time at which the trace has it posted.
    receives: Option<[(Envelope, u64); 2]>,
}

impl LinkCounter {
    pub fn add_receive(&mut self, envelope: Envelope, posted: u64) {
        self.add_receives([(envelope, posted); 2]);
    }

    fn add_receives(&mut self, [next @ (envelope, posted), last]: [(Envelope, u64); 2]) {
        let [first, (earlier_envelope, earlier_posted)] = self.receives.unwrap_or([next; 2]);
        self.counts.out_of_order += u64::from(earlier_envelope == envelope && posted < earlier_posted);
        self.receives = Some([first, last]);
    }

    pub fn followed_by(mut self, later: Self) -> Self {
        let LinkCounts { messages, collectives, backwards, between_axes, out_of_order } = later.counts;
        self.counts.messages += messages;
        self.counts.collectives += collectives;
        self.counts.backwards += backwards;
        self.counts.between_axes += between_axes;
        self.counts.out_of_order += out_of_order;
        later.receives.into_iter().for_each(|receives| self.add_receives(receives));
        self
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn receives_out_of_order_are_counted_wherever_the_exchanges_are_cut() {
        let receives = [(0, 5), (0, 3), (0, 4), (1, 2), (1, 9), (1, 8)];
        let count = |receives: &[(u32, u64)]| {
            let mut counter = LinkCounter::default();
            receives.iter().for_each(|(tag, posted)| counter.add_receive([0, 1, 0, *tag], *posted));
            counter
        };
        for cut in 0..=receives.len() {
            let (before, after) = receives.split_at(cut);
            assert_eq!(
                count(before).followed_by(count(&[])).followed_by(count(after)).counts.out_of_order,
                2
            );
        }
    }
}
