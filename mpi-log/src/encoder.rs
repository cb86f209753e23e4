//! Turns records into the bytes of a log.

use alloc::vec::Vec;

use crate::framing::{Ending, HEAD_BYTES, PREAMBLE_BYTES, block_head, preamble};
use crate::records::{Call, Communicator, Header, Site};
use crate::wire::{Context, Output, Wire, tag};

/// A block ends with the record that takes it past this size. Damage costs whole blocks, and at this size
/// their heads are still only a thousandth of the log.
const FULL_BLOCK_BYTES: usize = 16 << 10;

/// Collects a log in memory. [`finish`](Self::finish) returns all of it, and [`take`](Self::take) a part at a time.
pub struct Encoder {
    output: Output,
    /// Where the head of the unfinished block belongs.
    open_block: Option<usize>,
    blocks: u32,
}

impl Encoder {
    pub fn new(header: &Header) -> Self {
        let mut encoder = Self { output: Output::default(), open_block: None, blocks: 0 };
        encoder.output.bytes.extend(preamble(Ending::Killed, 0));
        encoder.record(tag::HEADER, header);
        // In a block of its own, the header survives any damage to the calls.
        encoder.close_block();
        encoder
    }

    pub fn site(&mut self, site: &Site) {
        self.record(tag::SITE, site);
    }

    pub fn communicator(&mut self, communicator: &Communicator) {
        self.record(tag::COMMUNICATOR, communicator);
    }

    #[inline]
    pub fn call(&mut self, call: &Call<'_>) {
        self.make_room();
        let output = &mut self.output;
        if output.context.thread != call.thread {
            output.context.thread = call.thread;
            tag::THREAD.put(output);
            call.thread.put(output);
        }
        let duration = call.end.saturating_sub(call.start);
        (tag::CALL + call.events.len().min(tag::MANY_EVENTS) as u8).put(output);
        call.site.put(output);
        (call.start.wrapping_sub(output.context.time) as i64).put(output);
        duration.put(output);
        output.context.time = call.start + duration;
        if call.events.len() >= tag::MANY_EVENTS {
            (call.events.len() as u64).put(output);
        }
        call.events.iter().for_each(|event| event.put(output));
    }

    /// How many bytes have not been taken yet.
    #[inline]
    pub fn pending_bytes(&self) -> usize {
        self.output.bytes.len()
    }

    /// Replaces the content of `bytes` with the next part of the log. The parts so far always make a valid
    /// log of a killed process, until a [`preamble`] is written over their start.
    pub fn take(&mut self, bytes: &mut Vec<u8>) {
        self.close_block();
        bytes.clear();
        core::mem::swap(bytes, &mut self.output.bytes);
    }

    /// Returns the whole log.
    ///
    /// # Panics
    ///
    /// If a part of it was taken before.
    pub fn finish(mut self, ending: Ending) -> Vec<u8> {
        self.close_block();
        let mut bytes = self.output.bytes;
        assert!(crate::is_log(&bytes), "the start of the log was taken before");
        let preamble = preamble(ending, bytes.len() as u64);
        bytes[..PREAMBLE_BYTES].copy_from_slice(&preamble);
        bytes
    }

    fn record(&mut self, tag: u8, value: &impl Wire) {
        self.make_room();
        tag.put(&mut self.output);
        value.put(&mut self.output);
    }

    #[inline]
    fn make_room(&mut self) {
        if self.open_block.is_none_or(|start| self.output.bytes.len() - start >= FULL_BLOCK_BYTES) {
            self.close_block();
            self.open_block = Some(self.output.bytes.len());
            self.output.bytes.extend([0; HEAD_BYTES]);
            self.output.context = Context::default();
        }
    }

    fn close_block(&mut self) {
        if let Some(start) = self.open_block.take() {
            let (head, records) = self.output.bytes[start..].split_at_mut(HEAD_BYTES);
            head.copy_from_slice(&block_head(self.blocks, records));
            self.blocks += 1;
        }
    }
}
