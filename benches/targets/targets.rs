//! What is measured, and what it should come to.

use rocpd_fixtures::job::AllReduces;
use rocpd_fixtures::shapes::Shape::{self, *};

use crate::inputs::Input;
use crate::measure::Quantity::{self, *};
use crate::runs::{Case, Program};

const MILLION: u64 = 1_000_000;
const LIMITED: &str = "-j 2 --memory-limit 100M";
const LIMIT_MIB: f64 = 100.0;
/// The mean length of a text of [`Texts`], and what OTF2's tables may add to each.
const BYTES_PER_NAME: f64 = 126.0 + 100.0;

#[derive(Clone, Copy)]
pub enum Goal {
    AtMost(f64),
    AtLeast(f64),
}

pub struct Target {
    pub measure: String,
    pub quantity: Quantity,
    pub run: Case,
    /// If there is a second command, the result is the ratio of the two.
    pub against: Option<Case>,
    pub goal: Goal,
}

impl Target {
    pub fn runs(&self) -> impl Iterator<Item = &Case> {
        std::iter::once(&self.run).chain(&self.against)
    }
}

fn run(input: Input, what: &'static str) -> Case {
    Case { program: Program::Ours, input, what, how: "-j 2" }
}

fn alone(measure: &str, quantity: Quantity, run: Case, most: f64) -> Target {
    Target { measure: measure.into(), quantity, run, against: None, goal: Goal::AtMost(most) }
}

fn ratio(measure: &str, quantity: Quantity, run: Case, against: Case, goal: Goal) -> Target {
    Target { measure: measure.into(), quantity, run, against: Some(against), goal }
}

pub fn all(scale: u64) -> Vec<Target> {
    within_the_limit(scale)
        .into_iter()
        .chain(shape_targets())
        .chain(job_targets())
        .chain(log_targets())
        .chain(workload_targets())
        .chain(serial_targets())
        .collect()
}

fn within_the_limit(scale: u64) -> Vec<Target> {
    let cases: [(Shape, u64, &str); 12] = [
        (Texts, MILLION * scale, "-f pftrace"),
        (Texts, MILLION * scale, "--list"),
        (Texts, MILLION * scale, "--start 50% --end 50.1%"),
        (Texts, MILLION * scale, "--range-names short"),
        (Texts, MILLION * scale, "--summary"),
        (Pointers, MILLION * scale, "--add args -f pftrace"),
        (Threads, 3 * MILLION * scale, ""),
        (OneRange, 3 * MILLION * scale, "-f pftrace --add gpu-ranges"),
        (Streams, MILLION * scale, ""),
        (LongNames, 20_000, "-f pftrace"),
        (LongNames, 20_000, ""),
        (KernelNames, 400_000, "--summary"),
    ];
    let target = |(shape, rows, what): (Shape, u64, &'static str)| {
        let input = Input::Shaped(shape, rows);
        let measure = format!("peak MiB within the limit: `{}`", format!("{input} {what}").trim_end());
        alone(&measure, PeakMib, Case { how: LIMITED, ..run(input, what) }, LIMIT_MIB)
    };
    cases.into_iter().map(target).collect()
}

fn shape_targets() -> Vec<Target> {
    use Goal::AtMost;
    let every_name = Case { how: LIMITED, ..run(Input::Shaped(Texts, MILLION), "") };
    let texts = run(Input::Shaped(Texts, MILLION), "-f pftrace");
    let requests = |rows| run(Input::Shaped(Requests, rows), "--add gpu-ranges");
    let shared = |rows| run(Input::Shaped(SharedTables, rows), "");
    let merged = run(Input::Merged { rows: 3_000, ranks: 300 }, "");
    let crowded = Case { how: "-j 56", ..merged.clone() };

    let name_mib = (BYTES_PER_NAME * MILLION as f64 / f64::from(1 << 20)).round();
    vec![
        alone(
            "peak MiB of OTF2 with a million names, against their text and 100 bytes each",
            PeakMib,
            every_name.clone(),
            name_mib,
        ),
        alone("CPU seconds of that", CpuSeconds, every_name, 2.5),
        ratio(
            "CPU time of a million texts with the limit against without",
            CpuSeconds,
            Case { how: LIMITED, ..texts.clone() },
            texts,
            AtMost(2.0),
        ),
        ratio(
            "CPU time of ten times the open requests, `--add gpu-ranges`",
            CpuSeconds,
            requests(840_000),
            requests(84_000),
            AtMost(15.0),
        ),
        ratio(
            "CPU time of four times the rows in shared tables",
            CpuSeconds,
            shared(2 * MILLION),
            shared(500_000),
            AtMost(5.0),
        ),
        ratio(
            "CPU time of 300 processes in one file, `-j 56` against `-j 2`",
            CpuSeconds,
            crowded.clone(),
            merged.clone(),
            AtMost(1.5),
        ),
        ratio("peak memory of those 300 processes", PeakMib, crowded, merged, AtMost(4.0)),
    ]
}

