//! The rows of the summary's tables. [`table_rows`] explains the notation.

use super::columns::{Audience, Cell, Column, Condition, Field, TableRow, table_rows};

/// The `phase` of the time that is in no phase.
pub const OUTSIDE_PHASES: &str = "(no phase)";

table_rows! {
    /// One of the runs that the inputs hold.
    pub struct RunRow {
        pub run: u64 as Count => "run",
        /// How many processes used a GPU or have a log.
        pub processes: u64 as Count => "processes",
        pub hosts: u64 as Count => "hosts",
        /// `steps` and `total_ns` are those of the run's budget, or `None` where the runs could not be told apart.
        pub steps: Option<u64> as Count => "steps",
        pub total_ns: Option<u64> as Nanoseconds => "step",
        pub files: Vec<String> as Files => "name",
    }

    #[derive(serde::Serialize)]
    pub struct ComparisonRow {
        /// `step`, `part`, `phase`, `kernel` or `call`.
        pub kind: String as Text => "kind",
        pub name: String as Text => "name",
        pub base_ns: u64 as Nanoseconds => "base",
        pub new_ns: u64 as Nanoseconds => "new" => "change" = |row| Cell::Change(row.change_ns().into()),
        /// `None` where the scatter is not known.
        pub is_significant: Option<bool> as Flag => "evidence" = Self::evidence,
    }

    pub struct Finding {
        pub kind: String as Text,
        /// `rank`, `host`, `pid` and `gpu` name the GPU that is most at fault.
        pub rank: Option<u64> as Id,
        pub host: Option<String> as Text,
        pub pid: Option<i64> as Id,
        pub gpu: Option<u64> as Id,
        #[serde(default)]
        pub ranks: Vec<u64> as Ranks,
        #[serde(default)]
        pub cost_ns: u64 as Nanoseconds,
        pub since: Option<String> as Text,
        pub range: Option<String> as Text,
        pub text: String as Text,
        pub command: String as Text,
        pub estimated_bytes: u64 as Bytes,
        pub run: Option<u64> as Count,
        /// The cost as a share of 1 of the time of those who lose it.
        pub share: Option<f64> as Ratio,
        /// `text` begins with this. It has at most 80 characters.
        #[serde(default)]
        pub headline: String as Text,
        pub advice: Option<String> as Text,
    }

    /// The mean steady step over all GPUs, or one of its phases.
    #[derive(Default)]
    pub struct BudgetRow {
        /// `None` in the first row, which is the whole step.
        pub phase: Option<String> as Text => "name" = Self::name,
        pub total_ns: u64 as Nanoseconds => "total",
        pub compute_ns: u64 as Nanoseconds => "compute",
        pub transfer_ns: u64 as Nanoseconds => "transfer",
        pub wait_ns: u64 as Nanoseconds => "wait",
        pub unsplit_ns: u64 as Nanoseconds => "unsplit",
        pub copy_ns: u64 as Nanoseconds => "copy",
        pub idle_ns: u64 as Nanoseconds => "idle",
        /// Each error is a standard error, which a single step does not have.
        pub total_error_ns: Option<u64> as Nanoseconds,
        // Only the first row has the fields below.
        /// How many steady steps there are, or 0 for the budget of a whole run.
        pub steps: Option<u64> as Count,
        /// The family of ranges that marks the steps.
        pub step_name: Option<String> as Text,
        pub median_ns: Option<u64> as Nanoseconds,
        pub median_error_ns: Option<u64> as Nanoseconds,
        pub trend_error_ns: Option<u64> as Nanoseconds,
        pub compute_error_ns: Option<u64> as Nanoseconds,
        pub transfer_error_ns: Option<u64> as Nanoseconds,
        pub wait_error_ns: Option<u64> as Nanoseconds,
        pub unsplit_error_ns: Option<u64> as Nanoseconds,
        pub copy_error_ns: Option<u64> as Nanoseconds,
        pub idle_error_ns: Option<u64> as Nanoseconds,
        /// The time before the first steady step.
        pub start_up_ns: Option<u64> as Nanoseconds,
        /// The time in steps that are in no budget, divided by the number of steady steps.
        pub unjudged_ns: Option<u64> as Nanoseconds,
    }

    /// The mean steady step of the GPUs, or ranks without a GPU, that have one role and depend on each other.
    pub struct GroupRow {
        pub members: u64 as Count => "members",
        pub ranks: Vec<u64> as Ranks => "ranks",
        pub steps: u64 as Count => "steps",
        pub total_ns: u64 as Nanoseconds => "total",
        pub compute_ns: u64 as Nanoseconds => "compute",
        pub transfer_ns: u64 as Nanoseconds => "transfer",
        pub wait_ns: u64 as Nanoseconds => "wait",
        pub unsplit_ns: u64 as Nanoseconds => "unsplit",
        pub copy_ns: u64 as Nanoseconds => "copy",
        pub idle_ns: u64 as Nanoseconds => "idle",
    }

    /// POP's efficiencies of a run, as shares of 1. A figure is `None` if what it needs was not recorded.
    pub struct EfficiencyRow {
        /// It is the product of the next three.
        pub parallel: Option<f64> as Ratio,
        pub load_balance: Option<f64> as Ratio,
        pub serialisation: Option<f64> as Ratio,
        pub transfer: Option<f64> as Ratio,
        pub gpu_load_balance: Option<f64> as Ratio,
        pub gpu_communication: Option<f64> as Ratio,
        pub gpu_orchestration: Option<f64> as Ratio,
        /// What a steady step would save.
        pub instant_network_ns: Option<u64> as Nanoseconds,
        pub perfect_balance_ns: Option<u64> as Nanoseconds,
        pub messages_within_hosts: Option<u64> as Count,
        pub bytes_within_hosts: Option<u64> as Bytes,
        pub messages_between_hosts: Option<u64> as Count,
        pub bytes_between_hosts: Option<u64> as Bytes,
        pub run: u64 as Count,
    }

    pub struct GpuRow {
        pub rank: Option<u64> as Id => "rank" = |row| Cell::Process(row.rank, row.pid),
        pub host: String as Text => "host",
        pub pid: i64 as Id,
        pub gpu: u64 as Id => "GPU",
        pub gpu_name: String as Text,
        pub span_ns: u64 as Nanoseconds => "span"
            => "compute" = |row| Cell::percent(row.compute_ns, row.span_ns)
            => "transfer" = |row| Cell::percent(row.transfer_ns, row.span_ns)
            => "wait" = |row| Cell::percent(row.wait_ns, row.span_ns)
            => "unsplit" = |row| Cell::percent(row.unsplit_ns, row.span_ns)
            => "copy" = |row| Cell::percent(row.exposed_copy_ns, row.span_ns)
            => "idle" = |row| Cell::percent(row.idle_ns, row.span_ns),
        pub compute_ns: u64 as Nanoseconds,
        pub exposed_comm_ns: u64 as Nanoseconds,
        pub exposed_copy_ns: u64 as Nanoseconds,
        pub idle_ns: u64 as Nanoseconds,
        #[serde(default)]
        pub transfer_ns: u64 as Nanoseconds,
        #[serde(default)]
        pub wait_ns: u64 as Nanoseconds,
        #[serde(default)]
        pub unsplit_ns: u64 as Nanoseconds,
        pub gpu_model: Option<String> as Text,
        pub run: Option<u64> as Count => "run" if SeveralRuns,
    }

    /// The time of a process whose MPI calls were logged. An instant counts once, however many threads are in MPI.
    pub struct MpiRow {
        pub rank: Option<u64> as Id => "rank" = |row| Cell::Process(row.rank, row.pid),
        pub host: String as Text => "host",
        pub pid: i64 as Id,
        /// From the end of `MPI_Init` to the start of `MPI_Finalize`. It is the sum of the next two.
        pub span_ns: u64 as Nanoseconds => "span",
        pub outside_ns: u64 as Nanoseconds => "outside MPI",
        /// It is the sum of the next five.
        pub inside_ns: u64 as Nanoseconds => "in MPI" => "share" = |row| Cell::percent(row.inside_ns, row.span_ns),
        pub point_to_point_ns: u64 as Nanoseconds => "send/recv",
        /// Waits and tests, whatever their requests are for.
        pub completion_ns: u64 as Nanoseconds => "wait/test",
        pub collective_ns: u64 as Nanoseconds => "collective",
        pub file_ns: u64 as Nanoseconds => "file",
        pub other_ns: u64 as Nanoseconds => "other",
        /// The part of `outside_ns` that lies within runs of polls that found nothing.
        pub between_polls_ns: u64 as Nanoseconds => "between polls",
        pub init_ns: u64 as Nanoseconds,
        pub finalize_ns: u64 as Nanoseconds,
        pub run: u64 as Count => "run" if SeveralRuns,
    }

    /// The messages that one rank sent to another. Both ranks are those of `MPI_COMM_WORLD`.
    pub struct MessageRow {
        pub from_rank: u64 as Id => "from rank",
        pub to_rank: u64 as Id => "to rank",
        pub count: u64 as Count => "count",
        pub bytes: u64 as Bytes => "bytes",
        pub run: u64 as Count => "run" if SeveralRuns,
        /// How long the receiver waited for the sends to begin. Both fields are `None` if it is not among the inputs.
        pub late_sender_ns: Option<u64> as Nanoseconds => "late sender",
        pub is_within_host: Option<bool> as Flag => "within host",
    }

    /// All kernels, calls or copies of one name. Logged calls have a row for each site.
    pub struct NameRow {
        pub name: String as Text => "name",
        pub calls: u64 as Count => "calls",
        pub total_ns: u128 as Nanoseconds => "total",
        pub percent: f64 as Percent => "share",
        pub mean_ns: f64 as Statistic => "mean",
        pub min_ns: u64 as Nanoseconds => "min" if NoSites,
        pub max_ns: u64 as Nanoseconds => "max",
        pub stddev_ns: f64 as Statistic => "stddev" if NoSites,
        /// Only copies have `bytes` and `bytes_per_second`.
        pub bytes: Option<u128> as Bytes if Copies => "bytes",
        pub bytes_per_second: Option<f64> as BytesPerSecond if Copies => "bandwidth",
        pub imbalance: Option<f64> as Ratio => "max/mean" if SeveralProcesses,
        pub least_rank: Option<u64> as Id,
        pub least_total_ns: u128 as Nanoseconds,
        pub most_rank: Option<u64> as Id
            => "max rank" if SeveralProcesses = |row| Cell::Process(row.most_rank, row.most_pid),
        #[serde(skip)]
        pub(crate) most_pid: i64,
        pub most_total_ns: u128 as Nanoseconds,
        /// Only kernels that compute in the steady steps have `step_ns` and `step_error_ns`.
        pub step_ns: Option<u64> as Nanoseconds if Kernels,
        pub step_error_ns: Option<u64> as Nanoseconds if Kernels,
        /// The place in the program, which only the calls of an MPI log have.
        pub site: Option<String> as Text if Calls => "site",
    }

    /// All ranges whose texts differ only in their numbers.
    pub struct RangeRow {
        pub name: String as Text => "name",
        pub count: u64 as Count => "count",
        pub host_ns: u128 as Nanoseconds => "host",
        pub self_ns: Option<u128> as Nanoseconds => "self",
        pub gpu_ns: u128 as Nanoseconds => "GPU",
        pub compute_ns: u128 as Nanoseconds,
        pub comm_ns: u128 as Nanoseconds => "comm",
        pub copy_ns: u128 as Nanoseconds,
        pub median_ns: u64 as Nanoseconds => "median" = |row| Cell::Estimate(row.median_ns, row.median_is_exact),
        pub median_is_exact: bool as Flag,
        pub slowest_ns: u64 as Nanoseconds => "max",
        pub slowest_rank: Option<u64> as Id,
        pub slowest: String as Text => "slowest",
        pub imbalance: Option<f64> as Ratio => "max/mean" if SeveralProcesses,
        pub(crate) least_rank: Option<u64> as Id,
        pub(crate) least_total_ns: Option<u128> as Nanoseconds,
        pub most_rank: Option<u64> as Id
            => "max rank" if SeveralProcesses = |row| Cell::Process(row.most_rank, row.most_pid),
        #[serde(skip)]
        pub(crate) most_pid: i64,
        pub(crate) most_total_ns: Option<u128> as Nanoseconds,
    }

    /// One step of one GPU.
    pub struct StepRow {
        pub rank: Option<u64> as Id => "rank" = |row| Cell::Process(row.rank, row.pid),
        pub host: String as Text => "host",
        pub pid: i64 as Id,
        pub gpu: u64 as Id => "GPU",
        pub step: u64 as Id,
        pub name: String as Text => "name",
        pub is_steady: bool as Flag => "steady",
        pub start_ns: u64 as Id,
        pub total_ns: u64 as Nanoseconds => "total",
        pub compute_ns: u64 as Nanoseconds => "compute",
        pub transfer_ns: u64 as Nanoseconds => "transfer",
        pub wait_ns: u64 as Nanoseconds => "wait",
        pub unsplit_ns: u64 as Nanoseconds => "unsplit",
        pub copy_ns: u64 as Nanoseconds => "copy",
        pub idle_ns: u64 as Nanoseconds => "idle",
    }
}

impl ComparisonRow {
    pub fn change_ns(&self) -> i64 {
        self.new_ns.wrapping_sub(self.base_ns) as i64
    }

    fn evidence(&self) -> Cell {
        match self.is_significant {
            Some(true) => Cell::Text("significant".into()),
            Some(false) => Cell::Text("within scatter".into()),
            None => Cell::Missing,
        }
    }
}

impl BudgetRow {
    pub(crate) fn has_steps(&self) -> bool {
        self.steps.is_some_and(|steps| steps > 0)
    }

    pub(crate) fn parts(&self) -> [u64; 6] {
        [self.compute_ns, self.transfer_ns, self.wait_ns, self.unsplit_ns, self.copy_ns, self.idle_ns]
    }

    pub(crate) fn part_errors(&self) -> [Option<u64>; 6] {
        [
            self.compute_error_ns,
            self.transfer_error_ns,
            self.wait_error_ns,
            self.unsplit_error_ns,
            self.copy_error_ns,
            self.idle_error_ns,
        ]
    }

    fn name(&self) -> Cell {
        let whole = if self.has_steps() { "(whole step)" } else { "(whole run)" };
        Cell::Text(self.phase.as_deref().unwrap_or(whole).into())
    }
}
