//! Cuts sorted sequences at common keys, so that several threads can merge them.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::merge::Sorted;
use super::records::{BlockReader, Key, RecordWriter, SMALL_BLOCK, STREAM_BLOCK, SortedRecords};
use super::store::Store;
use crate::support::sorting::ColdSort;
use crate::support::statistics::spread_positions;

/// A smaller stretch would not be worth a thread.
const LEAST_STRETCH_BYTES: u64 = 1 << 20;
/// This leaves several stretches for each core of a large machine.
const MOST_STRETCHES: u64 = 256;
const SAMPLES_FOR_A_STRETCH: usize = 8;

impl Sorted {
    /// Returns stretches of keys in their order, of about equal size. Records with equal keys stay together.
    pub fn into_stretches(self) -> Result<Vec<Self>> {
        // Each cut leaves a short block in every sequence, and a block costs memory even when it has spilled.
        let least_bytes = LEAST_STRETCH_BYTES.max((self.sequences.len() * SMALL_BLOCK) as u64);
        let count = (self.bytes() / least_bytes).min(MOST_STRETCHES);
        self.into_about(count as usize)
    }

    fn into_about(self, count: usize) -> Result<Vec<Self>> {
        if count < 2 {
            return Ok(vec![self]);
        }
        let mut sample = self.sample(count * SAMPLES_FOR_A_STRETCH)?;
        sample.cold_sort();
        let mut cuts = Vec::from_iter(sample.into_iter().step_by(SAMPLES_FOR_A_STRETCH).skip(1));
        cuts.dedup();
        let Self { store, block_bytes, sequences } = self;
        let by_sequence =
            sequences.into_par_iter().map(|sequence| Ok(cut(sequence, &cuts, &store)?.into_iter()));
        let mut by_sequence: Vec<_> = by_sequence.collect::<Result<_>>()?;
        let stretch = |_| {
            let pieces = by_sequence.iter_mut().filter_map(Iterator::next).filter(|piece| !piece.is_empty());
            Self::new(&store, block_bytes, pieces)
        };
        Ok((0..=cuts.len()).map(stretch).collect())
    }

    /// The keys at `count` positions that are spread over all bytes.
    fn sample(&self, count: usize) -> Result<Vec<Key>> {
        let mut positions = spread_positions(self.bytes() as usize, count).peekable();
        let (mut keys, mut start) = (Vec::new(), 0);
        for (_, block) in self.sequences.iter().flat_map(|sequence| &sequence.blocks) {
            let end = start + block.len();
            if positions.peek().is_some_and(|position| *position < end) {
                let mut records = BlockReader::new(block.read()?);
                while records.advance()? {
                    while positions.next_if(|position| *position < start + records.bytes_read()).is_some() {
                        keys.push(records.key);
                    }
                }
            }
            start = end;
        }
        Ok(keys)
    }
}

/// Returns the records below the first cut, and then those from each cut on. Only blocks that span a cut are rewritten.
fn cut(sequence: SortedRecords, cuts: &[Key], store: &Arc<Store>) -> Result<Vec<SortedRecords>> {
    let piece_of = |key: Key| cuts.partition_point(|cut| *cut <= key);
    let mut pieces = Vec::from_iter((0..=cuts.len()).map(|_| SortedRecords::default()));
    let mut blocks = sequence.blocks.into_iter().peekable();
    while let Some((first, block)) = blocks.next() {
        let last = blocks.peek().map_or(sequence.last, |(next, _)| *next);
        if piece_of(first) == piece_of(last) {
            pieces[piece_of(first)].append(SortedRecords { blocks: vec![(first, block)], last });
            continue;
        }
        let mut records = BlockReader::new(block.take()?.into());
        let mut has_record = records.advance()?;
        while has_record {
            let (piece, mut writer) = (piece_of(records.key), RecordWriter::new(store, STREAM_BLOCK));
            while has_record && cuts.get(piece).is_none_or(|cut| records.key < *cut) {
                writer.push(records.key, records.body())?;
                has_record = records.advance()?;
            }
            pieces[piece].append(writer.finish()?);
        }
    }
    Ok(pieces)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::spill::{Budget, decode, encode};

    #[test]
    fn stretches_hold_the_merged_records_in_even_shares_and_keep_equal_keys_together() {
        let mut random = fastrand::Rng::with_seed(3);
        for (budget, sequences, block_bytes, count) in
            [(u64::MAX, 3, 256, 8), (0, 300, 4096, 5), (0, 1, 64, 20)]
        {
            let store = Store::new(&Budget::new(budget, std::env::temp_dir()), &Default::default());
            let mut all = Vec::new();
            let mut sequence = |_| {
                let key = |_| Key { major: random.u64(..40), minor: random.i64(-30..30) };
                let mut keys = Vec::from_iter((0..12_000 / sequences).map(key));
                keys.sort();
                let mut writer = RecordWriter::new(&store, block_bytes);
                for key in keys {
                    let mut body = Vec::new();
                    encode(&all.len(), &mut body);
                    writer.push(key, &body).unwrap();
                    all.push((key, all.len()));
                }
                writer.finish().unwrap()
            };
            let sorted = Sorted::new(&store, block_bytes, (0..sequences).map(&mut sequence));

            let drain = |stretch: Sorted| {
                let mut records: Vec<(Key, usize)> = Vec::new();
                stretch.drain(|key, mut body| decode(&mut body).map(|n| records.push((key, n)))).unwrap();
                records
            };
            let stretches = Vec::from_iter(sorted.into_about(count).unwrap().into_iter().map(drain));
            all.sort();
            assert!(stretches.concat() == all);
            assert!(stretches.iter().all(|stretch| stretch.len() < 3 * all.len() / count));
            assert!(stretches.windows(2).all(|pair| pair[0].last().unwrap().0 < pair[1][0].0));
        }
    }
}
