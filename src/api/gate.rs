//! A comparison of two runs, and whether it passes a limit on the slowdown.

use super::summary::ComparisonRow;

/// What changed from one run to another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The change of the step and its cause, for people.
    pub text: String,
    /// Where the runs differ otherwise, and what qualifies the result.
    pub notes: Vec<String>,
    /// The step comes first, and then the other rows, the largest change first.
    pub rows: Vec<ComparisonRow>,
    pub gate: Gate,
}

/// How a measure of the step changed from the base to the new run, in percent of the base.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change {
    pub percent: f64,
    /// How much of a change may be chance. `None` where neither run has several steps.
    pub margin: Option<f64>,
}

impl Change {
    pub fn is_significant(self) -> Option<bool> {
        self.margin.map(|margin| self.percent.abs() > margin)
    }
}

/// What a gate needs to know of a comparison.
#[derive(Clone, Copy, Debug)]
pub struct Gate {
    pub(crate) mean: Change,
    /// The change of the median step, which pauses do not disturb as they do the mean.
    pub(crate) median: Change,
    /// The new run's `unjudged_ns`, in percent of the base's step.
    pub(crate) unjudged_percent: f64,
}

/// Only `Passed` says that the new run is within the limit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    Passed,
    /// The mean step is longer by this many percent, and that is no chance.
    Slower(f64),
    /// The mean step is uncertain, but the median step is longer by this many percent.
    MedianSlower(f64),
    /// The mean step is longer by this many percent, but the steps scatter as much.
    WithinScatter(f64),
    TooFewSteps,
    /// The steps that could not be judged take long enough to hide a slowdown above the limit.
    StepsNotJudged,
}

impl Gate {
    pub fn verdict(&self, limit_percent: f64) -> Verdict {
        let Self { mean, median, unjudged_percent } = *self;
        let Some(margin) = mean.margin else { return Verdict::TooFewSteps };
        let is_shown =
            |change: Change| change.percent > limit_percent && change.is_significant() == Some(true);
        if is_shown(mean) {
            Verdict::Slower(mean.percent)
        } else if is_shown(median) && mean.percent + margin > limit_percent {
            Verdict::MedianSlower(median.percent)
        } else if mean.percent > limit_percent {
            Verdict::WithinScatter(mean.percent)
        } else if mean.percent + unjudged_percent > limit_percent {
            Verdict::StepsNotJudged
        } else {
            Verdict::Passed
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    #[test]
    fn only_a_run_that_is_measured_to_be_within_the_limit_passes() {
        let change = |(percent, margin)| Change { percent, margin: Some(margin) };
        for (mean, median, unjudged_percent, verdict) in [
            ((3.0, 9.0), (1.0, 2.0), 1.0, Passed),
            ((27.0, 1.0), (27.0, 1.0), 0.0, Slower(27.0)),
            ((122.0, 230.0), (27.0, 1.0), 0.0, MedianSlower(27.0)),
            // The base has the pause.
            ((-35.0, 120.0), (27.0, 1.0), 0.0, MedianSlower(27.0)),
            // The work of a checkpoint was spread over all steps.
            ((-2.0, 1.0), (8.0, 1.0), 0.0, Passed),
            ((284.0, 380.0), (0.0, 1.0), 0.0, WithinScatter(284.0)),
            ((0.0, 1.0), (0.0, 1.0), 190.0, StepsNotJudged),
        ] {
            let gate = Gate { mean: change(mean), median: change(median), unjudged_percent };
            assert_eq!(gate.verdict(5.0), verdict);
        }
    }
}
