//! The data in which the findings of one run are looked for.

use crate::analysis::analysed_process::AnalysedProcess;
use crate::analysis::groups::Groups;
use crate::analysis::job_budget::JobBudget;
use crate::analysis::per_process::JobTotals;

pub struct Evidence<'a> {
    pub processes: &'a [AnalysedProcess],
    pub totals: &'a JobTotals,
    pub budget: &'a JobBudget,
    pub groups: &'a Groups,
    /// Whether the inputs hold other runs, whose steps have the same names.
    pub has_other_runs: bool,
}
