//! Enters one process's names and labels into the task's catalog, each once for all of its locations.

use std::sync::OnceLock;

use anyhow::Result;
use otf2_writer::ScalarType;
use parking_lot::Mutex;

use super::catalog::{AttributeId, Catalog, RegionId, StringId, Style, StyleId};
use crate::model::NameId;
use crate::support::id::Id;
use crate::timeline::{LabelId, Timeline};

pub struct ProcessNames<'a> {
    timeline: &'a Timeline,
    catalog: &'a Mutex<Catalog>,
    /// The strings are indexed by name.
    strings: Vec<OnceLock<StringId>>,
    /// The styles and the regions are indexed by label.
    styles: Vec<OnceLock<StyleId>>,
    regions: Vec<OnceLock<RegionId>>,
}

impl<'a> ProcessNames<'a> {
    pub fn new(timeline: &'a Timeline, catalog: &'a Mutex<Catalog>) -> Self {
        Self {
            timeline,
            catalog,
            strings: vec![OnceLock::new(); timeline.names.len()],
            styles: vec![OnceLock::new(); timeline.labels.len()],
            regions: vec![OnceLock::new(); timeline.labels.len()],
        }
    }

    pub fn name(&self, name: NameId) -> Result<StringId> {
        once(&self.strings[name.index()], || self.text(&self.timeline.names.get(name)?))
    }

    pub fn text(&self, text: &str) -> Result<StringId> {
        self.catalog.lock().string(text)
    }

    pub fn attribute(&self, name: NameId, kind: ScalarType) -> Result<AttributeId> {
        let name = self.name(name)?;
        Ok(self.catalog.lock().attribute(name, kind))
    }

    /// The region of a span that has its label's name.
    pub fn region(&self, label: LabelId) -> Result<RegionId> {
        once(&self.regions[label.index()], || {
            self.region_called(label, &self.timeline.names.get(self.timeline.label(label).name)?)
        })
    }

    pub fn region_called(&self, label: LabelId, name: &str) -> Result<RegionId> {
        let style = self.style(label)?;
        let mut catalog = self.catalog.lock();
        let name = catalog.string(name)?;
        Ok(catalog.region(style, name))
    }

    fn style(&self, id: LabelId) -> Result<StyleId> {
        once(&self.styles[id.index()], || {
            let label = self.timeline.label(id);
            let has_two_names = label.canonical_name != label.name;
            let style = Style {
                category: self.name(label.category)?,
                canonical_name: if has_two_names { Some(self.name(label.canonical_name)?) } else { None },
                description: self.name(label.description)?,
                role: label.role,
                paradigm: label.paradigm,
                purpose: label.purpose,
            };
            Ok(self.catalog.lock().style(style))
        })
    }
}

/// Two threads may both ask the catalog, which gives them the same answer.
fn once<T: Copy>(cell: &OnceLock<T>, ask: impl FnOnce() -> Result<T>) -> Result<T> {
    if let Some(known) = cell.get() {
        return Ok(*known);
    }
    let answer = ask()?;
    Ok(*cell.get_or_init(|| answer))
}
