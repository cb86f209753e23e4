//! A lock that costs one atomic instruction when it is free, as it nearly always is.

use core::cell::UnsafeCell;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::system::usleep;

/// A running holder is done within this many spins. After them a waiter sleeps, to let the holder run.
const SPINS: u32 = 200;
const SLEEP_MICROSECONDS: u32 = 50;

pub struct Lock<T> {
    is_held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: Only the holder of the lock reaches the value.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self { is_held: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        while self.is_held.swap(true, Acquire) {
            self.wait_until_free(u64::MAX);
        }
        // SAFETY: This thread holds the lock.
        let result = work(unsafe { &mut *self.value.get() });
        self.is_held.store(false, Release);
        result
    }

    /// Returns whether the lock was seen free within about that time.
    #[cold]
    pub fn wait_until_free(&self, microseconds: u64) -> bool {
        (0..u64::from(SPINS) + microseconds / u64::from(SLEEP_MICROSECONDS)).any(|attempt| {
            if attempt < SPINS.into() {
                core::hint::spin_loop();
            } else {
                usleep(SLEEP_MICROSECONDS);
            }
            !self.is_held.load(Relaxed)
        })
    }
}
