//! What a file's tables and views are called.

use std::collections::BTreeMap;

use anyhow::Result;

use super::database::Database;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RelationKind {
    Table,
    TableWithoutRowids,
    View,
}

/// The kind of each table and view, by its name in lower case.
pub struct Schema(BTreeMap<String, RelationKind>);

impl Schema {
    pub fn read(database: &Database) -> Result<Self> {
        let sql = "SELECT CAST(name AS BLOB) AS name, type = 'view' AS is_view, \
            CASE type WHEN 'table' THEN substr(sql, -13) LIKE 'WITHOUT ROWID' END AS lacks_rowids \
            FROM sqlite_master WHERE type IN ('table', 'view')";
        let relations = database.ask(sql, |row| {
            let name: Option<Vec<u8>> = row.get("name")?;
            let kind = match (row.get("is_view")?, row.get("lacks_rowids")?) {
                (true, _) => RelationKind::View,
                (_, Some(true)) => RelationKind::TableWithoutRowids,
                _ => RelationKind::Table,
            };
            Ok((String::from_utf8_lossy(&name.unwrap_or_default()).to_ascii_lowercase(), kind))
        })?;
        Ok(Self(relations.into_iter().collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn kind(&self, name: &str) -> Option<RelationKind> {
        self.0.get(name).copied()
    }

    pub fn relations(&self) -> impl Iterator<Item = (&str, RelationKind)> {
        self.0.iter().map(|(name, kind)| (name.as_str(), *kind))
    }
}
