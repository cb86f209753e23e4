//! Reads a log as a stream, in bounded memory, whatever state it is in.

mod blocks;

use std::io::{self, Read};
use std::{fmt, mem};

use crate::framing::{Ending, PREAMBLE_BYTES, VERSION, is_log, parse};
use crate::records::{Call, Communicator, Event, Header, Site};
use crate::wire::{Context, Input, Wire, tag};
use blocks::Blocks;

/// The recorder reaches its limit on memory long before it has this many sites.
const MOST_SITES: u32 = 1 << 19;
/// The texts of all sites that are kept. Real logs have a thousandth of this.
const MOST_SITE_TEXT_BYTES: usize = 64 << 20;
/// The recorder reaches its limit on memory before one call has this many events.
const MOST_EVENTS: u64 = 1 << 19;

#[derive(Debug)]
pub enum Error {
    Io(io::Error),
    NotALog,
    Version(u32),
    /// Without the header, nothing says whose calls these are.
    NoHeader,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::NotALog => f.write_str("it is not an MPI log"),
            Self::Version(version) => {
                write!(f, "it is an MPI log of version {version}, and this program reads version {VERSION}")
            }
            Self::NoHeader => f.write_str("the header of this MPI log is cut off or damaged"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Record<'a> {
    /// If the site's definition was lost to damage, the site has the function `MPI` and no place.
    Call(Call<'a>, &'a Site),
    Communicator(Communicator),
    /// Records are missing here. Later sends and receives cannot be matched by their order, and later events
    /// may name requests and communicators that never appeared.
    Gap,
}

/// The state of a log, which is known once all records have been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Outcome {
    /// It is `None` if the bytes that hold it are damaged.
    pub ending: Option<Ending>,
    /// The bytes that failed a checksum or made no sense.
    pub damaged_bytes: u64,
    /// How many times [`Record::Gap`] was returned.
    pub gaps: u64,
    /// How much is lost of a closed log because the file is shorter than the recorder left it.
    pub missing_bytes: u64,
}

impl Outcome {
    /// Whether the file is as the recorder left it. That holds for the log of a killed process too.
    pub fn is_sound(&self) -> bool {
        self.ending.is_some() && self.damaged_bytes == 0 && self.gaps == 0 && self.missing_bytes == 0
    }

    /// Whether the log has every call that the process made.
    pub fn is_whole(&self) -> bool {
        self.is_sound() && matches!(self.ending, Some(Ending::Finalized | Ending::Exited))
    }
}

pub struct Reader<R> {
    blocks: Blocks<R>,
    header: Header,
    ending_and_length: Option<(Ending, u64)>,
    gaps: u64,
    block: Vec<u8>,
    position: usize,
    context: Context,
    events: Vec<Event>,
    sites: Vec<Option<Box<Site>>>,
    site_text_bytes: usize,
    lost_site: Site,
}

/// A record that borrows nothing yet. A call's events are in the reader.
enum Decoded {
    Call { site: u32, start: u64, end: u64 },
    Communicator(Communicator),
    Site(Site),
    Thread,
}

impl<R: Read> Reader<R> {
    /// Reads the header. The source needs no buffer.
    pub fn new(source: R) -> Result<Self, Error> {
        let mut blocks = Blocks::new(source);
        let preamble = blocks.peek(PREAMBLE_BYTES)?;
        if !is_log(preamble) {
            return Err(Error::NotALog);
        }
        match parse::version(preamble) {
            Some(version) if version != VERSION => return Err(Error::Version(version)),
            _ if preamble.len() < PREAMBLE_BYTES => return Err(Error::NoHeader),
            _ => {}
        }
        let ending_and_length = parse::ending_and_length(preamble);
        blocks.skip(PREAMBLE_BYTES);

        let (mut block, mut context) = (Vec::new(), Context::default());
        let header = match (blocks.next(&mut block)?, block.split_first()) {
            (Some(0), Some((&tag::HEADER, bytes))) => {
                Header::get(&mut Input { bytes, context: &mut context })
            }
            _ => None,
        };
        Ok(Self {
            blocks,
            header: header.ok_or(Error::NoHeader)?,
            ending_and_length,
            gaps: 0,
            position: block.len(),
            block,
            context,
            events: Vec::new(),
            sites: Vec::new(),
            site_text_bytes: 0,
            lost_site: Site { function: "MPI".into(), ..Site::default() },
        })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Returns `None` at the end. Damage is no error: it gives a [`Record::Gap`] if sound records follow, and
    /// shows in the [`outcome`](Self::outcome).
    pub fn next_record(&mut self) -> io::Result<Option<Record<'_>>> {
        loop {
            if self.position == self.block.len() {
                let Some(missing_blocks) = self.blocks.next(&mut self.block)? else { return Ok(None) };
                (self.position, self.context) = (0, Context::default());
                if missing_blocks > 0 {
                    break;
                }
                continue;
            }
            match self.decode() {
                Some(Decoded::Call { site, start, end }) => {
                    let call = Call { thread: self.context.thread, site, start, end, events: &self.events };
                    let site = self.sites.get(site as usize).and_then(Option::as_deref);
                    return Ok(Some(Record::Call(call, site.unwrap_or(&self.lost_site))));
                }
                Some(Decoded::Communicator(found)) => return Ok(Some(Record::Communicator(found))),
                Some(Decoded::Site(site)) => self.keep(site),
                Some(Decoded::Thread) => {}
                None => {
                    let position = mem::replace(&mut self.position, self.block.len());
                    self.blocks.damaged_bytes += (self.block.len() - position) as u64;
                    break;
                }
            }
        }
        self.gaps += 1;
        Ok(Some(Record::Gap))
    }

