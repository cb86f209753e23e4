//! Steps through one large JSON object, and lets `serde_json` parse each of its values from a window of the text.

use std::fmt;
use std::io::Read;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::Deserializer;
use serde_json::value::RawValue;

/// The longest values that real files hold are the lists of process groups: a few MiB for thousands of ranks.
const LONGEST_VALUE_MIB: usize = 32;
/// Real files nest 7 deep.
const DEEPEST_NESTING: usize = 64;
const WINDOW_BYTES: usize = 256 << 10;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Where the text stops being usable. What came before is exact.
#[derive(Debug)]
pub struct Flaw {
    line: u64,
    byte: u64,
    /// `None` if the text just ends.
    cause: Option<String>,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Some(cause) => {
                write!(f, "the trace is not valid at line {} (byte {}): {cause}", self.line, self.byte)
            }
            None => write!(f, "the trace is cut off at line {} (byte {})", self.line, self.byte),
        }
    }
}

impl std::error::Error for Flaw {}

pub struct JsonStream<'a> {
    reader: &'a mut dyn Read,
    /// As text, since checking it once is much quicker than checking each string in it.
    window: String,
    /// The bytes behind it that make no whole character.
    undecoded: Vec<u8>,
    /// Whether those never will, so that the text ends before them.
    is_undecodable: bool,
    position: usize,
    has_ended: bool,
    /// Of the text that has left the window.
    earlier_lines: u64,
    earlier_bytes: u64,
}

/// What a parser makes of the text at the stream's position: its result, and how many bytes that took.
pub type Parsed<T> = serde_json::Result<(T, usize)>;

/// Parses the value with which `text` begins.
#[inline]
pub fn parse_first<'t, T: serde::Deserialize<'t>>(text: &'t str) -> Parsed<T> {
    let mut values = Deserializer::from_str(text).into_iter();
    let value = values.next().unwrap_or_else(|| serde_json::from_str(text))?;
    Ok((value, values.byte_offset()))
}

impl<'a> JsonStream<'a> {
    pub fn new(reader: &'a mut dyn Read) -> Result<Self> {
        let mut stream = Self {
            reader,
            window: String::new(),
            undecoded: Vec::new(),
            is_undecodable: false,
            position: 0,
            has_ended: false,
            earlier_lines: 0,
            earlier_bytes: 0,
        };
        stream.read_more()?;
        if stream.window.starts_with(BYTE_ORDER_MARK) {
            stream.position = BYTE_ORDER_MARK.len();
        }
        Ok(stream)
    }

    /// Calls `item` before each item of the object or array that comes next, which it must take.
    #[inline]
    pub fn for_each_item(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        if self.next_byte()? != Some(close) {
            item(self)?;
            while self.next_byte()? == Some(b',') {
                self.position += 1;
                item(self)?;
            }
        }
        self.expect(close)
    }

    /// Takes the key of an object's member, and the colon.
    pub fn key(&mut self) -> Result<String> {
        let key = self.owned()?;
        self.expect(b':')?;
        Ok(key)
    }

