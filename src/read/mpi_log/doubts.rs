//! Remembers the operations that may or may not have taken a message, since later ones then have no certain number.

use foldhash::HashMap;
use mpi_log::Event;

use super::postings::Envelope;

/// Real programs have a few. Past this many, a doubt covers all later sends or all later receives, which takes no room.
const MOST_PATTERNS: usize = 1024;

/// `None` stands for any.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Pattern {
    is_send: bool,
    communicator: Option<u32>,
    peer: Option<u32>,
    tag: Option<u32>,
}

/// For each pattern, the start of the first call that posted such an operation.
#[derive(Default)]
pub struct Doubts(HashMap<Pattern, u64>);

impl Doubts {
    pub fn add(&mut self, posting: &Event, start: u64) {
        let (is_send, communicator, peer, tag) = match *posting {
            Event::Send { communicator, destination, tag, .. } => {
                (true, communicator, Some(destination), Some(tag))
            }
            Event::ReceivePosted { communicator, source, tag, .. } => (false, communicator, source, tag),
            _ => return,
        };
        let mut pattern = Pattern { is_send, communicator: Some(communicator), peer, tag };
        if self.0.len() >= MOST_PATTERNS && !self.0.contains_key(&pattern) {
            pattern = Pattern { is_send, ..Pattern::default() };
        }
        self.0.entry(pattern).and_modify(|since| *since = start.min(*since)).or_insert(start);
    }

    /// Whether one of them could have taken the message of a posting whose call ended at `end`.
    #[inline]
    pub fn affect(&self, envelope: Envelope, end: u64) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let Envelope { is_send, communicator, peer, tag } = envelope;
        let exact = Pattern { is_send, communicator: Some(communicator), peer: Some(peer), tag: Some(tag) };
        let patterns = [
            exact,
            Pattern { peer: None, ..exact },
            Pattern { tag: None, ..exact },
            Pattern { peer: None, tag: None, ..exact },
            Pattern { is_send, ..Pattern::default() },
        ];
        patterns.iter().any(|pattern| self.0.get(pattern).is_some_and(|since| *since <= end))
    }
}
