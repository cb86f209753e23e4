//! Gives each host a clock, so that a moment common to all hosts falls together.
//!
//! All inputs take part, selected or not, so that a time means the same in every cut of one job.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use super::clock_fit::{self, Fits};
use super::job::names_host;
use super::job_process::JobProcess;
use super::named_ranges::{resolve, suggestion};
use super::prescanned_job::PrescannedJob;
use crate::api::Alignment;
use crate::api::Remarks;
use crate::api::{ClockFit, ClockShift, Clocks};
use crate::model::{Clock, Host};
use crate::plan::prescan::{Prescan, RangeUse};
use crate::read::inputs::read_offsets;
use crate::support::error::ErrorKind;
use crate::support::remedy::Remedy;
use crate::support::stop::Stop;
use crate::support::text::{listed, printable, shown};

const BY_START: &str = "start (coarse: each host's earliest process start)";

/// A job whose processes have their clocks.
pub struct AlignedJob {
    pub job: PrescannedJob,
    pub clocks: Clocks,
    /// Where the clocks were fitted to collectives on the way.
    pub(super) fits: Option<Fits>,
}

/// How the hosts come onto one axis. Those that it lacks keep their times.
struct Axis {
    method: &'static str,
    description: String,
    clocks: BTreeMap<Host, Clock>,
    fits: Option<Fits>,
}

impl AlignedJob {
    pub fn new(
        mut job: PrescannedJob,
        alignment: &Alignment,
        stop: &Stop,
        remarks: &mut Remarks<'_>,
    ) -> Result<Self> {
        let axis = match alignment {
            Alignment::None => Axis::as_recorded(),
            Alignment::Auto
                if job.hosts().len() == 1
                    || job.members.iter().all(|(member, _)| member.process.has_common_clock) =>
            {
                Axis::as_recorded()
            }
            Alignment::Auto => automatic(&job, stop, remarks)?,
            Alignment::Start => by_start(&job),
            Alignment::Marker(name) => by_marker(&job, name, remarks)?,
            Alignment::Collectives => by_collectives(&job, stop, remarks)?,

            Alignment::File(path) => by_offsets(&job, &read_offsets(path)?).with_context(|| shown(path))?,
        };
        for (member, _) in &mut job.members {
            member.process.clock = axis.clocks.get(&member.process.host).copied().unwrap_or_default();
        }

        let is_fitted = axis.fits.is_some() && axis.method != "start";
        let mut seen = BTreeSet::new();
        let mut shifts = Vec::new();
        for process in
            job.selected().map(|(member, _)| &member.process).filter(|process| seen.insert(&process.host))
        {
            let own = axis.fits.as_ref().and_then(|fits| fits.get(&process.host)?.as_ref().ok());
            let fit = own.map(|own| ClockFit {
                drift_ppm: own.drift_ppm,
                residual_ns: Some(own.residual_ns),
                matched: own.matched,
            });
            shifts.push(ClockShift {
                host: process.host.name.clone(),
                shift_ns: process.clock.shift_ns,
                fit: is_fitted.then(|| fit.unwrap_or_default()),
            });
        }
        Ok(Self {
            clocks: Clocks { method: axis.method, description: axis.description, shifts },
            job,
            fits: axis.fits,
        })
    }
}

impl Axis {
    fn as_recorded() -> Self {
        Self { method: "none", description: "none".into(), clocks: BTreeMap::new(), fits: None }
    }

    /// Each host's time of one moment. Hosts move forward to the one whose clock is furthest on, so no
    /// time turns negative.
    fn from_anchors(method: &'static str, description: &str, anchors: BTreeMap<Host, u64>) -> Self {
        let latest = anchors.values().copied().max().unwrap_or(0);
        let clocks =
            anchors.into_iter().map(|(host, anchor)| (host, shifted_by((latest - anchor) as i64))).collect();
        Self { method, description: description.into(), clocks, fits: None }
    }
}

fn shifted_by(shift_ns: i64) -> Clock {
    Clock { shift_ns, ..Clock::default() }
}

/// Each host's time for the common moment; `pick` chooses among those of its processes.
fn anchors<'a>(
    times: impl Iterator<Item = (&'a JobProcess, u64)>,
    pick: fn(u64, u64) -> u64,
) -> BTreeMap<Host, u64> {
    let mut anchors = BTreeMap::new();
    for (member, time) in times {
        anchors
            .entry(member.process.host.clone())
            .and_modify(|other| *other = pick(*other, time))
            .or_insert(time);
    }
    anchors
}

fn earliest(job: &PrescannedJob, time: impl Fn(&JobProcess, &Prescan) -> Option<u64>) -> BTreeMap<Host, u64> {
    anchors(
        job.members.iter().filter_map(|(member, prescan)| Some((member, time(member, prescan)?))),
        u64::min,
    )
}

/// Where no start was recorded, the first event stands in.
fn starts(job: &PrescannedJob) -> BTreeMap<Host, u64> {
    earliest(job, |member, prescan| member.process.start.or(prescan.extent.get().map(|times| times.start)))
}

fn by_start(job: &PrescannedJob) -> Axis {
    Axis::from_anchors("start", BY_START, starts(job))
}

fn has_operations(job: &PrescannedJob) -> bool {
    job.members.iter().any(|(_, prescan)| !prescan.operations.is_empty())
}

