//! The time that each name of kernel, call and copy took in one process.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::class::Class;
use super::name_totals::{NameTotals, Sum, Total};
use crate::model::{Value, attribute};
use crate::support::id::{Id, id};
use crate::timeline::{Detail, LabelId, Span, Timeline};

/// Kernels that are named after their ranges may all differ. A process tells this many texts apart.
pub const MOST_TEXTS: usize = 16_384;
/// The name under which it totals the rest.
pub const OTHER_TEXTS: &str = "(other names)";

id!(
    /// A label's or a text's place among those that are totalled.
    Slot
);

pub struct Totals {
    by_label: Vec<Option<Slot>>,
    by_text: BTreeMap<Class, HashMap<Box<str>, Slot>>,
    sums: Vec<Sum>,
    /// How many spans went under [`OTHER_TEXTS`].
    pub unnamed: u64,
}

impl Totals {
    pub fn new(timeline: &Timeline) -> Self {
        Self {
            by_label: vec![None; timeline.labels.len()],
            by_text: BTreeMap::new(),
            sums: Vec::new(),
            unnamed: 0,
        }
    }

    #[inline]
    pub fn add(&mut self, span: &Span<'_>, class: Class) -> Result<Slot> {
        let next = Slot::from_index(self.sums.len());
        let slot = match span.text {
            None => *self.by_label[span.label.index()].get_or_insert(next),
            Some(text) => self.slot_of_text(text, class, next),
        };
        if slot == next {
            self.sums.push(Sum::default());
        }
        let sum = &mut self.sums[slot.index()];
        sum.durations.add(span.times.duration());
        if class == Class::Copy {
            span.for_each_detail(|detail| {
                if let Detail::Attribute(attribute::BYTES, Value::Unsigned(bytes)) = detail {
                    sum.bytes += u128::from(bytes);
                    sum.sized_ns += u128::from(span.times.duration());
                }
                Ok(())
            })?;
        }
        Ok(slot)
    }

    fn slot_of_text(&mut self, mut text: &str, class: Class, next: Slot) -> Slot {
        let slots = self.by_text.entry(class).or_default();
        if slots.len() >= MOST_TEXTS && !slots.contains_key(text) {
            text = OTHER_TEXTS;
            self.unnamed += 1;
        }
        slots.get(text).copied().unwrap_or_else(|| *slots.entry(text.into()).or_insert(next))
    }

    pub fn sum(&self, slot: Slot) -> &Sum {
        &self.sums[slot.index()]
    }

    /// Adds the sums to those of other processes, and returns this one's part. Several labels can show one name.
    pub fn finish(self, timeline: &Timeline, shared: &Mutex<NameTotals>) -> Result<Vec<Total>> {
        let mut totals = BTreeMap::new();
        let mut add = |class: Class, name: &str, slot: Slot| {
            let sum = self.sum(slot);
            let id = shared.lock().add(class, name, sum)?;
            let total = totals.entry(id).or_insert(Total { id, class, count: 0, time: 0 });
            total.count += sum.durations.count;
            total.time = total.time.saturating_add(sum.durations.total.try_into().unwrap_or(u64::MAX));
            anyhow::Ok(())
        };
        for (index, slot) in self.by_label.iter().enumerate() {
            let label = timeline.label(LabelId::from_index(index));
            if let Some((slot, class)) = slot.zip(Class::of(label)) {
                add(class, &timeline.names.get(label.name)?, slot)?;
            }
        }
        for (class, slots) in &self.by_text {
            slots.iter().try_for_each(|(text, slot)| add(*class, text, *slot))?;
        }
        Ok(totals.into_values().collect())
    }
}
