//! Standard output, and whether anything that is written there can arrive.
//!
//! Rust hides an unusable standard output: before `main` it opens `/dev/null` in place of a closed descriptor, and it
//! reports success for a write to a descriptor that is only open for reading.

#![allow(unsafe_code)]

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};

static IS_WRITABLE: AtomicBool = AtomicBool::new(true);

/// The C library calls the functions in this section before Rust's runtime starts.
#[used]
#[unsafe(link_section = ".init_array")]
static LOOK_BEFORE_MAIN: extern "C" fn() = look;

extern "C" fn look() {
    // SAFETY: this only reads the descriptor's flags, and fails if it is not open.
    let flags = unsafe { libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFL) };
    IS_WRITABLE.store(flags != -1 && flags & libc::O_ACCMODE != libc::O_RDONLY, Ordering::Relaxed);
}

pub fn is_writable() -> bool {
    IS_WRITABLE.load(Ordering::Relaxed)
}

/// A reader that has seen enough, like `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}
