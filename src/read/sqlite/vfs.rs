//! The file system as SQLite sees it: files that are already open, cannot be written and need no locks.
//!
//! SQLite's default layer would read 4 KiB at a time, open the file once per connection, and need a lock and
//! a `-shm` file to read a write-ahead log.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Arc, LazyLock};
use std::{ptr, slice};

use anyhow::{Result, ensure};
use rusqlite::ffi::{self, sqlite3_file, sqlite3_vfs};
use rusqlite::{Connection, OpenFlags};

use super::files::{DatabaseFiles, OpenFile};
use super::read_ahead::ReadAhead;

const NAME: &CStr = c"rocpd2otf2";

thread_local! {
    /// What `open` hands to SQLite while this thread is in `connect`.
    static CONNECTING_TO: RefCell<Option<Arc<DatabaseFiles>>> = const { RefCell::new(None) };
}

pub fn connect(
    files: &Arc<DatabaseFiles>,
    set_up: impl FnOnce(&mut Connection) -> rusqlite::Result<()>,
) -> Result<Connection> {
    static REGISTERED: LazyLock<bool> = LazyLock::new(register);
    ensure!(*REGISTERED, "SQLite failed to start");

    CONNECTING_TO.set(Some(files.clone()));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection =
        Connection::open_with_flags_and_vfs("/capture", flags, NAME).and_then(|mut connection| {
            // Exclusive mode keeps the log's index in private memory, and the log open from the first read on.
            connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
            set_up(&mut connection)?;
            connection.execute_batch("PRAGMA schema_version")?;
            Ok(connection)
        });
    CONNECTING_TO.set(None);
    Ok(connection?)
}

fn register() -> bool {
    // SAFETY: the new VFS is a leaked copy of the default one, so it and all that it points to stay valid.
    unsafe {
        let default = ffi::sqlite3_vfs_find(ptr::null());
        let Some(&template) = default.as_ref() else { return false };
        let vfs = sqlite3_vfs {
            szOsFile: template.szOsFile.max(size_of::<Handle>() as c_int),
            pNext: ptr::null_mut(),
            zName: NAME.as_ptr(),
            pAppData: default.cast(),
            xOpen: Some(open),
            xDelete: Some(delete),
            xAccess: Some(access),
            xFullPathname: Some(full_pathname),
            ..template
        };
        ffi::sqlite3_vfs_register(Box::leak(Box::new(vfs)), 0) == ffi::SQLITE_OK
    }
}

#[repr(C)]
struct Handle {
    base: sqlite3_file,
    files: Arc<DatabaseFiles>,
    is_wal: bool,
    read_ahead: ReadAhead,
}

impl Handle {
    /// # Safety
    /// `open` must have filled `file`. SQLite uses a file from one thread at a time.
    unsafe fn of<'a>(file: *mut sqlite3_file) -> &'a mut Self {
        // SAFETY: as required of the caller.
        unsafe { &mut *file.cast() }
    }
}

fn chosen(files: &DatabaseFiles, is_wal: bool) -> &OpenFile {
    files.wal.as_ref().filter(|_| is_wal).unwrap_or(&files.main)
}

/// Version 1 has no shared memory and no memory mapping.
static METHODS: ffi::sqlite3_io_methods = ffi::sqlite3_io_methods {
    iVersion: 1,
    xClose: Some(close),
    xRead: Some(read),
    xWrite: Some(write),
    xTruncate: Some(truncate),
    xSync: Some(do_nothing),
    xFileSize: Some(file_size),
    xLock: Some(do_nothing),
    xUnlock: Some(do_nothing),
    xCheckReservedLock: Some(check_reserved_lock),
    xFileControl: Some(file_control),
    xSectorSize: None,
    xDeviceCharacteristics: Some(device_characteristics),
    xShmMap: None,
    xShmLock: None,
    xShmBarrier: None,
    xShmUnmap: None,
    xFetch: None,
    xUnfetch: None,
};

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    // SAFETY: SQLite passes our VFS, room for `szOsFile` bytes, and a valid or null `granted`.
    unsafe {
        // A view may need a temporary file to sort in.
        let default: *mut sqlite3_vfs = (*vfs).pAppData.cast();
        if let (true, Some(open_temporary)) = (name.is_null(), (*default).xOpen) {
            return open_temporary(default, name, file, flags, granted);
        }
        let is_wal = flags & ffi::SQLITE_OPEN_WAL != 0;
        let exists = |files: &Arc<DatabaseFiles>| {
            if is_wal { files.wal.is_some() } else { flags & ffi::SQLITE_OPEN_MAIN_DB != 0 }
        };
        let Some(files) = CONNECTING_TO.with_borrow(Clone::clone).filter(exists) else {
            (*file).pMethods = ptr::null();
            return ffi::SQLITE_CANTOPEN;
        };
        let base = sqlite3_file { pMethods: &METHODS };
        file.cast::<Handle>().write(Handle { base, files, is_wal, read_ahead: ReadAhead::default() });
        if let Some(granted) = granted.as_mut() {
            *granted = ffi::SQLITE_OPEN_READONLY;
        }
    }
    ffi::SQLITE_OK
}