fn job_targets() -> Vec<Target> {
    use Goal::{AtLeast, AtMost};
    let job = |what| run(Input::Collectives { hosts: 2, steps: 400 }, what);
    let summary = |hosts, ranks_per_host, steps| {
        run(Input::AllReduces(AllReduces { hosts, ranks_per_host, steps }), "--summary")
    };
    let (hosts, steps, cut) = (16, 100, "--ranks 0-3 --range step_{30..32} -f pftrace");
    let pytorch = |program| Case { program, ..run(Input::Pytorch, "--summary") };
    vec![
        ratio(
            "CPU time of aligning by collectives against `--align none`",
            CpuSeconds,
            job("--align collectives"),
            job("--align none"),
            AtMost(1.3),
        ),
        ratio(
            "CPU time of `--summary` against OTF2, a job with collectives",
            CpuSeconds,
            job("--summary"),
            job("--align collectives"),
            AtMost(1.2),
        ),
        ratio(
            "CPU time of `--summary` for 640 ranks against 64",
            CpuSeconds,
            summary(80, 8, 400),
            summary(8, 8, 400),
            AtMost(12.0),
        ),
        ratio(
            "CPU time of `--summary` for 160 hosts against 16",
            CpuSeconds,
            summary(160, 1, 400),
            summary(16, 1, 400),
            AtMost(12.0),
        ),
        alone(
            "peak MiB within the limit: `--summary` of 4 hosts with 100,000 all-reduces",
            PeakMib,
            Case { how: LIMITED, ..summary(4, 1, 100_000) },
            LIMIT_MIB,
        ),
        ratio(
            "time of a cut of 4 of 128 ranks against that of their files alone",
            WallSeconds,
            run(Input::Collectives { hosts, steps }, cut),
            run(Input::FourOf { hosts, steps }, cut),
            AtMost(1.5),
        ),
        ratio(
            "CPU time of 120 hosts that cannot be fitted against `--align start`",
            CpuSeconds,
            run(Input::Unrelated { hosts: 120 }, ""),
            run(Input::Unrelated { hosts: 120 }, "--align start"),
            AtMost(2.0),
        ),
        ratio(
            "times less CPU time than HolisticTraceAnalysis, `--summary`",
            CpuSeconds,
            pytorch(Program::Hta),
            pytorch(Program::Ours),
            AtLeast(12.0),
        ),
        ratio(
            "CPU time of that against only inflating and parsing",
            CpuSeconds,
            pytorch(Program::Ours),
            pytorch(Program::Parser),
            AtMost(4.0),
        ),
    ]
}

fn log_targets() -> Vec<Target> {
    use Goal::AtMost;
    let small = |what| run(Input::Logs { calls: 10_000, ranks: 4 }, what);
    let large = |what| run(Input::Logs { calls: 10 * MILLION, ranks: 64 }, what);
    let of_ranks = |ranks: u32| run(Input::Logs { calls: 500 * u64::from(ranks), ranks }, "--summary");
    let as_many_rows = run(Input::Workload { rows: 10 * MILLION, ranks: 1 }, "");
    let mut targets = vec![
        ratio(
            "logs: CPU time of ten million calls against as many rows",
            CpuSeconds,
            large(""),
            as_many_rows,
            AtMost(1.5),
        ),
        ratio(
            "logs: time of `-f pftrace` against `-f otf2`",
            WallSeconds,
            large("-f pftrace"),
            large(""),
            AtMost(1.5),
        ),
        ratio(
            "logs: CPU time of `--summary` against OTF2",
            CpuSeconds,
            large("--summary"),
            large(""),
            AtMost(2.0),
        ),
        ratio(
            "logs: CPU time of `--summary` for ten times the calls",
            CpuSeconds,
            large("--summary"),
            run(Input::Logs { calls: MILLION, ranks: 64 }, "--summary"),
            AtMost(12.0),
        ),
        ratio(
            "logs: CPU time of `--summary` for 4,096 ranks against 408",
            CpuSeconds,
            of_ranks(4_096),
            of_ranks(408),
            AtMost(12.0),
        ),
    ];
    for (what, output) in [("", "OTF2"), ("--summary", "the summary")] {
        let by_library = |case| Case { program: Program::Library, ..case };
        let limited = Case { how: LIMITED, ..large(what) };
        targets.extend([
            alone(
                &format!("logs: peak MiB within the limit, {output} of ten million calls"),
                PeakMib,
                limited,
                LIMIT_MIB,
            ),
            alone(&format!("logs: seconds for {output} of 10,000 calls"), WallSeconds, small(what), 0.1),
            alone(
                &format!("logs: seconds for {output} of 10,000 calls, by the library"),
                WallSeconds,
                by_library(small(what)),
                0.1,
            ),
            ratio(
                &format!("logs: time of the library against the command, {output} of ten million calls"),
                WallSeconds,
                by_library(large(what)),
                large(what),
                AtMost(1.3),
            ),
        ]);
    }
    targets
}

