//! The sentences that say which steps the budget is of, and how it divides.

use super::budget_parts::Part;
use super::findings::Names;
use super::job_budget::JobBudget;
use super::overview::Overview;
use super::units::{quoted, time};
use crate::support::duration::duration;
use crate::support::text::{counted, printable};

/// The median step is named too if it differs from the mean step by more than this share.
const NOTABLE_DIFFERENCE: f64 = 0.05;

impl Overview {
    /// Says which steps the budget averages over, and how they were found.
    pub fn steps_text(&self) -> Option<String> {
        let budget = self.budget()?;
        let length = time(budget.step.total());
        let Some(table) = &budget.steps else {
            return Some(format!(
                "No steps were found, so this is the whole of {length}, with any start-up. --step NAME sets them."
            ));
        };
        let mut text = format!("{} of {length}", counted(budget.steady_steps, "steady step", "steady steps"));
        let (median_step, _) = budget.median_step();
        if (median_step - budget.step.total()).abs() > NOTABLE_DIFFERENCE * median_step {
            text += &format!(" on average, with a median of {}", time(median_step));
        }
        let start_up = budget.start_up(&self.processes);
        if start_up > 0.0 {
            text += &format!(", after {} of start-up and warm-up", time(start_up));
        }
        text += &match &table.family {
            Some(family) => format!(". The steps are the ranges {}", quoted(&family.name.to_string())),
            None => match &self.step_name {
                Some(name) => format!(". Each step ends with {}", quoted(name)),
                None => ". The steps were guessed from what repeats, and --step NAME sets them".into(),
            },
        };
        if let Some(step) = table.slowest.filter(|_| budget.steady_steps > 1) {
            let name = table.name(step.number, step.number);
            // The reader must be able to cut the step that is named here.
            let name = match table.is_nameable() && step.is_within_range {
                true => quoted(&name),
                false => {
                    format!("{} (--start {} --end {})", printable(&name), step.times.start, step.times.end)
                }
            };
            text += &format!("; the slowest is {name}, with {}", duration(step.parts.total()));
        }
        Some(text + "." + &self.longer_cycle(budget).unwrap_or_default())
    }

    /// Names the largest work that only every so many steps run.
    fn longer_cycle(&self, budget: &JobBudget) -> Option<String> {
        let (site, period) = budget.occasional_work(&self.processes)?;
        let place =
            Names::new(&self.processes, &self.totals).and_then(|names| names.site(&site, None)).ok()?;
        Some(format!(" One step in {period:.0} also has time {place}."))
    }

    /// `compute 92 ms   transfer 14 ms`, and so on.
    pub fn parts_text(&self) -> Option<String> {
        let step = self.budget()?.step.rounded();
        let parts = Part::ALL.into_iter().filter(|part| step[*part] > 0);
        Some(
            Vec::from_iter(parts.map(|part| format!("{} {}", part.name(), duration(step[part])))).join("   "),
        )
    }
}
