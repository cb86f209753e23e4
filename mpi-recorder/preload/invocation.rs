//! One call on its way to MPI.

use core::ffi::c_int;

use mpi_log::Event;

use crate::function::{Arguments, Form, Function};
use crate::mpi::{Mpi, read};
use crate::system::{Errno, now};
use crate::thread::Scratch;

#[rustfmt::skip]
type Real = extern "C" fn(
    usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
) -> c_int;

/// The call as the program made it, and what came of it.
pub struct Forward {
    pub real: usize,
    pub arguments: Arguments,
    pub errno: Errno,
    /// The program's `errno`, which the recorder's system calls must not change.
    pub errno_value: c_int,
    pub result: c_int,
    pub start: u64,
    pub end: u64,
}

impl Forward {
    #[inline]
    pub fn run(&mut self) {
        // SAFETY: All arguments are words, and the callee ignores those that it does not have.
        let real = unsafe { core::mem::transmute::<usize, Real>(self.real) };
        let [a, b, c, d, e, f, g, h, i, j, k, l, m] = self.arguments;
        self.errno.set(self.errno_value);
        self.result = real(a, b, c, d, e, f, g, h, i, j, k, l, m);
        self.errno_value = self.errno.get();
    }

    #[inline]
    pub fn run_timed(&mut self) {
        self.start = now();
        self.run();
        self.end = now();
    }
}

/// A call that is being recorded.
pub struct Invocation<'a> {
    pub forward: &'a mut Forward,
    pub mpi: &'static Mpi,
    pub function: &'static Function,
    pub has_large_counts: bool,
    pub scratch: &'a mut Scratch,
    /// Whether it is a test or a probe that found nothing.
    pub is_failed_poll: bool,
}

impl Invocation<'_> {
    /// Calls MPI, and returns whether the operation took place. A truncated message is an error, but it was
    /// received, and leaving it out would shift the matching of later ones.
    #[inline]
    pub fn run(&mut self) -> bool {
        self.forward.run_timed();
        let (code, abi) = (self.forward.result, &self.mpi.abi);
        code == 0 || {
            self.emit(Event::Failed { code: code as u32 });
            [abi.error_truncate, abi.error_in_status].contains(&self.mpi.error_class(code))
        }
    }

    #[inline]
    pub fn emit(&mut self, event: Event) {
        self.scratch.events.push(event);
    }

    pub fn arguments(&self) -> Arguments {
        self.forward.arguments
    }

    pub fn is_blocking(&self) -> bool {
        self.function.form == Form::Blocking
    }

    /// The last argument is 0 from the end.
    pub fn argument_from_end(&self, index: usize) -> usize {
        self.forward.arguments[self.function.signature.len() - 1 - index]
    }

    /// Reads a flag that MPI has just set.
    pub fn flag_from_end(&self, index: usize) -> bool {
        // SAFETY: MPI has written to it.
        unsafe { read::<c_int>(self.argument_from_end(index), 0) != 0 }
    }

    pub fn count(&self, argument: usize) -> u64 {
        if self.has_large_counts { argument as i64 } else { (argument as c_int).into() }.max(0) as u64
    }

    pub fn bytes(&self, count: usize, datatype: usize) -> u64 {
        self.mpi.bytes(self.count(count), datatype)
    }

    /// Returns where MPI will put the statuses, which are the last argument. Only they tell a message's source
    /// and size, so the recorder passes its own array if the program wants none.
    pub fn require_statuses(&mut self, count: usize) -> usize {
        let argument = &mut self.forward.arguments[self.function.signature.len() - 1];
        if *argument == self.mpi.abi.status_ignore {
            let words = (count.max(1) * self.mpi.abi.status_bytes).div_ceil(size_of::<u64>());
            if self.scratch.statuses.len() < words {
                self.scratch.statuses.resize(words, 0);
            }
            *argument = self.scratch.statuses.as_mut_ptr() as usize;
        }
        *argument
    }
}
