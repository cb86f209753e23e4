//! Steps through one large JSON object, and lets `serde_json` parse each of its values from a window of the text.

use std::cell::Cell;
use std::fmt;
use std::io::Read;

use anyhow::Result;
use regex::bytes::Regex;
use serde::de::DeserializeOwned;
use serde_json::Deserializer;
use serde_json::value::RawValue;

/// The longest values that real files hold are the lists of process groups: a few MiB for thousands of ranks.
const LONGEST_VALUE_MIB: usize = 32;
/// Real files nest 7 deep.
const DEEPEST_NESTING: usize = 64;
const WINDOW_BYTES: usize = 256 << 10;
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// This control character stands for each byte that is not UTF-8. JSON allows it nowhere, so the parser stops at it.
const NOT_UTF8: u8 = 0x1a;
/// What is searched for behind invalid text is a key with its punctuation and indentation, which is shorter than this.
const LONGEST_MATCH: usize = 256;

/// Where the text is not usable. What came before is exact.
#[derive(Clone, Debug)]
pub struct Flaw {
    line: u64,
    byte: u64,
    /// This is `None` if the text just ends.
    cause: Option<String>,
    /// Whether the text is just invalid here, so that valid text may follow.
    pub can_be_skipped: bool,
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
    /// The window is kept as text, since checking it for UTF-8 once is much quicker than checking each string in it.
    window: String,
    /// The bytes after the window that make no whole character.
    undecoded: Vec<u8>,
    position: usize,
    has_ended: bool,
    /// A position in the window, and the number of line breaks in all text before it.
    counted_lines: Cell<(usize, u64)>,
    /// How much text has left the window.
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
            position: 0,
            has_ended: false,
            counted_lines: Cell::default(),
            earlier_bytes: 0,
        };
        stream.read_more()?;
        if stream.window.starts_with(BYTE_ORDER_MARK) {
            stream.position = BYTE_ORDER_MARK.len();
        }
        Ok(stream)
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
                _ if self.has_ended => return Err(self.cut_off(text.len())),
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

    /// Makes the error for a fault in the value that was taken last. Nothing after that value is read.
    pub fn flaw_here(&self, cause: String) -> anyhow::Error {
        self.flaw(0, Some(cause), false)
    }

    /// Passes over the text around a flaw, up to the next match of `pattern`. Returns whether there is one.
    pub fn skip_to(&mut self, pattern: &Regex, flaw: Option<&Flaw>) -> Result<bool> {
        // The parser may have given up within the match. To go further back would take quadratic time.
        let mut from = flaw.map_or(0, |flaw| flaw.byte.saturating_sub(self.earlier_bytes) as usize);
        loop {
            self.position =
                self.position.max(self.window.floor_char_boundary(from.saturating_sub(LONGEST_MATCH)));
            if let Some(found) = pattern.find_at(self.window.as_bytes(), self.position) {
                self.position = found.start();
                return Ok(true);
            }
            if self.has_ended {
                return Ok(false);
            }
            self.position = self
                .position
                .max(self.window.floor_char_boundary(self.window.len().saturating_sub(LONGEST_MATCH)));
            self.read_more()?;
            from = 0;
        }
    }

    /// Takes a byte of punctuation.
    #[inline]
    pub fn expect(&mut self, wanted: u8) -> Result<()> {
        match self.next_byte()? {
            Some(byte) if byte == wanted => self.position += 1,
            Some(_) => return Err(self.flaw(0, Some(format!("expected `{}`", char::from(wanted))), true)),
            None => return Err(self.cut_off(0)),
        }
        Ok(())
    }

    /// Passes over white space, and shows what follows it.
    #[inline]
    pub fn next_byte(&mut self) -> Result<Option<u8>> {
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
        self.counted_lines.set((0, self.earlier_lines()));
        self.earlier_bytes += self.position as u64;
        self.window.drain(..std::mem::take(&mut self.position));
        let wanted = self.window.len().clamp(WINDOW_BYTES, LONGEST_VALUE_MIB << 18);
        self.has_ended = self.reader.take(wanted as u64).read_to_end(&mut self.undecoded)? < wanted;
        self.window.reserve_exact(self.undecoded.len());
        let mut rest = &self.undecoded[..];
        while !rest.is_empty() {
            let (text, invalid) = match str::from_utf8(rest) {
                Ok(text) => (text, None),
                Err(error) => (str::from_utf8(&rest[..error.valid_up_to()])?, error.error_len()),
            };
            self.window.push_str(text);
            rest = &rest[text.len()..];
            let Some(invalid) = invalid else { break };
            self.window.extend(std::iter::repeat_n(char::from(NOT_UTF8), invalid));
            rest = &rest[invalid..];
        }
        self.undecoded.drain(..self.undecoded.len() - rest.len());
        Ok(())
    }

    /// `serde_json` has no limit for the values that it passes over or leaves raw.
    #[inline]
    fn check_nesting(&self, text: &[u8]) -> Result<()> {
        // Counting in bytes lets the compiler use vector instructions.
        let brackets =
            |chunk: &[u8]| chunk.iter().map(|byte| u8::from(matches!(byte, b'[' | b'{'))).sum::<u8>();
        if text.chunks(128).map(|chunk| usize::from(brackets(chunk))).sum::<usize>() <= DEEPEST_NESTING {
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

    /// The offset just after the byte at which the parser gave up.
    fn offset_of(&self, error: &serde_json::Error) -> usize {
        let lines = self.window.as_bytes()[self.position..].split_inclusive(|byte| *byte == b'\n');
        lines.take(error.line().saturating_sub(1)).map(<[u8]>::len).sum::<usize>() + error.column()
    }

    fn invalid(&self, error: &serde_json::Error) -> anyhow::Error {
        let message = error.to_string();
        let cause = crate::support::text::printable(message.split(" at line ").next().unwrap_or_default());
        self.flaw(self.offset_of(error).saturating_sub(1), Some(cause), true)
    }

    fn cut_off(&self, offset: usize) -> anyhow::Error {
        self.flaw(offset, None, false)
    }

    fn flaw(&self, offset: usize, cause: Option<String>, can_be_skipped: bool) -> anyhow::Error {
        let position = (self.position + offset).min(self.window.len());
        let (before, after) = self.window.as_bytes().split_at(position);
        let line = 1 + self.earlier_lines() + count_lines(&before[self.position..]) as u64;
        // A file that Python has saved again is one line.
        let byte = self.earlier_bytes + position as u64;
        // The parser stops either at a control character or just before it.
        let is_undecodable = after.iter().take(2).any(|byte| *byte == NOT_UTF8);
        let cause = if is_undecodable { Some("the text is not UTF-8".into()) } else { cause };
        Flaw { line, byte, cause, can_be_skipped }.into()
    }

    /// The line breaks before the position. Each is counted once, however many flaws there are.
    fn earlier_lines(&self) -> u64 {
        let (counted_to, lines) = self.counted_lines.get();
        let lines = lines + count_lines(&self.window.as_bytes()[counted_to..self.position]) as u64;
        self.counted_lines.set((self.position, lines));
        lines
    }
}

fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}
