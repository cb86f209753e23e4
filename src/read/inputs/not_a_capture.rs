//! A file that was never a capture: an error if the user named it, and otherwise only a remark.
//!
//! That remark is a warning unless the file's name or its first bytes show that it is something else.

use std::fmt;
use std::path::Path;

use super::content::{Content, Head};
use super::file_names::{
    has_extension, names_a_database, names_a_trace, names_an_archive, names_an_input, names_json,
};
use super::other_formats::HOW_TO_RECORD;
use crate::api::{Level, Remark};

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

    /// For a file whose first bytes cannot be had.
    pub fn unreadable(name: &Path, fault: impl fmt::Display) -> Self {
        Self::suspect_if(names_an_input(name) || names_json(name), format!("cannot open it: {fault}"))
    }

    pub fn suspect_if(is_suspect: bool, cause: impl Into<String>) -> Self {
        if is_suspect { Self::suspect(cause) } else { Self::unrelated(cause) }
    }

    /// For a file whose name and first bytes are all that there is to know.
    pub fn at_first_sight(name: &Path, head: &Head) -> Option<Self> {
        let may_be_a_trace = || names_json(name) && head.may_hide_a_trace();
        let holds_nothing_known = || {
            head.decoded().is_none_or(|inside| matches!(inside.content(), Content::Empty | Content::Other))
        };
        let cause = match head.content() {
            Content::UnreadPacking(format) => unread(format),
            Content::OtherFormat(format) => {
                format!("it is {}, which is not read\n{}", format.name, format.advice)
            }
            Content::Trace if has_extension(name, &["tmp"]) => {
                return Some(Self::suspect(
                    "PyTorch has not finished writing it\nTo read what there is, rename it and pass --salvage.",
                ));
            }
            // Whoever opens a database says what is wrong with it, and may salvage it.
            _ if names_a_database(name) => return None,
            Content::Empty if names_an_archive(name) || names_json(name) => {
                "it is empty\nCopy or pack it again.".into()
            }
            Content::Other | Content::Compressed(_) if may_be_a_trace() && holds_nothing_known() => {
                "it is cut off or damaged at its start, so it cannot be read as a trace\nCopy it again."
                    .into()
            }
            Content::Other if names_a_trace(name) => {
                "it is named like a PyTorch trace, but does not begin like one".into()
            }
            Content::Other if names_an_archive(name) => {
                "it is named like an archive, but is no tar or zip file\nCopy or pack it again.".into()
            }
            Content::Other if head.begins_like_json() && names_json(name) => {
                format!("it is JSON, but not a trace of PyTorch's\n{HOW_TO_RECORD}")
            }
            _ => return None,
        };
        Some(Self::suspect_if(names_an_input(name) || may_be_a_trace(), cause))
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
