//! Knows PyTorch's traces by their names and their first bytes.

use std::path::Path;

use serde::de::IgnoredAny;

use crate::read::inputs::{FileKind, HEAD_BYTES, HOW_TO_RECORD, Head};
use crate::read::inputs::{has_extension, names_desktop_data, without_compression};

/// Every trace has one of these keys near its start.
const TRACE_KEYS: [&str; 3] = ["\"traceEvents\"", "\"deviceProperties\"", "\"distributedInfo\""];

pub struct Pytorch;

impl FileKind for Pytorch {
    fn noun(&self) -> &'static str {
        "PyTorch trace"
    }

    fn has_name(&self, name: &Path) -> bool {
        names_a_trace(name)
    }

    /// A compressed trace is taken as it is, since it is read only once and from start to end.
    fn has_head(&self, head: &Head) -> bool {
        let decoded = head.decoded();
        let text = decoded.as_ref().unwrap_or(head).text();
        text.starts_with(b"{") && has_trace_key(text)
    }

    fn may_be(&self, name: &Path, head: Option<&Head>) -> bool {
        names_json(name) && head.is_none_or(may_hide_a_trace)
    }

    fn objection(&self, name: &Path, head: &Head) -> Option<String> {
        if self.has_head(head) {
            let cause =
                "PyTorch has not finished writing it\nTo read what there is, rename it and pass --salvage.";
            has_extension(name, &["tmp"]).then(|| cause.into())
        } else if self.may_be(name, Some(head)) {
            Some(
                "it is cut off or damaged at its start, so it cannot be read as a trace\nCopy it again."
                    .into(),
            )
        } else {
            let is_other_json = matches!(head.text().first(), Some(b'{' | b'[')) && !names_a_trace(name);
            (is_other_json && names_json(name))
                .then(|| format!("it is JSON, but not a trace of PyTorch's\n{HOW_TO_RECORD}"))
        }
    }
}

/// Whether the name ends as PyTorch's default does. A trace may have any other name too.
pub fn names_a_trace(path: &Path) -> bool {
    without_compression(path).as_os_str().as_encoded_bytes().ends_with(b".trace.json")
}

/// Users name their traces as they like, but nearly always with this ending. PyTorch adds `.tmp` while it writes.
fn names_json(path: &Path) -> bool {
    let finished = if has_extension(path, &["tmp"]) { path.with_extension("") } else { path.to_owned() };
    has_extension(&without_compression(&finished), &["json"]) && !names_desktop_data(path)
}

/// A file that should be JSON, and shows no trace, may be one all the same. That is so if it is cut off before it says
/// what it is, or if it cannot be read as text.
fn may_hide_a_trace(head: &Head) -> bool {
    let decoded = head.decoded();
    let head = decoded.as_ref().unwrap_or(head);
    let text = head.text();
    let is_cut_off = || serde_json::from_slice::<IgnoredAny>(text).is_err_and(|error| error.is_eof());
    text.contains(&0)
        || has_trace_key(text)
        || head.is_packed_in_unread_format()
        || ((text.len() as u64) < HEAD_BYTES && is_cut_off())
}

fn has_trace_key(text: &[u8]) -> bool {
    TRACE_KEYS.iter().any(|key| memchr::memmem::find(text, key.as_bytes()).is_some())
}
