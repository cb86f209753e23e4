//! The strings, regions and attributes that the locations of one task use, each once.
//!
//! There may be millions of regions that differ only in name, so a region is just a name and a style.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use serde::de::{Error as _, SeqAccess, Visitor};
use serde::ser::{Error as _, SerializeSeq};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::record::ScalarType;
use crate::id::{Id, id};
use crate::interner::Interner;
use crate::model::{Paradigm, Purpose, Role};
use crate::spill::{Store, Texts};

// These depend on thread timing, so they never show in a trace.
id!(StringId);
id!(StyleId);
id!(RegionId);
id!(AttributeId);

/// All of a region's definition but its name. `S` stands for a string.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Style<S> {
    pub category: S,
    /// `None` if it is the name.
    pub canonical_name: Option<S>,
    pub description: S,
    pub role: Role,
    pub paradigm: Paradigm,
    pub purpose: Option<Purpose>,
}

impl<S> Style<S> {
    pub fn map<T>(self, convert: impl Fn(S) -> T) -> Style<T> {
        Style {
            category: convert(self.category),
            canonical_name: self.canonical_name.map(&convert),
            description: convert(self.description),
            role: self.role,
            paradigm: self.paradigm,
            purpose: self.purpose,
        }
    }
}

pub struct Catalog {
    strings: Strings,
    styles: Interner<Style<StringId>, StyleId>,
    regions: Interner<(StyleId, StringId), RegionId>,
    attributes: Interner<(StringId, ScalarType), AttributeId>,
}

/// What a catalog held when its task had taken all processes, in the order of the ids.
#[derive(Serialize, Deserialize)]
pub struct Entries {
    pub(super) strings: Strings,
    pub(super) styles: Vec<Style<StringId>>,
    pub(super) regions: Vec<(StyleId, StringId)>,
    pub(super) attributes: Vec<(StringId, ScalarType)>,
}

impl Catalog {
    pub fn new(store: &Arc<Store>) -> Self {
        Self {
            strings: Strings::new(Some(store)),
            styles: Interner::default(),
            regions: Interner::default(),
            attributes: Interner::default(),
        }
    }

    pub fn string(&mut self, text: &str) -> Result<StringId> {
        self.strings.intern(text)
    }

    pub fn style(&mut self, style: Style<StringId>) -> StyleId {
        self.styles.intern(style)
    }

    pub fn region(&mut self, style: StyleId, name: &str) -> Result<RegionId> {
        let name = self.string(name)?;
        Ok(self.regions.intern((style, name)))
    }

    pub fn attribute(&mut self, name: StringId, kind: ScalarType) -> AttributeId {
        self.attributes.intern((name, kind))
    }

    /// The memory that cannot spill.
    pub fn held_bytes(&self) -> u64 {
        // A region's own bytes, and its share of the tables that find and number it.
        const BYTES_PER_REGION: usize = 40;
        self.strings.texts.held_bytes() + (self.regions.values().len() * BYTES_PER_REGION) as u64
    }

    pub fn into_entries(self) -> Entries {
        Entries {
            strings: self.strings,
            styles: self.styles.into_values(),
            regions: self.regions.into_values(),
            attributes: self.attributes.into_values(),
        }
    }
}

/// They travel between tasks as a plain list.
pub struct Strings {
    texts: Texts<StringId>,
    longest: usize,
}

impl Strings {
    fn new(store: Option<&Arc<Store>>) -> Self {
        Self { texts: Texts::new(store), longest: 0 }
    }

    pub fn intern(&mut self, text: &str) -> Result<StringId> {
        self.longest = self.longest.max(text.len());
        self.texts.intern(text)
    }

    pub fn texts(&self) -> &Texts<StringId> {
        &self.texts
    }

    pub fn ids(&self) -> impl Iterator<Item = StringId> + use<> {
        (0..self.texts.len()).map(StringId::from_index)
    }

    /// In bytes.
    pub fn longest(&self) -> usize {
        self.longest
    }
}

impl Serialize for Strings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.texts.len()))?;
        for id in self.ids() {
            list.serialize_element(&self.texts.get(id).map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}

impl<'de> Deserialize<'de> for Strings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::new(None))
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
