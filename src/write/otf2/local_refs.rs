//! Numbers what one location uses, from 0 in the order of first use. Every event needs several of these numbers.

use std::hash::{BuildHasher, Hash};

use anyhow::Result;
use foldhash::fast::FixedState;
use otf2_writer::{AttributeRef, MOST_REFS, RegionRef, Scalar, ScalarType, StringRef};

use super::catalog::{AttributeId, CatalogIds, RegionId, StringId};
use super::limits::{Excess, too_many};
use super::process_names::ProcessNames;
use crate::api::Options;
use crate::model::{NameId, Value};
use crate::support::id::Id;
use crate::support::interner::Interner;
use crate::timeline::{LabelId, Span};

pub struct LocalRefs<'a> {
    names: &'a ProcessNames<'a>,
    options: &'a Options,
    strings: Interner<StringId, StringRef>,
    regions: Interner<RegionId, RegionRef>,
    attributes: Interner<AttributeId, AttributeRef>,
    string_of_name: DenseCache<StringRef>,
    region_of_label: DenseCache<RegionRef>,
    attribute_of_name_and_type: DenseCache<AttributeRef>,
    string_of_text: TextCache<(), StringRef>,
    region_of_text: TextCache<LabelId, RegionRef>,
}

impl<'a> LocalRefs<'a> {
    pub fn new(names: &'a ProcessNames<'a>, options: &'a Options) -> Self {
        Self {
            names,
            options,
            strings: Interner::default(),
            regions: Interner::default(),
            attributes: Interner::default(),
            string_of_name: DenseCache(Vec::new()),
            region_of_label: DenseCache(Vec::new()),
            attribute_of_name_and_type: DenseCache(Vec::new()),
            string_of_text: TextCache(Vec::new()),
            region_of_text: TextCache(Vec::new()),
        }
    }

    #[inline(always)]
    pub fn region(&mut self, span: &Span<'_>) -> Result<RegionRef> {
        let (label, names, options) = (span.label, self.names, self.options);
        let mut number = |id| within_limit(self.regions.intern(id), Excess::Names, options);
        match span.text {
            None => self.region_of_label.get_or(label.index(), || number(names.region(label)?)),
            Some(text) => {
                self.region_of_text.get_or(label, text, || number(names.region_called(label, text)?))
            }
        }
    }

    #[inline(always)]
    pub fn scalar(&mut self, value: Value<&str>) -> Result<Scalar> {
        let (names, options) = (self.names, self.options);
        let mut number = |id| within_limit(self.strings.intern(id), Excess::AttributeTexts, options);
        Ok(match value {
            Value::Unsigned(value) => Scalar::Unsigned(value),
            Value::Signed(value) => Scalar::Signed(value),
            Value::Real(value) => Scalar::Real(value),
            Value::Name(name) => {
                Scalar::Text(self.string_of_name.get_or(name.index(), || number(names.name(name)?))?)
            }
            Value::Text(text) => {
                Scalar::Text(self.string_of_text.get_or((), text, || number(names.text(text)?))?)
            }
        })
    }

    #[inline(always)]
    pub fn attribute(&mut self, name: NameId, kind: ScalarType) -> Result<AttributeRef> {
        self.attribute_of_name_and_type.get_or(name.index() * ScalarType::COUNT + kind as usize, || {
            let id = self.names.attribute(name, kind)?;
            within_limit(self.attributes.intern(id), Excess::AttributeTexts, self.options)
        })
    }

    /// Returns the id in the task's catalog for each of the location's references.
    pub fn into_catalog_ids(self) -> CatalogIds {
        CatalogIds {
            strings: self.strings.into_values(),
            regions: self.regions.into_values(),
            attributes: self.attributes.into_values(),
        }
    }
}

/// Refuses as soon as a mapping table is full, rather than after all events have been written.
pub fn within_limit<R: Id>(reference: R, excess: Excess, options: &Options) -> Result<R> {
    if reference.index() < MOST_REFS { Ok(reference) } else { Err(too_many(excess, options)) }
}

/// A cache of references whose keys are small and dense.
struct DenseCache<R>(Vec<Option<R>>);

impl<R: Copy> DenseCache<R> {
    #[inline(always)]
    fn get_or(&mut self, key: usize, look_up: impl FnOnce() -> Result<R>) -> Result<R> {
        match self.0.get(key) {
            Some(Some(reference)) => Ok(*reference),
            _ => self.learn(key, look_up),
        }
    }

    #[cold]
    fn learn(&mut self, key: usize, look_up: impl FnOnce() -> Result<R>) -> Result<R> {
        if self.0.len() <= key {
            self.0.resize(key + 1, None);
        }
        Ok(*self.0[key].insert(look_up()?))
    }
}

/// Keeps the texts that recur away from the catalog's lock, in bounded memory.
struct TextCache<K, R>(Vec<(String, Option<(K, R)>)>);

impl<K: Copy + Eq + Hash, R: Copy> TextCache<K, R> {
    const SLOTS: usize = 512;
    const LONGEST_KEPT: usize = 1024;

    fn get_or(&mut self, key: K, text: &str, look_up: impl FnOnce() -> Result<R>) -> Result<R> {
        if text.len() > Self::LONGEST_KEPT {
            return look_up();
        }
        if self.0.is_empty() {
            self.0.resize(Self::SLOTS, (String::new(), None));
        }
        let hash = FixedState::default().hash_one((key, text));
        let (kept_text, kept) = &mut self.0[hash as usize % Self::SLOTS];
        if let Some((kept_key, reference)) = *kept
            && kept_key == key
            && kept_text == text
        {
            return Ok(reference);
        }
        let reference = look_up()?;
        text.clone_into(kept_text);
        *kept = Some((key, reference));
        Ok(reference)
    }
}
