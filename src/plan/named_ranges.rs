//! Settles which occurrences a name that the user typed stands for, in every process.

use anyhow::{Result, bail, ensure};

use super::job_process::Member;
use super::prescanned_job::Looked;
use crate::api::Remarks;
use crate::model::naming::{Pick, RangeName};
use crate::model::{Extent, Interval};
use crate::plan::prescan::{Hit, Motive, Sighting};
use crate::support::text::{escaped, listed, printable};
use crate::timeline::attribution::PickedRange;

/// What a name stands for in one process, in its recorded times.
pub struct Picked<'a> {
    pub member: &'a Member,
    pub times: Interval,
    /// Only for `--range`.
    pub ranges: Vec<PickedRange>,
}

/// Returns it for the processes that have any. `None` if no recorded text matches the name at all.
pub fn resolve<'a>(
    job: &'a Looked,
    typed: &str,
    purpose: Motive,
    remarks: &mut Remarks<'_>,
) -> Result<Option<Vec<Picked<'a>>>> {
    let Some(landmark) = job.landmarks.iter().position(|own| own.typed == typed && own.purpose == purpose)
    else {
        return Ok(None);
    };
    let sightings_of = |way: usize| -> Vec<(&'a Member, &'a Sighting)> {
        let all = job
            .members
            .iter()
            .filter_map(|(member, look)| Some((member, look.sightings.get(landmark)?.get(way)?)));
        all.filter(|(_, sighting)| sighting.occurrences > 0).collect()
    };
    let mut ways = RangeName::interpretations(typed)
        .into_iter()
        .enumerate()
        .map(|(way, name)| (name, sightings_of(way)));
    let Some((name, sightings)) = ways.find(|(_, sightings)| !sightings.is_empty()) else { return Ok(None) };

    let shown = printable(typed);
    let (file, count) = sightings
        .iter()
        .map(|(member, sighting)| (&member.file, sighting.occurrences))
        .max_by_key(|(_, count)| *count)
        .expect("some process has it");
    ensure!(
        purpose != Motive::Bound || name.pick != Pick::All || name.is_span() || count == 1,
        "the marker `{shown}` occurs {count} times in {}\nPick one, from `{shown}#1` to `{shown}#{count}`, or `{shown}#slowest`.",
        escaped(file)
    );
    let slowest = (name.pick == Pick::Slowest).then(|| slowest(&sightings)).flatten();
    let mut picked = Vec::new();
    let mut lacking = Vec::new();
    for (member, sighting) in sightings {
        let (extent, ranges): (Extent, Vec<_>) = match slowest {
            Some((text, number)) => {
                let same = sighting.found.iter().filter(|found| found.text.as_deref() == text).nth(number);
                (
                    same.iter().map(|found| found.range.times).collect(),
                    same.iter().map(|found| found.range).collect(),
                )
            }
            None => (sighting.extent, sighting.found.iter().map(|found| found.range).collect()),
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
    let mut all_ranges = picked.iter().flat_map(|own| &own.ranges);
    if purpose == Motive::Range && all_ranges.all(|range| range.times.duration() == 0) {
        remarks.warn(format!(
            "`{shown}` is only a mark, so nothing lies inside it\n\
             Cut between marks with --start-marker and --end-marker."
        ));
    }
    remarks.warn_of(lacking, &format!("the marker occurs too few times to have `{shown}`"));
    Ok(Some(picked))
}

/// The text of the job's slowest occurrence, and how many of that text precede it in its process.
/// Every process then takes the same one, so that the trace shows the others at that step too.
fn slowest<'a>(sightings: &[(&Member, &'a Sighting)]) -> Option<(Option<&'a str>, usize)> {
    let each = sightings
        .iter()
        .flat_map(|(_, sighting)| (0..sighting.found.len()).map(|position| &sighting.found[..=position]));
    let up_to_slowest: &[Hit] = each.rev().max_by_key(|found| found[found.len() - 1].elapsed_ns)?;
    let (own, earlier) = up_to_slowest.split_last()?;
    Some((own.text.as_deref(), earlier.iter().filter(|found| found.text == own.text).count()))
}

/// As [`resolve`], but a name that matches nothing is an error.
pub fn require<'a>(
    job: &'a Looked,
    typed: &str,
    purpose: Motive,
    remarks: &mut Remarks<'_>,
) -> Result<Vec<Picked<'a>>> {
    match resolve(job, typed, purpose, remarks)? {
        Some(picked) => Ok(picked),
        None => bail!("no ROCTx range or mark is named `{}`\n{}", printable(typed), suggestion(job, typed)),
    }
}

pub fn suggestion(job: &Looked, typed: &str) -> String {
    match job.shared.families.nearest(typed) {
        names if names.is_empty() => {
            "The inputs have no ranges or marks; rocprofv3 records them with --marker-trace.".into()
        }
        names => format!("The nearest names are: {}. --list shows more.", listed(names)),
    }
}
