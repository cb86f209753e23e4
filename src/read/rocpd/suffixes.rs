//! Sorts a file's tables by the suffix that marks those of one recording.

use std::collections::{BTreeMap, BTreeSet};

use crate::read::sqlite::{RelationKind, Schema};

pub const METADATA: &str = "rocpd_metadata";
/// Every recording has these tables, so what follows one of these names is a recording's suffix.
const TABLES_OF_EVERY_RECORDING: [&str; 2] = [METADATA, "rocpd_info_process"];

/// Each suffix, with the names that its tables have without it.
pub fn tables_by_suffix(schema: &Schema) -> BTreeMap<&str, BTreeSet<&str>> {
    let tables = || schema.relations().filter(|(_, kind)| *kind != RelationKind::View).map(|(name, _)| name);
    let suffixes = tables()
        .filter_map(|name| TABLES_OF_EVERY_RECORDING.iter().find_map(|table| name.strip_prefix(table)));
    let mut by_suffix: BTreeMap<_, BTreeSet<_>> = suffixes.map(|suffix| (suffix, BTreeSet::new())).collect();
    for name in tables().filter(|name| name.starts_with("rocpd_")) {
        // Suffixes contain underscores themselves, so a suffix may begin at any underscore.
        let mut splits = name.match_indices('_').map(|(at, _)| name.split_at(at)).chain([(name, "")]);
        if let Some((base, suffix)) = splits.find(|(_, suffix)| by_suffix.contains_key(suffix)) {
            by_suffix.entry(suffix).or_default().insert(base);
        }
    }
    by_suffix
}
