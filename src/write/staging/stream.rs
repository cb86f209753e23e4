//! Sends a staged file to a pipe or a device, which is written to instead of replaced.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;

use crate::support::paths::STANDARD_OUTPUT;
use crate::support::stop::Stop;

const BETWEEN_STOP_CHECKS: Duration = Duration::from_millis(50);

pub fn is_stream(target: &Path) -> bool {
    let is_device =
        |metadata: fs::Metadata| metadata.file_type().is_fifo() || metadata.file_type().is_char_device();
    target == Path::new(STANDARD_OUTPUT) || fs::metadata(target).is_ok_and(is_device)
}

/// Returns whether the reader took the whole file. The copy has a separate thread, because a pipe that nobody reads
/// would block this thread even after a signal.
pub fn send(staged: &Path, target: &Path, stop: &Stop) -> Result<bool> {
    let (sender, receiver) = mpsc::channel();
    let paths = (staged.to_owned(), target.to_owned());
    if std::thread::Builder::new().spawn(move || sender.send(copy(&paths.0, &paths.1))).is_err() {
        return Ok(copy(staged, target)?);
    }
    loop {
        match receiver.recv_timeout(BETWEEN_STOP_CHECKS) {
            Err(RecvTimeoutError::Timeout) => stop.check()?,
            outcome => return Ok(outcome??),
        }
    }
}

fn copy(staged: &Path, target: &Path) -> io::Result<bool> {
    let mut out: Box<dyn Write> = if target == Path::new(STANDARD_OUTPUT) {
        Box::new(io::stdout())
    } else {
        Box::new(File::options().append(true).open(target)?)
    };
    match io::copy(&mut File::open(staged)?, &mut out).and_then(|_| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        outcome => outcome.map(|()| true),
    }
}
