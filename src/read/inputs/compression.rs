//! The decoders for gzip, Zstandard and xz. Each reads on through files that were joined with `cat`.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;

const BUFFER_BYTES: usize = 64 << 10;
/// This window is enough for `zstd --long=31` and the largest xz dictionary. Only what a file uses is allocated.
const LARGEST_WINDOW_LOG: u32 = 31;
/// The length of gzip's trailer. Zeros that reach any further have replaced data.
const SUSPECT_ZEROS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Gzip,
    Zstd,
    Xz,
}

impl Codec {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            // pzstd begins with a frame that decoders skip.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            _ => None,
        }
    }

    pub fn decoder<'a>(self, packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        let packed = BufReader::with_capacity(BUFFER_BYTES, packed);
        Ok(match self {
            Self::Gzip => Box::new(Frames(Some(GzDecoder::new(packed)))),
            Self::Zstd => Box::new(Frames(Some(<zstd::Decoder<'_, _> as Frame>::begin(packed)?))),
            Self::Xz => {
                let flags = liblzma::stream::CONCATENATED;
                let state = liblzma::stream::Stream::new_stream_decoder(1 << LARGEST_WINDOW_LOG, flags)?;
                Box::new(XzDecoder::new_stream(packed, state))
            }
        })
    }
}

/// Whether a decoder failed for want of memory, which says nothing against the data.
pub fn is_out_of_memory(fault: &io::Error) -> bool {
    let xz_error = fault.get_ref().and_then(|cause| cause.downcast_ref());
    matches!(xz_error, Some(liblzma::stream::Error::Mem | liblzma::stream::Error::MemLimit))
        || fault.to_string().contains("memory")
}

/// The decoder of one member of a gzip file, or of one frame of a Zstandard file.
trait Frame: Read + Sized {
    type Packed: BufRead;

    fn begin(packed: Self::Packed) -> io::Result<Self>;
    fn into_rest(self) -> Self::Packed;
}

impl<R: BufRead> Frame for GzDecoder<R> {
    type Packed = R;

    fn begin(packed: R) -> io::Result<Self> {
        Ok(Self::new(packed))
    }

    fn into_rest(self) -> R {
        self.into_inner()
    }
}

impl<R: BufRead> Frame for zstd::Decoder<'static, R> {
    type Packed = R;

    fn begin(packed: R) -> io::Result<Self> {
        let mut decoder = Self::with_buffer(packed)?.single_frame();
        decoder.window_log_max(LARGEST_WINDOW_LOG)?;
        Ok(decoder)
    }

    fn into_rest(self) -> R {
        self.finish()
    }
}

/// Unlike the crates' own decoders of several frames, this accepts the zeros with which bsdtar pads its output.
struct Frames<F>(Option<F>);

impl<F: Frame> Read for Frames<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut decoder) = self.0.take() {
            let bytes = decoder.read(buffer)?;
            if bytes > 0 || buffer.is_empty() {
                self.0 = Some(decoder);
                return Ok(bytes);
            }
            let mut rest = decoder.into_rest();
            if skip_zeros(&mut rest)? {
                self.0 = Some(F::begin(rest)?);
            }
        }
        Ok(0)
    }
}

/// Returns whether anything follows the zeros.
fn skip_zeros(reader: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let buffer = reader.fill_buf()?;
        let zeros = buffer.iter().take_while(|byte| **byte == 0).count();
        if zeros == 0 {
            return Ok(!buffer.is_empty());
        }
        reader.consume(zeros);
    }
}

/// Watches how packed data ends. An unfinished download can end in zeros, which decode to bytes that were
/// never packed and then look like an ordinary cut.
#[derive(Default)]
pub struct StreamEnd {
    zeros: Cell<usize>,
}

impl StreamEnd {
    pub fn watch(&self, packed: impl Read) -> impl Read {
        Watched { packed, ending: self }
    }

    pub fn is_zeroed(&self) -> bool {
        self.zeros.get() >= SUSPECT_ZEROS
    }
}

struct Watched<'a, R> {
    packed: R,
    ending: &'a StreamEnd,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.packed.read(buffer)?;
        let zeros = buffer[..bytes].iter().rev().take_while(|byte| **byte == 0).count();
        self.ending.zeros.update(|earlier| if zeros == bytes { earlier + zeros } else { zeros });
        Ok(bytes)
    }
}
