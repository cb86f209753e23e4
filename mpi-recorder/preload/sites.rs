//! Finds the place in the program that a call came from.
//!
//! A Fortran call reaches the recorder through MPI's binding, so the first return address says nothing.
//! Unwinding on every call would take microseconds. It is done once, to learn the size of the binding's frame,
//! and later calls read the program's return address straight from the stack.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ffi::c_int;
use core::mem::transmute;

use mpi_log::Site;

use crate::function::Function;
use crate::loader::{Place, symbol_of_module};
use crate::lock::Lock;
use crate::log;

/// How the names of the Fortran and C++ bindings of Open MPI and MPICH start.
const BINDINGS: [&str; 7] =
    ["libmpi_mpifh", "libmpi_usempi", "libmpi_cxx", "libmpifort", "libmpichfort", "libmpicxx", "libmpichcxx"];
/// Programs have tens of busy sites, so few of them share a slot.
const CACHE_SLOTS: usize = 256;
/// No binding is more calls deep than this.
const MOST_FRAMES: usize = 6;
/// A frame's size can vary between calls. Skipping no more than this can then never leave the stack, which
/// always has the thread's or the process's start-up data above it.
const LARGEST_SKIPPED_FRAME_BYTES: usize = 1024;
/// Names of C++ templates can be endless, and this much tells them apart.
const LONGEST_SYMBOL_BYTES: usize = 1024;

/// A return address, and the address of the table's row.
type Key = (usize, usize);

#[derive(Clone, Copy)]
enum Caller {
    Program {
        site: u32,
    },
    /// The next return address lies this many bytes up the stack.
    Binding {
        frame_bytes: usize,
    },
}

struct Known {
    callers: BTreeMap<Key, Caller>,
    sites: u32,
}

static KNOWN: Lock<Known> = Lock::new(Known { callers: BTreeMap::new(), sites: 0 });

pub struct SiteCache([Option<(Key, Caller)>; CACHE_SLOTS]);

impl Default for SiteCache {
    fn default() -> Self {
        Self([None; CACHE_SLOTS])
    }
}

impl SiteCache {
    /// Returns the site's id, and writes its definition if it is new.
    ///
    /// # Safety
    ///
    /// `first_slot` holds the return address of a call that is still running on this thread.
    #[inline]
    pub unsafe fn site(&mut self, function: &'static Function, first_slot: *const usize) -> u32 {
        let mut slot = first_slot;
        for _ in 0..MOST_FRAMES {
            // SAFETY: The slot is on this thread's stack, since only small frames are skipped.
            match self.caller(key(unsafe { slot.read_volatile() }, function)) {
                Some(Caller::Program { site }) => return site,
                Some(Caller::Binding { frame_bytes }) if frame_bytes <= LARGEST_SKIPPED_FRAME_BYTES => {
                    slot = slot.wrapping_byte_add(frame_bytes);
                }
                _ => break,
            }
        }
        // SAFETY: The caller promises it.
        learn(function, first_slot as usize, unsafe { *first_slot })
    }

    #[inline]
    fn caller(&mut self, key: Key) -> Option<Caller> {
        let entry = &mut self.0[mpi_log::hash([key.0 as u64]) as usize % CACHE_SLOTS];
        if entry.is_none_or(|(cached, _)| cached != key) {
            *entry = Some((key, known(key)?));
        }
        entry.map(|(_, caller)| caller)
    }
}

fn key(address: usize, function: &'static Function) -> Key {
    (address, core::ptr::from_ref(function) as usize)
}

fn known(key: Key) -> Option<Caller> {
    KNOWN.with(|known| known.callers.get(&key).copied())
}

#[cold]
fn learn(function: &'static Function, mut slot: usize, mut address: usize) -> u32 {
    let mut outer_frames = None;
    loop {
        let is_binding = match known(key(address, function)) {
            Some(Caller::Program { site }) => return site,
            Some(Caller::Binding { .. }) => true,
            None => Place::of(address)
                .is_some_and(|place| BINDINGS.iter().any(|name| place.file_name().starts_with(name))),
        };
        let outer =
            is_binding.then(|| outer_frames.get_or_insert_with(|| frames_above(slot).into_iter()).next());
        let Some((outer_slot, outer_address)) = outer.flatten() else { return define(function, address) };
        let binding = Caller::Binding { frame_bytes: outer_slot - slot };
        KNOWN.with(|known| known.callers.insert(key(address, function), binding));
        (slot, address) = (outer_slot, outer_address);
    }
}

fn define(function: &'static Function, address: usize) -> u32 {
    let mut site = Site { function: function.name.into(), ..Site::default() };
    if let Some(place) = Place::of(address) {
        (site.module, site.offset) = (place.file_name(), address.wrapping_sub(place.load_address) as u64);
        site.symbol = place.symbol[..place.symbol.floor_char_boundary(LONGEST_SYMBOL_BYTES)].into();
    }
    KNOWN.with(|known| {
        // Another thread may have been quicker.
        if let Some(Caller::Program { site }) = known.callers.get(&key(address, function)) {
            return *site;
        }
        site.id = known.sites;
        known.sites += 1;
        known.callers.insert(key(address, function), Caller::Program { site: site.id });
        log::define(|encoder| encoder.site(&site));
        site.id
    })
}

type Query = extern "C" fn(usize) -> usize;

struct Unwinding {
    address_of: Query,
    stack_of: Query,
    above: usize,
    frames: Vec<(usize, usize)>,
}

/// The slot and the value of the next few return addresses. It is empty if the program has no unwinder loaded.
fn frames_above(slot: usize) -> Vec<(usize, usize)> {
    type Visitor = extern "C" fn(usize, &mut Unwinding) -> c_int;
    /// Returning other than 0 ends the walk.
    extern "C" fn visit(frame: usize, state: &mut Unwinding) -> c_int {
        let slot = (state.stack_of)(frame).wrapping_sub(size_of::<usize>());
        if slot > state.above {
            state.frames.push((slot, (state.address_of)(frame)));
        }
        c_int::from(state.frames.len() == MOST_FRAMES)
    }
    let names = [c"_Unwind_Backtrace", c"_Unwind_GetIP", c"_Unwind_GetCFA"];
    let [Some(walk), Some(address_of), Some(stack_of)] =
        names.map(|name| symbol_of_module(c"libgcc_s.so.1", name))
    else {
        return Vec::new();
    };
    // SAFETY: These are the signatures of the unwinder's interface.
    let (walk, [address_of, stack_of]) = unsafe {
        let walk = transmute::<usize, extern "C" fn(Visitor, &mut Unwinding) -> c_int>(walk);
        (walk, transmute::<[usize; 2], [Query; 2]>([address_of, stack_of]))
    };
    let mut state = Unwinding { address_of, stack_of, above: slot, frames: Vec::new() };
    walk(visit, &mut state);
    state.frames
}
