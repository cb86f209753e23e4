//! The library's error. Inside the library it travels in an `anyhow::Error`, which adds context on the way up.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::remedy::Remedy;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option is invalid, or conflicts with another.
    Options,
    /// An input is missing, damaged or of an unknown format.
    Input,
    /// The selection matches nothing.
    Selection,
    /// The hosts' clocks cannot be aligned in the way that was asked for.
    Alignment,
    /// The trace would pass a limit of its format, or the size that was asked for.
    TooLarge,
    /// An output cannot be written, or would replace something else.
    Output,
    /// Temporary files cannot be written, or threads cannot be started.
    Resources,
    /// The caller asked to stop.
    Stopped,
    /// A fault of this library.
    Internal,
}

impl ErrorKind {
    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into(), remedies: Vec::new() }
    }
}

/// Its text names the file and the cause on the first line. Further lines may say more.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    remedies: Vec<Remedy>,
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The changes to the options that may help.
    pub fn remedies(&self) -> &[Remedy] {
        &self.remedies
    }

    /// The text, and then the remedies as flags of the program.
    pub fn with_flags(&self) -> String {
        self.remedies
            .iter()
            .fold(self.message.clone(), |text, remedy| format!("{text}\n{}", remedy.as_flags()))
    }

    pub(crate) fn remedy(mut self, remedy: impl Into<Option<Remedy>>) -> Self {
        self.remedies.extend(remedy.into());
        self
    }

    pub(crate) fn reworded(self, reword: impl FnOnce(&str) -> String) -> Self {
        Self { message: reword(&self.message), ..self }
    }

    /// Flattens an error and its context into one message. `kind` applies unless the error already has a kind.
    pub(crate) fn of(error: &anyhow::Error, kind: ErrorKind) -> Self {
        let inner = error.downcast_ref().cloned().unwrap_or_else(|| kind.error(""));
        inner.reworded(|_| format!("{error:#}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Whether an error that came up while reading an input is no fault of that input, so that skipping it cannot help.
pub fn ends_the_conversion(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Error>().is_some_and(|error| error.kind != ErrorKind::Input)
}

pub trait OrKind<T> {
    /// Gives an error this kind, unless it already has one.
    fn or_kind(self, kind: ErrorKind) -> Result<T, Error>;
}

impl<T> OrKind<T> for anyhow::Result<T> {
    fn or_kind(self, kind: ErrorKind) -> Result<T, Error> {
        self.map_err(|error| Error::of(&error, kind))
    }
}
