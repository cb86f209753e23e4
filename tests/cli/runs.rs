//! Several runs among the inputs.

use rocpd_fixtures::Process;
use rocpd_fixtures::pytorch::{Times, Trace};
use serde_json::{Value, json};

use crate::lockstep::{JOB, Lockstep, MS, RCCL, USUAL, Work, assert_has, causes};
use crate::summary::{fields, summary};
use crate::support::Scratch;

const HOUR: u64 = 3_600_000 * MS as u64;

/// Four ranks under PyTorch, whose steps are a kernel and an all-reduce of 1 ms.
#[derive(Clone)]
struct TorchRun {
    folder: &'static str,
    /// Without one, the files have names of the user's choice.
    host: Option<&'static str>,
    first_pid: i64,
    start: u64,
    steps: std::ops::Range<u64>,
    /// For each rank, in milliseconds.
    work: [u64; 4],
}

const FIRST: TorchRun =
    TorchRun { folder: "job", host: Some("n7"), first_pid: 1_000, start: HOUR, steps: 0..20, work: [10; 4] };

impl TorchRun {
    fn write(&self, scratch: &Scratch) {
        let ms = MS as u64;
        let length = (self.work.iter().max().unwrap() + 1) * ms;
        for rank in 0..4 {
            let mut trace = Trace::new(rank, Times::BaseFirst);
            trace.pid = self.first_pid + rank as i64;
            for step in self.steps.clone() {
                let start = self.start + (step - self.steps.start) * length;
                let ready = start + self.work[rank as usize] * ms - step * step % 7 * 1_000;
                trace.host(
                    "user_annotation",
                    &format!("ProfilerStep#{step}"),
                    start..start + length,
                    json!({}),
                );
                trace.work("kernel", "gemm", start + 10, start + 2_000..ready, json!({}));
                trace.collective("allreduce", "0", &[0, 1, 2, 3], ready..start + length);
            }
            let name = match self.host {
                Some(host) => format!("{host}_{}.{}.pt.trace.json", trace.pid, self.start),
                None => format!("rank{rank}_{}.json", self.start),
            };
            scratch.write(&format!("{}/{name}", self.folder), trace.text());
        }
    }
}

fn written(runs: &[TorchRun]) -> Scratch {
    let scratch = Scratch::new();
    runs.iter().for_each(|run| run.write(&scratch));
    scratch
}

/// Two ranks on two hosts, as rocprofv3 records them. Their steps vary, so that their clocks can be fitted.
fn write_on_hosts(scratch: &Scratch, hosts: [&str; 2], start: i64, work: i64) {
    for (rank, host) in (0..).zip(hosts) {
        let boot = 777 * MS * i64::from(host.as_bytes()[1]);
        let process =
            Process { pid: start / MS + rank, start: boot + start - MS, ..Process::rank(rank, host) };
        let capture = scratch.capture(&format!("job/{host}_{}.db", process.pid), &process);
        let (mut now, mut random) = (boot + start, fastrand::Rng::with_seed(start as u64));
        capture.sql("BEGIN");
        for step in 0..20 {
            let lengths = [0; 2].map(|_| work + random.i64(0..MS / 5));
            let (ready, end) = (now + lengths[rank as usize], now + lengths[0].max(lengths[1]) + MS);
            capture.range(&format!("step {step}"), now..end);
            let launch = capture.call("hipLaunchKernel", now + 10..now + 20);
            capture.kernel("gemm", now + 100..ready).launched_by(launch);
            capture.kernel(RCCL, ready..end).launched_by(launch);
            now = end;
        }
        capture.sql("COMMIT");
    }
}

fn steps_in_ms(summary: &Value) -> Vec<i64> {
    summary["runs"].as_array().unwrap().iter().map(|run| run["total_ns"].as_i64().unwrap() / MS).collect()
}

#[test]
fn two_runs_in_one_folder_are_named_and_judged_apart() {
    let scratch = JOB.with(|_, _| Work { gemm: 15 * MS, ..USUAL });
    Lockstep { start: 50_000 * MS, ..JOB }
        .write(&scratch, |rank, _| if rank == 2 { Work { gemm: 15 * MS, ..USUAL } } else { USUAL });
    assert_eq!(causes(&scratch, "-i job"), json!([["straggler", [2], 20]]));
    assert_eq!(summary(&scratch, "-i job")["findings"][0]["run"], 2);
    let run = scratch.run("-i job --summary").says("hold 2 runs").says(" 4 GPUs, 1.89 s").says("--start 50");
    run.says("job/1000.db and 3 more").says("job/50000.db and 3 more");
}

