//! Streams the records of a log's file.

use std::fs::File;
use std::io::{Read, Take};

use anyhow::{Context, Result, anyhow};
use mpi_log::{Error, Header, Outcome, Reader, Record};

use crate::read::capture::Capture;

/// Reading this many records takes far less than the moment in which a user expects a stop.
const RECORDS_BETWEEN_CHECKS: u64 = 4096;

pub struct LogFile<'a> {
    capture: &'a Capture,
    reader: Reader<Take<File>>,
}

impl<'a> LogFile<'a> {
    /// Only the first `bytes` are read, so that every reading of a log that still grows sees the same calls.
    pub fn open(capture: &'a Capture, bytes: u64) -> Result<Self> {
        let file = File::open(&capture.path).context("cannot open the file")?;
        let reader = Reader::new(file.take(bytes)).map_err(|error| match error {
            Error::Io(error) => anyhow!(error).context("cannot read the file"),
            Error::Version(_) => {
                anyhow!("{error}\nConvert it with the release that recorded it, or a later one.")
            }
            Error::NotALog | Error::NoHeader => {
                anyhow!("{error}\nCopy the file again, or record the run again.")
            }
        })?;
        Ok(Self { capture, reader })
    }

    pub fn header(&self) -> &Header {
        self.reader.header()
    }

    #[inline]
    pub fn for_each(mut self, mut visit: impl FnMut(Record<'_>) -> Result<()>) -> Result<Outcome> {
        let mut count = 0;
        while let Some(record) = self.reader.next_record().context("cannot read the file")? {
            if count % RECORDS_BETWEEN_CHECKS == 0 {
                self.capture.stop.check()?;
            }
            count += 1;
            visit(record)?;
        }
        Ok(self.reader.outcome())
    }
}
