//! Where an archive is, and a handle on it that belongs to one thread.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{NonNull, null_mut};
use std::sync::Once;

use otf2_sys::*;

use crate::callbacks;
use crate::chunk::SMALLEST_CHUNK;
use crate::definitions::Scalar;

/// The files `NAME.otf2` and `NAME.def`, and the folder `NAME` with the files of the locations.
#[derive(Clone, Copy, Debug)]
pub struct Archive<'a> {
    pub folder: &'a Path,
    pub name: &'a str,
}

/// A failure of libotf2, or a text that C cannot hold.
#[derive(Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn holds_nul(_: impl std::error::Error) -> Error {
    Error("a name or a path holds a NUL".into())
}

thread_local! {
    /// The first message since the last check names the cause. Later messages only pass the failure up.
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

pub(crate) struct Handle {
    handle: NonNull<OTF2_Archive>,
    /// A failure sets this, after which closing would free the library's file buffer a second time.
    is_poisoned: Cell<bool>,
}

impl Handle {
    /// Opens a handle for `work`, and then closes it unless the library has failed. There is no other way to get a
    /// handle.
    pub fn with<T, E: From<Error>>(
        archive: Archive<'_>,
        collectives: &'static OTF2_CollectiveCallbacks,
        definition_chunk: u64,
        work: impl FnOnce(&Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let handle = Self::open(archive, definition_chunk)?;
        let outcome = handle.connect(collectives).map_err(E::from).and_then(|()| work(&handle));
        // The first error names the cause.
        let closed = handle.close();
        outcome.and_then(|value| Ok(closed.map(|()| value)?))
    }

    fn open(archive: Archive<'_>, definition_chunk: u64) -> Result<Self> {
        static HANDLER: Once = Once::new();
        // SAFETY: this happens once, before any other call into the library.
        HANDLER.call_once(|| unsafe { otf2_sys_on_message(Some(on_message)) });
        MESSAGE.take();
        let folder = CString::new(archive.folder.as_os_str().as_bytes()).map_err(holds_nul)?;
        let name = CString::new(archive.name).map_err(holds_nul)?;
        // SAFETY: the library copies the strings.
        let handle = unsafe {
            OTF2_Archive_Open(
                folder.as_ptr(),
                name.as_ptr(),
                OTF2_FILEMODE_WRITE as u8,
                SMALLEST_CHUNK,
                definition_chunk,
                OTF2_SUBSTRATE_POSIX as u8,
                OTF2_COMPRESSION_NONE as u8,
            )
        };
        let handle = NonNull::new(handle).ok_or_else(|| failure(OTF2_ERROR_INVALID))?;
        Ok(Self { handle, is_poisoned: Cell::new(false) })
    }

    fn connect(&self, collectives: &'static OTF2_CollectiveCallbacks) -> Result<()> {
        let handle = self.handle();
        // SAFETY: the handle is open, and the callback tables are static and need no data.
        unsafe {
            self.check(OTF2_Archive_SetFlushCallbacks(handle, &callbacks::FLUSH, null_mut()))?;
            self.check(OTF2_Archive_SetMemoryCallbacks(handle, &callbacks::MEMORY, null_mut()))?;
            self.check(OTF2_Archive_SetCollectiveCallbacks(
                handle,
                collectives,
                null_mut(),
                null_mut(),
                null_mut(),
            ))?;
            self.check(OTF2_Archive_OpenEvtFiles(handle))?;
            self.check(OTF2_Archive_OpenDefFiles(handle))
        }
    }

    fn close(self) -> Result<()> {
        self.ensure_sound()?;
        let handle = self.handle();
        // SAFETY: the handle is open and sound, no writer borrows it, and it is not used again.
        unsafe {
            self.check(OTF2_Archive_CloseEvtFiles(handle))?;
            self.check(OTF2_Archive_CloseDefFiles(handle))?;
            self.check_closing(OTF2_Archive_Close(handle))
        }
    }

    /// The handle is open for as long as `self` exists.
    pub fn handle(&self) -> *mut OTF2_Archive {
        self.handle.as_ptr()
    }

    /// Fails if the library has failed before, since a closure may have swallowed that error.
    #[inline(always)]
    pub fn ensure_sound(&self) -> Result<()> {
        if self.is_poisoned.get() { Err(Error("libotf2 has failed on this archive".into())) } else { Ok(()) }
    }

    #[inline(always)]
    pub fn check(&self, code: OTF2_ErrorCode) -> Result<()> {
        if code == OTF2_SUCCESS {
            return Ok(());
        }
        self.is_poisoned.set(true);
        Err(failure(code))
    }

    /// If the last write of a file fails, the library sends a message but returns success.
    pub fn check_closing(&self, code: OTF2_ErrorCode) -> Result<()> {
        self.check(if MESSAGE.with_borrow(Option::is_some) { OTF2_ERROR_INVALID } else { code })
    }

    pub fn present<T>(&self, pointer: *mut T) -> Result<*mut T> {
        self.check(if pointer.is_null() { OTF2_ERROR_INVALID } else { OTF2_SUCCESS })?;
        Ok(pointer)
    }
}

#[cold]
fn failure(code: OTF2_ErrorCode) -> Error {
    Error(MESSAGE.take().unwrap_or_else(|| format!("libotf2 failed with code {code}")))
}

#[inline(always)]
pub(crate) fn raw(value: Scalar) -> OTF2_AttributeValue {
    match value {
        Scalar::Unsigned(uint64) => OTF2_AttributeValue { uint64 },
        Scalar::Signed(int64) => OTF2_AttributeValue { int64 },
        Scalar::Real(float64) => OTF2_AttributeValue { float64 },
        Scalar::Text(id) => OTF2_AttributeValue { stringRef: id.0 },
    }
}
