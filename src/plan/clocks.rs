//! Gives each host a clock, so that a moment common to all hosts falls together.
//!
//! All inputs take part, selected or not, so that a time means the same in every cut of one job.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use super::collectives::{Basis, FittedClock, Refusal};
use super::job::names_host;
use super::job_fit::{Communication, JobFit};
use super::job_process::{ClockOwner, JobProcess};
use super::marker_fit::fit_to_marker;
use super::named_ranges::{resolve, suggestion};
use super::prescanned_job::PrescannedJob;
use crate::api::{Alignment, ClockFit, ClockShift, Clocks, Remarks};
use crate::model::{Bend, Clock, Host};
use crate::plan::prescan::RangeUse;
use crate::read::inputs::read_offsets;
use crate::support::duration::duration;
use crate::support::error::ErrorKind;
use crate::support::remedy::Remedy;
use crate::support::stop::Stop;
use crate::support::text::{listed, printable, shown};

/// A job whose processes have their clocks.
pub struct AlignedJob {
    pub job: PrescannedJob,
    pub clocks: Clocks,
    pub(super) communication: Communication,
}

type ClocksByOwner = BTreeMap<ClockOwner, Clock>;

/// How the hosts come onto one axis. Those that it lacks keep their times.
struct Axis {
    method: &'static str,
    description: String,
    clocks: ClocksByOwner,
    fit: Option<JobFit>,
}

impl AlignedJob {
    pub fn new(
        mut job: PrescannedJob,
        communication: Communication,
        alignment: &Alignment,
        stop: &Stop,
        remarks: &mut Remarks<'_>,
    ) -> Result<Self> {
        for (owner, fit) in communication.fit.iter().flat_map(|fit| &fit.fits) {
            if let Err((basis, refusal)) = fit {
                let figures = refusal.figures().map_or(String::new(), |figures| format!(": {figures}"));
                remarks.detail(format!(
                    "{} is not fitted, since {}{figures}",
                    printable(&owner.name()),
                    refusal.reason(plural(*basis))
                ));
            }
        }
        let mut axis = match (alignment, &communication.fit) {
            // Separate runs have no moment in common, but a viewer should not show the days between two boots.
            (Alignment::Auto, None) if !job.has_wall_clocks() && job.hosts_with_rows() > 1 => {
                by_start(&job, false)
            }
            (Alignment::None, _) | (Alignment::Auto | Alignment::Collectives, None) => Axis::as_recorded(),
            (Alignment::Auto, Some(fit)) if job.has_wall_clocks() => corrected_where_off(fit, remarks),
            (Alignment::Auto | Alignment::Collectives, Some(fit)) if fit.fitted().next().is_some() => {
                from_fit(&job, fit, remarks)
            }
            (Alignment::Auto, Some(fit)) => {
                remarks.warn(format!(
                    "the hosts are aligned by their start, so they may be seconds apart: {}\n\
                     For a finer alignment, pass --align marker:NAME with a range that follows a barrier.",
                    why_none_fits(fit)
                ));
                by_start(&job, false)
            }
            (Alignment::Collectives, Some(fit)) => {
                let message = format!("cannot align the clocks: {}", why_none_fits(fit));
                return Err(ErrorKind::Alignment.error(message).remedy(Remedy::OtherAlignment).into());
            }
            (Alignment::Start, _) => by_start(&job, true),
            (Alignment::Marker(name), _) => by_marker(&job, name, stop, remarks)?,
            (Alignment::File(path), _) => {
                by_offsets(&job, &read_offsets(path)?).with_context(|| shown(path))?
            }
        };
        if job.has_several_runs() && axis.method != "file" && !job.has_wall_clocks() {
            keep_runs_in_order(&mut axis.clocks, &starts(&job, false));
        }
        for (member, _) in &mut job.members {
            member.process.clock = axis.clocks.get(&member.clock_owner()).cloned().unwrap_or_default();
        }

        let mut seen = BTreeSet::new();
        let firsts =
            job.selected().map(|(member, _)| member).filter(|member| seen.insert(member.clock_owner()));
        let shifts = firsts.map(|member| axis.shift_of(member, job.has_several_runs())).collect();
        Ok(Self {
            clocks: Clocks { method: axis.method, description: axis.description, shifts },
            job,
            communication,
        })
    }
}

impl Axis {
    fn as_recorded() -> Self {
        Self { method: "none", description: "none".into(), clocks: BTreeMap::new(), fit: None }
    }

    /// Each host's time of one moment. Hosts move forward to the one whose clock is furthest on, so no
    /// time turns negative.
    fn from_anchors(method: &'static str, description: &str, anchors: BTreeMap<ClockOwner, u64>) -> Self {
        let latest = anchors.values().copied().max().unwrap_or(0);
        let clocks = anchors
            .into_iter()
            .map(|(owner, anchor)| (owner, Clock::shifted_by((latest - anchor) as i64)))
            .collect();
        Self { method, description: description.into(), clocks, fit: None }
    }

