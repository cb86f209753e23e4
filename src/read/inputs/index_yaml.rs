//! Reads the `index.yaml` that `rocpd package` writes.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::support::text::printable;

/// The listed paths and patterns, relative to the index's folder. Like AMD's tools, this ignores `path`.
pub fn files(index: &Path) -> Result<Vec<String>> {
    let text = super::text_file::read(index)?;
    ensure!(!text.trim().is_empty(), "the index is empty\nName the databases or their folder instead.");
    let document: Value = serde_saphyr::from_str(&text).map_err(|error| {
        anyhow!(
            "not valid YAML: {}",
            printable(error.to_string().trim_start_matches("error: ").lines().next().unwrap_or_default())
        )
    })?;
    let files = document
        .pointer("/rocprofiler-sdk/rocpd/files")
        .context("not a rocPD index: it has no rocprofiler-sdk > rocpd > files")?;
    let entries = match files {
        Value::Null => &[],
        Value::Array(entries) => entries.as_slice(),
        lone => std::slice::from_ref(lone),
    };
    ensure!(!entries.is_empty(), "the index lists no files");
    let path = |entry: &Value| entry.as_str().filter(|path| !path.is_empty()).map(Into::into);
    entries
        .iter()
        .map(|entry| {
            path(entry).with_context(|| {
                format!("`files` holds {}, which is not a path", printable(&entry.to_string()))
            })
        })
        .collect()
}
