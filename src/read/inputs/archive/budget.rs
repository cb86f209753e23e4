//! The limit on what an archive may unpack to.
//!
//! Real captures shrink up to 20 times. The limit grows with the packed bytes read so far, so a bomb is refused
//! early, however large its file is.

use std::cell::Cell;

use anyhow::{Result, bail};

use crate::support::stop::Stop;

const FREE_MIB: u64 = 256;
const LARGEST_RATIO: u64 = 250;

pub struct Allowance {
    stop: Stop,
    archive_bytes: Cell<u64>,
    read: Cell<u64>,
    decoded: Cell<u64>,
    /// Differs from `decoded` by the members that are passed over, and by the holes of sparse ones.
    written: Cell<u64>,
    is_exceeded: Cell<bool>,
}

impl Allowance {
    pub fn new(stop: &Stop) -> Self {
        Self {
            stop: stop.clone(),
            archive_bytes: Cell::default(),
            read: Cell::default(),
            decoded: Cell::default(),
            written: Cell::default(),
            is_exceeded: Cell::default(),
        }
    }

    pub fn add_file(&self, bytes: u64) {
        self.archive_bytes.update(|sum| sum.saturating_add(bytes));
    }

    /// The members of a zip can share their data, so reading it again earns nothing.
    pub fn count_read(&self, bytes: u64) {
        self.read.update(|read| (read + bytes).min(self.archive_bytes.get()));
    }

    pub fn count_decoded(&self, bytes: u64) {
        self.decoded.update(|decoded| decoded + bytes);
        self.compare(self.decoded.get(), self.read.get());
    }

    pub fn count_written(&self, bytes: u64) {
        self.written.update(|written| written + bytes);
        self.compare(self.written.get(), self.read.get());
    }

    /// Refuses a member by the size that it declares.
    pub fn check_declared(&self, bytes: u64) -> Result<()> {
        self.compare(self.written.get().saturating_add(bytes), self.archive_bytes.get());
        self.check()
    }

    fn compare(&self, unpacked: u64, packed: u64) {
        if unpacked > packed.saturating_mul(LARGEST_RATIO).saturating_add(FREE_MIB << 20) {
            self.is_exceeded.set(true);
        }
    }

    pub fn allows_more(&self) -> bool {
        !self.is_exceeded.get() && !self.stop.requested()
    }

    pub fn check(&self) -> Result<()> {
        self.stop.check()?;
        if self.is_exceeded.get() {
            bail!(
                "it unpacks to more than the limit of {FREE_MIB} MiB plus {LARGEST_RATIO} times its packed size\n\
                 If you trust it, unpack it yourself and name the databases."
            );
        }
        Ok(())
    }
}
