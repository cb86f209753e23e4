//! Describes a job's processes and clocks, for the report's text and the listing alike.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indicatif::HumanCount;
use rocpd2otf2::internal::{counted, duration, escaped, printable};
use rocpd2otf2::{ClockShift, Clocks, IdSet};

const MOST_HOSTS_SHOWN: usize = 8;

/// Like `16 on 2 hosts, ranks 0-15 from SLURM_PROCID`.
pub fn processes(ranks: Vec<Option<u64>>, clocks: &Clocks, variable: Option<&str>) -> String {
    let mut text = HumanCount(ranks.len() as u64).to_string();
    if clocks.shifts.iter().all(|shift| shift.rank.is_none()) {
        // A host has a shift in each run.
        let names = || clocks.shifts.iter().map(|shift| &shift.host);
        let has_runs = clocks.shifts.iter().any(|shift| shift.run.is_some());
        let hosts = if has_runs { BTreeSet::from_iter(names()).len() } else { names().count() };
        text += &format!(" on {}", counted(hosts as u64, "host", "hosts"));
    }
    let ranks = ranks.into_iter().flatten().collect::<IdSet>().to_string();
    if !ranks.is_empty() {
        let noun = if ranks.contains([',', '-']) { "ranks" } else { "rank" };
        text += &format!(", {noun} {}", printable(&ranks));
        if let Some(variable) = variable {
            text += &format!(" from {}", printable(variable));
        }
    }
    text
}

/// How the hosts were aligned.
pub fn alignment(clocks: &Clocks) -> String {
    if clocks.method == "none" {
        return "as recorded, not aligned".into();
    }
    format!("aligned by {}", escaped(&clocks.description))
}

/// Returns a line for each host that was moved. If there are many, it keeps the worst fits or the largest offsets.
pub fn shifts(clocks: &Clocks) -> Vec<String> {
    if clocks.method == "none" {
        return Vec::new();
    }
    let mut shifts = Vec::from_iter(&clocks.shifts);
    let left_out = shifts.len().saturating_sub(MOST_HOSTS_SHOWN);
    if left_out > 0 {
        shifts.sort_by_key(|shift| Reverse(doubt(shift)));
        shifts.truncate(MOST_HOSTS_SHOWN);
    }
    let name = |shift: &ClockShift| {
        let owner = shift.rank.map_or_else(|| printable(&shift.host), |rank| format!("rank {rank}"));
        owner + &shift.run.map_or(String::new(), |run| format!(" in run {run}"))
    };
    let width = shifts.iter().map(|shift| name(shift).chars().count()).max().unwrap_or(0);
    let line = |shift: &&ClockShift| format!("{:<width$}  {}", name(shift), figures(shift));
    let mut lines = Vec::from_iter(shifts.iter().map(line));
    if left_out > 0 {
        let measure = if shifts.iter().any(|shift| shift.fit.is_some()) { "bound" } else { "offset" };
        let hosts = counted(left_out as u64, "more host", "more hosts");
        lines.push(format!("and {hosts} with no larger {measure}; --report has them all"));
    }
    lines
}

fn doubt(shift: &ClockShift) -> u64 {
    match &shift.fit {
        Some(fit) => fit.error_bound_ns.unwrap_or(u64::MAX),
        None => shift.shift_ns.unsigned_abs(),
    }
}

fn figures(shift: &ClockShift) -> String {
    let sign = if shift.shift_ns < 0 { '-' } else { '+' };
    let offset = format!("offset {sign}{}", duration(shift.shift_ns.unsigned_abs()));
    let Some(fit) = &shift.fit else { return offset };
    let Some(residual) = fit.residual_ns else { return format!("{offset}, not fitted") };
    let bound = fit
        .error_bound_ns
        .map_or("no bound on the error".into(), |bound| format!("error at most {}", duration(bound)));
    let pieces =
        if fit.bend.is_empty() { String::new() } else { format!(" in {} pieces", fit.bend.len() - 1) };
    let matches = counted(fit.matched, "match", "matches");
    format!(
        "{offset}, drift {:+.1} ppm{pieces}, {bound}, residual {}, {matches}",
        fit.drift_ppm,
        duration(residual)
    )
}