fn automatic(job: &PrescannedJob, stop: &Stop, remarks: &mut Remarks<'_>) -> Result<Axis> {
    let fits = clock_fit::fit(job, stop)?;
    if fits.values().any(Result::is_ok) {
        return Ok(from_fits(job, fits, remarks));
    }
    if job.busy_hosts().len() > 1 {
        remarks.warn(format!(
            "the hosts are aligned by their start, so they may be seconds apart: {}\n\
             For a finer alignment, pass --align marker:NAME with a range that follows a barrier.",
            why_none_fits(job, &fits)
        ));
    }
    Ok(Axis { fits: Some(fits), ..by_start(job) })
}

fn by_collectives(job: &PrescannedJob, stop: &Stop, remarks: &mut Remarks<'_>) -> Result<Axis> {
    let fits = clock_fit::fit(job, stop)?;
    let is_alone = job.busy_hosts().len() == 1 && has_operations(job);
    ensure!(
        is_alone || fits.values().any(Result::is_ok),
        ErrorKind::Alignment
            .error(format!("cannot align the clocks: {}", why_none_fits(job, &fits)))
            .remedy(Remedy::OtherAlignment)
    );
    Ok(from_fits(job, fits, remarks))
}

fn why_none_fits(job: &PrescannedJob, fits: &Fits) -> String {
    if !has_operations(job) {
        return "the inputs hold no RCCL kernel and no blocking MPI collective".into();
    }
    let busy = job.busy_hosts();
    let reasons = fits
        .iter()
        .filter(|(host, _)| busy.contains(host))
        .filter_map(|(host, fit)| Some((host, fit.as_ref().err()?)));
    reasons
        .map(|(host, reason)| {
            format!("no host's collectives match another's ({}: {reason})", printable(&host.name))
        })
        .next()
        .unwrap_or_default()
}

/// A host that has no fit starts when the earliest of the others does.
fn from_fits(job: &PrescannedJob, fits: Fits, remarks: &mut Remarks<'_>) -> Axis {
    let first_events = earliest(job, |member, _| member.process.first_event);
    let fitted = fits.iter().filter_map(|(host, fit)| {
        Some((host.clone(), clock_fit::clock(fit.as_ref().ok()?, first_events.get(host).copied())))
    });
    let mut clocks: BTreeMap<_, _> = fitted.collect();
    let starts = starts(job);
    let aligned_start =
        |(host, start): (&Host, &u64)| Some(*start as i64 + clocks.get(host)?.shift_at(*start));
    let common_start = starts.iter().filter_map(aligned_start).min().unwrap_or(0);
    for (host, start) in &starts {
        clocks.entry(host.clone()).or_insert(shifted_by(common_start - *start as i64));
    }
    let least_shift = clocks.values().map(|clock| clock.shift_ns).min().unwrap_or(0);
    clocks.values_mut().for_each(|clock| clock.shift_ns -= least_shift);

    let busy = job.busy_hosts();
    let mut unfitted: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (host, fit) in fits.iter().filter(|(host, _)| busy.len() > 1 && busy.contains(host)) {
        if let Err(reason) = fit {
            unfitted.entry(reason).or_default().push(&host.name);
        }
    }
    for (reason, hosts) in &unfitted {
        remarks.warn(format!(
            "these hosts are only aligned by their start, so they may be seconds off: {} ({reason})",
            listed(hosts)
        ));
    }
    let rest = if unfitted.is_empty() { "" } else { "; some hosts only by their start, which is coarse" };
    let description =
        format!("collectives (an offset and a drift, fitted to the ends of matched collectives{rest})");
    Axis { method: "collectives", description, clocks, fits: Some(fits) }
}

fn by_marker(job: &PrescannedJob, name: &str, remarks: &mut Remarks<'_>) -> Result<Axis> {
    let picked = resolve(job, name, RangeUse::Alignment, remarks)?.unwrap_or_default();
    let anchors = anchors(picked.iter().map(|own| (own.member, own.times.start)), u64::min);
    check_all_hosts_have(
        job,
        &anchors,
        &format!("the marker `{}`", printable(name)),
        &suggestion(job, name),
    )?;
    Ok(Axis::from_anchors("marker", &format!("marker:{name}"), anchors))
}

fn by_offsets(job: &PrescannedJob, offsets: &BTreeMap<String, i64>) -> Result<Axis> {
    let offset = |host: &Host| {
        let by_short_name =
            || offsets.iter().find(|(name, _)| names_host(name, host)).map(|(_, offset)| offset);
        offsets.get(&host.name).or_else(by_short_name).copied()
    };
    let clocks =
        job.hosts().into_iter().filter_map(|host| Some((host.clone(), shifted_by(offset(host)?)))).collect();
    check_all_hosts_have(job, &clocks, "an offset", "Give every host a line, with 0 to leave it as it is.")?;
    Ok(Axis { method: "file", description: "file (offsets given by the user)".into(), clocks, fits: None })
}

fn check_all_hosts_have<T>(
    job: &PrescannedJob,
    found: &BTreeMap<Host, T>,
    what: &str,
    advice: &str,
) -> Result<()> {
    let lacking: Vec<_> = job
        .busy_hosts()
        .into_iter()
        .filter(|host| !found.contains_key(host))
        .map(|host| &host.name)
        .collect();
    ensure!(
        lacking.is_empty(),
        "cannot align the clocks: {what} is missing for the hosts {}\n{advice}",
        listed(lacking)
    );
    Ok(())
}
