//! A file that was never a capture: an error if the user named it, and otherwise only a remark.
//!
//! That remark is a warning unless the file's name or its first bytes show that it is something else.

use std::fmt;

use crate::api::{Level, Remark};

#[derive(Debug)]
pub struct NotACapture {
    /// The first line is the cause, and any further lines give advice.
    cause: String,
    level: Level,
}

impl NotACapture {
    /// Refuses a file that nobody would miss.
    pub fn unrelated(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), level: Level::Detail }
    }

    pub fn noted(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), level: Level::Note }
    }

    /// Refuses a file that may well hold some of the job.
    pub fn suspect(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), level: Level::Warning }
    }

    pub fn suspect_if(is_suspect: bool, cause: impl Into<String>) -> Self {
        if is_suspect { Self::suspect(cause) } else { Self::unrelated(cause) }
    }

    pub fn is_suspect(&self) -> bool {
        self.level == Level::Warning
    }

    pub fn remark(&self) -> Remark {
        let cause =
            if self.is_suspect() { &self.cause } else { self.cause.lines().next().unwrap_or_default() };
        Remark::new(self.level, format!("passed over: {cause}"))
    }
}

impl fmt::Display for NotACapture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for NotACapture {}
