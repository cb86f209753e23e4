//! `--mpi` gives what one process gives. These need Open MPI's `mpirun`, and use this machine only.

use rocpd_fixtures::job::{Fault, Job, Layout, Solver};
use rocpd_fixtures::mpi_job::MpiJob;
use rocpd_fixtures::pytorch::Times;

use crate::support::{PROGRAM, Run, Scratch, otf2};

const MPIRUN: &str = "--allow-run-as-root --oversubscribe --timeout 120 --mca btl self,vader --mca pml ob1 --mca oob_tcp_if_include lo";
const OUTPUTS: &str = "-f otf2 pftrace --report report.json";

fn mpirun(scratch: &Scratch, tasks: usize, arguments: &str) -> Run {
    let mut command = scratch.program("mpirun");
    command.env("HOME", scratch.path("")).args(MPIRUN.split(' ')).args([
        "-n",
        &tasks.to_string(),
        PROGRAM,
        "--mpi",
    ]);
    Run::of(command.args(arguments.split_whitespace()))
}

/// Both traces and the report.
fn results(scratch: &Scratch) -> (otf2::Trace, Vec<u8>, serde_json::Value) {
    let mut report = scratch.report();
    report["seconds"].take();
    (otf2::read(&scratch.path("t.otf2")), scratch.read("t.pftrace"), report)
}

fn assert_same_as_alone(scratch: &Scratch, tasks: usize, inputs: [&str; 2], flags: &str, code: i32) -> Run {
    scratch.run(&format!("-i {} -o t.otf2 {OUTPUTS} {flags}", inputs[0])).exits(code);
    let alone = results(scratch);
    std::fs::remove_dir_all(scratch.path("t")).unwrap();
    ["t.otf2", "t.def", "t.pftrace", "report.json"]
        .iter()
        .for_each(|name| std::fs::remove_file(scratch.path(name)).unwrap());
    let run = mpirun(scratch, tasks, &format!("-i {} -o t.otf2 {OUTPUTS} {flags}", inputs[1])).exits(code);
    assert!(results(scratch) == alone, "{tasks} tasks, {flags}");
    assert_eq!(run.stdout.matches("Wrote t.otf2").count(), 1);
    run
}

#[test]
fn one_two_and_five_tasks_write_what_one_process_writes() {
    let scratch = Scratch::new();
    scratch.workload("job", 2_000, 10);
    for tasks in [1, 2, 5] {
        let run = assert_same_as_alone(&scratch, tasks, ["job"; 2], "--add all -v", 0);
        assert!(
            tasks == 1
                || (0..tasks)
                    .all(|task| run.stderr.matches(&format!("by task {task} ")).count() == 10 / tasks)
        );
    }
    let cut = "--align marker:block_2 --start-marker block_3 --end 80% --clip --ranks 1,7-9 --kernels 1, --compress";
    assert_same_as_alone(&scratch, 5, ["job"; 2], cut, 0);
    assert_eq!(mpirun(&scratch, 2, "-i job --list").succeeds().stdout, scratch.run("-i job --list").stdout);
}

#[test]
fn clocks_are_fitted_and_collectives_matched_across_tasks() {
    let scratch = Scratch::new();
    Job { hosts: 3, layout: Layout::Hybrid, ..Job::default() }.write(&scratch.path("job"));
    for (tasks, flags) in [(4, "--add collectives"), (2, "--align collectives --ranks 5")] {
        assert_same_as_alone(&scratch, tasks, ["job"; 2], flags, 0);
        let clocks = &scratch.report()["clocks"];
        assert_eq!(clocks["method"], "collectives");
        assert!(
            clocks["shifts"].as_array().unwrap().iter().all(|shift| shift["matched"].as_u64() >= Some(36))
        );
    }
}

#[test]
fn messages_are_matched_and_cut_across_tasks() {
    let scratch = Scratch::new();
    // The ends of this job take more than one round to move.
    MpiJob::stencil(8, 2, 2500).write(&scratch.path("job"));
    for flags in ["", "--ranks 0-5 --start 90% --coalesce 0.5us"] {
        assert_same_as_alone(&scratch, 3, ["job"; 2], flags, 0);
        let messages = &scratch.report()["messages"];
        assert!(messages["matched"] == 22_500 && messages["written"] != 0, "{messages}");
    }
    let table = "-i job --summary messages";
    assert_eq!(mpirun(&scratch, 3, table).succeeds().stdout, scratch.run(table).stdout);
}

#[test]
fn there_may_be_more_tasks_than_databases() {
    let scratch = Scratch::new();
    scratch.workload("job", 2_000, 2);
    assert_same_as_alone(&scratch, 5, ["job"; 2], "", 0);
}

