//! Gives each host one clock shift, so that a moment common to all hosts falls together.
//!
//! All inputs take part, selected or not, so that a time means the same in every cut of one job.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::census::suggested_markers;
use super::{Census, Job, Member, names_host};
use crate::options::{Alignment, Options};
use crate::timeline::Host;
use crate::wording::{listed, printable};

impl Alignment {
    pub(crate) fn method(&self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Start => "start",
            Self::Marker(_) => "marker",
            Self::Rccl => "rccl",
            Self::File(_) => "file",
        }
    }

    /// Completes "aligned by".
    pub(crate) fn description(&self) -> String {
        match self {
            Self::None => "none".into(),
            Self::Start => "start (coarse: each host's earliest process start)".into(),
            Self::Marker(name) => format!("marker:{name}"),
            Self::Rccl => "rccl (the end of the first shared collective)".into(),
            Self::File(_) => "file (offsets given by the user)".into(),
        }
    }
}

impl Job {
    pub fn alignment(&self, options: &Options) -> Alignment {
        options.alignment.clone().unwrap_or(if self.hosts().len() > 1 {
            Alignment::Start
        } else {
            Alignment::None
        })
    }

    /// `offsets` are the content of an alignment's file.
    pub fn align(&mut self, alignment: &Alignment, offsets: &BTreeMap<String, i64>) -> Result<()> {
        let shifts = match alignment {
            Alignment::None => return Ok(()),
            Alignment::File(path) => {
                self.given_shifts(offsets).with_context(|| path.display().to_string())?
            }
            Alignment::Start => {
                // rocprofiler-systems records no start, so its first event stands in.
                let first_event = |member: &Member| Some(member.census.as_ref()?.tally.recorded.get()?.0);
                shifts(self.anchors(|member| member.process.start.or_else(|| first_event(member)), u64::min))
            }
            Alignment::Marker(name) => {
                let anchors = self
                    .anchors(|member| Some(member.census.as_ref()?.sightings.get(name)?.times?.0), u64::min);
                let what = format!("the marker `{}`", printable(name));
                self.check_all_hosts_have(&anchors, &what, &suggested_markers(self.members.iter()))?;
                shifts(anchors)
            }
            Alignment::Rccl => {
                let name = self.first_shared_collective()?;
                let anchors = self.anchors(|member| collective_end(member.census.as_ref()?, name), u64::max);
                self.check_all_hosts_have(&anchors, "an RCCL collective", "Choose another --align.")?;
                shifts(anchors)
            }
        };
        for Member { process, .. } in &mut self.members {
            process.clock_shift = shifts.get(&process.host).copied().unwrap_or(0);
        }
        Ok(())
    }

    /// Each host's time for the common moment; `pick` chooses among those of its processes.
    fn anchors(
        &self,
        anchor: impl Fn(&Member) -> Option<u64>,
        pick: fn(u64, u64) -> u64,
    ) -> BTreeMap<Host, u64> {
        let mut anchors = BTreeMap::new();
        for (member, time) in self.members.iter().filter_map(|member| Some((member, anchor(member)?))) {
            anchors
                .entry(member.process.host.clone())
                .and_modify(|other| *other = pick(*other, time))
                .or_insert(time);
        }
        anchors
    }

    /// A host that only ran a launcher has no events to misplace.
    fn busy_hosts(&self) -> impl Iterator<Item = &Host> {
        let busy = self.members.iter().filter(|member| member.has_rows);
        busy.map(|member| &member.process.host).collect::<std::collections::BTreeSet<_>>().into_iter()
    }

    fn check_all_hosts_have<T>(&self, anchors: &BTreeMap<Host, T>, what: &str, advice: &str) -> Result<()> {
        let lacking: Vec<_> =
            self.busy_hosts().filter(|host| !anchors.contains_key(host)).map(|host| &host.name).collect();
        ensure!(
            lacking.is_empty(),
            "cannot align the clocks: {what} is missing for the hosts {}\n{advice}",
            listed(lacking)
        );
        Ok(())
    }

    fn given_shifts(&self, offsets: &BTreeMap<String, i64>) -> Result<BTreeMap<Host, i64>> {
        let offset = |host: &Host| {
            offsets
                .get(&host.name)
                .or_else(|| offsets.iter().find(|(name, _)| names_host(name, host)).map(|(_, offset)| offset))
        };
        let shifts =
            self.hosts().into_iter().filter_map(|host| Some((host.clone(), *offset(host)?))).collect();
        self.check_all_hosts_have(
            &shifts,
            "an offset",
            "Give every host a line, with 0 to leave it as it is.",
        )?;
        Ok(shifts)
    }

    /// Processes that call no collective at all, such as data loaders, are not ranks.
    fn first_shared_collective(&self) -> Result<&str> {
        let ranks: Vec<_> = self
            .members
            .iter()
            .flat_map(|member| &member.census)
            .filter(|census| !census.collectives.is_empty())
            .collect();
        let Some(first) = ranks.first() else {
            bail!(
                "cannot align the clocks: the inputs hold no RCCL collective\nRecord with --rccl-trace, or choose another --align."
            );
        };
        let mut names = first.collectives.iter().map(|(name, _)| name.as_str());
        let shared = names.find(|name| ranks.iter().all(|census| collective_end(census, name).is_some()));
        shared.context(
            "cannot align the clocks: no RCCL collective is shared by all ranks\nChoose another --align.",
        )
    }
}

fn collective_end(census: &Census, name: &str) -> Option<u64> {
    census.collectives.iter().find(|(own, _)| own == name).map(|(_, end)| *end)
}

/// Hosts move forward to the one whose clock is furthest on, so no time turns negative.
fn shifts(anchors: BTreeMap<Host, u64>) -> BTreeMap<Host, i64> {
    let latest = anchors.values().copied().max().unwrap_or(0);
    anchors.into_iter().map(|(host, anchor)| (host, (latest - anchor) as i64)).collect()
}
