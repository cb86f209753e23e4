//! What the program prints: that it arrives, stays short, and cannot drive the terminal.

use rocpd_fixtures::Process;
use rocpd_fixtures::job::{Job, Serving};

use crate::support::{Run, Scratch, one_capture};

fn matches_of(pattern: &str, text: &str) -> Vec<String> {
    let pattern = regex::Regex::new(pattern).unwrap();
    pattern.captures_iter(text).map(|groups| groups[1].to_owned()).collect()
}

#[test]
fn a_result_that_cannot_reach_standard_output_is_a_failure() {
    let scratch = Scratch::new();
    scratch.tiny("run.db", &Process::default());
    for closing in ["exec >&-", "exec 1<run.db"] {
        for result in ["-f pftrace -d stdout", "--report -", "--summary", "--list", "--generate man"] {
            scratch
                .run_after(closing, &format!("run.db {result}"))
                .fails_with("standard output, which is closed");
        }
        assert!(!scratch.path("rocpd-output-data").exists());
    }
    scratch.run_after("exec >/dev/null", "run.db -f pftrace -d stdout").succeeds();
    scratch.run_after("exec >&-", "run.db -o t.otf2").succeeds();
    assert!(scratch.path("t.otf2").is_file());
}

#[test]
fn a_run_that_can_start_no_thread_fails_with_a_message() {
    let scratch = Scratch::new();
    scratch.tiny("run.db", &Process::default());
    let before = scratch.snapshot();
    // No address space holds such a stack. Unlike `ulimit -u`, this also stops root.
    let no_threads = format!("export RUST_MIN_STACK={} TMPDIR=.", 1_u64 << 60);
    for result in ["-f pftrace -d stdout", "-o t.otf2", "--list"] {
        scratch
            .run_after(&no_threads, &format!("run.db {result}"))
            .fails_with("cannot start the worker threads");
    }
    assert!(scratch.snapshot() == before);
}

#[test]
fn no_file_name_can_drive_the_terminal_or_forge_a_line() {
    const NAME: &str = "a\x1b[2J\u{9b}\u{202e}\r\nforged";
    let scratch = Scratch::new();
    scratch.tiny(&format!("job/{NAME}.db"), &Process::rank(0, NAME));
    scratch.tiny("job/b.db", &Process::rank(1, "b"));
    scratch.write(&format!("job/{NAME}-broken.db"), "no database");
    let commands: [&[&str]; 13] = [
        &["job"],
        &["job", "--keep-going", "-v", "--report", "-"],
        &["job", "--keep-going", "--list"],
        &["job", "--keep-going", "--summary"],
        &[
            "job",
            "--keep-going",
            "--salvage",
            "-o",
            &format!("{NAME}.otf2"),
            "-f",
            "otf2,pftrace,html",
            "-d",
            "d",
        ],
        &["job/b.db", "-o", &format!("{NAME}/")],
        &["job/b.db", "-o", &format!("{NAME}.otf2"), "-f", "pftrace"],
        &["job/b.db", "-o", &format!("job/b.db/{NAME}.otf2")],
        &["job/b.db", "--report", &format!("job/{NAME}.db")],
        &["job/b.db", "--align", &format!("job/{NAME}-broken.db")],
        &[NAME],
        &[&format!("--{NAME}")],
        &["-f", NAME],
    ];
    for arguments in commands {
        let run = Run::of(scratch.command("").args(arguments));
        let printed = format!("{}{}", run.stdout, run.stderr);
        assert!(!printed.contains(['\x1b', '\u{9b}', '\u{202e}', '\r']), "{arguments:?}: {run:#?}");
        assert!(
            !printed.lines().any(|line| line.trim_start().starts_with("forged")),
            "{arguments:?}: {run:#?}"
        );
        run.says("forged");
    }
}

#[test]
fn the_recap_gives_each_hosts_fit_in_readable_units() {
    let scratch = Scratch::new();
    let truth = Job::default().write(&scratch.path("job"));
    let printed = scratch.run("job --report report.json").succeeds().says("aligned by collectives").stdout;
    let time = r"[\d.]{1,4} (?:ns|us|ms|s|min|h|d)";
    let line = format!(
        r"(\S+) +offset \+{time}, drift [+-]\d+\.\d ppm, error at most {time}, residual {time}, \d+ matches\n"
    );
    assert_eq!(matches_of(&line, &printed), truth.hosts, "{printed}");
    let fit = &scratch.report()["clocks"]["shifts"][1];
    assert_eq!(matches_of(r"(\d+) matches", &printed)[1], fit["matched"].to_string());
}

#[test]
fn many_hosts_and_processes_take_few_lines_unless_all_are_asked_for() {
    let scratch = Scratch::new();
    for rank in 0..40 {
        let process =
            Process { start: 1_000_000 * (rank + 1), ..Process::rank(rank, &format!("node{rank}")) };
        scratch.tiny(&format!("job/{rank}.db"), &process);
    }
    let recap = scratch.run("job").succeeds().says("node0  offset +39 ms").says("and 32 more hosts").stdout;
    assert!(recap.lines().count() <= 20, "{recap}");
    let listing = scratch.run("job --list").succeeds().says("and 24 more, with 1 to 1 rows").stdout;
    assert!(listing.lines().count() <= 40 && listing.contains("on 40 hosts\n"), "{listing}");
    assert_eq!(matches_of(r"(job/\d+\.db)", &scratch.run("job --list -v").stdout).len(), 40);
}

#[test]
fn a_listing_folds_numbered_names_and_says_what_it_leaves_out() {
    let (scratch, capture) = one_capture();
    for step in 0..40 {
        capture.range(&format!("step {step}"), 100 * step + 100..100 * step + 150);
    }
    for letter in 'a'..='z' {
        capture.mark(&format!("phase {letter}"), 50);
    }
    scratch.run("run.db --list").succeeds().says("40  step {0..39}\n").says("7  (under 7 more names");
    assert_eq!(matches_of("(phase .)", &scratch.run("run.db --list -v").stdout).len(), 26);
}

#[test]
fn max_size_says_what_it_chose_and_that_gives_the_same_trace() {
    let scratch = Scratch::new();
    Serving::default().write(&scratch.path("job"));
    scratch.run("job -o whole.pftrace --max-size 1G").succeeds().says("coalesced: nothing");
    let limit = scratch.read("whole.pftrace").len() / 4;
    let printed = scratch.run(&format!("job -o fitted.pftrace --max-size {limit}")).succeeds().stdout;
    let chosen = &matches_of(r"--max-size chose (--coalesce \w+)", &printed)[0];
    scratch.run(&format!("job -o again.pftrace {chosen}")).succeeds().says(chosen);
    assert!(scratch.read("again.pftrace") == scratch.read("fitted.pftrace"));
}
