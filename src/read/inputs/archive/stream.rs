//! A reader that ends instead of failing.
//!
//! Archives are readers inside readers. If errors passed through them, nobody could tell which layer is
//! damaged. Here the inner layers only see their data end, and each layer asks its own stream why.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use super::allowance::Allowance;

pub struct Stream<'a, R> {
    inner: R,
    allowance: &'a Allowance<'a>,
    count: fn(&Allowance<'a>, u64),
    fault: Option<io::Error>,
}

impl<'a, R: Read> Stream<'a, R> {
    /// Wraps a reader of a file's bytes.
    pub fn packed(inner: R, allowance: &'a Allowance<'a>) -> Self {
        Self { inner, allowance, count: Allowance::count_read, fault: None }
    }

    /// Wraps a decoder.
    pub fn decoded(inner: R, allowance: &'a Allowance<'a>) -> Self {
        Self { inner, allowance, count: Allowance::count_decoded, fault: None }
    }

    /// Reads to the end, where the checksum is.
    pub fn drain(&mut self) {
        io::copy(self, &mut io::sink()).expect("neither a stream nor a sink fails");
    }

    pub fn into_fault(self) -> Option<io::Error> {
        self.fault
    }
}

impl<R: Read> Read for Stream<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.fault.is_none() && self.allowance.allows_more() {
            match self.inner.read(buffer) {
                Ok(bytes) => {
                    (self.count)(self.allowance, bytes as u64);
                    return Ok(bytes);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => self.fault = Some(error),
            }
        }
        Ok(0)
    }
}

impl<R: Seek> Seek for Stream<'_, R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.inner.seek(position)
    }
}
