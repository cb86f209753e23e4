//! Collects the records of all threads, and writes them out.

use alloc::vec::Vec;
use core::ffi::c_void;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicI32};

use mpi_log::{Call, Encoder, Ending, Event, Header};

use crate::lock::Lock;
use crate::log_file::LogFile;
use crate::memory;
use crate::system::{self, error_text, getpid, usleep, warn};

/// A thread of the recorder's writes this often, so a rank that hangs and is killed loses only this much.
const WRITE_EVERY_MICROSECONDS: u32 = 100_000;
/// A program that fills this much between two writes does the writing itself, which bounds the memory.
const MOST_PENDING_BYTES: usize = 500 << 10;
/// After a longer pause the program was working and not polling, so a new run of polls starts.
const LONGEST_PAUSE_NANOSECONDS: u64 = 1_000_000;
/// A run is written when it is this old, so that a rank that is killed while it polls shows it.
const LONGEST_RUN_NANOSECONDS: u64 = 1_000_000_000;
/// `exit` may come from a signal handler that interrupted the holder of a lock, so it waits only this long.
const WAIT_AT_EXIT_MICROSECONDS: u64 = 1_000_000;

static IS_RECORDING: AtomicBool = AtomicBool::new(false);
static RECORDED_PID: AtomicI32 = AtomicI32::new(0);
static PENDING: Lock<Option<Pending>> = Lock::new(None);
/// Whoever needs both locks takes this one first. A slow disk then holds up no call.
static OUTPUT: Lock<Option<Output>> = Lock::new(None);

struct Pending {
    encoder: Encoder,
    /// At most one for each thread.
    runs: Vec<RunOfPolls>,
}

struct RunOfPolls {
    call: Call<'static>,
    count: u64,
    time_inside: u64,
}

struct Output {
    file: LogFile,
    bytes: Vec<u8>,
}

impl Pending {
    #[inline]
    fn end_runs(&mut self, is_over: impl Fn(&Call<'_>) -> bool) {
        while let Some(index) = self.runs.iter().position(|run| is_over(&run.call)) {
            let RunOfPolls { call, count, time_inside } = self.runs.swap_remove(index);
            self.encoder.call(&Call { events: &[Event::FailedPolls { count, time_inside }], ..call });
        }
    }
}

#[inline]
pub fn is_recording() -> bool {
    IS_RECORDING.load(Acquire)
}

pub fn open(file: LogFile, header: &Header) {
    unsafe extern "C" {
        // `pthread_atfork` is not in the shared libc, and this is what it calls.
        safe fn __register_atfork(before: usize, parent: usize, child: extern "C" fn(), module: usize)
        -> i32;
    }
    extern "C" fn in_forked_child() {
        IS_RECORDING.store(false, Release);
    }
    extern "C" fn write_regularly(_: *mut c_void) -> *mut c_void {
        while is_recording() {
            usleep(WRITE_EVERY_MICROSECONDS);
            write(None);
        }
        core::ptr::null_mut()
    }
    PENDING.with(|pending| *pending = Some(Pending { encoder: Encoder::new(header), runs: Vec::new() }));
    OUTPUT.with(|output| *output = Some(Output { file, bytes: Vec::new() }));
    RECORDED_PID.store(getpid(), Relaxed);
    IS_RECORDING.store(true, Release);
    __register_atfork(0, 0, in_forked_child, 0);
    write(None);
    system::spawn(write_regularly);
}

pub fn define(encode: impl FnOnce(&mut Encoder)) {
    PENDING.with(|pending| pending.as_mut().map(|pending| encode(&mut pending.encoder)));
}

#[inline]
pub fn call(call: &Call<'_>) {
    add(|pending| {
        pending.end_runs(|run| run.thread == call.thread);
        pending.encoder.call(call);
    });
}

#[inline]
pub fn failed_poll(call: Call<'static>) {
    add(|pending| {
        let is_paused = |run: &Call<'_>| call.start.saturating_sub(run.end) > LONGEST_PAUSE_NANOSECONDS;
        pending.end_runs(|run| run.thread == call.thread && is_paused(run));
        let time_inside = call.end - call.start;
        match pending.runs.iter_mut().find(|run| run.call.thread == call.thread) {
            Some(run) => {
                run.call.end = call.end;
                run.count += 1;
                run.time_inside += time_inside;
            }
            None => pending.runs.push(RunOfPolls { call, count: 1, time_inside }),
        }
    });
}

#[inline]
fn add(change: impl FnOnce(&mut Pending)) {
    let is_full = PENDING.with(|pending| {
        pending.as_mut().is_some_and(|pending| {
            change(pending);
            pending.encoder.pending_bytes() > MOST_PENDING_BYTES
        })
    });
    if !memory::has_room_for(0) {
        stop_at_memory_limit();
    } else if is_full {
        write(None);
    }
}

#[cold]
pub fn stop_at_memory_limit() {
    write(Some(Ending::MemoryLimit));
}

pub fn finalized() {
    write(Some(Ending::Finalized));
}

/// The log stays open, since a library's destructor may yet call `MPI_Finalize`.
pub extern "C" fn exiting() {
    if is_recording()
        && getpid() == RECORDED_PID.load(Relaxed)
        && OUTPUT.wait_until_free(WAIT_AT_EXIT_MICROSECONDS)
        && PENDING.wait_until_free(WAIT_AT_EXIT_MICROSECONDS)
    {
        write(Some(Ending::Exited));
    }
}

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = exiting;

/// Writes what is pending. Any ending but `Exited` stops the recording, and so does a failure.
#[cold]
fn write(mut ending: Option<Ending>) {
    OUTPUT.with(|output| {
        let Some(Output { file, bytes }) = output else { return };
        let now = system::now();
        PENDING.with(|pending| {
            let Some(pending) = pending else { return };
            pending
                .end_runs(|run| ending.is_some() || now.saturating_sub(run.start) > LONGEST_RUN_NANOSECONDS);
            pending.encoder.take(bytes);
        });
        if ending == Some(Ending::MemoryLimit) {
            let cause = "the open requests and communicators need more than the recorder's 16 MiB";
            warn(format_args!("{}: {cause}. The program goes on unrecorded.", file.path));
        }
        if let Err(error) = file.append(bytes) {
            warn(format_args!(
                "cannot write {}: {}. The program goes on unrecorded.",
                file.path,
                error_text(error)
            ));
            ending = Some(Ending::WriteFailed);
        }
        let Some(ending) = ending else { return };
        file.mark(ending);
        if ending != Ending::Exited {
            IS_RECORDING.store(false, Release);
            PENDING.with(|pending| *pending = None);
            *output = None;
        }
    });
}