#[test]
fn inputs_that_only_one_task_sees_are_converted_by_that_task() {
    let scratch = Scratch::new();
    scratch.workload("shared", 2_000, 3);
    for (task, pid) in [(1, 40_000), (3, 40_002)] {
        let name = format!("shared/node000/{pid}_results.db");
        scratch.write(&format!("local{task}/run.db"), scratch.read(&name));
        std::fs::remove_file(scratch.path(&name)).unwrap();
    }
    let run = assert_same_as_alone(&scratch, 5, ["shared local1 local3", "shared local%rank%"], "-v", 0);
    run.says("by task 1 from local1/run.db").says("by task 3 from local3/run.db");
    mpirun(&scratch, 2, "-i shared nowhere%rank%").fails_with("nowhere0: no such file");
}

#[test]
fn a_damaged_input_ends_all_tasks_with_one_message_unless_they_keep_going() {
    let scratch = Scratch::new();
    scratch.workload("job", 3_000, 4);
    let name = "job/node000/40004_results.db";
    let mut bytes = scratch.read(name);
    let middle = bytes.len() / 2 / 4096 * 4096;
    bytes[middle..][..4096].fill(0);
    scratch.write(name, bytes);
    for tasks in [1, 2, 5] {
        assert_same_as_alone(&scratch, tasks, ["job"; 2], "--keep-going", 3);
        let before = scratch.snapshot();
        let run = mpirun(&scratch, tasks, &format!("-i job -o t.otf2 {OUTPUTS}"))
            .fails_with(&format!("error: {name}: a page"));
        assert_eq!(run.stderr.matches("error: ").count(), 1);
        assert!(scratch.snapshot() == before);
    }
    assert_eq!(mpirun(&scratch, 2, "-i job --start soon").exits(2).stderr.matches("error: ").count(), 1);
    mpirun(&scratch, 2, "-i job -o /proc/t.otf2").fails_with("cannot write the output");
}

#[test]
fn flags_that_only_some_tasks_can_make_sense_of_cause_no_hang() {
    let scratch = Scratch::new();
    scratch.workload("job", 200, 2);
    let run = |first: &str, second: &str| {
        mpirun(&scratch, 1, &format!("-i job {first} : -n 1 {PROGRAM} --mpi -i job {second}"))
    };
    run("", "--start soon").exits(2).says("invalid value 'soon'");
    scratch.write("offsets", "node000 5");
    run("--align offsets", "--align unseen").succeeds().says("node000  offset +5 ns");
}

#[test]
fn the_summary_and_the_page_are_those_of_one_process() {
    let scratch = Scratch::new();
    scratch.workload("job", 2_000, 7);
    let flags = "-i job --summary --summary-format json";
    assert_eq!(mpirun(&scratch, 3, flags).succeeds().stdout, scratch.run(flags).succeeds().stdout);
    Solver { fault: Some(Fault::SlowHost { rank: 2 }), ..Solver::default() }.write(&scratch.path("solver"));
    Solver::default().write(&scratch.path("base"));
    (0..3).for_each(|rank| {
        scratch.write(&format!("torch/{rank}.json"), crate::pytorch::steps(rank, Times::BaseFirst, 0..4))
    });
    for inputs in ["solver --compare base", "torch"] {
        let flags = format!("{inputs} --summary --summary-format json");
        assert_eq!(mpirun(&scratch, 3, &flags).succeeds().stdout, scratch.run(&flags).succeeds().stdout);
    }
    mpirun(&scratch, 3, "-i job -o together.html").succeeds();
    scratch.run("-i job -o alone.html").succeeds();
    assert!(scratch.read("together.html") == scratch.read("alone.html"));
}

#[test]
fn logs_go_to_the_tasks_of_their_owners_and_one_that_cannot_is_warned_of() {
    let scratch = Scratch::new();
    let job = rocpd_fixtures::mpi_job::MpiJob::stencil(6, 2, 5);
    let logs = job.write(&scratch.path("job"));
    [0, 1, 4].into_iter().for_each(|rank| _ = job.database(&scratch.path("job"), rank));
    assert_same_as_alone(&scratch, 3, ["job"; 2], "", 0);
    assert_eq!(scratch.report()["processes"].as_array().unwrap().len(), 6);

    scratch.write("logs.tar", rocpd_fixtures::pack::tar(&[("0.mpilog", &std::fs::read(&logs[0]).unwrap())]));
    let run = mpirun(&scratch, 2, "-i logs.tar job/node0/100_results.db -o t.otf2");
    run.succeeds().says("warning: logs.tar(0.mpilog): stands as a process of its own");
}
