//! The text that `--list` prints.

use indicatif::HumanCount;
use rocpd2otf2::internal::{counted, duration, escaped, listed, printable};
use rocpd2otf2::{ListedGpu, ListedProcess, Listing};

use super::job_text;

const MOST_PROCESSES_SHOWN: usize = 16;
const MOST_FAMILIES_SHOWN: usize = 20;
const MOST_HOSTS_OF_A_GPU_SHOWN: usize = 4;

/// Unless `is_verbose`, the text does not grow with the job.
pub fn text(listing: &Listing, is_verbose: bool) -> String {
    let ranks = listing.processes.iter().map(|process| process.rank).collect();
    let processes = job_text::processes(ranks, &listing.clocks, listing.rank_variable.as_deref());
    let mut lines = vec![format!("Processes: {processes}")];
    lines.extend(process_table(&listing.processes, is_verbose));
    lines.push(format!("Hosts: {}", listed(listing.clocks.shifts.iter().map(|shift| &shift.host))));
    lines.push(format!("Clocks: {}", job_text::alignment(&listing.clocks)));
    lines.extend(job_text::shifts(&listing.clocks).iter().map(|shift| format!("  {shift}")));
    lines.push(match listing.times_ns {
        Some((first, last)) => {
            format!("Time span: {first} to {last} ns ({})", duration(last - first))
        }
        None => "Time span: no events".into(),
    });

    let categories = listing.categories.iter().map(|(name, rows)| count_line(name, *rows));
    lines.extend(section("Rows by GPU", listing.gpus.iter().map(gpu_line).collect()));
    lines.extend(section("Rows by category", categories.collect()));
    lines.extend(section("Most frequent markers", families(listing, is_verbose)));
    lines.join("\n") + "\n"
}

fn section(title: &str, items: Vec<String>) -> Vec<String> {
    let mut lines = vec![format!("{title}:{}", if items.is_empty() { " none" } else { "" })];
    lines.extend(items.iter().map(|item| format!("  {item}")));
    lines
}

fn count_line(name: &str, count: u64) -> String {
    format!("{:>13}  {}", HumanCount(count).to_string(), printable(name))
}

fn process_table(processes: &[ListedProcess], is_verbose: bool) -> Vec<String> {
    let most = if is_verbose { usize::MAX } else { MOST_PROCESSES_SHOWN };
    let (shown, rest) = processes.split_at(processes.len().min(most));
    let host_widths = shown.iter().map(|process| printable(&process.host).chars().count());
    let host_width = host_widths.fold("host".len(), usize::max);
    let line = |rank: &str, host: &str, pid: &str, rows: &str, file: &str| {
        format!("  {rank:>5}  {host:<host_width$}  {pid:>8}  {rows:>13}  {file}")
    };

    let mut lines = vec![line("rank", "host", "pid", "rows", "file")];
    for process in shown {
        let rank = process.rank.map_or("-".into(), |rank| rank.to_string());
        let rows = HumanCount(process.rows).to_string();
        lines.push(line(
            &rank,
            &printable(&process.host),
            &process.pid.to_string(),
            &rows,
            &escaped(&process.file),
        ));
    }
    let rows = || rest.iter().map(|process| process.rows);
    if let (Some(fewest), Some(most)) = (rows().min(), rows().max()) {
        lines.push(format!(
            "  and {} more, with {} to {} rows; -v lists them",
            HumanCount(rest.len() as u64),
            HumanCount(fewest),
            HumanCount(most)
        ));
    }
    lines
}

fn gpu_line(gpu: &ListedGpu) -> String {
    let hosts = if gpu.hosts.len() > MOST_HOSTS_OF_A_GPU_SHOWN {
        counted(gpu.hosts.len() as u64, "host", "hosts")
    } else {
        listed(&gpu.hosts)
    };
    format!("{} on {hosts}", count_line(&gpu.name, gpu.rows))
}

fn families(listing: &Listing, is_verbose: bool) -> Vec<String> {
    let most = if is_verbose { usize::MAX } else { MOST_FAMILIES_SHOWN };
    let (shown, rest) = listing.markers.split_at(listing.markers.len().min(most));
    let mut lines = Vec::from_iter(shown.iter().map(|(name, count)| count_line(name, *count)));
    if !rest.is_empty() {
        let names = counted(rest.len() as u64, "more name", "more names");
        lines.push(count_line(
            &format!("(under {names}; -v lists them)"),
            rest.iter().map(|(_, count)| count).sum(),
        ));
    }
    if listing.markers_left_out > 0 {
        lines.push(count_line("(under more names, which were too many to count)", listing.markers_left_out));
    }
    lines
}
