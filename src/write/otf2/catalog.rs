//! The strings, regions and attributes that the locations of one task use, each once.
//!
//! There may be millions of regions that differ only in name, so a region is just a name and a style.

use std::fmt;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use foldhash::HashMap;
use otf2_writer::ScalarType;
use serde::de::{Error as _, SeqAccess, Visitor};
use serde::ser::{Error as _, SerializeSeq};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::{Paradigm, RegionGroup, Role};
use crate::support::id::{Id, id};
use crate::support::interner::Interner;
use crate::support::spill::{Store, Texts};
use crate::support::stop::Stop;

// These ids depend on thread timing, so they must never show in a trace.
id!(StringId);
id!(StyleId);
id!(RegionId);
id!(AttributeId);

/// All of a region's definition but its name. `S` stands for a string.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Style<S> {
    pub category: S,
    /// This is `None` if the canonical name equals the name.
    pub canonical_name: Option<S>,
    pub description: S,
    pub role: Role,
    pub paradigm: Paradigm,
    pub purpose: Option<RegionGroup>,
}

impl<S> Style<S> {
    pub fn map<T>(self, mut convert: impl FnMut(S) -> T) -> Style<T> {
        Style {
            category: convert(self.category),
            canonical_name: self.canonical_name.map(&mut convert),
            description: convert(self.description),
            role: self.role,
            paradigm: self.paradigm,
            purpose: self.purpose,
        }
    }
}

/// Some ids of one catalog.
#[derive(Default, Serialize, Deserialize)]
pub struct CatalogIds {
    pub strings: Vec<StringId>,
    pub regions: Vec<RegionId>,
    pub attributes: Vec<AttributeId>,
}

pub struct Catalog {
    strings: Strings,
    styles: Interner<Style<StringId>, StyleId>,
    regions: Vec<(StyleId, StringId)>,
    /// Nearly every name has one region, which is found by the name's id without hashing.
    first_regions: Vec<Option<RegionId>>,
    further_regions: HashMap<(StyleId, StringId), RegionId>,
    attributes: Interner<(StringId, ScalarType), AttributeId>,
}

/// What a catalog holds, in the order of the ids.
#[derive(Serialize, Deserialize)]
pub struct Entries {
    pub strings: Strings,
    pub styles: Vec<Style<StringId>>,
    pub regions: Vec<(StyleId, StringId)>,
    pub attributes: Vec<(StringId, ScalarType)>,
}

impl Catalog {
    pub fn new(store: &Arc<Store>) -> Self {
        Self::from_strings(Strings::new(Texts::new(Some(store))))
    }

    fn from_strings(strings: Strings) -> Self {
        Self {
            strings,
            styles: Interner::default(),
            regions: Vec::new(),
            first_regions: Vec::new(),
            further_regions: HashMap::default(),
            attributes: Interner::default(),
        }
    }

    /// Begins a merged catalog with one task's entries, whose strings stay where they are. Also returns
    /// the new id of each entry.
    pub fn resume(entries: Entries) -> (Self, CatalogIds) {
        let Entries { strings, styles, regions, attributes } = entries;
        let ids = strings.ids().collect();
        let mut catalog = Self::from_strings(strings);
        let ids = catalog.add_all(ids, styles, regions, attributes);
        (catalog, ids)
    }

    /// Adds another task's entries, and returns the new id of each.
    pub fn absorb(&mut self, entries: Entries, stop: &Stop) -> Result<CatalogIds> {
        let Entries { strings, styles, regions, attributes } = entries;
        let mut ids = Vec::new();
        strings.texts.for_each_of(strings.ids(), |text| {
            ids.push(self.string(text)?);
            stop.check()
        })?;
        Ok(self.add_all(ids, styles, regions, attributes))
    }

    fn add_all(
        &mut self,
        strings: Vec<StringId>,
        styles: Vec<Style<StringId>>,
        regions: Vec<(StyleId, StringId)>,
        attributes: Vec<(StringId, ScalarType)>,
    ) -> CatalogIds {
        let string = |id: StringId| strings[id.index()];
        let styles: Vec<_> = styles.into_iter().map(|style| self.style(style.map(string))).collect();
        let regions = regions
            .into_iter()
            .map(|(style, name)| self.region(styles[style.index()], string(name)))
            .collect();
        let attributes =
            attributes.into_iter().map(|(name, kind)| self.attribute(string(name), kind)).collect();
        CatalogIds { strings, regions, attributes }
    }

    pub fn string(&mut self, text: &str) -> Result<StringId> {
        self.strings.intern(text)
    }

    pub fn style(&mut self, style: Style<StringId>) -> StyleId {
        self.styles.intern(style)
    }

    pub fn region(&mut self, style: StyleId, name: StringId) -> RegionId {
        if self.first_regions.len() <= name.index() {
            self.first_regions.resize(name.index() + 1, None);
        }
        let next = RegionId::from_index(self.regions.len());
        let id = match self.first_regions[name.index()] {
            None => *self.first_regions[name.index()].insert(next),
            Some(first) if self.regions[first.index()].0 == style => first,
            Some(_) => *self.further_regions.entry((style, name)).or_insert(next),
        };
        if id == next {
            self.regions.push((style, name));
        }
        id
    }

    pub fn attribute(&mut self, name: StringId, kind: ScalarType) -> AttributeId {
        self.attributes.intern((name, kind))
    }

    /// The memory that cannot spill.
    pub fn held_bytes(&self) -> u64 {
        // This covers a region and its share of the tables that find and number it.
        const BYTES_PER_REGION: usize = 50;
        self.strings.texts.held_bytes() + (self.regions.len() * BYTES_PER_REGION) as u64
    }

    pub fn into_entries(self) -> Entries {
        Entries {
            strings: self.strings,
            styles: self.styles.into_values(),
            regions: self.regions,
            attributes: self.attributes.into_values(),
        }
    }
}

/// Distinct texts, which travel between tasks as a plain list.
pub struct Strings {
    texts: Texts<StringId>,
    longest: usize,
}

impl Strings {
    fn new(texts: Texts<StringId>) -> Self {
        Self { texts, longest: 0 }
    }

    pub fn intern(&mut self, text: &str) -> Result<StringId> {
        self.longest = self.longest.max(text.len());
        self.texts.intern(text)
    }

    pub fn texts(&self) -> &Texts<StringId> {
        &self.texts
    }

    fn ids(&self) -> impl Iterator<Item = StringId> + use<> {
        (0..self.texts.len()).map(StringId::from_index)
    }

    /// The length of the longest text, in bytes.
    pub fn longest(&self) -> usize {
        self.longest
    }
}

impl Serialize for Strings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.texts.len()))?;
        let add = |text: &str| list.serialize_element(text).map_err(|error| anyhow!("{error}"));
        self.texts.for_each_of(self.ids(), add).map_err(S::Error::custom)?;
        list.end()
    }
}

impl<'de> Deserialize<'de> for Strings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::new(Texts::new(None)))
    }
}

impl<'de> Visitor<'de> for Strings {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of distinct texts")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(text) = list.next_element()? {
            self.intern(text).map_err(A::Error::custom)?;
        }
        Ok(self)
    }
}
