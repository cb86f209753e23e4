//! Adds up the progress of the processes that are being converted.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::api::Observer;

pub struct Progress<'a> {
    observer: &'a dyn Observer,
    activity: &'static str,
    done: AtomicU64,
    total: u64,
}

impl<'a> Progress<'a> {
    pub fn new(observer: &'a dyn Observer, activity: &'static str, total: u64) -> Self {
        Self { observer, activity, done: 0.into(), total }
    }

    /// Announces work whose amount is not known, so that the activity before it does not stay on show at 100%.
    pub fn begin_unmeasured(observer: &dyn Observer, activity: &'static str) {
        observer.progress(activity, 0, 1);
    }

    pub fn advance(&self, units: u64) {
        self.observer.progress(self.activity, self.done.fetch_add(units, Relaxed) + units, self.total);
    }

    /// A piece of the work, worth `units`.
    pub fn portion(&self, units: u64) -> Portion<'_> {
        self.advance(0);
        Portion { progress: self, units, left: units.into() }
    }
}

/// A portion counts as done when it is dropped, however far it got.
pub struct Portion<'a> {
    progress: &'a Progress<'a>,
    units: u64,
    left: AtomicU64,
}

impl Portion<'_> {
    /// A process may be read twice, so the last unit waits for the drop.
    pub fn advance(&self, fraction: f64) {
        let units = (self.units as f64 * fraction) as u64;
        let take = |left: u64| left.checked_sub(units).filter(|left| *left > 0);
        if self.left.fetch_update(Relaxed, Relaxed, take).is_ok() {
            self.progress.advance(units);
        }
    }
}

impl Drop for Portion<'_> {
    fn drop(&mut self) {
        self.progress.advance(*self.left.get_mut());
    }
}
