//! The time budget of a step as stacked bars: the whole step and each range that is a phase of it, beside those of the
//! run that it is compared with.

use anyhow::Result;

use crate::analysis::units::share;
use crate::analysis::{Overview, Part};
use crate::api::BudgetRow;
use crate::model::naming::family_pattern;
use crate::support::duration::duration;
use crate::support::text::printable;

const MOST_PHASES: usize = 10;

pub struct BarGroup {
    pub name: String,
    pub bars: Vec<Bar>,
}

pub struct Bar {
    /// `base` or `new`, or empty if there is only one run.
    pub run: &'static str,
    pub total: String,
    pub segments: Vec<Segment>,
}

pub struct Segment {
    pub part: &'static str,
    pub time: String,
    /// The width, in percent of the longest bar.
    pub percent: String,
}

/// Returns no groups if there is no budget.
pub fn groups(overview: &Overview) -> Result<Vec<BarGroup>> {
    let Some(budget) = overview.budget() else { return Ok(Vec::new()) };
    let base: &[BudgetRow] = overview.comparison.as_ref().map_or(&[], |(_, base)| &base.budget);
    let step = budget.step.rounded().0;
    let longest = base.first().map_or(0, |row| row.total_ns).max(step.iter().sum());
    let bar = |run, parts: [u64; 6]| {
        let segment = |(part, time): (Part, u64)| Segment {
            part: part.name(),
            time: duration(time),
            percent: format!("{:.2}", 100.0 * share(time as f64, longest as f64)),
        };
        let segments = Part::ALL.into_iter().zip(parts).filter(|(_, time)| *time > 0).map(segment).collect();
        Bar { run, total: duration(parts.iter().sum()), segments }
    };
    let group = |name: &str, phase: Option<&str>, parts| {
        let is_same =
            |row: &&BudgetRow| row.phase.as_deref().map(family_pattern) == phase.map(family_pattern);
        let base_parts = base.iter().find(is_same).map_or([0; 6], BudgetRow::parts);
        // A base without ranges has no phases, which is not the same as phases that take no time.
        let bars = if base.len() < 1 + usize::from(phase.is_some()) {
            vec![bar(if base.is_empty() { "" } else { "new" }, parts)]
        } else {
            vec![bar("base", base_parts), bar("new", parts)]
        };
        BarGroup { name: printable(name), bars }
    };
    let mut groups = vec![group(if budget.steps.is_some() { "Whole step" } else { "Whole run" }, None, step)];
    let phases = overview.phases()?;
    groups.extend(
        phases.iter().take(MOST_PHASES).map(|(name, entry)| group(name, Some(name), entry.parts.rounded().0)),
    );
    let is_gone = |name: &&str| {
        !phases.is_empty() && !phases.iter().any(|(phase, _)| family_pattern(phase) == family_pattern(name))
    };
    let gone = base.iter().take(MOST_PHASES).filter_map(|row| row.phase.as_deref()).filter(is_gone);
    groups.extend(gone.map(|name| group(name, Some(name), [0; 6])));
    Ok(groups)
}