    pub fn owned<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.value(|text| {
            let (raw, length) = parse_first::<&RawValue>(text)?;
            Ok((serde_json::from_str(raw.get())?, length))
        })
    }

    /// Takes the next value. `parse` is called again with more text if it meets the end of the window.
    #[inline]
    pub fn value<T>(&mut self, mut parse: impl FnMut(&str) -> Parsed<T>) -> Result<T> {
        self.next_byte()?;
        loop {
            let text = &self.window.as_bytes()[self.position..];
            match parse(&self.window[self.position..]) {
                // A number that reaches the end of the window may go on.
                Ok((value, length))
                    if length < text.len() || self.has_ended || !text[length - 1].is_ascii_digit() =>
                {
                    self.check_nesting(&text[..length])?;
                    self.position += length;
                    return Ok(value);
                }
                // A number that is cut after its point or sign is called invalid.
                Err(error) if !error.is_eof() && self.offset_of(&error) < text.len() => {
                    return Err(self.invalid(&error));
                }
                _ if self.has_ended => return Err(self.flaw(text.len(), None)),
                _ => {
                    self.check_nesting(text)?;
                    if text.len() > LONGEST_VALUE_MIB << 20 {
                        return Err(self.flaw_here(format!(
                            "one value is longer than the limit of {LONGEST_VALUE_MIB} MiB"
                        )));
                    }
                    self.read_more()?;
                }
            }
        }
    }

    pub fn expect_end(&mut self) -> Result<()> {
        match self.next_byte()?.is_none() && self.undecoded.is_empty() {
            true => Ok(()),
            false => Err(self.flaw_here("more text follows its end".into())),
        }
    }

    /// For a fault in the value that was taken last.
    pub fn flaw_here(&self, cause: String) -> anyhow::Error {
        self.flaw(0, Some(cause))
    }

    fn expect(&mut self, wanted: u8) -> Result<()> {
        match self.next_byte()? {
            Some(byte) if byte == wanted => self.position += 1,
            Some(_) => return Err(self.flaw_here(format!("expected `{}`", char::from(wanted)))),
            None => return Err(self.flaw(0, None)),
        }
        Ok(())
    }

    /// Passes over white space, and shows what follows it.
    #[inline]
    fn next_byte(&mut self) -> Result<Option<u8>> {
        loop {
            let rest = self.window[self.position..].trim_ascii_start();
            self.position = self.window.len() - rest.len();
            if !rest.is_empty() || self.has_ended {
                return Ok(rest.bytes().next());
            }
            self.read_more()?;
        }
    }

    /// Doubles what is left in the window, so that a long value is parsed only a few times over.
    fn read_more(&mut self) -> Result<()> {
        self.earlier_lines += count_lines(&self.window.as_bytes()[..self.position]) as u64;
        self.earlier_bytes += self.position as u64;
        self.window.drain(..std::mem::take(&mut self.position));
        let wanted = self.window.len().clamp(WINDOW_BYTES, LONGEST_VALUE_MIB << 18);
        self.has_ended = self.reader.take(wanted as u64).read_to_end(&mut self.undecoded)? < wanted;
        let text = str::from_utf8(&self.undecoded).or_else(|error| {
            self.is_undecodable = error.error_len().is_some();
            str::from_utf8(&self.undecoded[..error.valid_up_to()])
        })?;
        self.has_ended |= self.is_undecodable;
        self.window.reserve_exact(text.len());
        self.window.push_str(text);
        self.undecoded.drain(..text.len());
        Ok(())
    }

    /// `serde_json` has no limit for the values that it passes over or leaves raw.
    #[inline]
    fn check_nesting(&self, text: &[u8]) -> Result<()> {
        // Counting in bytes lets the compiler use vector instructions.
        let brackets =
            |part: &[u8]| part.iter().map(|byte| u8::from(matches!(byte, b'[' | b'{'))).sum::<u8>();
        if text.chunks(128).map(|part| usize::from(brackets(part))).sum::<usize>() <= DEEPEST_NESTING {
            return Ok(());
        }
        let (mut depth, mut is_in_string, mut is_escaped) = (0_usize, false, false);
        for byte in text {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' => is_escaped = true,
                b'"' => is_in_string = !is_in_string,
                b'[' | b'{' if !is_in_string => depth += 1,
                b']' | b'}' if !is_in_string => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > DEEPEST_NESTING {
                return Err(
                    self.flaw_here(format!("one value nests deeper than the limit of {DEEPEST_NESTING}"))
                );
            }
        }
        Ok(())
    }

    /// Just behind the byte at which the parser gave up.
    fn offset_of(&self, error: &serde_json::Error) -> usize {
        let lines = self.window.as_bytes()[self.position..].split_inclusive(|byte| *byte == b'\n');
        lines.take(error.line().saturating_sub(1)).map(<[u8]>::len).sum::<usize>() + error.column()
    }

    fn invalid(&self, error: &serde_json::Error) -> anyhow::Error {
        let message = error.to_string();
        let cause = crate::support::text::printable(message.split(" at line ").next().unwrap_or_default());
        self.flaw(self.offset_of(error).saturating_sub(1), Some(cause))
    }

    fn flaw(&self, offset: usize, cause: Option<String>) -> anyhow::Error {
        let position = (self.position + offset).min(self.window.len());
        let line = 1 + self.earlier_lines + count_lines(&self.window.as_bytes()[..position]) as u64;
        // A file that Python has saved again is one line.
        let byte = self.earlier_bytes + position as u64;
        let cause = cause.or(self.is_undecodable.then(|| "the text is not UTF-8".into()));
        Flaw { line, byte, cause }.into()
    }
}

fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}
