//! What a tar and a zip have in common: members, and the ways in which they fail.

use std::fmt::{self, Display};
use std::io::Read;
use std::path::Path;

use anyhow::Result;

use crate::support::text::printable;

pub const BY_HAND: &str = "Unpack it yourself and name the captures.";

/// A regular file in an archive.
pub struct ArchiveMember<'a> {
    pub name: &'a Path,
    pub bytes: u64,
    pub reader: &'a mut dyn Read,
}

/// The visitor gets `None` for a folder, a link or a device, since those count towards the limit too.
pub type Visit<'a> = &'a mut dyn FnMut(Option<ArchiveMember<'_>>) -> Result<()>;

pub enum Flaw {
    /// What came before the cut is exact.
    CutOff,
    Damaged(String),
}

impl Flaw {
    pub fn damaged(symptom: impl Display) -> Self {
        Self::Damaged(printable(&symptom.to_string()))
    }
}

impl Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CutOff => f.write_str("is cut off"),
            Self::Damaged(symptom) => write!(f, "is damaged ({symptom})"),
        }
    }
}
