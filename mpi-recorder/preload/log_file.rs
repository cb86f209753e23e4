//! The file of the log.

use alloc::ffi::CString;
use alloc::format;
use alloc::string::String;
use core::ffi::{CStr, c_int};

use mpi_log::{EXTENSION, Ending, Header, preamble};

use crate::system::{Errno, O_CLOEXEC, close, open, write};

const O_WRONLY: c_int = 0o1;
const O_CREAT: c_int = 0o100;
const O_EXCL: c_int = 0o200;
const SEEK_CUR: c_int = 1;
const RLIMIT_FSIZE: c_int = 1;
const EINTR: c_int = 4;
const EIO: c_int = 5;
const EBADF: c_int = 9;
const EEXIST: c_int = 17;
const EFBIG: c_int = 27;
/// The umask decides who else may read it, as for any output of the program.
const MODE: c_int = 0o666;

unsafe extern "C" {
    safe fn lseek(file: c_int, offset: i64, whence: c_int) -> i64;
    safe fn getrlimit(resource: c_int, limits: &mut [u64; 2]) -> c_int;
    fn pwrite(file: c_int, bytes: *const u8, count: usize, offset: i64) -> isize;
}

/// The errors are values of `errno`.
pub struct LogFile {
    pub path: String,
    descriptor: c_int,
    length: u64,
}

impl LogFile {
    /// Never replaces a file. Pids repeat between runs and between containers, so a taken name gets a number.
    pub fn create(folder: &CStr, header: &Header) -> Result<Self, c_int> {
        let (host, pid) = (header.host.replace('/', "_"), header.pid);
        for attempt in 1_u32.. {
            let number = if attempt == 1 { String::new() } else { format!("_{attempt}") };
            let name = format!("/{host}_{pid}{number}.{EXTENSION}");
            let path = CString::new([folder.to_bytes(), name.as_bytes()].concat()).map_err(|_| EIO)?;
            // SAFETY: The path is a C string.
            let descriptor = unsafe { open(path.as_ptr(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, MODE) };
            match Errno::of_this_thread().get() {
                _ if descriptor >= 0 => {
                    return Ok(Self { path: path.to_string_lossy().into(), descriptor, length: 0 });
                }
                EEXIST | EINTR => {}
                error => return Err(error),
            }
        }
        Err(EEXIST)
    }

    pub fn append(&mut self, mut bytes: &[u8]) -> Result<(), c_int> {
        while !bytes.is_empty() {
            if !self.is_still_ours() {
                return Err(EBADF);
            }
            // A write that starts at the limit of `ulimit -f` would kill the program with SIGXFSZ.
            let mut limits = [u64::MAX; 2];
            getrlimit(RLIMIT_FSIZE, &mut limits);
            if self.length >= limits[0] {
                return Err(EFBIG);
            }
            // SAFETY: The pointer and the length are those of one slice.
            let written = unsafe { write(self.descriptor, bytes.as_ptr(), bytes.len()) };
            match (written, Errno::of_this_thread().get()) {
                (1.., _) => {
                    self.length += written as u64;
                    bytes = &bytes[written as usize..];
                }
                (0, _) => return Err(EIO),
                (_, EINTR) => {}
                (_, error) => return Err(error),
            }
        }
        Ok(())
    }

    /// If even this fails, the log reads as that of a killed process.
    pub fn mark(&self, ending: Ending) {
        let bytes = preamble(ending, self.length);
        if self.length >= bytes.len() as u64 && self.is_still_ours() {
            // SAFETY: The pointer and the length are those of one array.
            unsafe { pwrite(self.descriptor, bytes.as_ptr(), bytes.len(), 0) };
        }
    }

    /// Some programs close every descriptor, and the number may then be one of their own files.
    fn is_still_ours(&self) -> bool {
        lseek(self.descriptor, 0, SEEK_CUR) == self.length as i64
    }
}

impl Drop for LogFile {
    fn drop(&mut self) {
        if self.is_still_ours() {
            close(self.descriptor);
        }
    }
}
