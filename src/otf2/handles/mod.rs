//! The safe owners of libotf2's handles.
//!
//! An archive handle belongs to one thread. Workers each open their own on the same archive, as the ranks
//! of an MPI program would, so no lock is needed and none is held while a location is flushed.
#![allow(unsafe_code)]

mod callbacks;
mod definition_writer;
mod event_writer;

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{NonNull, null_mut};
use std::sync::Once;

use anyhow::{Result, anyhow};
use otf2_sys::*;

use super::record::Scalar;
use crate::output::STAGED_NAME;
pub use event_writer::{EventWriter, Rma};

/// The library's smallest, because a reader holds a chunk for every location.
pub const SMALLEST_CHUNK: u64 = 256 << 10;
pub const LARGEST_CHUNK: u64 = 16 << 20;

thread_local! {
    /// The first message since the last check, which names the cause; later ones only pass it up.
    static MESSAGE: RefCell<Option<String>> = const { RefCell::new(None) };
}

unsafe extern "C" fn on_message(code: OTF2_ErrorCode, message: *const c_char) {
    if code > OTF2_SUCCESS {
        // SAFETY: both are C strings that outlive this call.
        let [cause, message] = unsafe {
            [OTF2_Error_GetDescription(code), message].map(|text| CStr::from_ptr(text).to_string_lossy())
        };
        MESSAGE.with_borrow_mut(|first| {
            _ = first.get_or_insert_with(|| format!("{cause} (libotf2: {message})"))
        });
    }
}

/// The tasks that open an archive together. The first creates its folders and writes its anchor.
pub trait Collective {
    fn index(&self) -> usize;
    fn size(&self) -> usize;
    /// Overwrites `bytes` with the first task's.
    fn broadcast(&self, bytes: &mut [u8]);
}

/// Adds locations to an archive that is open already, and so has nobody to wait for.
struct Latecomer;

impl Collective for Latecomer {
    fn index(&self) -> usize {
        1
    }

    fn size(&self) -> usize {
        2
    }

    /// Says that creating the folders succeeded.
    fn broadcast(&self, bytes: &mut [u8]) {
        bytes.fill(0);
    }
}

pub struct Archive<'a> {
    handle: NonNull<OTF2_Archive>,
    /// Boxed to give the library a thin pointer that stays put.
    #[allow(clippy::redundant_allocation)]
    tasks: Box<&'a dyn Collective>,
    /// Unset after a failure, when closing would free the library's file buffer a second time.
    close_on_drop: Cell<bool>,
}

impl<'a> Archive<'a> {
    /// Touches nothing until [`Archive::connect`].
    pub fn new(folder: &Path, tasks: &'a dyn Collective) -> Result<Self> {
        Self::with_chunk(folder, tasks, u64::MAX)
    }

