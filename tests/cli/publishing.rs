//! An output appears whole or not at all, and replaces nothing but an earlier one.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rocpd_fixtures::Process;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{PROGRAM, Scratch, otf2};

const OUTPUTS: &str = "-o out/t.otf2 -f otf2 pftrace --report out/report.json";

/// Has earlier outputs, and a job in `job` that takes a moment.
fn with_earlier_outputs() -> Scratch {
    let scratch = Scratch::new();
    scratch.tiny("earlier.db", &Process::default());
    scratch.run(&format!("-i earlier.db {OUTPUTS}")).succeeds();
    scratch.workload("job", 20_000, 6);
    scratch
}

/// Returns a conversion that has written some events, frozen.
fn frozen_midway(scratch: &Scratch) -> Child {
    let mut child =
        scratch.command(&format!("-i job -j 1 {OUTPUTS}")).stderr(Stdio::piped()).spawn().unwrap();
    // Locations get their final numbers only at the end, so any file of events shows that writing has begun.
    let locations = scratch.path("out/.t.otf2.rocpd2otf2-partial/trace");
    while !std::fs::read_dir(&locations).is_ok_and(|mut files| files.next().is_some()) {
        assert!(child.try_wait().unwrap().is_none(), "it ended too soon");
        std::thread::sleep(Duration::from_millis(1));
    }
    kill_process(Pid::from_child(&child), Signal::STOP).unwrap();
    child
}

#[test]
fn a_later_run_replaces_the_whole_of_an_earlier_trace() {
    let scratch = with_earlier_outputs();
    scratch.run(&format!("-i job {OUTPUTS}")).succeeds();
    scratch.run(&format!("-i earlier.db {OUTPUTS}")).succeeds();
    assert_eq!(otf2::read(&scratch.path("out/t.otf2")).names(), ["k"]);
    assert_eq!(std::fs::read_dir(scratch.path("out")).unwrap().count(), 5);
}

#[test]
fn a_bad_input_or_a_full_disk_leaves_everything_as_it_was() {
    let scratch = with_earlier_outputs();
    scratch.write("empty.db", "");
    scratch.workload("large", 400_000, 1);
    let before = scratch.snapshot();
    scratch.run(&format!("-i job empty.db {OUTPUTS}")).fails_with("empty.db");
    // A limit on file size fails writes as a full disk does. libotf2 has one path for a file's last
    // write and another for those before it, which take a file of over 4 MiB.
    for (arguments, output) in
        [("-i job", "t.otf2"), ("-i large --group-by stream", "t.otf2"), ("-i job", "t.pftrace")]
    {
        let run = scratch.run_after("ulimit -f 64", &format!("{arguments} -o out/{output}"));
        run.fails_with(&format!("error: cannot write the output out/{output}")).says("oo large");
    }
    assert!(scratch.snapshot() == before);
}

#[test]
fn sigint_and_sigterm_leave_everything_as_it_was() {
    let scratch = with_earlier_outputs();
    let before = scratch.snapshot();
    for signal in [Signal::INT, Signal::TERM] {
        let mut child = frozen_midway(&scratch);
        [signal, Signal::CONT]
            .into_iter()
            .for_each(|signal| kill_process(Pid::from_child(&child), signal).unwrap());
        let last_line = BufReader::new(child.stderr.take().unwrap()).lines().last().unwrap().unwrap();
        assert_eq!(
            (child.wait().unwrap().signal(), &*last_line),
            (Some(signal.as_raw()), "error: interrupted; nothing was published")
        );
        assert!(scratch.snapshot() == before);
    }
}

#[test]
fn a_running_conversion_keeps_others_out_and_a_killed_one_does_not() {
    let scratch = with_earlier_outputs();
    let mut child = frozen_midway(&scratch);
    scratch.run(&format!("-i earlier.db {OUTPUTS}")).fails_with("another run is writing it");
    child.kill().unwrap();
    child.wait().unwrap();

    let anchors: Vec<_> = scratch
        .snapshot()
        .into_keys()
        .filter(|path| path.extension().is_some_and(|extension| extension == "otf2"))
        .collect();
    assert_eq!(anchors, [scratch.path("out/t.otf2")]);
    assert_eq!(otf2::read(&anchors[0]).names(), ["k"]);
    scratch.run(&format!("-i earlier.db {OUTPUTS}")).succeeds();
    assert_eq!(std::fs::read_dir(scratch.path("out")).unwrap().count(), 5);
}

