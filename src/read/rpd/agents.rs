//! The agents of a process. The file has no table of them, and only one number for a GPU.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;

use super::lookups::Lookups;
use super::row_kinds::{OpKind, Side, op_kind};
use crate::model::{Agent, AgentId, AgentInfo, AgentKind, Inventory};
use crate::support::id::Id;

pub struct Agents {
    pub host: Agent,
    /// The GPUs by their recorded number.
    gpus: HashMap<i64, Agent>,
    /// The recorded numbers of the GPUs that ran kernels.
    with_kernels: BTreeSet<i64>,
    /// The offset from a GPU's recorded number to its device number in a copy's call, if that is certain.
    device_offset: Option<i64>,
}

impl Agents {
    /// Finds the agents and adds them to the inventory.
    pub fn new(lookups: &Lookups<'_>, inventory: &mut Inventory) -> Result<Self> {
        let layout = lookups.layout;
        let mut add = |kind, number: u64| {
            let agent = Agent::Known(AgentId::from_index(inventory.agents.len()));
            inventory.agents.push(AgentInfo::numbered(kind, number, String::new()));
            agent
        };
        let host = add(AgentKind::Cpu, 0);
        let mut gpus = HashMap::default();
        let mut with_kernels = BTreeSet::new();
        for &(number, op_type) in layout.op_gpus.iter().filter(|(number, _)| *number >= 0) {
            gpus.entry(number).or_insert_with(|| add(AgentKind::Gpu, layout.node.local_gpu(number) as u64));
            if op_kind(&lookups.name(op_type)?.text, "") == OpKind::Kernel {
                with_kernels.insert(number);
            }
        }
        let device_offset = device_offset(&layout.copy_devices, &with_kernels);
        Ok(Self { host, gpus, with_kernels, device_offset })
    }

    #[inline]
    pub fn gpu(&self, recorded: Option<i64>) -> Agent {
        recorded.and_then(|number| self.gpus.get(&number)).copied().unwrap_or(Agent::None)
    }

    /// The rocprofiler-sdk back end writes GPU 0 for every copy. The copy's call has the true devices, but numbered
    /// after the host's CPUs, whose count is not recorded. If the kernels do not settle the offset, the GPU is unknown.
    pub fn gpu_of_copy(&self, [source, destination]: [Option<i64>; 2], destination_side: Side) -> Agent {
        let device = if destination_side == Side::Device { destination } else { source };
        match device {
            Some(device) => self.gpu(self.device_offset.and_then(|offset| device.checked_sub(offset))),
            None => self.gpu(self.with_kernels.first().copied().filter(|_| self.with_kernels.len() == 1)),
        }
    }
}

/// Returns the offset with which every device that copies is a GPU that ran kernels, if only one offset fits.
fn device_offset(devices: &BTreeSet<i64>, gpus: &BTreeSet<i64>) -> Option<i64> {
    let highest = devices.last()?;
    let is_gpu =
        |device: &i64, offset: i64| device.checked_sub(offset).is_some_and(|gpu| gpus.contains(&gpu));
    let candidates = gpus.iter().filter_map(|gpu| highest.checked_sub(*gpu));
    let mut fitting = candidates.filter(|offset| devices.iter().all(|device| is_gpu(device, *offset)));
    fitting.next().filter(|_| fitting.next().is_none())
}
