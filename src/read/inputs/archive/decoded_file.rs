//! Reads a file that may be compressed from start to end, without a copy in the scratch folder.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::allowance::{Allowance, SharedAllowance};
use super::member::{BY_HAND, Flaw};
use super::stream::Stream;
use crate::read::inputs::compression::{Codec, StreamEnd, is_out_of_memory};
use crate::read::inputs::content::Head;
use crate::support::stop::Stop;

/// If the file is cut off, the text that `read` gets simply ends early. If the file is damaged or reaches a limit, that
/// error is returned in place of the result of `read`.
pub fn read_decoded(
    path: &Path,
    shared: &SharedAllowance,
    stop: &Stop,
    read: &mut dyn FnMut(&mut dyn Read) -> Result<()>,
) -> Result<()> {
    let allowance = Allowance::new(shared, stop, false);
    let file = File::open(path).context("cannot open the file")?;
    allowance.add_file(file.metadata().context("cannot read the file")?.len());
    let mut packed = Stream::packed(file, &allowance);
    let head = Head::read(&mut packed)?;
    let mut whole = head.0.as_slice().chain(&mut packed);
    let end = StreamEnd::default();
    let (outcome, fault) = match Codec::of(&head.0) {
        None => (read(&mut whole), None),
        Some(codec) => {
            let mut decoded = Stream::decoded(codec.decoder(end.watch(whole))?, &allowance);
            let outcome = read(&mut decoded);
            decoded.drain();
            (outcome, decoded.into_fault())
        }
    };
    allowance.check()?;
    if let Some(fault) = packed.into_fault() {
        return Err(fault).context("cannot read the file");
    }
    let Some(fault) = fault else { return outcome };
    ensure!(!is_out_of_memory(&fault), "there is not enough memory to decompress it\n{BY_HAND}");
    if fault.kind() != ErrorKind::UnexpectedEof || end.is_zeroed() {
        bail!("the file {}\nCopy or pack it again.", Flaw::damaged(fault));
    }
    // If the text is whole, only its checksum is missing, and nothing vouches for it.
    outcome?;
    bail!("the file {}\nCopy or pack it again.", Flaw::CutOff)
}
