//! The efficiencies that the POP centre of excellence defines, over the steady steps of a run.

use std::collections::BTreeMap;

use super::analysed_process::AnalysedProcess;
use super::budget_parts::{MeanParts, Part};
use super::groups::Groups;
use super::per_process::GpuProfile;
use super::units::share;
use crate::support::statistics::mean;

/// A replay cannot tell what an instant network saves if more than this share of the communication is not split.
const MOST_UNSPLIT: f64 = 0.1;

/// All are shares of the elapsed time, or ratios of such shares.
#[derive(Clone, Copy)]
pub struct Efficiency {
    /// The time outside communication. It is `None` if no communication was recorded.
    pub useful: Option<Spread>,
    /// The time that the run would take on an instant network, if that is known.
    pub ideal: Option<f64>,
    /// The time in kernels, and the most time that any GPU spends in kernels and copies.
    pub kernels: Option<(Spread, f64)>,
}

#[derive(Clone, Copy)]
pub struct Spread {
    pub mean: f64,
    pub most: f64,
}

impl Efficiency {
    /// `saved_by_network` is the share of each GPU's time that a replay with an instant network saves.
    pub fn of(groups: &Groups, saved_by_network: &[f64], processes: &[AnalysedProcess]) -> Self {
        // GPUs that depend on each other take equally long. A component that ends earlier waits for the end of the job.
        let mut components: BTreeMap<usize, Vec<(&GpuProfile, f64)>> = BTreeMap::new();
        for group in &groups.groups {
            let with_saving = group
                .budget
                .gpus
                .iter()
                .map(|gpu| (gpu.of(processes), saved_by_network[groups.position(*gpu)]));
            components.entry(group.component).or_default().extend(with_saving);
        }
        let length = |gpus: &[(&GpuProfile, f64)]| {
            largest(gpus.iter().map(|(gpu, _)| gpu.step.total() * gpu.steady_steps as f64))
        };
        let elapsed = largest(components.values().map(|gpus| length(gpus)));
        let (mut shares, mut on_gpus, mut ideal) = (Vec::new(), Vec::new(), 0.0_f64);
        for gpus in components.values() {
            let of_job = share(length(gpus), elapsed);
            ideal = ideal.max(of_job * (1.0 - mean(gpus.iter().map(|(_, saved)| *saved))));
            for (gpu, _) in gpus {
                let parts = MeanParts::from_fn(|part| of_job * share(gpu.step[part], gpu.step.total()));
                shares.push(parts);
                on_gpus.extend(gpu.device.as_ref().map(|_| parts));
            }
        }

        let useful = Spread::of(&shares, MeanParts::local);
        let communication = Spread::of(&shares, MeanParts::communication).mean;
        let is_split = Spread::of(&shares, |parts| parts[Part::Unsplit]).mean < MOST_UNSPLIT * communication;
        let kernels =
            (Spread::of(&on_gpus, |parts| parts[Part::Compute]), Spread::of(&on_gpus, MeanParts::busy).most);
        Self {
            useful: (communication > 0.0).then_some(useful),
            ideal: is_split.then_some(ideal.clamp(useful.most.min(1.0), 1.0)),
            kernels: (kernels.0.most > 0.0).then_some(kernels),
        }
    }
}

impl Spread {
    fn of(shares: &[MeanParts], measure: impl Fn(&MeanParts) -> f64) -> Self {
        Self { mean: mean(shares.iter().map(&measure)), most: largest(shares.iter().map(measure)) }
    }

    pub fn balance(self) -> f64 {
        share(self.mean, self.most)
    }
}

fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::max)
}