/// SQLite only asks for neighbouring files if a database is not immutable, which here means that it has a log.
unsafe extern "C" fn access(_: *mut sqlite3_vfs, name: *const c_char, _: c_int, exists: *mut c_int) -> c_int {
    // SAFETY: SQLite passes a C string and a valid pointer.
    unsafe { *exists = CStr::from_ptr(name).to_bytes().ends_with(b"-wal").into() };
    ffi::SQLITE_OK
}

unsafe extern "C" fn full_pathname(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    room: c_int,
    out: *mut c_char,
) -> c_int {
    // SAFETY: `name` is a C string, and `out` has `room` bytes.
    unsafe { ffi::sqlite3_snprintf(room, out, c"%s".as_ptr(), name) };
    ffi::SQLITE_OK
}

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    // SAFETY: SQLite closes each file that `open` filled once.
    unsafe { file.cast::<Handle>().drop_in_place() };
    ffi::SQLITE_OK
}

unsafe extern "C" fn read(file: *mut sqlite3_file, target: *mut c_void, count: c_int, offset: i64) -> c_int {
    // SAFETY: the file is ours, and `target` has room for `count` bytes, which are initialised here.
    let (handle, target) = unsafe {
        target.write_bytes(0, count as usize);
        (Handle::of(file), slice::from_raw_parts_mut(target.cast::<u8>(), count as usize))
    };
    let Handle { files, is_wal, read_ahead, .. } = handle;
    match read_ahead.read(chosen(files, *is_wal), offset as u64, target) {
        // The pages of a log have checksums.
        Ok(_) if !*is_wal && files.geometry.shows_damage(target, offset as u64, files.main.len) => {
            files.damaged_page.get_or_init(|| offset as u64 / target.len() as u64 + 1);
            ffi::SQLITE_CORRUPT
        }
        Ok(filled) if filled == target.len() => ffi::SQLITE_OK,
        Ok(_) => ffi::SQLITE_IOERR_SHORT_READ,
        Err(error) => {
            files.read_error.get_or_init(|| error);
            ffi::SQLITE_IOERR_READ
        }
    }
}

unsafe extern "C" fn file_size(file: *mut sqlite3_file, size: *mut i64) -> c_int {
    // SAFETY: the file is ours, and `size` is valid.
    unsafe {
        let handle = Handle::of(file);
        *size = chosen(&handle.files, handle.is_wal).len as i64;
    }
    ffi::SQLITE_OK
}

unsafe extern "C" fn device_characteristics(file: *mut sqlite3_file) -> c_int {
    // SAFETY: the file is ours.
    let handle = unsafe { Handle::of(file) };
    // SQLite does not look for the log of an immutable database.
    if handle.files.wal.is_some() { 0 } else { ffi::SQLITE_IOCAP_IMMUTABLE }
}

/// Claiming that a writer holds a lock keeps SQLite from looking into a journal, let alone replaying it.
unsafe extern "C" fn check_reserved_lock(_: *mut sqlite3_file, reserved: *mut c_int) -> c_int {
    // SAFETY: SQLite passes a valid pointer.
    unsafe { *reserved = 1 };
    ffi::SQLITE_OK
}

extern "C" fn do_nothing(_: *mut sqlite3_file, _: c_int) -> c_int {
    ffi::SQLITE_OK
}

extern "C" fn file_control(_: *mut sqlite3_file, _: c_int, _: *mut c_void) -> c_int {
    ffi::SQLITE_NOTFOUND
}

extern "C" fn write(_: *mut sqlite3_file, _: *const c_void, _: c_int, _: i64) -> c_int {
    ffi::SQLITE_READONLY
}

extern "C" fn truncate(_: *mut sqlite3_file, _: i64) -> c_int {
    ffi::SQLITE_READONLY
}

extern "C" fn delete(_: *mut sqlite3_vfs, _: *const c_char, _: c_int) -> c_int {
    ffi::SQLITE_READONLY
}
