//! The preloaded library. It stands in for MPI's functions, calls the real ones, and logs what they did.
//!
//! A call passes through `entry` (the exported symbols), `intercept` (timing, and the rules that hold for every
//! call), one of `messages`, `completion`, `collectives` and `communicators` (what the call means), and `log`.
//!
//! These rules keep the program safe:
//! - The only MPI functions that the recorder calls by itself are local queries.
//! - Neither MPI nor the dynamic loader is called while a lock is held.
//! - What an argument points to is read only after MPI has accepted it, unless the call destroys it.
//!
//! The standard library is left out, since it would tie the library to the builder's version of glibc.

#![cfg(target_arch = "x86_64")]
#![cfg_attr(not(test), no_std)]
// A test build exports nothing, so most of it is never called.
#![cfg_attr(test, allow(dead_code))]

extern crate alloc;

mod collectives;
mod communicators;
mod completion;
mod entry;
mod function;
mod intercept;
mod invocation;
mod large_counts;
mod loader;
mod lock;
mod log;
mod log_file;
mod memory;
mod messages;
mod mpi;
mod requests;
mod sites;
mod start;
mod system;
mod table;
mod thread;
#[path = "../src/variable.rs"]
mod variable;

#[cfg(not(test))]
#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    system::warn(format_args!("the MPI recorder has a fault: {info}"));
    system::abort()
}

// The precompiled `alloc` names these two for unwinding. Nothing here unwinds, so they are never called.
#[cfg(not(test))]
core::arch::global_asm!(
    ".globl rust_eh_personality, _Unwind_Resume",
    ".hidden rust_eh_personality, _Unwind_Resume",
    "rust_eh_personality:",
    "_Unwind_Resume:",
    "ud2",
);
