//! Which processes use the same GPU.

use std::collections::BTreeMap;

use super::analysed_process::{AnalysedProcess, GpuIndex};
use super::budget_parts::{MeanParts, Part};
use super::grid::Grid;
use crate::model::Interval;

/// Processes take turns if together they fill this much of a GPU's time, and never much more than all of it.
const LEAST_FILLED: f64 = 0.8;
const MOST_FILLED: f64 = 1.05;
/// The run is cut into this many slices of time, and none may be overfilled.
const SLICES: usize = 256;

/// Groups `gpus` by the physical device that they are.
///
/// A launcher often shows each rank its GPU as GPU 0. So equal numbers are one device only if they have one PCI address
/// or, where that was not recorded, if the processes are seen to take turns.
pub fn devices(gpus: impl Iterator<Item = GpuIndex>, processes: &[AnalysedProcess]) -> Vec<Vec<GpuIndex>> {
    let mut alike: BTreeMap<_, Vec<GpuIndex>> = BTreeMap::new();
    for gpu in gpus {
        if let Some(device) = &gpu.of(processes).device {
            alike.entry((&processes[gpu.process].host, device)).or_default().push(gpu);
        }
    }
    let mut devices = Vec::new();
    for ((_, device), users) in alike {
        if users.len() == 1 || device.pci_address.is_some() || take_turns(&users, processes) {
            devices.push(users);
        } else {
            devices.extend(users.into_iter().map(|user| vec![user]));
        }
    }
    devices
}

fn take_turns(users: &[GpuIndex], processes: &[AnalysedProcess]) -> bool {
    let gpus = || users.iter().map(|user| user.of(processes));
    let times = gpus().map(|gpu| gpu.times).reduce(Interval::hull).unwrap_or_default();
    let working = |parts: MeanParts| parts.total() - parts[Part::Idle];
    let filled = |times: Interval| {
        gpus().map(|gpu| working(gpu.parts_in(times))).sum::<f64>() / times.duration() as f64
    };
    let coarsest = gpus().map(|gpu| gpu.grid.shift).max().unwrap_or(0);
    let grid = Grid::with_shift(times, Grid::covering(times, SLICES).shift.max(coarsest));
    filled(times) >= LEAST_FILLED && (0..grid.buckets).all(|slice| filled(grid.bucket(slice)) <= MOST_FILLED)
}
