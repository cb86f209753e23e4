//! Reads a summary that was saved, and recognises one by its first bytes.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytes;

use super::tables::{SUMMARY_VERSION, Summary, SummaryTable};
use crate::support::error::{Error, ErrorKind, OrKind};
use crate::support::text::shown;

/// A user's tool may have put a few keys before the first of ours.
const HEAD_BYTES: u64 = 4096;
/// A CSV file is ours if it begins with enough of a table's keys to fill this many bytes. Fewer, like `rank,host,pid,`,
/// could begin a user's file. More would miss the files of earlier releases, whose later columns may differ.
const CSV_SIGNATURE_BYTES: usize = 16;

impl Summary {
    pub(crate) const TEXT_BEGINNING: &str = "Summary of ";
    /// `page.html` has this near its top.
    pub(crate) const PAGE_SIGNATURE: &str = r#"<meta name="generator" content="rocpd2otf2">"#;

    /// Reads a summary that was saved as JSON.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let read = || {
            let summary: Self = serde_json::from_reader(text_of(path)?)?;
            let version = summary.summary_version;
            ensure!(
                (1..=SUMMARY_VERSION).contains(&version),
                "it has version {version}, and this program reads 1 to {SUMMARY_VERSION}"
            );
            Ok(summary)
        };
        read().with_context(|| format!("cannot read the summary {}", shown(path))).or_kind(ErrorKind::Input)
    }

    /// Whether a file is a summary in JSON, and not a capture.
    pub(crate) fn is_in(path: &Path) -> bool {
        let mut head = Vec::new();
        path.is_file()
            && text_of(path).is_ok_and(|text| text.take(HEAD_BYTES).read_to_end(&mut head).is_ok())
            && Self::begins(&head)
    }

    /// Whether a text begins like a summary in JSON, whatever the order of its keys. The text may be cut off.
    pub(crate) fn begins(head: &[u8]) -> bool {
        let head = String::from_utf8_lossy(head);
        let Some(members) = head.trim_start().strip_prefix('{') else { return false };
        let mut pieces = members.split('"').skip(1);
        let begins_with_list = pieces.next().zip(pieces.next()).is_some_and(|(key, value)| {
            (key == "notes" || SummaryTable::NAMES.contains(&key)) && value.contains('[')
        });
        begins_with_list || members.contains("\"summary_version\"")
    }

    /// Whether a text begins like one of the tables in CSV.
    pub(crate) fn begins_as_csv(head: &[u8]) -> bool {
        SummaryTable::ALL.iter().any(|table| head.starts_with(csv_signature(*table).as_bytes()))
    }
}

fn csv_signature(table: SummaryTable) -> String {
    let mut signature = String::new();
    for key in table.keys() {
        if signature.len() < CSV_SIGNATURE_BYTES {
            signature.extend([key, ","]);
        }
    }
    signature
}

/// An editor or a shell may have saved the file with a byte-order mark.
fn text_of(path: &Path) -> std::io::Result<impl Read> {
    Ok(BufReader::new(DecodeReaderBytes::new(File::open(path)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_csv_file_is_known_by_its_first_columns() {
        for ours in ["rank,host,pid,gpu,step", "name,count,host_ns,gpu_ns", "phase,total_ns,compute_ns,x"] {
            assert!(Summary::begins_as_csv(ours.as_bytes()), "{ours}");
        }
        for foreign in ["rank,host,pid,time", "name,calls", ""] {
            assert!(!Summary::begins_as_csv(foreign.as_bytes()), "{foreign}");
        }
    }
}
