//! How findings name ranks and sites. A site is the kernel, call or range in which time was spent.

use std::borrow::Cow;
use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;

use crate::analysis::analysed_process::{AnalysedProcess, GpuIndex, family_name};
use crate::analysis::budget_parts::Part;
use crate::analysis::per_process::{Class, JobTotals, Site, TotalId};
use crate::analysis::units::{quoted, rank_list};
use crate::model::Host;
use crate::model::naming::short_kernel_names;
use crate::support::text::{counted, listed, printable};

pub struct Names<'a> {
    processes: &'a [AnalysedProcess],
    totals: &'a JobTotals,
    /// The short names of the kernels in the budgets.
    short_names: HashMap<TotalId, String>,
}

impl<'a> Names<'a> {
    pub fn new(processes: &'a [AnalysedProcess], totals: &'a JobTotals) -> Result<Self> {
        let causes = processes.iter().flat_map(|process| &process.profile.gpus).flat_map(|gpu| &gpu.causes);
        let work = causes.filter_map(|total| total.cause.site.work);
        let ids: BTreeSet<_> = work.filter(|id| totals.class(*id) == Class::Kernel).collect();
        let names = ids.iter().map(|id| totals.name(*id)).collect::<Result<Vec<_>>>()?;
        let short = short_kernel_names(&Vec::from_iter(names.iter().map(|name| &**name)));
        Ok(Self { processes, totals, short_names: ids.into_iter().zip(short).collect() })
    }

    fn is_whole_process(&self, gpu: &GpuIndex) -> bool {
        self.processes[gpu.process].profile.gpus.len() == 1
    }

    pub(super) fn has_device(&self, gpu: GpuIndex) -> bool {
        gpu.of(self.processes).device.is_some()
    }

    pub(super) fn are_mpi_ranks(&self) -> bool {
        self.processes.len() > 1 && self.processes.iter().all(|process| process.is_mpi_rank)
    }

    /// `15 ranks`.
    pub(super) fn count_of(&self, gpus: &[GpuIndex]) -> String {
        let are_ranks = gpus.iter().all(|gpu| self.is_whole_process(gpu));
        let (one, many) = if are_ranks { ("rank", "ranks") } else { ("GPU", "GPUs") };
        counted(gpus.len() as u64, one, many)
    }

    /// `rank 9`, `ranks 4-7` or `GPU 3 of pid 4411`.
    pub(super) fn who(&self, gpus: &[GpuIndex]) -> String {
        let ranks: Option<Vec<u64>> = gpus.iter().map(|gpu| self.processes[gpu.process].rank).collect();
        let one = |gpu: &GpuIndex| match self.processes[gpu.process].name() {
            name if self.is_whole_process(gpu) => name,
            name => format!("GPU {} of {name}", gpu.of(self.processes).number),
        };
        match ranks {
            Some(ranks) if gpus.len() > 1 && gpus.iter().all(|gpu| self.is_whole_process(gpu)) => {
                format!("ranks {}", rank_list(&ranks))
            }
            _ => listed(gpus.iter().map(one)),
        }
    }

    /// `rank 9 (node1)`, if they are on one host.
    pub(super) fn who_and_where(&self, gpus: &[GpuIndex]) -> String {
        let hosts: BTreeSet<_> = gpus.iter().map(|gpu| &self.processes[gpu.process].host).collect();
        match hosts.first() {
            Some(host) if hosts.len() == 1 && **host != Host::unknown().name => {
                format!("{} ({})", self.who(gpus), printable(host))
            }
            _ => self.who(gpus),
        }
    }

    /// Whether the range is that of the steps, which says nothing about the place within a step.
    pub(super) fn is_step(&self, range: TotalId) -> Result<bool> {
        let key = self.totals.name(range)?;
        Ok(self
            .processes
            .iter()
            .filter_map(|process| process.profile.step_family.as_ref())
            .any(|family| family.key == key))
    }

    /// Words a site so that it can follow a time like "20 ms". A range that is `known` to the reader is left out.
    pub fn site(&self, site: &Site, known: Option<TotalId>) -> Result<String> {
        let is_telling = site.range.map(|range| self.is_step(range)).transpose()? == Some(false);
        let name = |id: Option<TotalId>| id.map(|id| self.quoted(id)).transpose();
        let (range, work) =
            (name(site.range.filter(|range| is_telling && Some(*range) != known))?, name(site.work)?);
        let call = site.call.map(|call| self.call(call)).transpose()?;
        let lead = if site.part == Part::Idle { "while the host is in" } else { "in" };
        Ok(match (range, call, work) {
            (.., Some(next)) if site.is_queued => format!("before {next}, which had been launched already"),
            _ if site.is_queued => "between kernels that had been launched already".into(),
            (_, Some(call), None) if site.part == Part::Compute => format!("in the code before {call}"),
            (_, Some(call), Some(before)) if site.part == Part::Compute => {
                format!("in the code between {before} and {call}")
            }
            (_, None, Some(next)) if site.part == Part::Idle => format!("before {next}"),
            (_, Some(call), Some(work)) => format!("in {work} from {call}"),
            (_, None, Some(work)) => format!("in {work}"),
            (Some(range), Some(call), None) => format!("{lead} {call} within {range}"),
            (Some(only), None, None) | (None, Some(only), None) => format!("{lead} {only}"),
            (None, None, None) if site.range.is_some() => "while the host is in no recorded call".into(),
            (None, None, None) => match site.part {
                Part::Compute => "in other code".into(),
                Part::Copy => "in other copies".into(),
                _ => "in other gaps".into(),
            },
        })
    }

    fn call(&self, call: TotalId) -> Result<String> {
        let kind = if self.is_file_call(call) { "the I/O call " } else { "" };
        let site = self.totals.site(call)?.filter(|site| !site.is_empty());
        Ok(format!(
            "{kind}{}{}",
            self.quoted(call)?,
            site.map_or(String::new(), |site| format!(" at {}", quoted(&site)))
        ))
    }

    pub(super) fn is_file_call(&self, call: TotalId) -> bool {
        self.totals.class(call) == Class::FileCall
    }

    /// The name as tables show it, which is not yet printable.
    pub(super) fn plain(&self, id: TotalId) -> Result<Cow<'_, str>> {
        let name = self.totals.name(id)?;
        Ok(match self.totals.class(id) {
            Class::Kernel => self.short_names.get(&id).map_or(name, |short| short.into()),
            Class::Range => family_name(self.processes, &name).into(),
            _ => name,
        })
    }

    fn quoted(&self, id: TotalId) -> Result<String> {
        Ok(quoted(&self.plain(id)?))
    }
}
