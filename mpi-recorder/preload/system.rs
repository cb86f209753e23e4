//! What the recorder needs of glibc on x86-64. The build script has no Cargo, so the libc crate is out of reach.

use alloc::format;
use alloc::string::String;
use core::ffi::{CStr, c_char, c_int, c_long, c_void};
use core::fmt::Arguments;

pub const CLOCK_REALTIME: c_int = 0;
/// rocprofv3 stamps its rows with this clock.
const CLOCK_BOOTTIME: c_int = 7;
pub const O_CLOEXEC: c_int = 0o2000000;
const SYS_GETTID: c_long = 186;
const SIG_SETMASK: c_int = 2;
const STANDARD_ERROR: c_int = 2;
/// `uname` fills six texts of this size, and the second is the node name.
const UNAME_FIELD_BYTES: usize = 65;

type SignalSet = [u64; 16];
pub type ThreadFunction = extern "C" fn(*mut c_void) -> *mut c_void;

unsafe extern "C" {
    pub safe fn abort() -> !;
    pub safe fn getpid() -> c_int;
    pub safe fn usleep(microseconds: u32) -> c_int;
    pub safe fn close(file: c_int) -> c_int;
    pub fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    pub fn write(file: c_int, bytes: *const u8, count: usize) -> isize;
    safe fn __errno_location() -> *mut c_int;
    safe fn clock_gettime(clock: c_int, time: &mut [u64; 2]) -> c_int;
    safe fn uname(fields: &mut [[u8; UNAME_FIELD_BYTES]; 6]) -> c_int;
    safe fn strerror(code: c_int) -> *const c_char;
    safe fn pthread_sigmask(how: c_int, new: &SignalSet, old: Option<&mut SignalSet>) -> c_int;
    safe fn sigfillset(set: &mut SignalSet) -> c_int;
    fn pthread_create(
        id: &mut usize,
        options: *const c_void,
        run: ThreadFunction,
        data: *mut c_void,
    ) -> c_int;
    fn pthread_detach(id: usize) -> c_int;
    fn read(file: c_int, bytes: *mut u8, count: usize) -> isize;
    fn getenv(name: *const c_char) -> *const c_char;
    fn syscall(number: c_long, ...) -> c_long;
    static program_invocation_short_name: *const c_char;
}

/// The calling thread's `errno`.
#[derive(Clone, Copy)]
pub struct Errno(*mut c_int);

impl Errno {
    pub fn of_this_thread() -> Self {
        Self(__errno_location())
    }

    pub fn get(self) -> c_int {
        // SAFETY: The place lives as long as its thread, which a raw pointer keeps this from leaving.
        unsafe { *self.0 }
    }

    pub fn set(self, value: c_int) {
        // SAFETY: As in `get`.
        unsafe { *self.0 = value }
    }
}

pub fn error_text(code: c_int) -> String {
    // SAFETY: `strerror` returns a C string for any code.
    unsafe { text(strerror(code)) }
}

/// # Safety
///
/// The pointer is null or a C string.
pub unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: The caller promises it.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into()
}

/// The text in a buffer, up to the first line's end or a zero.
pub fn first_line(buffer: &[u8]) -> String {
    String::from_utf8_lossy(buffer.split(|byte| b"\0\n".contains(byte)).next().unwrap_or_default()).into()
}

pub fn nanoseconds(clock: c_int) -> u64 {
    let mut time = [0; 2];
    clock_gettime(clock, &mut time);
    time[0] * 1_000_000_000 + time[1]
}

pub fn now() -> u64 {
    nanoseconds(CLOCK_BOOTTIME)
}

pub fn thread_id() -> u32 {
    // SAFETY: This system call takes no arguments. glibc has a function for it only since 2.30.
    unsafe { syscall(SYS_GETTID) as u32 }
}

pub fn host_name() -> String {
    let mut fields = [[0; UNAME_FIELD_BYTES]; 6];
    uname(&mut fields);
    first_line(&fields[1])
}

pub fn program_name() -> String {
    // SAFETY: glibc sets it to a C string before any code of the program runs.
    unsafe { text(program_invocation_short_name) }
}

pub fn machine_id() -> String {
    let mut id = [0; 32];
    // SAFETY: The path is a C string, and the buffer's size is given. Reading a file that did not open fails.
    unsafe {
        let file = open(c"/etc/machine-id".as_ptr(), O_CLOEXEC);
        read(file, id.as_mut_ptr(), id.len());
        close(file);
    }
    first_line(&id)
}

pub fn variable(name: &str) -> Option<alloc::ffi::CString> {
    // SAFETY: The name ends in a zero, and the result is null or a C string.
    unsafe { getenv(format!("{name}\0").as_ptr().cast()).as_ref().map(|value| CStr::from_ptr(value).into()) }
}

/// Writes one line at once, so that those of several ranks do not mix.
pub fn warn(message: Arguments<'_>) {
    let line = format!("rocpd2otf2 record: warning: {message}\n");
    // SAFETY: The pointer and the length are those of one string.
    unsafe { write(STANDARD_ERROR, line.as_ptr(), line.len()) };
}

/// Starts a thread that takes none of the program's signals.
pub fn spawn(run: ThreadFunction) {
    let (mut all, mut before, mut id) = ([0; 16], [0; 16], 0);
    sigfillset(&mut all);
    pthread_sigmask(SIG_SETMASK, &all, Some(&mut before));
    // SAFETY: Null stands for the default options, and only a thread that started is detached.
    unsafe {
        if pthread_create(&mut id, core::ptr::null(), run, core::ptr::null_mut()) == 0 {
            pthread_detach(id);
        }
    }
    pthread_sigmask(SIG_SETMASK, &before, None);
}
