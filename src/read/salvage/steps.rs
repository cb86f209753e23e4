//! Salvages a file with the least change that makes it sound: applying its journal or log, or else rebuilding it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::copy::PrivateCopy;
use super::{rebuild, soundness};
use crate::support::scratch::Scratch;
use crate::support::stop::Stop;

#[derive(Debug)]
pub struct Salvaged {
    /// A sound database in the scratch folder.
    pub path: PathBuf,
    /// Sentences for the user: what was wrong, and then what was lost as far as can be known.
    pub losses: Vec<String>,
}

/// Returns `None` if the file is sound. `path` must have its links resolved.
pub fn salvage(path: &Path, scratch: &Scratch, stop: &Stop) -> Result<Option<Salvaged>> {
    let Err(fault) = soundness::check(path, stop) else { return Ok(None) };
    stop.check()?;
    let Some(copy) = PrivateCopy::make(path, scratch, stop)? else { return Err(fault) };
    let cause = soundness::cause(&fault);
    let mut losses = vec![cause.clone()];

    if let Some(loss) = copy.absorb_companions(scratch)? {
        losses.push(loss.into());
        if soundness::check(copy.path(), stop).is_ok() {
            return Ok(Some(Salvaged { path: copy.keep(scratch)?, losses }));
        }
    }
    let Some(rebuilt) = rebuild::rebuild(copy.path(), scratch, stop)? else {
        bail!("{cause}, and no row of it can be saved\nCopy the file again, or record the run again.");
    };
    losses.extend(rebuilt.losses);
    Ok(Some(Salvaged { path: rebuilt.path, losses }))
}
