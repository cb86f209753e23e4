//! Gives SQLite mimalloc, whose allocations are cheap and take no global lock. Opening a capture takes over ten
//! thousand allocations.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use libmimalloc_sys::{mi_collect, mi_free, mi_malloc, mi_realloc, mi_usable_size};
use rusqlite::ffi;

/// This configures SQLite for the whole process, so only the program calls it, and never the library.
/// It must come before any other use of SQLite.
pub fn use_fast_allocator() {
    let methods = ffi::sqlite3_mem_methods {
        xMalloc: Some(allocate),
        xFree: Some(mi_free),
        xRealloc: Some(reallocate),
        xSize: Some(size),
        xRoundup: Some(round_up),
        xInit: Some(start),
        xShutdown: None,
        pAppData: std::ptr::null_mut(),
    };
    // SAFETY: each option gets the argument that it documents, and SQLite copies the methods.
    unsafe {
        // The statistics take a global mutex on every allocation.
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0);
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_MALLOC, &raw const methods);
    }
}

/// The allocator keeps freed memory for a second, in which the next step of a conversion would allocate on top of it.
pub fn release_freed_memory() {
    // SAFETY: it has no preconditions.
    unsafe { mi_collect(true) }
}

extern "C" fn allocate(bytes: c_int) -> *mut c_void {
    // SAFETY: any size may be asked for.
    unsafe { mi_malloc(bytes as usize) }
}

unsafe extern "C" fn reallocate(memory: *mut c_void, bytes: c_int) -> *mut c_void {
    // SAFETY: SQLite passes what these functions gave it.
    unsafe { mi_realloc(memory, bytes as usize) }
}

unsafe extern "C" fn size(memory: *mut c_void) -> c_int {
    // SAFETY: SQLite passes what these functions gave it.
    unsafe { mi_usable_size(memory) }.try_into().unwrap_or(c_int::MAX)
}

extern "C" fn round_up(bytes: c_int) -> c_int {
    bytes.saturating_add(7) & !7
}

extern "C" fn start(_: *mut c_void) -> c_int {
    ffi::SQLITE_OK
}
