//! What each thread keeps for itself. Stable Rust has no thread-local variables without the standard library.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::{RefCell, RefMut};
use core::ffi::{c_int, c_void};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{AcqRel, Acquire};

use mpi_log::Event;

use crate::sites::SiteCache;
use crate::system::thread_id;

const NO_KEY: u32 = u32::MAX;

static KEY: AtomicU32 = AtomicU32::new(NO_KEY);

unsafe extern "C" {
    safe fn pthread_key_create(key: &mut u32, destroy: unsafe extern "C" fn(*mut RefCell<Thread>)) -> c_int;
    fn pthread_getspecific(key: u32) -> *const c_void;
    fn pthread_setspecific(key: u32, value: *const c_void) -> c_int;
}

/// Room that one call needs, kept so that the next allocates nothing.
#[derive(Default)]
pub struct Scratch {
    pub events: Vec<Event>,
    /// The requests as they were before a wait or a test replaced them.
    pub handles: Vec<usize>,
    /// Stands in for `MPI_STATUS_IGNORE`.
    pub statuses: Vec<u64>,
}

pub struct Thread {
    pub id: u32,
    pub sites: SiteCache,
    pub scratch: Scratch,
}

impl Thread {
    /// Returns `None` while this thread is in a recorded call already. MPI's functions call each other, and
    /// only the outermost call is the program's.
    #[inline]
    pub fn enter() -> Option<RefMut<'static, Self>> {
        let key = KEY.load(Acquire);
        let existing = if key == NO_KEY {
            None
        } else {
            // SAFETY: The value is null or this thread's box, which lives until the thread ends.
            unsafe { pthread_getspecific(key).cast::<RefCell<Self>>().as_ref() }
        };
        existing.or_else(Self::create)?.try_borrow_mut().ok()
    }

    #[cold]
    fn create() -> Option<&'static RefCell<Self>> {
        unsafe extern "C" fn destroy(thread: *mut RefCell<Thread>) {
            // SAFETY: It is the box that is leaked below, and its thread is ending.
            drop(unsafe { Box::from_raw(thread) });
        }
        let mut key = KEY.load(Acquire);
        if key == NO_KEY {
            (pthread_key_create(&mut key, destroy) == 0).then_some(())?;
            key = KEY.compare_exchange(NO_KEY, key, AcqRel, Acquire).err().unwrap_or(key);
        }
        let thread = Self { id: thread_id(), sites: SiteCache::default(), scratch: Scratch::default() };
        let thread = &*Box::leak(Box::new(RefCell::new(thread)));
        // SAFETY: The key exists, and its values are such boxes.
        (unsafe { pthread_setspecific(key, core::ptr::from_ref(thread).cast()) } == 0).then_some(thread)
    }
}
