//! The value of an attribute.

use serde::{Deserialize, Serialize};

use super::name_id::NameId;

/// `T` is the type of text: owned in a row, and borrowed in a lane.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value<T> {
    Unsigned(u64),
    Signed(i64),
    Real(f64),
    Name(NameId),
    /// Text that may differ in every row, like an argument.
    Text(T),
}

impl<T> Value<T> {
    #[inline]
    pub fn map_text<U>(self, convert: impl FnOnce(T) -> U) -> Value<U> {
        match self {
            Self::Unsigned(number) => Value::Unsigned(number),
            Self::Signed(number) => Value::Signed(number),
            Self::Real(number) => Value::Real(number),
            Self::Name(name) => Value::Name(name),
            Self::Text(text) => Value::Text(convert(text)),
        }
    }
}

impl Value<Box<str>> {
    pub fn borrowed(&self) -> Value<&str> {
        match self {
            Self::Unsigned(number) => Value::Unsigned(*number),
            Self::Signed(number) => Value::Signed(*number),
            Self::Real(number) => Value::Real(*number),
            Self::Name(name) => Value::Name(*name),
            Self::Text(text) => Value::Text(text),
        }
    }
}
