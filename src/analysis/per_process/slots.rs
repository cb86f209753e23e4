//! The names of one process's kernels, calls, copies and ranges, and the time that each took.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::class::Class;
use super::name_totals::{NameTotals, Sum, Total, TotalId};
use crate::model::NameId;
use crate::support::id::{Id, id};
use crate::timeline::{Call, LabelId, Timeline};

/// Kernels that are named after their ranges may all differ. A process tells this many texts apart.
pub const MOST_TEXTS: usize = 16_384;
/// The name under which all further texts are totalled.
pub const OTHER_TEXTS: &str = "(other names)";

id!(
    /// The index of a label or a text among the names of its process. The labels come first.
    Slot
);

/// A name that is no label.
enum Named {
    Text(Class, Box<str>),
    /// A logged MPI call from one place in the program.
    AtSite(LabelId, NameId),
}

pub struct Slots<'a> {
    timeline: &'a Timeline,
    by_text: BTreeMap<Class, HashMap<Box<str>, Slot>>,
    by_site: HashMap<(LabelId, NameId), Slot>,
    named: Vec<Named>,
    /// The position in `sums` of each slot that has been asked for.
    positions: Vec<Option<u32>>,
    sums: Vec<(Slot, Sum)>,
}

impl<'a> Slots<'a> {
    pub fn new(timeline: &'a Timeline) -> Self {
        let positions = vec![None; timeline.labels.len()];
        let (by_text, by_site, named, sums) = Default::default();
        Self { timeline, by_text, by_site, named, positions, sums }
    }

    #[inline]
    pub fn of_call(&mut self, call: &Call<'_>) -> Slot {
        let Some(site) = call.site else { return self.of(call.label, call.text) };
        if let Some(slot) = self.by_site.get(&(call.label, site)) {
            return *slot;
        }
        let slot = self.add(Named::AtSite(call.label, site));
        self.by_site.insert((call.label, site), slot);
        slot
    }

    #[inline]
    pub fn of(&mut self, label: LabelId, text: Option<&str>) -> Slot {
        match text {
            None => self.opened(Slot(label.0)),
            Some(text) => self.of_text(Class::of(self.timeline.label(label)), text),
        }
    }

    pub fn of_text(&mut self, class: Class, text: &str) -> Slot {
        let slots = self.by_text.entry(class).or_default();
        let text = if slots.len() < MOST_TEXTS || slots.contains_key(text) { text } else { OTHER_TEXTS };
        if let Some(slot) = slots.get(text) {
            return *slot;
        }
        let slot = self.add(Named::Text(class, text.into()));
        self.by_text.entry(class).or_default().insert(text.into(), slot);
        slot
    }

    fn add(&mut self, named: Named) -> Slot {
        self.named.push(named);
        self.positions.push(None);
        self.opened(Slot::from_index(self.positions.len() - 1))
    }

    #[inline]
    fn opened(&mut self, slot: Slot) -> Slot {
        if self.positions[slot.index()].is_none() {
            self.positions[slot.index()] = Some(self.sums.len() as u32);
            self.sums.push((slot, Sum::default()));
        }
        slot
    }

    #[inline]
    fn position(&self, slot: Slot) -> usize {
        self.positions[slot.index()].expect("a slot is opened before it is handed out") as usize
    }

    #[inline]
    pub fn sum(&mut self, slot: Slot) -> &mut Sum {
        let position = self.position(slot);
        &mut self.sums[position].1
    }

    fn named(&self, slot: Slot) -> Option<&Named> {
        Some(&self.named[slot.index().checked_sub(self.timeline.labels.len())?])
    }

    pub fn name(&self, slot: Slot) -> Result<(Class, Cow<'_, str>)> {
        let label = match self.named(slot) {
            Some(Named::Text(class, text)) => return Ok((*class, Cow::Borrowed(&**text))),
            Some(Named::AtSite(label, _)) => self.timeline.label(*label),
            None => self.timeline.label(LabelId(slot.0)),
        };
        Ok((Class::of(label), self.timeline.names.get(label.name)?))
    }

    /// How many kernels went under [`OTHER_TEXTS`].
    pub fn unnamed_kernels(&self) -> u64 {
        let slot = self.by_text.get(&Class::Kernel).and_then(|slots| slots.get(OTHER_TEXTS));
        slot.map_or(0, |slot| self.sums[self.position(*slot)].1.durations.count)
    }

    /// Adds the sums to those of other processes. Returns this process's totals, and each slot's id in `shared`.
    pub fn share(&self, shared: &Mutex<NameTotals>) -> Result<(Vec<Total>, impl Fn(Slot) -> TotalId)> {
        let mut totals = Vec::new();
        let mut share = |slot: Slot, sum: &Sum| {
            let (class, name) = self.name(slot)?;
            let site = match self.named(slot) {
                Some(Named::AtSite(_, site)) => Some(self.timeline.names.get(*site)?),
                _ => None,
            };
            let id = shared.lock().add(class, &name, site.as_deref(), sum)?;
            if sum.durations.count > 0 {
                totals.push(Total { id, class, time: sum.durations.total.try_into().unwrap_or(u64::MAX) });
            }
            Ok(id)
        };
        let ids = self.sums.iter().map(|(slot, sum)| share(*slot, sum)).collect::<Result<Vec<_>>>()?;
        Ok((totals, move |slot| ids[self.position(slot)]))
    }
}
