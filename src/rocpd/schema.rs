//! What a file's tables are called, and what that says about the program that wrote it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};

use super::sqlite::{Database, quoted};
use crate::error::Foreign;
use crate::wording::printable;

/// Every recording has these, so what follows them in a table's name is a recording's suffix.
const SUFFIX_BEARERS: [&str; 2] = ["rocpd_metadata", "rocpd_info_process"];
const ROCPROF_V1_TABLES: [&str; 7] = ["a", "kern", "ops", "copy", "hip", "hsa", "roctx"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Table,
    TableWithoutRowids,
    View,
}

/// Tables and views by name, in lower case.
pub struct Schema(BTreeMap<String, Kind>);

impl Schema {
    pub fn read(database: &Database) -> Result<Self> {
        let columns = "name, type = 'view', type = 'table' AND substr(sql, -13) LIKE 'WITHOUT ROWID'";
        let relations =
            database.collect(columns, "sqlite_master WHERE type IN ('table', 'view')", |mut fields| {
                let name = fields.string().to_ascii_lowercase();
                let kind = match (fields.integer(), fields.integer()) {
                    (Some(1), _) => Kind::View,
                    (_, Some(1)) => Kind::TableWithoutRowids,
                    _ => Kind::Table,
                };
                Ok((name, kind))
            })?;
        Ok(Self(relations.into_iter().collect()))
    }

    pub fn kind(&self, name: &str) -> Option<Kind> {
        self.0.get(name).copied()
    }

    /// Each recording's suffix, with the names that its tables have without it.
    pub fn recordings(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let tables = || self.0.iter().filter(|(_, kind)| **kind != Kind::View).map(|(name, _)| name.as_str());
        let suffixes =
            tables().filter_map(|name| SUFFIX_BEARERS.iter().find_map(|bearer| name.strip_prefix(bearer)));
        let mut recordings: BTreeMap<_, BTreeSet<_>> =
            suffixes.map(|suffix| (suffix, BTreeSet::new())).collect();
        for name in tables().filter(|name| name.starts_with("rocpd_")) {
            // Suffixes contain underscores themselves, so each is a candidate for where one begins.
            let mut splits = name.match_indices('_').map(|(at, _)| name.split_at(at)).chain([(name, "")]);
            if let Some((base, suffix)) = splits.find(|(_, suffix)| recordings.contains_key(suffix)) {
                recordings.entry(suffix).or_default().insert(base);
            }
        }
        recordings
    }

    /// Says what the file is, given that neither its base tables nor its views can be read.
    pub fn diagnose(&self, database: &Database, fault_of_views: &anyhow::Error) -> Result<anyhow::Error> {
        let has = |name: &str| self.0.contains_key(name);
        if self.0.is_empty() {
            return Ok(anyhow!(
                "the database holds no tables\nThe profiler was probably killed before it wrote any."
            ));
        }
        if has("rocpd_api") || has("rocpd_op") {
            let cause = "the legacy rpd format of rocmProfileData, not a rocPD capture\n\
                Record with `rocprofv3 --output-format rocpd`, or use rocmProfileData's own converters.";
            return Ok(Foreign(cause).into());
        }
        for table in ROCPROF_V1_TABLES.into_iter().filter(|table| has(table)) {
            if database
                .column_names(table)?
                .iter()
                .any(|column| matches!(column.as_str(), "beginns" | "kernelname"))
            {
                let cause = "a results.db of rocprof v1, not a rocPD capture\nRecord with `rocprofv3 --output-format rocpd`.";
                return Ok(Foreign(cause).into());
            }
        }
        let has_public_views = has("processes") && (has("regions") || has("kernels"));
        if !has_public_views && !self.0.keys().any(|name| name.starts_with("rocpd_")) {
            return Ok(Foreign(
                "an SQLite database of unknown schema, with neither rocPD's tables nor its public views",
            )
            .into());
        }
        let version = self.version(database).map(|version| format!(" (version {})", printable(&version)));
        Ok(anyhow!(
            "an unknown rocPD schema{}, and its public views cannot stand in: {fault_of_views}",
            version.unwrap_or_default()
        ))
    }

    fn version(&self, database: &Database) -> Option<String> {
        let metadata = self.0.keys().find(|name| name.starts_with(SUFFIX_BEARERS[0]))?;
        let source = format!("{} WHERE tag = 'schema_version'", quoted(metadata));
        database.collect("value", &source, |mut fields| Ok(fields.string())).ok()?.pop()
    }
}
