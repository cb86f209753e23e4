//! One event of the trace, with its values still as text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

#[derive(Deserialize)]
pub struct Event<'a> {
    #[serde(borrow, default)]
    pub ph: Cow<'a, str>,
    #[serde(borrow, default)]
    pub cat: Cow<'a, str>,
    #[serde(borrow, default)]
    pub name: Cow<'a, str>,
    #[serde(borrow)]
    pub pid: Option<Raw<'a>>,
    #[serde(borrow)]
    pub tid: Option<Raw<'a>>,
    #[serde(borrow)]
    pub ts: Option<Raw<'a>>,
    #[serde(borrow)]
    pub dur: Option<Raw<'a>>,
    #[serde(borrow, default)]
    pub args: Arguments<'a>,
}

/// Any JSON value. The dialects differ in which numbers and lists they put in quotes.
#[derive(Clone, Copy, Deserialize)]
pub struct Raw<'a>(#[serde(borrow)] &'a RawValue);

impl<'a> Raw<'a> {
    pub fn json(self) -> &'a str {
        self.0.get()
    }

    pub fn unquoted(self) -> &'a str {
        self.json().trim_matches('"')
    }

    /// A tool that holds all numbers as doubles saves 7 as `7.0`.
    #[inline]
    fn digits(self) -> &'a str {
        self.unquoted().strip_suffix(".0").unwrap_or(self.unquoted())
    }

    /// This also reads the 7 of `"stream 7"`.
    #[inline]
    pub fn integer(self) -> Option<i64> {
        let text = self.digits();
        text.strip_prefix("stream ").unwrap_or(text).parse().ok()
    }

    #[inline]
    pub fn unsigned(self) -> Option<u64> {
        self.digits().parse().ok()
    }

    pub fn string(self) -> Option<String> {
        serde_json::from_str(self.json()).ok()
    }

    /// Returns `None` for a list that was shortened with `...`.
    pub fn numbers(self) -> Option<Vec<u64>> {
        serde_json::from_str(self.unquoted()).ok()
    }
}

#[derive(Default)]
pub struct Arguments<'a>(pub Vec<(Cow<'a, str>, Raw<'a>)>);

impl<'a> Arguments<'a> {
    #[inline]
    pub fn get(&self, key: &str) -> Option<Raw<'a>> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| *value)
    }

    #[inline]
    pub fn unsigned(&self, key: &str) -> Option<u64> {
        self.get(key)?.unsigned()
    }

    pub fn string(&self, key: &str) -> Option<String> {
        self.get(key)?.string()
    }
}

/// A key that borrows from the text where it can. A bare `Cow` would always copy.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Arguments<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Vec::with_capacity(16)))
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Arguments<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object of arguments")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((Key(key), value)) = members.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}
