//! The job's tables. `docs/summary.md` describes their columns.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::findings::Finding;
use super::median::Quantiles;
use super::overview::Overview;
use super::participant::AnalysedProcess;
use super::profile::{Class, Family, GpuTime, RangeSums, Sum};
use super::table::{Cell, Heading, Sheet};
use super::units::share;
use crate::model::NameId;
use crate::model::naming::family_name;

fn process(participant: &AnalysedProcess) -> Cell {
    Cell::Process { rank: participant.rank, pid: participant.pid }
}

fn percent(part: u128, whole: u128) -> Cell {
    Cell::Percent(100.0 * share(part as f64, whole as f64))
}

impl Overview {
    pub fn findings_table(&self) -> Sheet {
        let keys = ["kind", "rank", "host", "pid", "since", "range", "text", "command", "estimated_bytes"];
        let row = |finding: &Finding| {
            let participant = &self.participants[finding.participant];
            [
                Cell::Text(finding.kind.name().into()),
                process(participant),
                Cell::Text(participant.host.as_str().into()),
                Cell::Id(participant.pid.into()),
                Cell::text(finding.since.as_deref()),
                Cell::text(finding.range.as_deref()),
                Cell::Text(finding.text.as_str().into()),
                Cell::Text(self.command(finding).into()),
                Cell::Bytes(finding.cut.estimated_bytes(&self.participants).into()),
            ]
        };
        Sheet::new("findings", keys.map(Heading::for_programs), self.findings.iter().map(row))
    }

    pub fn gpus(&self) -> impl Iterator<Item = (&AnalysedProcess, &GpuTime)> {
        self.participants
            .iter()
            .flat_map(|participant| participant.profile.gpus.iter().map(move |gpu| (participant, gpu)))
    }

    pub fn gpus_table(&self) -> Sheet {
        let columns = [
            Heading::both("rank", "rank"),
            Heading::both("host", "host"),
            Heading::for_programs("pid"),
            Heading::both("gpu", "GPU"),
            Heading::for_programs("gpu_name"),
            Heading::both("span_ns", "span"),
            Heading::both("compute_ns", "compute"),
            Heading::for_programs("exposed_comm_ns"),
            Heading::for_programs("exposed_copy_ns"),
            Heading::for_programs("idle_ns"),
            Heading::for_people("compute %"),
            Heading::for_people("exposed comm %"),
            Heading::for_people("exposed copy %"),
            Heading::for_people("idle %"),
        ];
        let row = |(participant, gpu): (&AnalysedProcess, &GpuTime)| {
            let of_span = |time: u64| percent(time.into(), gpu.times.duration().into());
            [
                process(participant),
                Cell::Text(participant.host.as_str().into()),
                Cell::Id(participant.pid.into()),
                Cell::Id(gpu.number.into()),
                Cell::Text(gpu.name.as_str().into()),
                Cell::Nanoseconds(gpu.times.duration().into()),
                Cell::Nanoseconds(gpu.compute.into()),
                Cell::Nanoseconds(gpu.exposed_communication.into()),
                Cell::Nanoseconds(gpu.exposed_copy.into()),
                Cell::Nanoseconds(gpu.idle.into()),
                of_span(gpu.compute),
                of_span(gpu.exposed_communication),
                of_span(gpu.exposed_copy),
                of_span(gpu.idle),
            ]
        };
        Sheet::new("gpus", columns, self.gpus().map(row))
    }

    pub fn kernels_table(&self) -> Sheet {
        self.names_table("kernels", &[Class::ComputeKernel, Class::RcclKernel])
    }

    pub fn calls_table(&self) -> Sheet {
        self.names_table("calls", &[Class::Call, Class::MpiCall])
    }

    pub fn copies_table(&self) -> Sheet {
        self.names_table("copies", &[Class::Copy])
    }

