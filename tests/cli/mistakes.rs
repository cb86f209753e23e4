//! What users type by mistake, or expect to work, never gives another result in silence.

use rocpd_fixtures::{GPU1, Process};

use crate::support::{Run, Scratch, one_capture};

fn four_ranks() -> Scratch {
    let scratch = Scratch::new();
    for (rank, host) in (0..).zip(["a", "b", "c", "c"]) {
        scratch.tiny(
            &format!("job/{rank}.db"),
            &Process { start: 1_000_000_000_000, ..Process::rank(rank, host) },
        );
    }
    scratch
}

#[test]
fn repeated_selections_add_up_and_other_flags_are_refused() {
    let scratch = four_ranks();
    assert_eq!(scratch.otf2("--ranks 0 --ranks 2-3 -q -q").processes().len(), 3);
    for flags in ["--start 1% --start 2%", "-o a -o b", "--align none --align start"] {
        scratch.run(&format!("job {flags}")).exits(2).says("cannot be used multiple times");
    }

    let (scratch, c) = one_capture();
    c.kernel("a", 10..20);
    c.kernel("b", 30..40);
    c.kernel("c", 50..60).set("agent_id", GPU1);
    assert_eq!(scratch.otf2("--kernels ^a --kernels ^c").names(), ["a", "c"]);
    assert_eq!(scratch.otf2("--dispatches 1 --dispatches 2").names(), ["a", "b"]);
    assert_eq!(scratch.otf2("--gpus 1 --gpus 2").names(), ["a", "b", "c"]);
}

#[test]
fn a_list_may_have_blanks_but_needs_its_commas() {
    let scratch = four_ranks();
    Run::of(scratch.command("job --hosts").arg("a, b")).succeeds().says("processes: 2");
    scratch.run("job --ranks 0 1").exits(2).says("use commas: --ranks 0,1");
    scratch.run("--ranks 0 job").succeeds();
}

#[test]
fn a_number_without_its_unit_is_refused() {
    let scratch = four_ranks();
    for flags in ["--start +1 --duration 200ms", "--coalesce 100", "--min-duration 5", "--duration 2"] {
        scratch.run(&format!("job {flags}")).exits(2).says("unit");
    }
    scratch.run("job --start 25 --end 100%").fails_with("the timestamp 25 is nowhere near the inputs");
    scratch.run("job --start 0").succeeds();
}

#[test]
fn a_pasted_name_matches_its_kernel() {
    let (scratch, c) = one_capture();
    let names = [
        "void k<4, ns::Add<unsigned long long> >(int*, {lambda()#1})",
        "void k<4, ns::Multiply<unsigned long long> >(int*, {lambda()#1})",
        "copy(int) [clone .kd]",
    ];
    (10..).step_by(10).zip(names).for_each(|(start, name)| _ = c.kernel(name, start..start + 5));
    let pasted = names
        .into_iter()
        .zip(names)
        .chain([("k<Multiply>", names[1]), ("void k<4, ns::Ad...#1})", names[0])]);
    for (pasted, name) in pasted {
        Run::of(scratch.command("run.db -o t.otf2 --kernels").arg(pasted)).succeeds();
        assert_eq!(crate::support::otf2::read(&scratch.path("t.otf2")).names(), [name]);
    }
}

#[test]
fn amds_ignored_flags_take_any_value() {
    let flags = "--perfetto-buffer-size 64MB --perfetto-shmem-size-hint 1e3 --automerge-limit -1 --export-backend any";
    four_ranks().run(&format!("job {flags}")).succeeds();
}

#[test]
fn a_summary_goes_where_o_says_and_a_trace_that_is_named_is_written_too() {
    let (scratch, c) = one_capture();
    c.kernel("a;b", 10..20);
    let text = |name| String::from_utf8(scratch.read(name)).unwrap();
    for _ in 0..2 {
        assert!(!scratch.run("run.db --summary kernels -o k.csv").succeeds().stdout.contains("a;b"));
        assert!(text("k.csv").contains("\n\"a;b\",1,10,"));
        scratch.run("run.db --summary -o s.json").succeeds();
        assert!(serde_json::from_str::<serde_json::Value>(&text("s.json")).unwrap()["kernels"].is_array());
    }
    assert!(!scratch.path("rocpd-output-data").exists());
    scratch.run("run.db --summary --summary-format text -o s.json").exits(2).says("another format");

    assert!(scratch.run("run.db -o traces --summary").succeeds().stdout.contains("a;b"));
    assert!(scratch.path("rocpd-output-data/traces_results.otf2").exists());
}

#[test]
fn the_text_summary_keeps_what_tells_two_gemms_apart() {
    let (scratch, c) = one_capture();
    for (start, tile) in [(10, "MT128x64"), (30, "MT128x96")] {
        c.kernel(&format!("Cijk_Alik_{0}{tile}_{0}WGM8", "AFC1_".repeat(30)), start..start + 10);
    }
    scratch.run("run.db --summary kernels").succeeds().says("MT128x64").says("MT128x96");
}

#[test]
fn a_trace_that_fits_the_size_is_unchanged_however_well_it_compresses() {
    let scratch = Scratch::new();
    scratch.workload("job", 5000, 2);
    for output in ["t.pftrace.gz", "t.pftrace"] {
        scratch.run(&format!("job -o {output}")).succeeds();
        let whole = scratch.read(output);
        scratch.run(&format!("job -o {output} --max-size {}", whole.len())).succeeds();
        assert!(scratch.read(output) == whole);
    }
}

#[test]
fn a_saved_summary_is_known_in_any_order_of_its_keys() {
    let scratch = Scratch::new();
    scratch.workload("job", 500, 2);
    scratch.run("job --summary -o base.json").succeeds();
    let summary: serde_json::Map<_, _> = serde_json::from_slice(&scratch.read("base.json")).unwrap();
    let mut members: Vec<_> = summary.iter().map(|(key, value)| format!("{key:?}: {value}")).collect();
    for _ in 0..members.len() {
        members.rotate_left(1);
        scratch.write("turned.json", format!("{{{}}}", members.join(",")));
        scratch.run("job --compare turned.json").succeeds();
        scratch.run("turned.json").fails_with("turned.json: it is a summary that was saved as JSON");
    }
}

#[test]
fn a_summary_in_the_wrong_format_is_called_a_summary() {
    let scratch = Scratch::new();
    scratch.workload("job", 500, 2);
    let tables = [
        "findings",
        "budget",
        "steps",
        "gpus",
        "kernels",
        "ranges",
        "calls",
        "copies",
        "comparison --compare job",
    ];
    let as_csv = tables.map(|table| (format!("--summary {table}"), "base.csv", "CSV"));
    let others = [("--summary".into(), "base.txt", "text"), (String::new(), "base.html", "a page")];
    for (flags, file, format) in as_csv.into_iter().chain(others) {
        scratch.run(&format!("job {flags} -o {file}")).succeeds();
        for arguments in [file.into(), format!("job --compare {file}")] {
            let run = scratch.run(&arguments);
            run.fails_with(&format!("{file}: it is a summary that was saved as {format}"))
                .says("-o base.json");
        }
    }
}
