//! Counts what the recorder allocates, so that it can stop before it holds 16 MiB.

use core::alloc::{GlobalAlloc, Layout};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

/// Recording stops above this. The rest of the 16 MiB is for what the last call still allocates.
const LIMIT_BYTES: usize = 12 << 20;
/// What glibc's `malloc` needs beside each allocation, at most.
const OVERHEAD_BYTES: usize = 24;

static HELD_BYTES: AtomicUsize = AtomicUsize::new(0);

pub fn has_room_for(bytes: usize) -> bool {
    HELD_BYTES.load(Relaxed) + bytes <= LIMIT_BYTES
}

unsafe extern "C" {
    safe fn malloc(bytes: usize) -> *mut u8;
    fn free(pointer: *mut u8);
}

struct CountingAllocator;

#[cfg_attr(not(test), global_allocator)]
static ALLOCATOR: CountingAllocator = CountingAllocator;

// SAFETY: `malloc` aligns to 16 bytes, which no type of the recorder exceeds.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD_BYTES.fetch_add(layout.size() + OVERHEAD_BYTES, Relaxed);
        malloc(layout.size())
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD_BYTES.fetch_sub(layout.size() + OVERHEAD_BYTES, Relaxed);
        // SAFETY: The pointer came from `alloc`.
        unsafe { free(pointer) }
    }
}