#[test]
fn nothing_but_an_earlier_output_is_replaced() {
    let scratch = Scratch::new();
    scratch.tiny("runs/0.db", &Process::default());
    for name in ["notes.otf2", "exports.def", "notes.pftrace", "plain"] {
        scratch.write(name, "\nprecious, and begins like a packet");
    }
    let before = scratch.snapshot();
    scratch.run("-i runs -o runs.otf2").fails_with("refusing to replace the folder runs, which holds 0.db");
    for arguments in [
        "-o notes.otf2",
        "-o exports.otf2",
        "-o plain.otf2",
        "-o notes.pftrace",
        "--report runs/0.db",
        "--report runs",
    ] {
        scratch.run(&format!("-i runs {arguments}")).fails_with("refusing to replace");
    }
    assert!(scratch.snapshot() == before);
}

#[test]
fn an_unwritable_output_fails_before_any_input_is_read() {
    let scratch = Scratch::new();
    scratch.write("file", "");
    scratch
        .run("-i missing.db -d file/below")
        .fails_with("cannot write the output file/below/out_results.otf2");
    scratch.run("-i missing.db -o /proc/t.pftrace").fails_with("cannot write the output /proc/t.pftrace");
}

#[test]
fn a_signal_ends_the_wait_for_a_pipe_that_nobody_reads_and_undoes_the_publishing() {
    let scratch = Scratch::new();
    scratch.tiny("run.db", &Process::default());
    crate::support::Run::of(scratch.program("mkfifo").arg("pipe")).succeeds();
    let mut child =
        scratch.command("-q -i run.db -o t.otf2 --report pipe").stderr(Stdio::null()).spawn().unwrap();
    while !scratch.path("t.otf2").exists() {
        assert!(child.try_wait().unwrap().is_none(), "it ended too soon");
        std::thread::sleep(Duration::from_millis(1));
    }
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
    assert!(!scratch.path("t.otf2").exists());
}

#[test]
fn another_tools_trace_is_not_replaced() {
    let scratch = with_earlier_outputs();
    let mut anchor = scratch.read("out/t.otf2");
    let creator = anchor.windows(10).position(|bytes| bytes == b"rocpd2otf2").unwrap();
    anchor[creator..creator + 10].copy_from_slice(b"Score-P 9 ");
    scratch.write("out/t.otf2", anchor);
    // One packet with a timestamp.
    scratch.write("out/t.pftrace", [0x0a, 2, 0x40, 1]);
    let before = scratch.snapshot();
    for output in ["out/t.otf2", "out/t.pftrace"] {
        scratch
            .run(&format!("earlier.db -o {output}"))
            .fails_with("refusing to replace")
            .says("this program wrote");
    }
    assert!(scratch.snapshot() == before);
    std::fs::remove_file(scratch.path("out/t.otf2")).unwrap();
    scratch.run("earlier.db -o out/t.otf2").fails_with("refusing to replace out/t.def");
}

#[test]
fn a_stage_that_this_program_did_not_make_is_left_alone() {
    let scratch = Scratch::new();
    scratch.tiny("run.db", &Process::default());
    scratch.write("victim", "");
    scratch.write("elsewhere/keep", "");
    let stage = ".t.pftrace.rocpd2otf2-partial";
    for lock in ["true", "ln -s ../victim lock", "ln ../victim lock", "echo notes > lock"] {
        let prepare = format!("rm -rf {stage}; mkdir {stage}; (cd {stage}; touch keep; {lock})");
        scratch.run_after(&prepare, "run.db -o t.pftrace").fails_with("is in the way");
        assert!(scratch.read("victim").is_empty() && scratch.path(stage).join("keep").exists());
    }
    scratch
        .run_after(&format!("rm -r {stage}; ln -s elsewhere {stage}"), "run.db -o t.pftrace")
        .fails_with("is in the way");
    assert!(scratch.path("elsewhere/keep").exists());
}

