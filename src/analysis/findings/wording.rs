//! How findings name ranks, times and sites. A site is the kernel, call or range in which time was spent.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;

use super::evidence::Evidence;
use crate::analysis::analysed_process::family_name;
use crate::analysis::budget_parts::Part;
use crate::analysis::per_process::{Class, Site, TotalId};
use crate::analysis::units::{percent, quoted, share, time};
use crate::api::IdSet;
use crate::model::Host;
use crate::model::naming::short_kernel_names;
use crate::support::text::{counted, listed, printable};

/// `a, b and c`.
pub fn together(mut items: Vec<String>) -> String {
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

impl Evidence<'_> {
    /// `20 ms a step (16%, 1.2 s in all)`.
    pub(super) fn per_step(&self, cost: f64) -> String {
        let share = percent(share(cost, self.budget.step.total()));
        match self.budget.steady_steps {
            _ if self.budget.steps.is_none() => format!("{} of the run ({share})", time(cost)),
            1 => format!("{} of the step ({share})", time(cost)),
            steps => format!("{} a step ({share}, {} in all)", time(cost), time(cost * steps as f64)),
        }
    }

    pub(super) fn since_clause(&self, since: Option<&str>) -> String {
        since.map_or(String::new(), |since| format!(", from {} on", quoted(since)))
    }

    fn has_a_process_for_each_gpu(&self) -> bool {
        self.budget.gpus.windows(2).all(|pair| pair[0].process != pair[1].process)
    }

    /// `15 ranks`.
    pub(super) fn count_of(&self, gpus: usize) -> String {
        let (one, many) = if self.has_a_process_for_each_gpu() { ("rank", "ranks") } else { ("GPU", "GPUs") };
        counted(gpus as u64, one, many)
    }

    /// `rank 9 on node1`, `ranks 4-7 on node1` or `GPU 3 of pid 4411 on node1`.
    pub(super) fn who(&self, gpus: &[usize]) -> String {
        let hosts: BTreeSet<_> = gpus.iter().map(|gpu| &self.process(*gpu).host).collect();
        let ranks: Option<IdSet> = gpus.iter().map(|gpu| self.process(*gpu).rank).collect();
        let one = |gpu: &usize| match self.process(*gpu) {
            process if process.profile.gpus.len() == 1 => process.name(),
            process => format!("GPU {} of {}", self.gpus[*gpu].number, process.name()),
        };
        let names = match ranks {
            Some(ranks) if gpus.len() > 1 && self.has_a_process_for_each_gpu() => format!("ranks {ranks}"),
            _ => listed(gpus.iter().map(one)),
        };
        match hosts.first() {
            Some(host) if hosts.len() == 1 && **host != Host::unknown().name => {
                format!("{names} on {}", printable(host))
            }
            _ => names,
        }
    }

    /// Words a site so that it can follow a time like "20 ms".
    pub(super) fn site(&self, site: &Site) -> Result<String> {
        let name = |id: Option<TotalId>| id.map(|id| self.name(id)).transpose();
        let (range, call, work) = (name(site.range)?, name(site.call)?, name(site.work)?);
        let call = call.map(|call| match site.call.map(|id| self.totals.class(id)) {
            Some(Class::FileCall) => format!("the I/O call {call}"),
            _ => call,
        });
        let lead = if site.part == Part::Idle { "while the host is in" } else { "in" };
        Ok(match (range, call, work) {
            (.., Some(next)) if site.is_queued => format!("before {next}, which had been launched already"),
            _ if site.is_queued => "between kernels that had been launched already".into(),
            (Some(range), None, Some(next)) => {
                format!("{lead} {range} but in no recorded call, before {next}")
            }
            (None, None, Some(next)) if site.part == Part::Idle => format!("before {next}"),
            (_, Some(call), Some(work)) => format!("in {work} from {call}"),
            (_, None, Some(work)) => format!("in {work}"),
            (Some(range), Some(call), None) => format!("{lead} {call} within {range}"),
            (Some(only), None, None) | (None, Some(only), None) => format!("{lead} {only}"),
            (None, None, None) => "elsewhere".into(),
        })
    }

    fn name(&self, id: TotalId) -> Result<String> {
        let name = self.totals.name(id)?;
        Ok(match self.totals.class(id) {
            Class::Kernel => quoted(self.short_names()?.get(&id).map_or(&*name, |short| short)),
            Class::Range => quoted(&family_name(self.processes, &name)),
            _ => quoted(&name),
        })
    }

    /// The short names of the kernels in the budget.
    fn short_names(&self) -> Result<&HashMap<TotalId, String>> {
        if let Some(names) = self.short_names.get() {
            return Ok(names);
        }
        let work = self.gpus.iter().flat_map(|gpu| &gpu.causes).filter_map(|total| total.cause.site.work);
        let ids: BTreeSet<_> = work.filter(|id| self.totals.class(*id) == Class::Kernel).collect();
        let names = ids.iter().map(|id| self.totals.name(*id)).collect::<Result<Vec<_>>>()?;
        let short = short_kernel_names(&Vec::from_iter(names.iter().map(|name| &**name)));
        Ok(self.short_names.get_or_init(|| ids.into_iter().zip(short).collect()))
    }
}
