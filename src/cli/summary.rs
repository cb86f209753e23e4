//! Words a report and a listing for people.

use std::time::Duration;

use indicatif::{HumanBytes, HumanCount};
use rocpd2otf2::internal::{counted, escaped, listed, printable};
use rocpd2otf2::{Clocks, IdSet, ListedGpu, Listing, Report, RowKind};

const MARKERS_LISTED: usize = 20;

pub fn summary(report: &Report, elapsed: Duration) -> String {
    let mut lines = Vec::new();
    for output in &report.outputs {
        let locations =
            output.locations.map(|count| format!(", {}", counted(count, "location", "locations")));
        lines.push(format!(
            "Wrote {} ({}{})",
            escaped(&output.path),
            HumanBytes(output.bytes),
            locations.unwrap_or_default()
        ));
    }
    let mut field = |name: &str, text: String| lines.push(format!("  {:<11}{text}", format!("{name}:")));

    let ranks = report.processes.iter().map(|process| process.rank);
    field("processes", processes(ranks, &report.clocks, report.rank_variable.as_deref()));
    if report.clocks.method != "none" || report.clocks.shifts.len() > 1 {
        field("clocks", clocks(&report.clocks));
    }
    if report.window_start_ns.or(report.window_end_ns).is_some() {
        let time = |time: Option<u64>, open: &str| time.map_or(open.into(), |time| format!("{time} ns"));
        field(
            "window",
            format!(
                "{} to {}",
                time(report.window_start_ns, "the start"),
                time(report.window_end_ns, "the end")
            ),
        );
    }
    let (account, rows) = (&report.account, report.account.rows);
    let fates = [(rows.written, "written"), (rows.filtered, "filtered"), (rows.left_out, "left out")];
    field(
        "rows",
        listed(
            fates
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, fate)| format!("{} {fate}", HumanCount(*count))),
        ),
    );
    let kinds = account.rows_by_kind.iter().filter(|(_, rows)| rows.written > 0);
    field("by kind", listed(kinds.map(|(kind, rows)| rows_of_kind(*kind, rows.written))));
    field(
        "anomalies",
        listed(
            account
                .anomalies
                .iter()
                .map(|(anomaly, count)| format!("{} {}", HumanCount(*count), anomaly.name())),
        ),
    );
    if !report.skipped.is_empty() {
        field("skipped", listed(report.skipped.iter().map(|skipped| &skipped.file)));
    }
    field("time", format!("{:.2} s", elapsed.as_secs_f64()));
    lines.join("\n") + "\n"
}

pub fn listing(listing: &Listing) -> String {
    let ranks = listing.processes.iter().map(|process| process.rank);
    let mut lines =
        vec![format!("Processes: {}", processes(ranks, &listing.clocks, listing.rank_variable.as_deref()))];
    let host_width = listing
        .processes
        .iter()
        .map(|process| printable(&process.host).chars().count())
        .max()
        .unwrap_or(0)
        .max(4);
    let row = |rank: &str, host: &str, pid: &str, rows: &str, file: &str| {
        format!("  {rank:>5}  {host:<host_width$}  {pid:>8}  {rows:>13}  {file}")
    };
    lines.push(row("rank", "host", "pid", "rows", "file"));
    for process in &listing.processes {
        let (rank, rows) =
            (process.rank.map_or("-".into(), |rank| rank.to_string()), HumanCount(process.rows).to_string());
        lines.push(row(
            &rank,
            &printable(&process.host),
            &process.pid.to_string(),
            &rows,
            &escaped(&process.file),
        ));
    }
    lines.push(format!("Hosts: {}", listed(listing.clocks.shifts.iter().map(|shift| &shift.host))));
    lines.push(format!("Clocks: {}", clocks(&listing.clocks)));
    let span = listing
        .times_ns
        .map(|(first, last)| format!("{first} to {last} ns ({:.3?})", Duration::from_nanos(last - first)));
    lines.push(format!("Time span: {}", span.unwrap_or("no events".into())));

    let mut section = |title: &str, items: Vec<String>| {
        lines.push(format!("{title}:{}", if items.is_empty() { " none" } else { "" }));
        lines.extend(items.into_iter().map(|item| format!("  {item}")));
    };
    let count_line = |(name, count): &(String, u64)| {
        format!("{:>13}  {}", HumanCount(*count).to_string(), printable(name))
    };
    let gpu_line =
        |gpu: &ListedGpu| format!("{} on {}", count_line(&(gpu.name.clone(), gpu.rows)), listed(&gpu.hosts));
    section("Rows by GPU", listing.gpus.iter().map(gpu_line).collect());
    section("Rows by category", listing.categories.iter().map(count_line).collect());
    section("Most frequent markers", listing.markers.iter().take(MARKERS_LISTED).map(count_line).collect());
    lines.join("\n") + "\n"
}

fn processes(
    ranks: impl ExactSizeIterator<Item = Option<u64>>,
    clocks: &Clocks,
    variable: Option<&str>,
) -> String {
    let text = format!(
        "{} on {}",
        HumanCount(ranks.len() as u64),
        counted(clocks.shifts.len() as u64, "host", "hosts")
    );
    let ranks = ranks.flatten().collect::<IdSet>().to_string();
    match variable {
        Some(variable) if !ranks.is_empty() => {
            let noun = if ranks.contains([',', '-']) { "ranks" } else { "rank" };
            format!("{text}, {noun} {} from {variable}", printable(&ranks))
        }
        _ => text,
    }
}

fn clocks(clocks: &Clocks) -> String {
    if clocks.method == "none" {
        return "as recorded, not aligned".into();
    }
    let shifts = listed(clocks.shifts.iter().map(|shift| format!("{} {:+} ns", shift.host, shift.shift_ns)));
    format!("aligned by {}; shifts: {shifts}", printable(&clocks.description))
}

fn rows_of_kind(kind: RowKind, count: u64) -> String {
    let (one, many) = match kind {
        RowKind::Call => ("API call", "API calls"),
        RowKind::Range => ("range", "ranges"),
        RowKind::Mark => ("mark", "marks"),
        RowKind::Kernel => ("kernel", "kernels"),
        RowKind::Copy => ("copy", "copies"),
        RowKind::Allocation => ("allocation or free", "allocations and frees"),
        RowKind::GraphLaunch => ("graph launch", "graph launches"),
        RowKind::HipEvent => ("HIP event", "HIP events"),
        RowKind::KfdEvent => ("KFD event", "KFD events"),
        RowKind::Sample => ("counter sample", "counter samples"),
        _ => ("other row", "other rows"),
    };
    counted(count, one, many)
}