    fn shift_of(&self, member: &JobProcess, has_several_runs: bool) -> ClockShift {
        let (owner, clock) = (member.clock_owner(), &member.process.clock);
        let figures = |fitted: &FittedClock| ClockFit {
            drift_ppm: clock.drift_ppm,
            residual_ns: Some(fitted.residual_ns),
            error_bound_ns: fitted.error_bound_ns,
            matched: fitted.matched,
            clock_origin_ns: clock.origin,
            bend: clock.bend.iter().flat_map(Bend::knots).collect(),
        };
        let fit = self.fit.as_ref().and_then(|fit| fit.fits.get(&owner));
        ClockShift {
            host: member.process.host.name.clone(),
            rank: owner.process.and_then(|(rank, _)| rank),
            shift_ns: clock.shift_ns,
            fit: fit.map(|fit| fit.as_ref().map(figures).unwrap_or_default()),
            run: has_several_runs.then_some(member.run + 1),
        }
    }
}

/// Moves each run as a whole, so that a host that it shares with an earlier run keeps its shift, and so its order.
fn keep_runs_in_order(clocks: &mut ClocksByOwner, starts: &BTreeMap<ClockOwner, u64>) {
    let mut shifts_of_hosts: BTreeMap<&Host, i64> = BTreeMap::new();
    for run in Vec::from_iter(clocks.iter_mut()).chunk_by_mut(|(a, _), (b, _)| a.run == b.run) {
        let shift = |owner: &ClockOwner, clock: &Clock| {
            clock.shift_at(starts.get(owner).copied().unwrap_or(clock.origin))
        };
        let moved_by = |(owner, clock): &(&ClockOwner, &mut Clock)| {
            Some(shifts_of_hosts.get(&owner.host)? - shift(owner, clock))
        };
        let moved_by = run.iter().find_map(moved_by).unwrap_or(0);
        for (owner, clock) in run {
            clock.shift_ns += moved_by;
            shifts_of_hosts.insert(&owner.host, shift(owner, clock));
        }
    }
    move_forward_only(clocks);
}

/// The clock that is furthest on stays, so that no time turns negative.
fn move_forward_only(clocks: &mut ClocksByOwner) {
    let least_shift = clocks.values().map(|clock| clock.shift_ns).min().unwrap_or(0);
    clocks.values_mut().for_each(|clock| clock.shift_ns -= least_shift);
}

fn plural(basis: Basis) -> &'static str {
    match basis {
        Basis::Logs => "recorded messages",
        Basis::Collectives => "collectives",
        Basis::InitAndFinalize => "calls of MPI_Init and MPI_Finalize",
        Basis::Events => "repeated events",
        Basis::Marker => "markers",
    }
}

fn earliest<'a>(times: impl Iterator<Item = (&'a JobProcess, u64)>) -> BTreeMap<ClockOwner, u64> {
    let mut anchors = BTreeMap::new();
    for (member, time) in times {
        anchors.entry(member.clock_owner()).and_modify(|other| *other = time.min(*other)).or_insert(time);
    }
    anchors
}

/// Each host's earliest start. Where no start was recorded, the first event stands in. That is exact only if all processes were scanned for it.
fn starts(job: &PrescannedJob, is_scanned: bool) -> BTreeMap<ClockOwner, u64> {
    earliest(job.members.iter().filter_map(|(member, prescan)| {
        let first_event = prescan.extent.get().map(|times| times.start).filter(|_| is_scanned);
        Some((member, member.process.start.or(first_event).or(member.process.first_event)?))
    }))
}

fn by_start(job: &PrescannedJob, is_scanned: bool) -> Axis {
    Axis::from_anchors("start", "start (coarse: each host's earliest process start)", starts(job, is_scanned))
}

fn why_none_fits(fit: &JobFit) -> String {
    const NO_COLLECTIVES: &str = "the inputs hold no kernel that communicates and no blocking MPI collective";
    let refusals = fit.fits.iter().filter_map(|(owner, fit)| Some((*fit.as_ref().err()?, owner)));
    match refusals.reduce(|furthest, next| if next.0.1 > furthest.0.1 { next } else { furthest }) {
        None | Some(((_, Refusal::NoOperations), _)) => NO_COLLECTIVES.into(),
        Some(((Basis::Events, _), _)) => {
            format!("{NO_COLLECTIVES}, and the hosts pass no range or kernel together time after time")
        }
        Some(((basis, refusal), owner)) => {
            format!(
                "no host can be linked to another ({}: {})",
                printable(&owner.name()),
                refusal.reason(plural(basis))
            )
        }
    }
}

