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

/// The values of one row. Each is `None` or empty where it is NULL, absent or of another type.
#[derive(Clone, Copy)]
pub struct Values<'a>(&'a [*mut sqlite3_value]);

impl<'a> Values<'a> {
    #[inline(always)]
    fn get(self, position: usize) -> (c_int, *mut sqlite3_value) {
        match self.0.get(position) {
            // SAFETY: the values are valid for 'a, the call that they were passed to.
            Some(value) => (unsafe { ffi::sqlite3_value_type(*value) }, *value),
            None => (ffi::SQLITE_NULL, ptr::null_mut()),
        }
    }

    #[inline(always)]
    pub fn integer(self, position: usize) -> Option<i64> {
        match self.get(position) {
            // SAFETY: see `get`.
            (ffi::SQLITE_INTEGER, value) => Some(unsafe { ffi::sqlite3_value_int64(value) }),
            (ffi::SQLITE_NULL, _) => None,
            _ => self.wide_integer(position).and_then(|wide| wide.try_into().ok()),
        }
    }

    /// Writers store handles past the signed range as negative numbers, or as text that becomes REAL.
    #[inline(always)]
    pub fn unsigned(self, position: usize) -> Option<u64> {
        match self.get(position) {
            // SAFETY: see `get`.
            (ffi::SQLITE_INTEGER, value) => Some(unsafe { ffi::sqlite3_value_int64(value) } as u64),
            (ffi::SQLITE_NULL, _) => None,
            _ => self.wide_integer(position).map(|wide| wide.min(u64::MAX.into()) as u64),
        }
    }

    /// Tables that passed through other tools hold their integers as REAL or as text.
    #[cold]
    fn wide_integer(self, position: usize) -> Option<i128> {
        if let Some(real) = self.real(position) {
            return Some(real as i128);
        }
        let text = str::from_utf8(self.bytes(position)).ok()?.trim();
        text.parse().ok().or_else(|| Some(text.parse::<f64>().ok().filter(|real| real.is_finite())? as i128))
    }

    #[inline]
    pub fn real(self, position: usize) -> Option<f64> {
        let (kind, value) = self.get(position);
        // SAFETY: see `get`.
        matches!(kind, ffi::SQLITE_INTEGER | ffi::SQLITE_FLOAT)
            .then(|| unsafe { ffi::sqlite3_value_double(value) })
    }

    pub fn literal(self, position: usize) -> String {
        let (kind, _) = self.get(position);
        let bytes = self.bytes(position);
        let hex = || bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        match kind {
            ffi::SQLITE_NULL => "NULL".into(),
            ffi::SQLITE_INTEGER | ffi::SQLITE_FLOAT => String::from_utf8_lossy(bytes).into(),
            ffi::SQLITE_BLOB => format!("x'{}'", hex()),
            _ => format!("'{}'", String::from_utf8_lossy(bytes).replace('\0', "").replace('\'', "''")),
        }
    }

    /// Any value as text, which need not be valid UTF-8.
    #[inline]
    pub fn bytes(self, position: usize) -> &'a [u8] {
        let (kind, value) = self.get(position);
        if kind == ffi::SQLITE_NULL {
            return &[];
        }
        // SAFETY: see `get`. Only the first conversion to text moves a value, and nothing else here converts one.
        unsafe {
            let start = ffi::sqlite3_value_text(value);
            if start.is_null() {
                &[]
            } else {
                slice::from_raw_parts(start, ffi::sqlite3_value_bytes(value) as usize)
            }
        }
    }
}

/// The closure is dynamic, so that one copy of `scan` serves every table. SQLite spends far more on a row than the call.
pub type Visit<'a> = &'a mut dyn FnMut(Values<'_>) -> Result<ControlFlow<()>>;

struct Visitor<'a> {
    visit: Visit<'a>,
    /// Why the closure ended the query, if it did.
    ending: Option<thread::Result<Result<()>>>,
}

pub fn scan(connection: &Connection, columns: &str, source: &str, visit: Visit<'_>) -> Result<()> {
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
        define((&raw mut visitor).cast(), Some(step), Some(finish)) == ffi::SQLITE_OK,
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

unsafe extern "C" fn step(context: *mut sqlite3_context, count: c_int, values: *mut *mut sqlite3_value) {
    // SAFETY: the user data is the `Visitor` that `scan` registered, and SQLite passes `count` values.
    let (visitor, values) = unsafe {
        (
            &mut *ffi::sqlite3_user_data(context).cast::<Visitor<'_>>(),
            slice::from_raw_parts(values, count as usize),
        )
    };
    match panic::catch_unwind(AssertUnwindSafe(|| (visitor.visit)(Values(values)))) {
        Ok(Ok(ControlFlow::Continue(()))) => {}
        ending => {
            visitor.ending = Some(ending.map(|result| result.map(drop)));
            // SAFETY: the context is valid during this call.
            unsafe { ffi::sqlite3_result_error_code(context, ffi::SQLITE_ABORT) };
        }
    }
}

extern "C" fn finish(_: *mut sqlite3_context) {}
