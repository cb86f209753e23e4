//! Adds up the progress of the processes in flight.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::observer::Observer;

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

    pub fn advance(&self, units: u64) {
        self.observer.progress(self.activity, self.done.fetch_add(units, Relaxed) + units, self.total);
    }

    /// A piece of the work, worth `units`.
    pub fn share(&self, units: u64) -> Share<'_> {
        Share { progress: self, units, left: units.into() }
    }
}

/// Counts as done when dropped, however far it got.
pub struct Share<'a> {
    progress: &'a Progress<'a>,
    units: u64,
    left: AtomicU64,
}

impl Share<'_> {
    pub fn advance(&self, fraction: f64) {
        let units = (self.units as f64 * fraction) as u64;
        if self.left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(units)).is_ok() {
            self.progress.advance(units);
        }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.progress.advance(*self.left.get_mut());
    }
}