    /// It is only right after `next_record` has returned `None`.
    pub fn outcome(&self) -> Outcome {
        let length = self.ending_and_length.map_or(0, |(_, length)| length);
        let ending = self.ending_and_length.map(|(ending, _)| ending);
        let Blocks { bytes_read, damaged_bytes, cut_bytes, .. } = self.blocks;
        // A kill or a full disk can interrupt the last write. In any other log, half a block is a fault.
        let may_be_cut = matches!(ending, Some(Ending::Killed | Ending::WriteFailed)) || bytes_read < length;
        Outcome {
            ending,
            damaged_bytes: damaged_bytes + if may_be_cut { 0 } else { cut_bytes },
            gaps: self.gaps,
            missing_bytes: if bytes_read < length { length - bytes_read + cut_bytes } else { 0 },
        }
    }

    fn decode(&mut self) -> Option<Decoded> {
        let input = &mut Input { bytes: &self.block[self.position..], context: &mut self.context };
        let decoded = match u8::get(input)? {
            tag::SITE => Decoded::Site(Site::get(input).filter(|site| site.id < MOST_SITES)?),
            tag::COMMUNICATOR => Decoded::Communicator(Communicator::get(input)?),
            tag::THREAD => {
                input.context.thread = u32::get(input)?;
                Decoded::Thread
            }
            tag => {
                let mut events = u64::from(tag.checked_sub(tag::CALL)?);
                let site = u32::get(input)?;
                let start = input.context.time.wrapping_add_signed(i64::get(input)?);
                let end = start.checked_add(u64::get(input)?)?;
                input.context.time = end;
                if events == tag::MANY_EVENTS as u64 {
                    events = u64::get(input).filter(|events| *events <= MOST_EVENTS)?;
                }
                self.events.clear();
                for _ in 0..events {
                    self.events.push(Event::get(input)?);
                }
                Decoded::Call { site, start, end }
            }
        };
        self.position = self.block.len() - input.bytes.len();
        Some(decoded)
    }

    fn keep(&mut self, site: Site) {
        self.site_text_bytes += site.function.len() + site.module.len() + site.symbol.len();
        if self.site_text_bytes <= MOST_SITE_TEXT_BYTES {
            let index = site.id as usize;
            self.sites.resize(self.sites.len().max(index + 1), None);
            self.sites[index] = Some(Box::new(site));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Encoder;
    use crate::framing::block_head;

    /// Checksums stop accidents before they reach the decoder, so this gives it nonsense with right checksums.
    #[test]
    fn any_bytes_in_a_sound_block_are_read_without_a_panic() {
        let mut communicators = 0;
        for seed in 0..20_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let bytes = [0, 0, 0, 1, 1, 2, 2, 3, 8, 17, 0x7f, 0xff, 0xff];
            let records = Vec::from_iter((0..random.usize(..60)).filter_map(|_| random.choice(bytes)));
            let mut log = Encoder::new(&Header::default()).finish(Ending::Killed);
            log.extend(block_head(1, &records).iter().chain(&records));
            let mut reader = Reader::new(&log[..]).unwrap();
            while let Some(record) = reader.next_record().unwrap() {
                match record {
                    Record::Call(call, _) => assert!(call.start <= call.end),
                    Record::Communicator(found) => {
                        communicators += 1 + found.peers().world_ranks().take(99).flatten().count();
                    }
                    Record::Gap => {}
                }
            }
            assert_eq!(reader.outcome().gaps > 0, reader.outcome().damaged_bytes > 0);
        }
        assert!(communicators > 0);
    }
}
