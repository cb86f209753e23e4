//! Keeps track of a process's GPUs, and says which of them a copy to the host ran on.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;

use super::limits::{MOST_OF_A_KIND, check_count};

#[derive(Default)]
pub struct Devices {
    /// The devices of all work but copies to the host.
    work_devices: BTreeSet<i64>,
    /// The device of each stream's work, apart from copies to the host, or `None` if there are several.
    by_stream: HashMap<u64, Option<i64>>,
    download_devices: BTreeSet<i64>,
    /// Through rocprofiler-sdk, a copy has the number of its destination. For a download, that is a CPU's.
    pub downloads_name_cpus: bool,
}

impl Devices {
    #[inline]
    pub fn add(&mut self, device: i64, stream: Option<u64>, is_download: bool) -> Result<()> {
        let devices = if is_download { &mut self.download_devices } else { &mut self.work_devices };
        devices.insert(device);
        check_count(devices.len(), "GPUs")?;
        if let Some(stream) = stream.filter(|_| !is_download) {
            if let Some(known) = self.by_stream.get_mut(&stream) {
                *known = known.filter(|known| *known == device);
            } else if self.by_stream.len() < MOST_OF_A_KIND {
                self.by_stream.insert(stream, Some(device));
            }
        }
        Ok(())
    }

    pub fn gpus(&self) -> impl Iterator<Item = i64> {
        self.work_devices
            .iter()
            .chain(self.download_devices.iter().filter(|_| !self.downloads_name_cpus))
            .copied()
    }

    /// The GPU of a copy to the host. Where that was not recorded, the stream's GPU or the process's only GPU stands in.
    pub fn gpu_of_download(&self, recorded: Option<i64>, stream: Option<u64>) -> Option<i64> {
        if !self.downloads_name_cpus {
            return recorded;
        }
        let only = self.work_devices.first().copied().filter(|_| self.work_devices.len() == 1);
        stream.and_then(|stream| *self.by_stream.get(&stream)?).or(only)
    }
}