    /// By falling total.
    fn name_rows(&self, classes: &[Class]) -> Vec<NameRow<'_>> {
        // Under `--kernel-names range`, one name can stand for kernels of both classes.
        let mut rows = Vec::new();
        let mut row_by_name = BTreeMap::new();
        let mut row_by_id = BTreeMap::new();
        for (name, id) in classes.iter().flat_map(|class| self.totals.names_of(*class)) {
            let row = *row_by_name.entry(name).or_insert_with(|| {
                rows.push(NameRow { name, sum: Sum::default(), least: None, most: None });
                rows.len() - 1
            });
            rows[row].sum.merge(self.totals.sum(id));
            row_by_id.insert(id, row);
        }
        for participant in &self.participants {
            let mut time_by_row: BTreeMap<usize, u128> = BTreeMap::new();
            for total in classes.iter().flat_map(|class| participant.profile.totals_of(*class)) {
                *time_by_row.entry(row_by_id[&total.id]).or_default() += u128::from(total.time);
            }
            for (row, time) in time_by_row {
                rows[row].compare(participant, time);
            }
        }
        rows.sort_by_key(|row| Reverse(row.sum.durations.total));
        rows
    }

    fn names_table(&self, name: &'static str, classes: &[Class]) -> Sheet {
        let rows = self.name_rows(classes);
        let whole = rows.iter().map(|row| row.sum.durations.total).sum();
        let has_bytes = classes.contains(&Class::Copy);
        let has_ranks = self.participants.len() > 1;
        let column =
            |key, title, is_shown: bool| Heading { key: Some(key), title: is_shown.then_some(title) };
        let of_copies =
            |key, title| Heading { key: has_bytes.then_some(key), title: has_bytes.then_some(title) };
        let columns = [
            Heading::both("name", "name"),
            Heading::both("calls", "calls"),
            Heading::both("total_ns", "total"),
            Heading::both("percent", "share"),
            Heading::both("mean_ns", "mean"),
            Heading::both("min_ns", "min"),
            Heading::both("max_ns", "max"),
            Heading::both("stddev_ns", "stddev"),
            of_copies("bytes", "bytes"),
            of_copies("bytes_per_second", "bandwidth"),
            column("least_rank", "least on", has_ranks),
            Heading::for_programs("least_total_ns"),
            column("most_rank", "most on", has_ranks),
            Heading::for_programs("most_total_ns"),
        ];
        let row = |NameRow { name, sum: Sum { durations, bytes, sized_ns }, least, most }: NameRow<'_>| {
            let seconds = sized_ns as f64 / 1e9;
            [
                Cell::Name(self.totals.names.clone(), name),
                Cell::Count(durations.count),
                Cell::Nanoseconds(durations.total),
                percent(durations.total, whole),
                Cell::Statistic(durations.mean()),
                Cell::Nanoseconds(durations.min.into()),
                Cell::Nanoseconds(durations.max.into()),
                Cell::Statistic(durations.standard_deviation()),
                if bytes > 0 || sized_ns > 0 { Cell::Bytes(bytes) } else { Cell::Missing },
                if seconds > 0.0 { Cell::BytesPerSecond(bytes as f64 / seconds) } else { Cell::Missing },
                least.map_or(Cell::Missing, |(participant, _)| process(participant)),
                least.map_or(Cell::Missing, |(_, time)| Cell::Nanoseconds(time)),
                most.map_or(Cell::Missing, |(participant, _)| process(participant)),
                most.map_or(Cell::Missing, |(_, time)| Cell::Nanoseconds(time)),
            ]
        };
        Sheet::new(name, columns, rows.into_iter().map(row))
    }

    pub fn ranges_table(&self) -> Sheet {
        let mut by_key: BTreeMap<&str, Vec<(&AnalysedProcess, &Family)>> = BTreeMap::new();
        for participant in &self.participants {
            for family in &participant.profile.ranges.families {
                by_key.entry(&family.key).or_default().push((participant, family));
            }
        }
        let summed = |parts: Vec<_>| {
            let mut sums = RangeSums::default();
            parts.iter().for_each(|(_, family): &(_, &Family)| sums.merge(&family.sums));
            (sums, parts)
        };
        let mut families: Vec<_> = by_key.into_values().map(summed).collect();
        families.sort_by_key(|(sums, _)| Reverse((sums.gpu(), sums.host)));

        let columns = [
            Heading::both("name", "name"),
            Heading::both("count", "count"),
            Heading::both("host_ns", "host"),
            Heading::both("gpu_ns", "GPU"),
            Heading::both("compute_ns", "compute"),
            Heading::both("comm_ns", "comm"),
            Heading::for_programs("copy_ns"),
            Heading::both("median_ns", "median"),
            Heading::for_programs("median_is_exact"),
            Heading::both("slowest_ns", "max"),
            Heading { key: Some("slowest_rank"), title: (self.participants.len() > 1).then_some("on") },
            Heading::both("slowest", "slowest"),
        ];
        Sheet::new("ranges", columns, families.iter().map(|(sums, parts)| family_row(sums, parts)))
    }
}

struct NameRow<'a> {
    name: NameId,
    sum: Sum,
    /// Of the processes that have the name, those with the least and the most time in it.
    least: Option<(&'a AnalysedProcess, u128)>,
    most: Option<(&'a AnalysedProcess, u128)>,
}

impl<'a> NameRow<'a> {
    fn compare(&mut self, participant: &'a AnalysedProcess, time: u128) {
        if self.least.is_none_or(|(_, least)| time < least) {
            self.least = Some((participant, time));
        }
        if self.most.is_none_or(|(_, most)| time > most) {
            self.most = Some((participant, time));
        }
    }
}

/// `parts` has the family of each process that has it, and is not empty.
fn family_row(sums: &RangeSums, parts: &[(&AnalysedProcess, &Family)]) -> [Cell; 12] {
    let families = || parts.iter().map(|(_, family)| *family);
    let numbers = families().filter_map(|family| family.numbers);
    let numbers = numbers.reduce(|(least, greatest), (first, last)| (least.min(first), greatest.max(last)));
    let is_exact = families().all(|family| family.elapsed.is_exact());
    let slowest = parts.iter().min_by_key(|(_, family)| Reverse(family.slowest_elapsed));
    let (owner, slowest) = slowest.unwrap_or(&parts[0]);
    [
        Cell::Text(family_name(&slowest.member, numbers).into()),
        Cell::Count(sums.count),
        Cell::Nanoseconds(sums.host),
        Cell::Nanoseconds(sums.gpu()),
        Cell::Nanoseconds(sums.compute),
        Cell::Nanoseconds(sums.communication),
        Cell::Nanoseconds(sums.copy),
        Cell::Estimate(Quantiles::median_of(families().map(|family| &family.elapsed)), is_exact),
        Cell::Flag(is_exact),
        Cell::Nanoseconds(slowest.slowest_elapsed.into()),
        process(owner),
        Cell::Text(slowest.slowest.as_str().into()),
    ]
}