    /// A handle for one worker, on an archive that has been connected to.
    pub fn join(folder: &Path, definition_chunk: u64) -> Result<Archive<'static>> {
        let archive = Archive::with_chunk(folder, &Latecomer, definition_chunk)?;
        archive.connect()?;
        Ok(archive)
    }

    fn with_chunk(folder: &Path, tasks: &'a dyn Collective, definition_chunk: u64) -> Result<Self> {
        static HANDLER: Once = Once::new();
        // SAFETY: this happens once, before any other call into the library.
        HANDLER.call_once(|| unsafe { otf2_sys_on_message(Some(on_message)) });
        MESSAGE.take();
        let (folder, name) = (CString::new(folder.as_os_str().as_bytes())?, CString::new(STAGED_NAME)?);
        let (mode, substrate, compression) =
            (OTF2_FILEMODE_WRITE as u8, OTF2_SUBSTRATE_POSIX as u8, OTF2_COMPRESSION_NONE as u8);
        // SAFETY: the library copies the strings, and the callback tables are static.
        unsafe {
            let handle = OTF2_Archive_Open(
                folder.as_ptr(),
                name.as_ptr(),
                mode,
                SMALLEST_CHUNK,
                definition_chunk,
                substrate,
                compression,
            );
            let handle = NonNull::new(handle).ok_or_else(|| failure(OTF2_ERROR_INVALID))?;
            // Closing the first task's handle writes the anchor, which must not follow a failure.
            let archive =
                Self { handle, tasks: Box::new(tasks), close_on_drop: Cell::new(tasks.index() != 0) };
            archive.check(OTF2_Archive_SetFlushCallbacks(handle.as_ptr(), &callbacks::FLUSH, null_mut()))?;
            archive.check(OTF2_Archive_SetMemoryCallbacks(
                handle.as_ptr(),
                &callbacks::MEMORY,
                null_mut(),
            ))?;
            Ok(archive)
        }
    }

    /// Creates the archive's folders. All tasks must call this, and it fails on all or none.
    pub fn connect(&self) -> Result<()> {
        let (handle, tasks) = (self.handle.as_ptr(), (&raw const *self.tasks).cast_mut().cast());
        // SAFETY: the handle is open, and `tasks` lives as long as it.
        unsafe {
            self.check(OTF2_Archive_SetCollectiveCallbacks(
                handle,
                &callbacks::COLLECTIVE,
                tasks,
                null_mut(),
                null_mut(),
            ))?;
            self.check(OTF2_Archive_OpenEvtFiles(handle))?;
            self.check(OTF2_Archive_OpenDefFiles(handle))
        }
    }

    /// All tasks must call this.
    pub fn set_definition_chunk(&self, bytes: u64) -> Result<()> {
        // SAFETY: the handle is open.
        self.check(unsafe { OTF2_Archive_SetDefChunkSize(self.handle.as_ptr(), bytes) })
    }

    /// On the first task this writes the anchor file, so it comes after all else.
    pub fn close(self) -> Result<()> {
        let handle = self.handle.as_ptr();
        self.close_on_drop.set(false);
        // SAFETY: the handle is open, no writer borrows it, and it is not used again.
        unsafe {
            self.check(OTF2_Archive_CloseEvtFiles(handle))?;
            self.check(OTF2_Archive_CloseDefFiles(handle))?;
            self.check_closing(OTF2_Archive_Close(handle))
        }
    }

    #[inline(always)]
    fn check(&self, code: OTF2_ErrorCode) -> Result<()> {
        if code == OTF2_SUCCESS {
            return Ok(());
        }
        self.close_on_drop.set(false);
        Err(failure(code))
    }

    /// If the last write of a file fails, the library sends a message but returns success.
    fn check_closing(&self, code: OTF2_ErrorCode) -> Result<()> {
        self.check(if MESSAGE.with_borrow(Option::is_some) { OTF2_ERROR_INVALID } else { code })
    }

    fn present<T>(&self, pointer: *mut T) -> Result<*mut T> {
        self.check(if pointer.is_null() { OTF2_ERROR_INVALID } else { OTF2_SUCCESS }).map(|()| pointer)
    }
}

/// Only reached on the way out of another error, so there is no result worth reporting.
impl Drop for Archive<'_> {
    fn drop(&mut self) {
        if self.close_on_drop.get() {
            // SAFETY: the handle is open and in a sound state, and no writer borrows it.
            unsafe { OTF2_Archive_Close(self.handle.as_ptr()) };
        }
    }
}

#[cold]
fn failure(code: OTF2_ErrorCode) -> anyhow::Error {
    anyhow!(MESSAGE.take().unwrap_or_else(|| format!("libotf2 failed with code {code}")))
}

#[inline(always)]
fn raw(value: Scalar) -> OTF2_AttributeValue {
    match value {
        Scalar::Unsigned(uint64) => OTF2_AttributeValue { uint64 },
        Scalar::Signed(int64) => OTF2_AttributeValue { int64 },
        Scalar::Real(float64) => OTF2_AttributeValue { float64 },
        Scalar::Text(id) => OTF2_AttributeValue { stringRef: id },
    }
}
