//! Prints the results as Markdown.

use crate::measure::{Quantity, Samples};
use crate::runs::Case;
use crate::targets::{Goal, Target};

pub fn print(runs: &[Case], targets: &[Target], samples: &Samples) {
    println!("| run | wall s | fastest to slowest | CPU s | peak MiB |\n|---|---|---|---|---|");
    for name in runs.iter().map(Case::to_string) {
        let [fastest, wall, slowest] = samples.spread(&name, Quantity::WallSeconds).map(rounded);
        let cpu = rounded(samples.figure(&name, Quantity::CpuSeconds));
        let peak = samples.figure(&name, Quantity::PeakMib);
        println!("| {name} | {wall} | {fastest} to {slowest} | {cpu} | {peak:.0} |");
    }

    println!("\n| measure | result | target | met |\n|---|---|---|---|");
    for target in targets {
        let figure = |run: &Case| samples.figure(&run.to_string(), target.quantity);
        let result = figure(&target.run) / target.against.as_ref().map_or(1.0, figure);
        let (goal, is_met) = match target.goal {
            Goal::AtMost(bound) => (format!("at most {bound}"), result <= bound),
            Goal::AtLeast(bound) => (format!("at least {bound}"), result >= bound),
        };
        println!(
            "| {} | {} | {goal} | {} |",
            target.measure,
            rounded(result),
            if is_met { "yes" } else { "**no**" }
        );
    }
}

/// Rounds to two digits, which is all that the noise supports, or to three for a number that begins with 1.
fn rounded(value: f64) -> String {
    let magnitude = (value / 2.0).log10().floor() as i32;
    format!("{value:.*}", (1 - magnitude).clamp(0, 2) as usize)
}