#[test]
fn nothing_becomes_readable_by_more_people() {
    let scratch = with_earlier_outputs();
    let mode = |path: &str| scratch.path(path).metadata().unwrap().mode() & 0o777;
    let mut child = frozen_midway(&scratch);
    assert_eq!(mode("out/.t.otf2.rocpd2otf2-partial"), 0o700);
    child.kill().unwrap();
    child.wait().unwrap();

    scratch
        .run_after("umask 022; chmod -R go= out; chmod 640 out/t.pftrace", &format!("-i job {OUTPUTS}"))
        .succeeds();
    let modes = ["t.otf2", "t.def", "t", "t/9.evt", "t.pftrace", "report.json"]
        .map(|name| mode(&format!("out/{name}")));
    assert_eq!(modes, [0o600, 0o600, 0o700, 0o600, 0o640, 0o600]);

    std::fs::create_dir(scratch.path("tmp")).unwrap();
    let reader = "{ head -c 1 >/dev/null; find tmp -mindepth 1 -maxdepth 1 -printf %m; cat >/dev/null; }";
    let run = scratch.run_after("umask 022", &format!("job -f pftrace -d stdout --temp-dir tmp | {reader}"));
    assert_eq!(run.stdout, "700");
}

#[test]
fn a_closed_pipe_costs_no_other_output_and_is_only_an_error_for_a_trace() {
    let scratch = Scratch::new();
    scratch.tiny("run.db", &Process::default());
    let into_closed_pipe = |arguments| {
        let (_, pipe) = std::io::pipe().unwrap();
        crate::support::Run::of(scratch.command(arguments).stdout(pipe))
    };
    into_closed_pipe("run.db --summary -o page.html").succeeds();
    into_closed_pipe("run.db -f pftrace -d stdout --report report.json")
        .fails_with("the reader closed the pipe");
    assert!(scratch.path("page.html").exists() && scratch.path("report.json").exists());
}

/// strace kills the run as it begins its first rename, then its second, and so on until a run gets through.
#[test]
fn after_a_kill_between_any_two_renames_the_next_run_works() {
    if Command::new("strace").args(["-o", "/dev/null", "true"]).status().is_ok_and(|status| status.success())
    {
        for has_earlier_outputs in [true, false] {
            let kills = (1..).take_while(|rename| survives_kill_at(*rename, has_earlier_outputs)).count();
            assert!(kills >= if has_earlier_outputs { 10 } else { 5 }, "only {kills} renames were seen");
        }
    } else {
        eprintln!("skipped, since strace is missing or may not trace here");
    }
}

/// Returns false if the run has fewer renames.
fn survives_kill_at(rename: usize, has_earlier_outputs: bool) -> bool {
    let scratch = Scratch::new();
    scratch.tiny("run.db", &Process::default());
    let convert = format!("-i run.db {OUTPUTS}");
    if has_earlier_outputs {
        scratch.run(&convert).succeeds();
    }
    let calls = "?rename,?renameat,renameat2";
    let strace = format!("-f -o /dev/null -e trace={calls} -e inject={calls}:signal=KILL:when={rename}");
    let mut killed = scratch.program("strace");
    if killed.args(strace.split(' ')).arg(PROGRAM).args(convert.split(' ')).output().unwrap().status.success()
    {
        return false;
    }
    // Even a run that fails leaves a whole trace, if there was one.
    scratch.run(&format!("-i missing.db {OUTPUTS}")).fails_with("missing.db: no such file");
    if has_earlier_outputs {
        assert_eq!(otf2::read(&scratch.path("out/t.otf2")).names(), ["k"]);
    }
    scratch.run(&convert).succeeds();
    assert_eq!(otf2::read(&scratch.path("out/t.otf2")).names(), ["k"]);
    assert_eq!(std::fs::read_dir(scratch.path("out")).unwrap().count(), 5, "after a kill at rename {rename}");
    true
}
