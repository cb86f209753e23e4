//! Decides which occurrences a name that the user typed stands for, in every process.

use anyhow::{Result, bail, ensure};

use super::job_process::JobProcess;
use super::prescanned_job::PrescannedJob;
use crate::api::Remark;
use crate::api::Remarks;
use crate::model::naming::{Pick, RangeName};
use crate::model::{Extent, Interval};
use crate::plan::prescan::{RangeMatch, RangeMatches, RangeUse};
use crate::support::error::ErrorKind;
use crate::support::remedy::Remedy;
use crate::support::text::{escaped, listed, printable};
use crate::timeline::attribution::PickedRange;

/// What a name stands for in one process, in its recorded times.
pub struct Picked<'a> {
    pub member: &'a JobProcess,
    pub times: Interval,
    /// The list is empty for a bound of the window, which needs only the times.
    pub ranges: Vec<PickedRange>,
}

/// Returns the occurrences of each process that has any, or `None` if no recorded text matches the name at all.
pub fn resolve<'a>(
    job: &'a PrescannedJob,
    typed: &str,
    used_for: RangeUse,
    remarks: &mut Remarks<'_>,
) -> Result<Option<Vec<Picked<'a>>>> {
    let Some(named_range) =
        job.named_ranges.iter().position(|named| named.typed == typed && named.used_for == used_for)
    else {
        return Ok(None);
    };
    let matches_of = |way: usize| -> Vec<(&'a JobProcess, &'a RangeMatches)> {
        let all = job.members.iter().filter_map(|(member, prescan)| {
            Some((member, prescan.range_matches.get(named_range)?.get(way)?))
        });
        all.filter(|(_, matches)| matches.occurrences > 0).collect()
    };
    let mut ways =
        RangeName::interpretations(typed).into_iter().enumerate().map(|(way, name)| (name, matches_of(way)));
    let Some((name, range_matches)) = ways.find(|(_, range_matches)| !range_matches.is_empty()) else {
        return Ok(None);
    };

    let shown = printable(typed);
    let (file, count) = range_matches
        .iter()
        .map(|(member, matches)| (&member.file, matches.occurrences))
        .max_by_key(|(_, count)| *count)
        .expect("some process has it");
    ensure!(
        used_for != RangeUse::Bound || name.pick != Pick::All || name.is_span() || count == 1,
        "the marker `{shown}` occurs {count} times in {}\nPick one, from `{shown}#1` to `{shown}#{count}`, or `{shown}#slowest`.",
        escaped(file)
    );
    let slowest = (name.pick == Pick::Slowest).then(|| slowest(&range_matches)).flatten();
    let mut picked = Vec::new();
    let mut lacking = Vec::new();
    for (member, matches) in range_matches {
        let (extent, ranges): (Extent, Vec<_>) = match slowest {
            Some((text, number)) => {
                let same = matches.found.iter().filter(|found| found.text.as_deref() == text).nth(number);
                (
                    same.iter().map(|found| found.range.times).collect(),
                    same.iter().map(|found| found.range).collect(),
                )
            }
            None => (matches.extent, matches.found.iter().map(|found| found.range).collect()),
        };
        match extent.get() {
            Some(times) => picked.push(Picked { member, times, ranges }),
            None => lacking.push(&member.file),
        }
    }
    ensure!(
        !picked.is_empty(),
        "there is no `{shown}`: the marker's occurrences are numbered from 1 to {count}"
    );
    if let Some((text, number)) = slowest {
        let text = text.unwrap_or(typed.trim_end_matches("#slowest"));
        let number = if name.is_span() && number == 0 { String::new() } else { format!("#{}", number + 1) };
        remarks.note(format!("`{shown}` is `{}{number}`", printable(text)));
    }
    let mut all_ranges = picked.iter().flat_map(|in_process| &in_process.ranges);
    if used_for == RangeUse::Range && all_ranges.all(|range| range.times.duration() == 0) {
        remarks.warn(format!(
            "`{shown}` is only a mark, so nothing lies inside it\n\
             Cut between marks with --start-marker and --end-marker."
        ));
    }
    remarks
        .about_each(lacking, Remark::warning(format!("the marker occurs too few times to have `{shown}`")));
    Ok(Some(picked))
}

/// The text of the job's slowest occurrence, and how many of that text precede it in its process.
/// Every process then takes the same one, so that the trace shows the others at that step too.
fn slowest<'a>(range_matches: &[(&JobProcess, &'a RangeMatches)]) -> Option<(Option<&'a str>, usize)> {
    let each = range_matches
        .iter()
        .flat_map(|(_, matches)| (0..matches.found.len()).map(|position| &matches.found[..=position]));
    let up_to_slowest: &[RangeMatch] = each.rev().max_by_key(|found| found[found.len() - 1].elapsed_ns)?;
    let (slowest, earlier) = up_to_slowest.split_last()?;
    Some((slowest.text.as_deref(), earlier.iter().filter(|found| found.text == slowest.text).count()))
}

/// As [`resolve`], but a name that matches nothing is an error.
pub fn require<'a>(
    job: &'a PrescannedJob,
    typed: &str,
    used_for: RangeUse,
    remarks: &mut Remarks<'_>,
) -> Result<Vec<Picked<'a>>> {
    match resolve(job, typed, used_for, remarks)? {
        Some(picked) => Ok(picked),
        None => {
            let message =
                format!("no ROCTx range or mark is named `{}`\n{}", printable(typed), suggestion(job, typed));
            bail!(ErrorKind::Selection.error(message).remedy(Remedy::List))
        }
    }
}

pub fn suggestion(job: &PrescannedJob, typed: &str) -> String {
    match job.shared.families.nearest(typed) {
        names if names.is_empty() => {
            "The inputs have no ranges or marks; rocprofv3 records them with --marker-trace.".into()
        }
        names => format!("The nearest names are: {}.", listed(names)),
    }
}
