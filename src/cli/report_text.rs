//! The text that is printed after a conversion.

use std::time::Duration;

use indicatif::{HumanBytes, HumanCount};
use rocpd2otf2::internal::{STANDARD_OUTPUT, counted, duration, escaped, exact_duration, listed};
use rocpd2otf2::{Account, Options, Output, Report};

use super::job_text;

pub fn text(report: &Report, options: &Options, elapsed: Duration) -> String {
    let outputs = Vec::from_iter(report.outputs.iter().filter(|output| output.format != "summary"));
    let mut lines = Vec::from_iter(outputs.iter().map(|output| wrote(output)));
    if outputs.is_empty() {
        lines.push(format!("\nRead {}", counted(report.account.rows.read, "row", "rows")));
    }

    let ranks = report.processes.iter().map(|process| process.rank).collect();
    lines.push(field(
        "processes",
        job_text::processes(ranks, &report.clocks, report.rank_variable.as_deref()),
    ));
    if report.clocks.method != "none" || report.clocks.shifts.len() > 1 {
        lines.push(field("clocks", job_text::alignment(&report.clocks)));
        lines.extend(job_text::shifts(&report.clocks).iter().map(|shift| format!("{:13}{shift}", "")));
    }
    lines.extend(window(report).map(|window| field("window", window)));
    if !outputs.is_empty() {
        lines.push(field("rows", fates(&report.account)));
        lines.push(field("by kind", kinds(&report.account)));
        lines.extend(coalescing(report, options).map(|coalescing| field("coalesced", coalescing)));
    }
    lines.push(field("anomalies", anomalies(&report.account)));
    for (name, inputs) in [("skipped", &report.skipped), ("salvaged", &report.salvaged)] {
        if !inputs.is_empty() {
            lines.push(field(name, listed(inputs.iter().map(|input| &input.file))));
        }
    }
    lines.push(field("time", format!("{:.2} s", elapsed.as_secs_f64())));

    let to_open =
        outputs.iter().filter(|output| output.path != STANDARD_OUTPUT && !output.how_to_open.is_empty());
    lines.extend(to_open.map(|output| escaped(&output.how_to_open)));
    lines.join("\n") + "\n"
}

fn field(name: &str, text: String) -> String {
    format!("  {:<11}{text}", format!("{name}:"))
}

fn wrote(output: &Output) -> String {
    let mut size = HumanBytes(output.bytes).to_string();
    if let Some(locations) = output.locations {
        size += &format!(", {}", counted(locations, "location", "locations"));
    }
    format!("Wrote {} ({size})", escaped(&output.path))
}

fn window(report: &Report) -> Option<String> {
    Some(match (report.window_start_ns, report.window_end_ns) {
        (None, None) => return None,
        (Some(start), None) => format!("{start} ns to the end"),
        (None, Some(end)) => format!("the start to {end} ns"),
        (Some(start), Some(end)) => format!("{start} ns to {end} ns ({})", duration(end - start)),
    })
}

fn fates(account: &Account) -> String {
    let rows = account.rows;
    let fates = [(rows.written, "written"), (rows.filtered, "filtered"), (rows.left_out, "left out")];
    let occurring = fates.into_iter().filter(|(count, _)| *count > 0);
    listed(occurring.map(|(count, fate)| format!("{} {fate}", HumanCount(count))))
}

fn kinds(account: &Account) -> String {
    let written = account.rows_by_kind.iter().filter(|(_, rows)| rows.written > 0);
    listed(written.map(|(kind, rows)| kind.counted(rows.written)))
}

fn anomalies(account: &Account) -> String {
    listed(
        account.anomalies.iter().map(|(anomaly, count)| format!("{} {}", HumanCount(*count), anomaly.name())),
    )
}

fn coalescing(report: &Report, options: &Options) -> Option<String> {
    let Some(coalesced) = &report.coalesced else {
        return options.max_size.map(|_| "nothing, since the trace fits --max-size as it is".into());
    };
    let rows = counted(coalesced.rows, "row", "rows");
    let blocks = counted(coalesced.blocks, "block", "blocks");
    let cause = if options.max_size.is_some() { "--max-size chose" } else { "with" };
    Some(format!("{rows} into {blocks}; {cause} --coalesce {}", exact_duration(coalesced.below_ns)))
}