fn workload_targets() -> Vec<Target> {
    use Goal::{AtLeast, AtMost};
    let workload = |rows, ranks, what| run(Input::Workload { rows, ranks }, what);
    let one = workload(MILLION, 1, "");
    let ten = workload(10 * MILLION, 1, "");
    let limited = Case { how: LIMITED, ..ten.clone() };
    let by = |program| Case { program, ..one.clone() };
    let one_with = |what| workload(MILLION, 1, what);
    vec![
        ratio(
            "CPU time of `--start 50% --end 51%` against the whole",
            CpuSeconds,
            one_with("--start 50% --end 51%"),
            one.clone(),
            AtMost(0.4),
        ),
        ratio(
            "time of 2,000 databases against the same rows in 16",
            WallSeconds,
            workload(1_000, 2_000, ""),
            workload(125_000, 16, ""),
            AtMost(4.0),
        ),
        ratio(
            "times faster than AMD's converter, a million rows",
            WallSeconds,
            by(Program::Amd),
            one.clone(),
            AtLeast(120.0),
        ),
        ratio(
            "times faster than AMD's converter, the other build as a package",
            WallSeconds,
            by(Program::Amd),
            by(Program::Other),
            AtLeast(150.0),
        ),
        ratio(
            "time on two cores against only scanning and writing on one, a million rows",
            WallSeconds,
            one.clone(),
            by(Program::Floor),
            AtMost(0.8),
        ),
        ratio(
            "time against the other build, a million rows",
            WallSeconds,
            one.clone(),
            by(Program::Other),
            AtMost(1.0),
        ),
        ratio(
            "speed of `-j 2` against `-j 1`, a million rows",
            WallSeconds,
            Case { how: "-j 1", ..one.clone() },
            one.clone(),
            AtLeast(1.7),
        ),
        ratio(
            "time of `-f pftrace` against `-f otf2`, a million rows",
            WallSeconds,
            one_with("-f pftrace"),
            one.clone(),
            AtMost(1.5),
        ),
        ratio(
            "CPU time of `--summary` against OTF2, a million rows",
            CpuSeconds,
            one_with("--summary"),
            one.clone(),
            AtMost(1.2),
        ),
        ratio(
            "time of ten million rows against one million",
            WallSeconds,
            ten.clone(),
            one.clone(),
            AtMost(12.0),
        ),
        alone("peak MiB of ten million rows with the limit", PeakMib, limited.clone(), LIMIT_MIB),
        ratio(
            "time of ten million rows with the limit against without",
            WallSeconds,
            limited,
            ten,
            AtMost(2.0),
        ),
    ]
}

fn serial_targets() -> Vec<Target> {
    let inputs = [
        ("one database", Input::Workload { rows: 10 * MILLION, ranks: 1 }),
        ("1,024 databases", Input::Collectives { hosts: 128, steps: 100 }),
        ("1,024 logs", Input::Logs { calls: 10_240_000, ranks: 1_024 }),
    ];
    let targets_of = |(name, input)| {
        [("", "OTF2"), ("--summary", "the summary")].map(|(what, output)| {
            alone(&format!("serial percent of {output}, {name}"), SerialPercent, run(input, what), 5.0)
        })
    };
    inputs.into_iter().flat_map(targets_of).collect()
}
