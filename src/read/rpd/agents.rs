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
    /// By the recorded number.
    gpus: HashMap<i64, Agent>,
    /// The recorded numbers of those that ran kernels.
    with_kernels: BTreeSet<i64>,
    /// What a device number of a copy's call exceeds its GPU's recorded number by, if that is certain.
    device_excess: Option<i64>,
}

impl Agents {
    /// Adds them to the inventory.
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
            gpus.entry(number).or_insert_with(|| add(AgentKind::Gpu, layout.node.own_gpu(number) as u64));
            if op_kind(&lookups.name(op_type)?.text, "") == OpKind::Kernel {
                with_kernels.insert(number);
            }
        }
        let device_excess = device_excess(&layout.copy_devices, &with_kernels);
        Ok(Self { host, gpus, with_kernels, device_excess })
    }

    #[inline]
    pub fn gpu(&self, recorded: Option<i64>) -> Agent {
        recorded.and_then(|number| self.gpus.get(&number)).copied().unwrap_or(Agent::None)
    }

    /// The rocprofiler-sdk back end writes GPU 0 for every copy. The copy's call has the true devices, but numbered
    /// after the host's CPUs, whose count is not recorded. Where the kernels do not settle it, there is no GPU.
    pub fn gpu_of_copy(&self, [source, destination]: [Option<i64>; 2], destination_side: Side) -> Agent {
        let device = if destination_side == Side::Device { destination } else { source };
        match device {
            Some(device) => self.gpu(self.device_excess.and_then(|excess| device.checked_sub(excess))),
            None => self.gpu(self.with_kernels.first().copied().filter(|_| self.with_kernels.len() == 1)),
        }
    }
}

/// The one excess with which every device that copies is a GPU that ran kernels.
fn device_excess(devices: &BTreeSet<i64>, gpus: &BTreeSet<i64>) -> Option<i64> {
    let highest = devices.last()?;
    let is_gpu =
        |device: &i64, excess: i64| device.checked_sub(excess).is_some_and(|gpu| gpus.contains(&gpu));
    let candidates = gpus.iter().filter_map(|gpu| highest.checked_sub(*gpu));
    let mut fitting = candidates.filter(|excess| devices.iter().all(|device| is_gpu(device, *excess)));
    fitting.next().filter(|_| fitting.next().is_none())
}
