//! A file that was never a capture: an error if the user named it, and otherwise only a remark.

use std::fmt;
use std::path::Path;

use super::content::Content;
use super::file_names::{has_extension, names_a_database, names_a_trace, names_an_archive};
use crate::api::{Level, Remark};

pub const HOW_TO_RECORD: &str =
    "Record a database with `rocprofv3 --output-format rocpd`, which needs ROCm 7.0 or later.";

#[derive(Debug)]
pub struct NotACapture {
    /// Further lines give advice.
    cause: String,
    level: Level,
}

impl NotACapture {
    /// For a file that nobody would miss.
    pub fn unrelated(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), level: Level::Detail }
    }

    pub fn noted(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), level: Level::Note }
    }

    /// For a file that may well hold a part of the job.
    pub fn suspect(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), level: Level::Warning }
    }

    /// For a file whose name and first bytes are all that there is to know.
    pub fn at_first_sight(name: &Path, content: Content) -> Option<Self> {
        let is_archive = names_an_archive(name);
        Some(match content {
            Content::UnreadPacking(format) if is_archive || names_a_database(name) => {
                Self::suspect(unread(format))
            }
            Content::UnreadPacking(format) => Self::unrelated(unread(format)),
            Content::UnreadProfile(what) => {
                Self::unrelated(format!("it is {what}, which is not read\n{HOW_TO_RECORD}"))
            }
            Content::Empty if is_archive || names_a_trace(name) => {
                Self::suspect("it is empty\nCopy or pack it again.")
            }
            Content::Trace if has_extension(name, &["tmp"]) => Self::suspect(
                "PyTorch has not finished writing it\nTo read what there is, rename it and pass --salvage.",
            ),
            Content::Other if names_a_trace(name) => {
                Self::suspect("it is named like a PyTorch trace, but does not begin like one")
            }
            Content::Other if is_archive => Self::suspect(
                "it is named like an archive, but is no tar or zip file\nCopy or pack it again.",
            ),
            _ => return None,
        })
    }

    pub fn remark(&self) -> Remark {
        let is_warning = self.level == Level::Warning;
        let cause = if is_warning { &self.cause } else { self.cause.lines().next().unwrap_or_default() };
        Remark::new(self.level, format!("passed over: {cause}"))
    }
}

fn unread(format: &str) -> String {
    format!(
        "it is packed with {format}, which is not read\nUnpack it, or pack it with gzip, Zstandard, xz or zip."
    )
}

impl fmt::Display for NotACapture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for NotACapture {}
