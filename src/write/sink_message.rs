//! A sink's message, with its type hidden from the code that carries it.

use std::any::Any;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::Error as _};

use super::sink::Message;

/// A message is only encoded if it has to leave its task, since it may hold millions of names.
pub struct SinkMessage(Contents);

enum Contents {
    Value(Box<dyn Encodable>),
    Encoded(Vec<u8>),
}

trait Encodable: Any + Send {
    fn encode(&self) -> postcard::Result<Vec<u8>>;
}

impl<T: Message> Encodable for T {
    fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }
}

impl SinkMessage {
    pub(super) fn new(message: impl Message) -> Self {
        Self(Contents::Value(Box::new(message)))
    }

    pub(super) fn open<T: Message>(self) -> Result<T> {
        match self.0 {
            Contents::Value(value) => unbox(value),
            Contents::Encoded(bytes) => Ok(postcard::from_bytes(&bytes)?),
        }
    }
}

pub(super) fn unbox<T: 'static>(value: Box<dyn Any>) -> Result<T> {
    value.downcast().map(|value| *value).map_err(|_| anyhow!("a sink was handed what another sink left"))
}

impl Serialize for SinkMessage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Contents::Value(value) => {
                serializer.serialize_bytes(&Encodable::encode(&**value).map_err(S::Error::custom)?)
            }
            Contents::Encoded(bytes) => serializer.serialize_bytes(bytes),
        }
    }
}

impl<'de> Deserialize<'de> for SinkMessage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_bytes::deserialize(deserializer).map(|bytes| Self(Contents::Encoded(bytes)))
    }
}
