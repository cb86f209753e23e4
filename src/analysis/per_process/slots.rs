//! The names of one process's kernels, calls, copies and ranges, and the time that each took.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use parking_lot::Mutex;

use super::class::Class;
use super::name_totals::{NameTotals, Sum, Total, TotalId};
use crate::model::NameId;
use crate::support::id::{Id, id};
use crate::timeline::{LabelId, Timeline};

/// Kernels that are named after their ranges may all differ. A process tells this many texts apart.
pub const MOST_TEXTS: usize = 16_384;
/// The name under which all further texts are totalled.
pub const OTHER_TEXTS: &str = "(other names)";

id!(
    /// The index of a label or a text among the names of its process. The labels come first.
    Slot
);

pub struct Slots<'a> {
    timeline: &'a Timeline,
    by_text: BTreeMap<Class, HashMap<Box<str>, Slot>>,
    texts: Vec<(Class, Box<str>)>,
    /// The position in `sums` of each slot that has been asked for.
    positions: Vec<Option<u32>>,
    sums: Vec<(Slot, Sum)>,
    /// Logged MPI calls are totalled for each call site. A cause of lost time names only the function.
    by_site: IndexMap<(Slot, NameId), Sum, RandomState>,
}

impl<'a> Slots<'a> {
    pub fn new(timeline: &'a Timeline) -> Self {
        let positions = vec![None; timeline.labels.len()];
        Self {
            timeline,
            by_text: BTreeMap::new(),
            texts: Vec::new(),
            positions,
            sums: Vec::new(),
            by_site: IndexMap::default(),
        }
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
        let slot = Slot::from_index(self.positions.len());
        slots.insert(text.into(), slot);
        self.texts.push((class, text.into()));
        self.positions.push(None);
        self.opened(slot)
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

    #[inline]
    pub fn sum_at_site(&mut self, slot: Slot, site: Option<NameId>) -> &mut Sum {
        match site {
            Some(site) => self.by_site.entry((slot, site)).or_default(),
            None => self.sum(slot),
        }
    }

    pub fn name(&self, slot: Slot) -> Result<(Class, Cow<'_, str>)> {
        Ok(match self.timeline.labels.get(slot.index()) {
            Some(label) => (Class::of(label), self.timeline.names.get(label.name)?),
            None => {
                let (class, text) = &self.texts[slot.index() - self.timeline.labels.len()];
                (*class, Cow::Borrowed(&**text))
            }
        })
    }

    /// How many kernels went under [`OTHER_TEXTS`].
    pub fn unnamed_kernels(&self) -> u64 {
        let slot = self.by_text.get(&Class::Kernel).and_then(|slots| slots.get(OTHER_TEXTS));
        slot.map_or(0, |slot| self.sums[self.position(*slot)].1.durations.count)
    }

    /// Adds the sums to those of other processes. Returns this process's totals, and each slot's id in `shared`.
    pub fn share(&self, shared: &Mutex<NameTotals>) -> Result<(Vec<Total>, impl Fn(Slot) -> TotalId)> {
        let mut totals = Vec::new();
        let mut share = |slot: Slot, site: Option<&str>, sum: &Sum| {
            let (class, name) = self.name(slot)?;
            let id = shared.lock().add(class, &name, site, sum)?;
            if sum.durations.count > 0 {
                totals.push(Total { id, class, time: sum.durations.total.try_into().unwrap_or(u64::MAX) });
            }
            Ok(id)
        };
        let ids = self.sums.iter().map(|(slot, sum)| share(*slot, None, sum)).collect::<Result<Vec<_>>>()?;
        for ((slot, site), sum) in &self.by_site {
            share(*slot, Some(&self.timeline.names.get(*site)?), sum)?;
        }
        Ok((totals, move |slot| ids[self.position(slot)]))
    }
}
