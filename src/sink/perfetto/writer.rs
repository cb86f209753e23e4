//! One task's part in writing the file: it spools its processes, and copies them once their offsets are known.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::HumanBytes;
use parking_lot::Mutex;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::process::encode;
use super::spool::{Compression, Pieces, Spool};
use crate::job::{Plan, Seat};
use crate::model::{Process, ProcessId};
use crate::output::{STAGED_NAME, close};
use crate::sink::contract::{Setting, Sink, Taken, Written};
use crate::timeline::Timeline;
use crate::wording::shown;

/// About what a desktop viewer loads.
const LARGE_TRACE_BYTES: u64 = 1_000_000_000;

pub struct TraceWriter<'a> {
    setting: Setting<'a>,
    spool: Spool,
    spooled: Mutex<BTreeMap<ProcessId, Pieces>>,
}

/// Of the packets of one process, or of all.
#[derive(Default, Serialize, Deserialize)]
pub struct Size {
    bytes: u64,
    /// Before compression, which is what a viewer has to hold.
    plain_bytes: u64,
}

impl<'a> TraceWriter<'a> {
    pub fn new(setting: Setting<'a>) -> Self {
        let compression = if setting.target.as_os_str().as_bytes().ends_with(b".gz") {
            Compression::Gzip
        } else if setting.options.compress {
            Compression::Packets
        } else {
            Compression::None
        };
        let spool = Spool::new(setting.folder, compression, setting.stop);
        Self { setting, spool, spooled: Mutex::default() }
    }
}

impl Sink for TraceWriter<'_> {
    type Digest = Size;
    type Tables = ();
    /// Where in the file each process begins.
    type Directions = Vec<(ProcessId, u64)>;
    type Conclusion = Size;

    fn take(&self, seat: &Seat, process: &Process, timeline: &Timeline) -> Result<Size> {
        let pieces = encode(self.setting, seat, process, timeline, &self.spool)?;
        let size = Size { bytes: pieces.bytes(), plain_bytes: pieces.plain_bytes() };
        self.spooled.lock().insert(seat.id, pieces);
        Ok(size)
    }

    fn tables(&self) -> Result<()> {
        Ok(())
    }

    fn conclude(
        &self,
        _: &Plan,
        taken: Vec<Taken<'_, Size>>,
        tables: Vec<()>,
    ) -> Result<(Size, Vec<Self::Directions>)> {
        let mut offsets = vec![Vec::new(); tables.len()];
        let mut total = Size::default();
        for Taken { member, seat, digest } in taken {
            offsets[member.address.task].push((seat.id, total.bytes));
            total.bytes += digest.bytes;
            total.plain_bytes += digest.plain_bytes;
        }
        Ok((total, offsets))
    }

    fn complete(&self, offsets: Self::Directions) -> Result<()> {
        let spooled = std::mem::take(&mut *self.spooled.lock());
        // Each task writes its own parts of the one file.
        let path = self.setting.folder.join(STAGED_NAME);
        let trace = File::options().write(true).create(true).truncate(false).open(path)?;
        offsets.into_par_iter().try_for_each(|(id, offset)| {
            let pieces = spooled.get(&id).context("a process was placed that this task did not write")?;
            pieces.copy_to(&trace, offset, self.setting.stop)
        })?;
        close(trace)
    }

    fn seal(&self, total: Size) -> Result<Written> {
        let target = self.setting.target;
        Ok(Written {
            locations: None,
            warnings: size_warning(target, total.plain_bytes).into_iter().collect(),
            how_to_open: format!("Open {} at https://ui.perfetto.dev.", shown(target)),
        })
    }
}

fn size_warning(target: &Path, plain_bytes: u64) -> Option<String> {
    (plain_bytes > LARGE_TRACE_BYTES).then(|| {
        format!(
            "{} holds {}, more than a desktop viewer may open\n\
             Cut it down with --start and --end, --ranks, --exclude-categories or --min-duration; --list shows what there is.",
            shown(target),
            HumanBytes(plain_bytes)
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_trace_is_warned_of_with_the_flags_that_help() {
        let target = Path::new("x.pftrace");
        assert_eq!(size_warning(target, 999_000_000), None);
        assert!(size_warning(target, 1_100_000_000).unwrap().contains("--start and --end"));
    }
}
