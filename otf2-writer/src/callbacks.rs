//! What libotf2 asks of its user: when to flush, where to get memory, and who else writes the archive.

use std::ffi::c_void;
use std::ptr::null_mut;

use otf2_sys::*;

type Data = *mut c_void;
type Context = *mut OTF2_CollectiveContext;

/// Without a second callback, flushes leave no events in the trace.
pub static FLUSH: OTF2_FlushCallbacks =
    OTF2_FlushCallbacks { otf2_pre_flush: Some(always_flush), otf2_post_flush: None };

extern "C" fn always_flush(
    _: Data,
    _: OTF2_FileType,
    _: OTF2_LocationRef,
    _: Data,
    _: bool,
) -> OTF2_FlushType {
    OTF2_FLUSH as u8
}

/// Lends each writer one chunk, so that it flushes when that is full instead of holding 128 MiB.
pub static MEMORY: OTF2_MemoryCallbacks =
    OTF2_MemoryCallbacks { otf2_allocate: Some(lend), otf2_free_all: Some(take_back) };

struct Chunk {
    memory: Vec<u8>,
    is_lent: bool,
}

unsafe extern "C" fn lend(
    _: Data,
    _: OTF2_FileType,
    _: OTF2_LocationRef,
    slot: *mut Data,
    bytes: u64,
) -> Data {
    // SAFETY: the slot belongs to one writer, starts as null, and holds nothing but what this function puts there.
    let chunk = unsafe {
        if (*slot).is_null() {
            *slot =
                Box::into_raw(Box::new(Chunk { memory: Vec::with_capacity(bytes as usize), is_lent: false }))
                    .cast();
        }
        &mut *(*slot).cast::<Chunk>()
    };
    if std::mem::replace(&mut chunk.is_lent, true) { null_mut() } else { chunk.memory.as_mut_ptr().cast() }
}

unsafe extern "C" fn take_back(
    _: Data,
    _: OTF2_FileType,
    _: OTF2_LocationRef,
    slot: *mut Data,
    for_good: bool,
) {
    // SAFETY: as in `lend`.
    unsafe {
        match (*slot).cast::<Chunk>() {
            chunk if chunk.is_null() => {}
            chunk if for_good => {
                *slot = null_mut();
                drop(Box::from_raw(chunk));
            }
            chunk => (*chunk).is_lent = false,
        }
    }
}

/// The callbacks of the handle that makes an archive's folder and writes its anchor.
pub static ALONE: OTF2_CollectiveCallbacks = OTF2_CollectiveCallbacks {
    otf2_get_size: Some(answer::<1>),
    otf2_get_rank: Some(answer::<0>),
    otf2_bcast: Some(keep),
    ..JOINING
};

/// The callbacks of a handle that adds a location to an archive whose folder exists, and so has nobody to wait for. The
/// library insists on barrier, gather and scatter, but only its SION substrate calls them.
pub static JOINING: OTF2_CollectiveCallbacks = OTF2_CollectiveCallbacks {
    otf2_release: None,
    otf2_get_size: Some(answer::<2>),
    otf2_get_rank: Some(answer::<1>),
    otf2_create_local_comm: None,
    otf2_free_local_comm: None,
    otf2_barrier: Some(refuse_barrier),
    otf2_bcast: Some(hear_success),
    otf2_gather: Some(refuse_even_exchange),
    otf2_gatherv: Some(refuse_gather),
    otf2_scatter: Some(refuse_even_exchange),
    otf2_scatterv: Some(refuse_scatter),
};

unsafe extern "C" fn answer<const NUMBER: u32>(_: Data, _: Context, number: *mut u32) -> OTF2_CallbackCode {
    // SAFETY: the library passes a valid pointer.
    unsafe { *number = NUMBER };
    OTF2_CALLBACK_SUCCESS
}

extern "C" fn keep(_: Data, _: Context, _: Data, _: u32, _: OTF2_Type, _: u32) -> OTF2_CallbackCode {
    OTF2_CALLBACK_SUCCESS
}

/// All that is broadcast to a joining handle is whether the folder could be made, and 0 says that it could.
unsafe extern "C" fn hear_success(
    _: Data,
    _: Context,
    values: Data,
    count: u32,
    kind: OTF2_Type,
    _: u32,
) -> OTF2_CallbackCode {
    let width = match kind.into() {
        OTF2_TYPE_UINT8 | OTF2_TYPE_INT8 => 1,
        OTF2_TYPE_UINT16 | OTF2_TYPE_INT16 => 2,
        OTF2_TYPE_UINT32 | OTF2_TYPE_INT32 => 4,
        OTF2_TYPE_UINT64 | OTF2_TYPE_INT64 => 8,
        _ => return OTF2_CALLBACK_ERROR,
    };
    // SAFETY: the library passes room for `count` values of that type.
    unsafe { values.cast::<u8>().write_bytes(0, count as usize * width) };
    OTF2_CALLBACK_SUCCESS
}

extern "C" fn refuse_barrier(_: Data, _: Context) -> OTF2_CallbackCode {
    OTF2_CALLBACK_ERROR
}

extern "C" fn refuse_even_exchange(
    _: Data,
    _: Context,
    _: *const c_void,
    _: Data,
    _: u32,
    _: OTF2_Type,
    _: u32,
) -> OTF2_CallbackCode {
    OTF2_CALLBACK_ERROR
}

extern "C" fn refuse_gather(
    _: Data,
    _: Context,
    _: *const c_void,
    _: u32,
    _: Data,
    _: *const u32,
    _: OTF2_Type,
    _: u32,
) -> OTF2_CallbackCode {
    OTF2_CALLBACK_ERROR
}

extern "C" fn refuse_scatter(
    _: Data,
    _: Context,
    _: *const c_void,
    _: *const u32,
    _: Data,
    _: u32,
    _: OTF2_Type,
    _: u32,
) -> OTF2_CallbackCode {
    OTF2_CALLBACK_ERROR
}
