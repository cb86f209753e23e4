//! Runs a closure on each row of a query, from inside SQLite.
//!
//! The closure is registered as an aggregate function. SQLite then stays in its inner loop, instead of
//! returning for every row and taking a call with checks for every column.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::{ptr, slice, thread};

use anyhow::{Result, ensure};
use rusqlite::Connection;
use rusqlite::ffi::{self, sqlite3_context, sqlite3_value};

/// The values of one row. Each call takes the next, and gives `None` if it is NULL or of another type.
pub struct Fields<'a>(slice::Iter<'a, *mut sqlite3_value>);

impl<'a> Fields<'a> {
    #[inline(always)]
    fn take(&mut self) -> (c_int, *mut sqlite3_value) {
        let value = *self.0.next().expect("a decoder takes no more fields than its query selects");
        // SAFETY: the values are valid for 'a, the call that they were passed to.
        (unsafe { ffi::sqlite3_value_type(value) }, value)
    }

    #[inline(always)]
    pub fn integer(&mut self) -> Option<i64> {
        // SAFETY: see `take`.
        unsafe {
            match self.take() {
                (ffi::SQLITE_INTEGER, value) => Some(ffi::sqlite3_value_int64(value)),
                (ffi::SQLITE_NULL, _) => None,
                (_, value) => Self::wide_integer(value).and_then(|wide| wide.try_into().ok()),
            }
        }
    }

    /// Writers store numbers past the signed range as negative ones, or as text that becomes REAL.
    #[inline(always)]
    pub fn unsigned(&mut self) -> Option<u64> {
        // SAFETY: see `take`.
        unsafe {
            match self.take() {
                (ffi::SQLITE_INTEGER, value) => Some(ffi::sqlite3_value_int64(value) as u64),
                (ffi::SQLITE_NULL, _) => None,
                (_, value) => Self::wide_integer(value).and_then(|wide| wide.try_into().ok()),
            }
        }
    }

    /// Tables that passed through other tools hold their integers as REAL or as text.
    #[cold]
    unsafe fn wide_integer(value: *mut sqlite3_value) -> Option<i128> {
        // SAFETY: the caller passes a valid value.
        unsafe {
            match ffi::sqlite3_value_numeric_type(value) {
                ffi::SQLITE_INTEGER => Some(ffi::sqlite3_value_int64(value).into()),
                ffi::SQLITE_FLOAT => Some(ffi::sqlite3_value_double(value) as i128),
                _ => None,
            }
        }
    }

    #[inline]
    pub fn real(&mut self) -> Option<f64> {
        let (kind, value) = self.take();
        // SAFETY: see `take`.
        matches!(kind, ffi::SQLITE_INTEGER | ffi::SQLITE_FLOAT)
            .then(|| unsafe { ffi::sqlite3_value_double(value) })
    }

    /// Any value as text, which need not be valid UTF-8. NULL is empty.
    #[inline]
    pub fn bytes(&mut self) -> &'a [u8] {
        let (_, value) = self.take();
        // SAFETY: see `take`. The bytes last until the value is read as another type, and each is read once.
        unsafe {
            let start = ffi::sqlite3_value_text(value);
            if start.is_null() {
                &[]
            } else {
                slice::from_raw_parts(start, ffi::sqlite3_value_bytes(value) as usize)
            }
        }
    }

    /// For text that is not part of a row, where repairs need no counting.
    pub fn string(&mut self) -> String {
        String::from_utf8_lossy(self.bytes()).replace('\0', "\u{fffd}")
    }
}

struct Visitor<F> {
    visit: F,
    /// Why the closure ended the query, if it did.
    ending: Option<thread::Result<Result<()>>>,
}

pub fn scan<F>(connection: &Connection, columns: &str, source: &str, visit: F) -> Result<()>
where
    F: FnMut(Fields<'_>) -> Result<ControlFlow<()>>,
{
    let mut visitor = Visitor { visit, ending: None };
    let define = |visitor: *mut c_void, step, finish| {
        // No view in the file can call a DIRECTONLY function.
        let flags = ffi::SQLITE_UTF8 | ffi::SQLITE_DIRECTONLY;
        // SAFETY: the function is removed again before `visitor` is next touched or dropped.
        unsafe {
            ffi::sqlite3_create_function_v2(
                connection.handle(),
                c"visit".as_ptr(),
                -1,
                flags,
                visitor,
                None,
                step,
                finish,
                None,
            )
        }
    };
    ensure!(
        define((&raw mut visitor).cast(), Some(step::<F>), Some(finish)) == ffi::SQLITE_OK,
        "SQLite is out of memory"
    );
    let outcome = connection.query_row(&format!("SELECT visit({columns}) FROM {source}"), [], |_| Ok(()));
    assert_eq!(define(ptr::null_mut(), None, None), ffi::SQLITE_OK, "no statement is left running");
    match visitor.ending {
        Some(Ok(result)) => result,
        Some(Err(panic)) => panic::resume_unwind(panic),
        None => Ok(outcome?),
    }
}

unsafe extern "C" fn step<F>(context: *mut sqlite3_context, count: c_int, values: *mut *mut sqlite3_value)
where
    F: FnMut(Fields<'_>) -> Result<ControlFlow<()>>,
{
    // SAFETY: the user data is the `Visitor<F>` that `scan` registered, and SQLite passes `count` values.
    let (visitor, values) = unsafe {
        (
            &mut *ffi::sqlite3_user_data(context).cast::<Visitor<F>>(),
            slice::from_raw_parts(values, count as usize),
        )
    };
    match panic::catch_unwind(AssertUnwindSafe(|| (visitor.visit)(Fields(values.iter())))) {
        Ok(Ok(ControlFlow::Continue(()))) => {}
        ending => {
            visitor.ending = Some(ending.map(|result| result.map(drop)));
            // SAFETY: the context is valid during this call.
            unsafe { ffi::sqlite3_result_error_code(context, ffi::SQLITE_ABORT) };
        }
    }
}

extern "C" fn finish(_: *mut sqlite3_context) {}
