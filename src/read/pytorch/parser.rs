//! Takes a file's events and header from its text, and passes over any that PyTorch did not write as valid JSON.

use std::io::Read;
use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::Regex;

use super::event::Event;
use super::header::Header;
use super::json_stream::{Flaw, JsonStream, parse_first};
use super::trace_builder::TraceBuilder;

/// Without one of these, the events would have wrong times or a wrong process, so none may be passed over.
const NEEDED_KEYS: [&str; 4] = ["traceEvents", "baseTimeNanoseconds", "distributedInfo", "host_name"];
/// After a flaw, these keys also show where the header goes on.
const OTHER_KEYS: &str = "deviceProperties|rocprofiler-sdk_version|displayTimeUnit|traceName";
/// An event begins with one of these, also if a tool has sorted its keys.
const EVENT_KEYS: &str = "ph|cat|name|pid|tid|ts|dur|args|id|bp|s";

static NEXT_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r#"(?-u),\s*"({}|{OTHER_KEYS})"\s*:"#, NEEDED_KEYS.join("|"))).expect("it is valid")
});
static NEXT_EVENT_OR_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r#"(?-u),\s*\{{\s*"({EVENT_KEYS})"\s*:|{}"#, NEXT_KEY.as_str())).expect("it is valid")
});

pub struct Parser<'a> {
    pub builder: TraceBuilder<'a>,
    pub header: Header,
    /// The first flaw that was passed over, and how many were passed over in all.
    pub skipped: Option<(Flaw, u64)>,
    salvage: bool,
}

impl<'a> Parser<'a> {
    pub fn new(builder: TraceBuilder<'a>, salvage: bool) -> Self {
        Self { builder, header: Header::default(), skipped: None, salvage }
    }

    /// Without `--salvage`, parsing goes on after a flaw only until it is known that the file is PyTorch's.
    pub fn parse(&mut self, text: &mut dyn Read) -> Result<()> {
        let stream = &mut JsonStream::new(text)?;
        stream.expect(b'{')?;
        let mut has_more = stream.next_byte()? != Some(b'}');
        while has_more {
            let key = stream.key()?;
            let is_at_key = if key == "traceEvents" {
                self.events(stream)?
            } else {
                let outcome = self.header.read(&key, stream).and_then(|()| expect_next(stream, b'}'));
                match outcome {
                    Err(error) if !NEEDED_KEYS.contains(&&*key) => self.skip(error, stream, &NEXT_KEY)?,
                    outcome => outcome?,
                }
                false
            };
            has_more = is_at_key || take_comma(stream)?;
        }
        stream.expect(b'}')?;
        stream.expect_end()
    }

    /// Returns whether the end of the list was passed over with an invalid event, so that a key of the header comes next.
    fn events(&mut self, stream: &mut JsonStream<'_>) -> Result<bool> {
        stream.expect(b'[')?;
        let mut has_more = stream.next_byte()? != Some(b']');
        let mut follows_flaw = false;
        while has_more {
            if follows_flaw && stream.next_byte()? == Some(b'"') {
                return Ok(true);
            }
            // What looks like the next event may be an object among the arguments of the invalid one.
            let is_event = stream.value(|text| {
                let (event, length) = parse_first::<Event<'_>>(text)?;
                let is_event = !(follows_flaw && event.ph.is_empty());
                Ok((if is_event { self.builder.add(&event).map(|()| true) } else { Ok(false) }, length))
            });
            let outcome = match is_event {
                Ok(is_event) => {
                    follows_flaw = !is_event?;
                    if follows_flaw { Ok(()) } else { expect_next(stream, b']') }
                }
                Err(error) => Err(error),
            };
            if let Err(error) = outcome {
                self.skip(error, stream, &NEXT_EVENT_OR_KEY)?;
                follows_flaw = true;
            } else if let Some((flaw, _)) = &self.skipped
                && (self.must_stop() || (follows_flaw && !stream.skip_to(&NEXT_EVENT_OR_KEY, None)?))
            {
                return Err(flaw.clone().into());
            }
            has_more = take_comma(stream)?;
        }
        stream.expect(b']').map(|()| false)
    }

    fn must_stop(&self) -> bool {
        !self.salvage && self.builder.facts.is_from_pytorch
    }

    /// Goes on to the next match of `pattern`, or else returns the error.
    fn skip(&mut self, error: anyhow::Error, stream: &mut JsonStream<'_>, pattern: &Regex) -> Result<()> {
        match error.downcast_ref::<Flaw>() {
            Some(flaw) if flaw.can_be_skipped && stream.skip_to(pattern, Some(flaw))? => {
                self.skipped.get_or_insert_with(|| (flaw.clone(), 0)).1 += 1;
                if self.must_stop() { Err(error) } else { Ok(()) }
            }
            _ => Err(error),
        }
    }
}

/// Checks that a comma or `close` follows a value. A stray quote can make a value seem to end early.
#[inline]
fn expect_next(stream: &mut JsonStream<'_>, close: u8) -> Result<()> {
    match stream.next_byte()? {
        Some(byte) if byte == b',' || byte == close => Ok(()),
        _ => stream.expect(close),
    }
}

#[inline]
fn take_comma(stream: &mut JsonStream<'_>) -> Result<bool> {
    let is_next = stream.next_byte()? == Some(b',');
    if is_next {
        stream.expect(b',')?;
    }
    Ok(is_next)
}