#[test]
fn a_comparison_refuses_several_runs_and_lists_them() {
    let elsewhere = TorchRun { host: Some("n3"), first_pid: 2_000, start: 2 * HOUR, work: [15; 4], ..FIRST };
    let with_the_same_pids = TorchRun { start: 2 * HOUR, work: [11; 4], ..FIRST };
    for (rerun, file) in [(elsewhere, "run 2: job/n3_2000.72"), (with_the_same_pids, "run 2: job/n7_1000.72")]
    {
        let scratch = written(&[TorchRun { folder: "base", ..FIRST }, FIRST, rerun]);
        scratch.run("job --summary -o job.json").succeeds();
        for arguments in ["job --compare base", "base --compare job", "base --compare job.json"] {
            let run = scratch.run(&format!("{arguments} --fail-above 5%"));
            run.fails_with("several runs").says("run 1: job/n7_1000.36").says(file);
        }
    }
}

#[test]
fn a_rerun_is_no_error_of_a_clock() {
    let first = TorchRun { host: None, ..FIRST };
    let rerun = TorchRun { first_pid: 2_000, start: 2 * HOUR, work: [10, 10, 15, 10], ..first.clone() };
    let scratch = written(&[first, rerun]);
    assert_eq!(causes(&scratch, "-i job --report report.json")[0], json!(["straggler", [2], 5]));
    let processes = fields(&scratch.report()["processes"], &["run", "clock_shift_ns"]);
    assert_eq!(processes, json!([[1, 0], [2, 0], [1, 0], [2, 0], [1, 0], [2, 0], [1, 0], [2, 0]]));
}

#[test]
fn each_run_on_several_hosts_gets_clocks_of_its_own() {
    for second_hosts in [["n2", "n3"], ["n1", "n4"]] {
        let scratch = Scratch::new();
        write_on_hosts(&scratch, ["n1", "n4"], 1_000 * MS, 10 * MS);
        write_on_hosts(&scratch, second_hosts, 9_000 * MS, 15 * MS);
        let all = summary(&scratch, "-i job --report report.json");
        assert_eq!(steps_in_ms(&all), [11, 16]);
        assert_eq!(all["budget"][0]["unsplit_ns"], 0);
        assert!(all["budget"][0]["wait_ns"].as_i64().unwrap() < MS / 10, "{all}");
        let shifts = scratch.report()["clocks"]["shifts"].take();
        assert!(shifts.as_array().unwrap().iter().all(|shift| shift["error_bound_ns"].is_u64()), "{shifts}");

        // Runs on the same hosts keep their distance, and others start together.
        let shift = |run: usize| {
            let of_run = shifts.as_array().unwrap().iter().find(|shift| shift["run"] == run);
            of_run.unwrap()["shift_ns"].as_i64().unwrap()
        };
        let later_by = if second_hosts[0] == "n1" { 0 } else { 8_777 * MS };
        assert!((shift(1) - shift(2) - later_by).abs() < MS, "{shifts}");
    }
}

#[test]
fn runs_that_cannot_be_told_apart_are_not_judged() {
    let scratch = Scratch::new();
    write_on_hosts(&scratch, ["n1", "n4"], 1_000 * MS, 10 * MS);
    write_on_hosts(&scratch, ["n2", "n3"], 9_000 * MS, 10 * MS);
    let all = summary(&scratch, "-i job");
    assert_eq!((&all["budget"], &all["findings"]), (&json!([]), &json!([])));
    assert_has(&all["notes"], "Nothing is judged");
    scratch.run("job --compare job").fails_with("several runs");
    scratch.run("job -o job.html").succeeds().says("nothing shows which hosts belong together");
}

#[test]
fn a_renamed_copy_counts_once() {
    let scratch = written(&[TorchRun { work: [10, 10, 14, 10], ..FIRST }]);
    scratch.write("job/a.json", scratch.read(&format!("job/n7_1000.{HOUR}.pt.trace.json")));
    let all = summary(&scratch, "-i job");
    assert_eq!(fields(&all["runs"], &["processes", "hosts"]), json!([[4, 1]]));
}

#[test]
fn cycles_of_one_step_are_steps() {
    let cycle =
        |n: u64| TorchRun { start: HOUR + n * 1_000 * MS as u64, steps: 3 * n + 2..3 * n + 3, ..FIRST };
    let all = summary(&written(&[0, 1, 2, 3, 4].map(cycle)), "-i job");
    assert_eq!(fields(&all["budget"], &["steps", "total_ns"]), json!([[4, 11 * MS - 2_000]]));
}
