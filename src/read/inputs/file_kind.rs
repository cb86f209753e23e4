//! Tells which kind of capture a file or a member is, by asking each kind about its name and its first bytes.

use std::fmt::Display;
use std::path::Path;

use super::content::{Content, Head};
use super::file_names::{names_an_archive, names_desktop_data, without_compression};
use super::not_a_capture::NotACapture;

/// How a source knows its files, wherever they lie: in a folder, in an archive or compressed.
pub trait FileKind: Sync {
    /// What messages call such a file, like "PyTorch trace".
    fn noun(&self) -> &'static str;

    /// What a folder without any such file is said to lack.
    fn noun_with_pattern(&self) -> &'static str {
        self.noun()
    }

    /// Whether this is what the profiler names its files. `name` has no ending for a compression.
    fn has_name(&self, name: &Path) -> bool;

    /// A compressed file is decoded and asked about again, unless a kind takes it as it is.
    fn has_head(&self, head: &Head) -> bool;

    /// Whether the name counts for more than the first bytes. A folder then gives only the files that are so named, and
    /// those are opened even if their start is damaged, so that the source can explain or salvage that.
    fn is_known_by_name(&self) -> bool {
        false
    }

    /// The size of the file, if its header gives that.
    fn declared_bytes(&self, _: &Head) -> Option<u64> {
        None
    }

    /// Whether a file with another name may be a damaged one of this kind, so that passing it over deserves a warning.
    /// The head is `None` if it cannot be read.
    fn may_be(&self, _name: &Path, _: Option<&Head>) -> bool {
        false
    }

    /// Why a file that looks like this kind cannot be read as one, where more can be said than that it begins wrongly.
    fn objection(&self, _name: &Path, _: &Head) -> Option<String> {
        None
    }
}

/// All kinds of captures. Elsewhere, a kind is known by its position here.
pub struct FileKinds(pub Vec<&'static dyn FileKind>);

impl FileKinds {
    pub(super) fn content(&self, head: &Head) -> Content {
        let kind = self.0.iter().position(|kind| kind.has_head(head));
        kind.map_or_else(|| head.content_if_no_capture(), Content::Capture)
    }

    fn by_name(&self, name: &Path) -> Option<usize> {
        let plain = without_compression(name);
        self.0.iter().position(|kind| kind.has_name(&plain)).filter(|_| !names_desktop_data(name))
    }

    /// The kind that opens a file of this name, whatever its first bytes are.
    pub(super) fn known_by_name(&self, name: &Path) -> Option<usize> {
        self.by_name(name).filter(|kind| self.0[*kind].is_known_by_name())
    }

    pub(super) fn names_a_capture(&self, name: &Path) -> bool {
        self.by_name(name).is_some()
    }

    /// Whether the user would expect the file to be converted.
    pub(super) fn names_an_input(&self, name: &Path) -> bool {
        self.names_a_capture(name) || names_an_archive(name)
    }

    fn may_be_an_input(&self, name: &Path, head: Option<&Head>) -> bool {
        self.names_an_input(name) || self.0.iter().any(|kind| kind.may_be(name, head))
    }

    /// The refusal of a file whose first bytes cannot be read.
    pub fn unreadable(&self, name: &Path, fault: impl Display) -> NotACapture {
        NotACapture::suspect_if(self.may_be_an_input(name, None), format!("cannot open it: {fault}"))
    }

    /// The refusal of a file, if its name and its first bytes are enough for one.
    pub(super) fn refusal(&self, name: &Path, head: &Head) -> Option<NotACapture> {
        let is_unknown = |head: Head| matches!(self.content(&head), Content::Empty | Content::Other);
        let objection = || self.0.iter().find_map(|kind| kind.objection(name, head));
        let cause = match self.content(head) {
            Content::Capture(kind) => return self.0[kind].objection(name, head).map(NotACapture::suspect),
            Content::UnreadPacking(format) => format!(
                "it is packed with {format}, which is not read\nUnpack it, or pack it with gzip, Zstandard, xz or zip."
            ),
            Content::OtherFormat(format) => {
                format!("it is {}, which is not read\n{}", format.name, format.advice)
            }
            _ if self.known_by_name(name).is_some() => return None,
            Content::Empty if self.may_be_an_input(name, Some(head)) => {
                "it is empty\nCopy or pack it again.".into()
            }
            Content::Compressed(_) if head.decoded().is_none_or(is_unknown) => objection()?,
            Content::Other if names_an_archive(name) => {
                "it is named like an archive, but is no tar or zip file\nCopy or pack it again.".into()
            }
            Content::Other => objection().or_else(|| {
                let noun = self.0[self.by_name(name)?].noun();
                Some(format!("it is named like a {noun}, but does not begin like one"))
            })?,
            _ => return None,
        };
        Some(NotACapture::suspect_if(self.may_be_an_input(name, Some(head)), cause))
    }
}
