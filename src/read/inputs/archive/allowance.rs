//! The allowance of an archive, which limits how many bytes may be unpacked from it.
//!
//! Real captures shrink up to 30 times. The limit grows with the packed bytes read so far, so a bomb is refused
//! early, however large its file is. An archive that was only met in a folder may be a data set of any size, so
//! it is given up unless a capture shows near its start.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, bail};

use super::member::BY_HAND;
use crate::support::stop::Stop;
use crate::support::text::counted;

const SHARED_MIB: u64 = 256;
const LARGEST_RATIO: u64 = 250;
const MOST_MEMBERS: u64 = 1_000_000;
const MIB_SEARCHED: u64 = 16;
const MEMBERS_SEARCHED: u64 = 1_000;

/// The bytes that all archives of a conversion together may unpack to beyond their ratio.
pub struct SharedAllowance(AtomicU64);

impl Default for SharedAllowance {
    fn default() -> Self {
        Self(AtomicU64::new(SHARED_MIB << 20))
    }
}

#[derive(Clone, Copy)]
enum Limit {
    Size,
    Members,
    Search,
}

pub struct Allowance<'a> {
    shared: &'a SharedAllowance,
    stop: &'a Stop,
    taken_from_shared: Cell<u64>,
    file_bytes: Cell<u64>,
    read: Cell<u64>,
    decoded: Cell<u64>,
    /// This differs from `decoded` by the members that are passed over, and by the holes of sparse ones.
    written: Cell<u64>,
    members: Cell<u64>,
    is_searching: Cell<bool>,
    reached: Cell<Option<Limit>>,
}

impl<'a> Allowance<'a> {
    /// With `is_searching`, only the start is read until [`Self::end_search`] is called.
    pub fn new(shared: &'a SharedAllowance, stop: &'a Stop, is_searching: bool) -> Self {
        Self {
            shared,
            stop,
            taken_from_shared: Cell::default(),
            file_bytes: Cell::default(),
            read: Cell::default(),
            decoded: Cell::default(),
            written: Cell::default(),
            members: Cell::default(),
            is_searching: Cell::new(is_searching),
            reached: Cell::default(),
        }
    }

    pub fn end_search(&self) {
        self.is_searching.set(false);
    }

    pub fn add_file(&self, bytes: u64) {
        self.file_bytes.update(|sum| sum.saturating_add(bytes));
    }

    /// The members of a zip can share their data, so reading it again earns nothing.
    pub fn count_read(&self, bytes: u64) {
        self.read.update(|read| (read + bytes).min(self.file_bytes.get()));
        self.limit_search(self.read.get() > MIB_SEARCHED << 20);
    }

    pub fn count_decoded(&self, bytes: u64) {
        self.decoded.update(|decoded| decoded + bytes);
        self.limit_search(self.decoded.get() > MIB_SEARCHED << 20);
        self.limit_size(self.decoded.get(), self.read.get());
    }

    pub fn count_written(&self, bytes: u64) {
        self.written.update(|written| written + bytes);
        self.limit_size(self.written.get(), self.read.get());
    }

    pub fn count_member(&self) -> Result<()> {
        self.members.update(|members| members + 1);
        self.limit_search(self.members.get() > MEMBERS_SEARCHED);
        if self.members.get() > MOST_MEMBERS {
            self.reached.set(Some(Limit::Members));
        }
        self.check()
    }

    /// Refuses a member by the size that it declares.
    pub fn check_declared(&self, bytes: u64) -> Result<()> {
        self.limit_size(self.written.get().saturating_add(bytes), self.file_bytes.get());
        self.check()
    }

    fn limit_search(&self, is_far: bool) {
        if is_far && self.is_searching.get() {
            self.reached.set(Some(Limit::Search));
        }
    }

    fn limit_size(&self, unpacked: u64, packed: u64) {
        let allowed = packed.saturating_mul(LARGEST_RATIO).saturating_add(self.taken_from_shared.get());
        let Some(excess @ 1..) = unpacked.checked_sub(allowed) else { return };
        match self.shared.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(excess)) {
            Ok(_) => self.taken_from_shared.update(|taken| taken + excess),
            Err(_) => self.reached.set(Some(Limit::Size)),
        }
    }

    pub fn allows_more(&self) -> bool {
        self.reached.get().is_none() && !self.stop.requested()
    }

    pub fn check(&self) -> Result<()> {
        self.stop.check()?;
        match self.reached.get() {
            None => Ok(()),
            Some(Limit::Size) => bail!(
                "it unpacks to more than the limit of {LARGEST_RATIO} times its packed size, plus {SHARED_MIB} MiB for all \
                 inputs together\nIf you trust it, unpack it yourself and name the captures."
            ),
            Some(Limit::Members) => {
                bail!(
                    "it has more than the limit of {}\n{BY_HAND}",
                    counted(MOST_MEMBERS, "member", "members")
                )
            }
            Some(Limit::Search) => bail!(
                "there is no capture in its first {MIB_SEARCHED} MiB or {}\nTo have all of it searched, name it as an input.",
                counted(MEMBERS_SEARCHED, "member", "members")
            ),
        }
    }
}
