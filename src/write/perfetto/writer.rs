//! One task's share of writing the file: the task spools its processes, and copies them once their offsets are known.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::HumanBytes;
use parking_lot::Mutex;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::descriptors::root_packet;
use super::process::encode;
use super::spool::{Compression, Pieces, Spool};
use crate::model::{Process, ProcessId};
use crate::plan::{JobProcess, Plan};
use crate::support::text::shown;
use crate::timeline::Timeline;
use crate::write::sink::{Sink, SinkContext, Written};
use crate::write::staging::{STAGED_NAME, close};

/// Perfetto's UI takes about a minute of CPU time and 1.5 GiB to open this much; see `docs/viewers.md`.
const LARGE_TRACE_BYTES: u64 = 200 << 20;

pub struct TraceWriter<'a> {
    context: SinkContext<'a>,
    spool: Spool,
    spooled: Mutex<BTreeMap<ProcessId, Pieces>>,
}

/// The size of the packets of one process, or of the whole trace.
#[derive(Serialize, Deserialize)]
pub struct Size {
    bytes: u64,
    /// The size before compression, which is what a viewer has to hold.
    plain_bytes: u64,
}

impl Size {
    fn of(pieces: &Pieces) -> Self {
        Self { bytes: pieces.bytes(), plain_bytes: pieces.plain_bytes() }
    }
}

impl<'a> TraceWriter<'a> {
    pub fn new(context: SinkContext<'a>) -> Self {
        let compression = if context.target.as_os_str().as_bytes().ends_with(b".gz") {
            Compression::Gzip
        } else if context.options.compress {
            Compression::Packets
        } else {
            Compression::None
        };
        let spool = Spool::new(context.folder, compression, context.stop);
        Self { context, spool, spooled: Mutex::default() }
    }

    /// All tasks write to the one file, at different offsets.
    fn open_trace(&self) -> Result<File> {
        let path = self.context.folder.join(STAGED_NAME);
        Ok(File::options().write(true).create(true).truncate(false).open(path)?)
    }

    /// Writes what comes before all processes.
    fn begin_trace(&self) -> Result<Size> {
        let (root, ()) = self.spool.record(|packets| packets.push(&root_packet()))?;
        let root = Pieces(vec![root]);
        let trace = self.open_trace()?;
        root.copy_to(&trace, 0, self.context.stop)?;
        close(trace)?;
        Ok(Size::of(&root))
    }
}

impl Sink for TraceWriter<'_> {
    type ProcessResult = Size;
    type TaskResult = ();
    /// Where in the file each process begins.
    type TaskInstructions = Vec<(ProcessId, u64)>;
    type Merged = Size;

    fn write_process(&self, process: &Process, timeline: &Timeline) -> Result<Size> {
        let pieces = encode(self.context, process, timeline, &self.spool)?;
        let size = Size::of(&pieces);
        self.spooled.lock().insert(process.id, pieces);
        Ok(size)
    }

    fn finish_task(&self) -> Result<()> {
        Ok(())
    }

    fn merge(
        &self,
        _: &Plan,
        processes: Vec<(&JobProcess, Size)>,
        task_results: Vec<()>,
    ) -> Result<(Size, Vec<Self::TaskInstructions>)> {
        let mut offsets = vec![Vec::new(); task_results.len()];
        let mut total = self.begin_trace()?;
        for (job_process, result) in processes {
            offsets[job_process.address.task].push((job_process.process.id, total.bytes));
            total.bytes += result.bytes;
            total.plain_bytes += result.plain_bytes;
        }
        Ok((total, offsets))
    }

    fn complete(&self, offsets: Self::TaskInstructions) -> Result<()> {
        let spooled = std::mem::take(&mut *self.spooled.lock());
        let trace = self.open_trace()?;
        offsets.into_par_iter().try_for_each(|(id, offset)| {
            let pieces = spooled.get(&id).context("a process was placed that this task did not write")?;
            pieces.copy_to(&trace, offset, self.context.stop)
        })?;
        close(trace)
    }

    fn finish(&self, total: Size, _: &[String]) -> Result<Written> {
        let target = self.context.target;
        Ok(Written {
            comparison: None,
            summary: None,
            locations: None,
            warnings: size_warning(target, &total).into_iter().collect(),
            how_to_open: format!("Open {} at https://ui.perfetto.dev.", shown(target)),
        })
    }
}

fn size_warning(target: &Path, size: &Size) -> Option<String> {
    if size.plain_bytes <= LARGE_TRACE_BYTES {
        return None;
    }
    // `--max-size` is about the file, which may be compressed.
    let share = LARGE_TRACE_BYTES as f64 / 2.0 / size.plain_bytes as f64;
    let megabytes = ((size.bytes as f64 * share).round() as u64 >> 20).max(1);
    let before_compression = if size.bytes < size.plain_bytes { " before compression" } else { "" };
    Some(format!(
        "{} holds {}{before_compression}, which Perfetto's UI may take minutes to open, or fail to\n\
         Merge short spans with --max-size {megabytes}M or --coalesce 100us, or keep one step with --range NAME; \
         --list shows the names.",
        shown(target),
        HumanBytes(size.plain_bytes)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_trace_is_warned_of_with_a_limit_that_suits_its_compression() {
        let warning = |bytes: u64, plain_bytes: u64| {
            size_warning(Path::new("x.pftrace"), &Size { bytes: bytes << 20, plain_bytes: plain_bytes << 20 })
        };
        assert_eq!(warning(200, 200), None);
        assert!(warning(201, 201).unwrap().contains("--max-size 100M or --coalesce"));
        let compressed = warning(40, 400).unwrap();
        assert!(
            compressed.contains("400.00 MiB before compression") && compressed.contains("--max-size 10M ")
        );
    }
}
