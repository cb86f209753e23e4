//! Says why a run did not pass `--fail-above`.

use rocpd2otf2::Verdict;

pub fn why_not_passed(verdict: Verdict, limit: f64) -> String {
    let above = |what: &str, percent: f64| {
        format!("{what} takes {percent:.1}% longer than in the base, which is above the limit of {limit}%")
    };
    match verdict {
        Verdict::Slower(percent) => above("a step", percent),
        Verdict::MedianSlower(percent) => above("the median step", percent),
        Verdict::WithinScatter(percent) => format!(
            "--fail-above cannot decide: {}, but the steps scatter as much\n\
             Record more steps in both runs, with at least three rounds of any work that recurs, like a checkpoint.",
            above("a step", percent)
        ),
        Verdict::TooFewSteps => {
            "--fail-above cannot tell a change from chance, since neither run has several steady steps\n\
             Record more steps, or mark them with ranges. Logs of MPI's calls alone are compared as whole runs."
                .into()
        }
        _ => "--fail-above cannot decide: steps that are in no budget take long enough to hide a slowdown\n\
              The notes say which. Record the GPU's work in all steps, or choose the rest with --ranks, --gpus or --range."
            .into(),
    }
}
