//! Credits work to all ranges that are open, in logarithmic time however many they are and however they cross.
//!
//! Each range has a slot, in the order of their starts. Work goes into one slot, and a range's total is the sum of its
//! slot and all later ones, which a Fenwick tree gives.

use super::work_totals::WorkTotals;

/// Closed slots are swept out when they outnumber the open ones by this many.
const SPARE_SLOTS: usize = 32;

#[derive(Default)]
pub struct OpenRangeTotals {
    slots: Vec<Slot>,
    /// This is a Fenwick tree. Counting from 1, node `n` holds the sum of as many slots from `n` on as its lowest bit
    /// says.
    tree: Vec<WorkTotals>,
    open: usize,
}

struct Slot {
    ordinal: u64,
    is_open: bool,
    work: WorkTotals,
}

impl OpenRangeTotals {
    /// Each ordinal must be larger than the one before.
    pub fn open(&mut self, ordinal: u64) {
        self.slots.push(Slot { ordinal, is_open: true, work: WorkTotals::default() });
        self.tree.push(WorkTotals::default());
        self.open += 1;
    }

    /// Credits the work to every open range.
    #[inline]
    pub fn credit(&mut self, work: &WorkTotals) {
        if self.open > 0 {
            self.add(self.slots.len() - 1, work);
        }
    }

    /// Returns the range's total. `direct_work` is credited to this range and to the open ranges that began before it.
    pub fn close(&mut self, ordinal: u64, direct_work: &WorkTotals) -> WorkTotals {
        let position = self.slots.partition_point(|slot| slot.ordinal < ordinal);
        self.add(position, direct_work);
        let mut total = WorkTotals::default();
        let mut node = position + 1;
        while node <= self.tree.len() {
            total.merge(&self.tree[node - 1]);
            node += node & node.wrapping_neg();
        }
        self.slots[position].is_open = false;
        self.open -= 1;
        if self.slots.len() > 2 * self.open + SPARE_SLOTS {
            self.sweep_out_closed();
        }
        total
    }

    #[inline]
    fn add(&mut self, position: usize, work: &WorkTotals) {
        if work.is_empty() {
            return;
        }
        self.slots[position].work.merge(work);
        let mut node = position + 1;
        while node > 0 {
            self.tree[node - 1].merge(work);
            node &= node - 1;
        }
    }

    fn sweep_out_closed(&mut self) {
        let slots = std::mem::take(self).slots;
        for slot in slots {
            if slot.is_open {
                self.open(slot.ordinal);
            }
            self.credit(&slot.work);
        }
    }
}