/// Each run, and each host that has no fit, starts when the earliest of the others does.
fn from_fit(job: &PrescannedJob, fit: &JobFit, remarks: &mut Remarks<'_>) -> Axis {
    let mut clocks: ClocksByOwner = fit
        .fits
        .iter()
        .filter_map(|(owner, fit)| Some((owner.clone(), fit.as_ref().ok()?.clock.clone())))
        .collect();
    let starts = starts(job, false);
    let mut starts_of_runs = BTreeMap::new();
    for (owner, start) in &starts {
        if let Some(clock) = clocks.get(owner) {
            let start = *start as i64 + clock.shift_at(*start);
            starts_of_runs
                .entry(owner.run)
                .and_modify(|earliest| *earliest = start.min(*earliest))
                .or_insert(start);
        }
    }
    let common_start = starts_of_runs.values().copied().min().unwrap_or(0);
    for (owner, clock) in &mut clocks {
        clock.shift_ns += starts_of_runs.get(&owner.run).map_or(0, |start| common_start - start);
    }
    for (owner, start) in starts {
        clocks.entry(owner).or_insert(Clock::shifted_by(common_start - start as i64));
    }
    move_forward_only(&mut clocks);

    let mut unfitted = BTreeMap::<_, Vec<_>>::new();
    for (owner, fit) in &fit.fits {
        if let Err((basis, refusal)) = fit {
            unfitted.entry(refusal.reason(plural(*basis))).or_default().push(owner.name());
        }
    }
    for (reason, hosts) in &unfitted {
        let hosts = listed(hosts);
        remarks.warn(format!(
            "these hosts are only aligned by their start, so they may be seconds off: {hosts} ({reason})"
        ));
    }
    let rest = if unfitted.is_empty() { "" } else { "; some hosts only by their start, which is coarse" };
    let method = match fit.bases.first() {
        Some(Basis::Logs) => "messages",
        Some(Basis::Events) => "events",
        _ => "collectives",
    };
    let evidence = fit.bases.iter().map(|basis| match basis {
        Basis::Logs => "recorded messages and collectives",
        Basis::Collectives => "matched collectives",
        Basis::InitAndFinalize => "the ends of MPI_Init and MPI_Finalize",
        Basis::Events | Basis::Marker => "a range or a kernel that the ranks pass together time after time",
    });
    let description = format!(
        "{method} (an offset and a drift, fitted to {}{rest})",
        Vec::from_iter(evidence).join(", and to ")
    );
    Axis { method, description, clocks, fit: Some(fit.clone()) }
}

fn corrected_where_off(fit: &JobFit, remarks: &mut Remarks<'_>) -> Axis {
    let clocks = fit.wall_clock_corrections.clone();
    if clocks.is_empty() {
        return Axis::as_recorded();
    }
    let moved = clocks.iter().map(|(owner, clock)| {
        format!(
            "{} by {}{}",
            owner.name(),
            if clock.shift_ns < 0 { '-' } else { '+' },
            duration(clock.shift_ns.unsigned_abs())
        )
    });
    remarks.note(format!(
        "the collectives show that some clocks are off, so they were corrected: {}",
        listed(moved)
    ));
    let description =
        "collectives (the wall clock, corrected where matched collectives show it to be off)".into();
    Axis { method: "collectives", description, clocks, fit: Some(fit.clone()) }
}

fn by_marker(job: &PrescannedJob, name: &str, stop: &Stop, remarks: &mut Remarks<'_>) -> Result<Axis> {
    let picked = resolve(job, name, RangeUse::Alignment, remarks)?.unwrap_or_default();
    let anchors = earliest(picked.iter().map(|picked| (picked.member, picked.times.start)));
    check_all_hosts_have(
        job,
        &anchors,
        &format!("the marker `{}`", printable(name)),
        &suggestion(job, name),
    )?;
    Ok(match fit_to_marker(job, &picked, stop)? {
        Some((fit, edges)) => Axis {
            method: "marker",
            description: format!("marker:{name} (an offset and a drift, fitted to its {edges})"),
            ..from_fit(job, &fit, remarks)
        },
        None => Axis::from_anchors("marker", &format!("marker:{name}"), anchors),
    })
}

fn by_offsets(job: &PrescannedJob, offsets: &BTreeMap<String, i64>) -> Result<Axis> {
    let offset = |host: &Host| {
        let by_short_name =
            || offsets.iter().find(|(name, _)| names_host(name, host)).map(|(_, offset)| offset);
        offsets.get(&host.name).or_else(by_short_name).copied()
    };
    let clocks = job
        .by_clock()
        .into_keys()
        .filter_map(|owner| offset(&owner.host).map(|offset| (owner, Clock::shifted_by(offset))))
        .collect();
    check_all_hosts_have(job, &clocks, "an offset", "Give every host a line, with 0 to leave it as it is.")?;
    Ok(Axis { method: "file", description: "file (offsets given by the user)".into(), clocks, fit: None })
}

fn check_all_hosts_have<T>(
    job: &PrescannedJob,
    found: &BTreeMap<ClockOwner, T>,
    what: &str,
    advice: &str,
) -> Result<()> {
    let lacking = job.busy_clocks().into_iter().filter(|owner| !found.contains_key(owner));
    let lacking: Vec<_> = lacking.map(|owner| owner.name()).collect();
    ensure!(
        lacking.is_empty(),
        "cannot align the clocks: {what} is missing for the hosts {}\n{advice}",
        listed(lacking)
    );
    Ok(())
}
