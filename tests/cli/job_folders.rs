//! A job's folder also holds checkpoints, data sets and logs, some half written. They cost nothing, and whatever looks
//! like a capture and is not converted is named.

use std::os::unix::fs::{PermissionsExt, symlink};

use rocpd_fixtures::pack::{gzip, tar, zip, zstd};
use rocpd_fixtures::pytorch::{Times, Trace};

use crate::archives::{capture_of_rank, files_in_report};
use crate::support::{PROGRAM, Run, Scratch};

fn job() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("job/0.db", capture_of_rank(0));
    scratch
}

fn noise(bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    noise
}

#[test]
fn unrelated_files_are_passed_over_in_silence_even_if_damaged() {
    let scratch = job();
    let checkpoint = zip(&[("model/data.pkl", &noise(5000)), ("model/version", b"3")]);
    scratch.write("job/whole.pt", &checkpoint);
    scratch.write("job/half.pt", &checkpoint[..2000]);
    scratch.write("job/stub.pt", b"PK\x03\x04junk");
    scratch.write("job/model.nemo", &tar(&[("weights", &noise(5000))])[..2000]);
    scratch.write("job/log.bz2", b"BZh91AY");
    scratch.write("job/images/Thumbs.db", b"previews");
    scratch.write("job/core", noise(5000));
    scratch.write("job/config.json", r#"{"steps": [1, 2], "rate": 0.1}"#);
    scratch.write("job/metrics.json.gz", gzip(format!("[{}", "0.5, ".repeat(500)).as_bytes()));
    symlink("gone", scratch.path("job/latest-run")).unwrap();
    assert_eq!(scratch.run("job -q").succeeds().stderr, "");
    assert_eq!(scratch.run("job").succeeds().stderr, "");
}

#[test]
fn a_data_set_cannot_fail_the_run() {
    let scratch = job();
    scratch.write("job/images.tgz", gzip(&tar(&[("a/Thumbs.db", b"previews")])));
    assert_eq!(scratch.run("job -q").succeeds().stderr, "");
    scratch.write("job/index.tgz", gzip(&tar(&[("lookup.db", b"of another library")])));
    scratch.write("job/half.tgz", &gzip(&tar(&[("shard", &noise(50_000))]))[..9000]);
    scratch
        .run("job")
        .succeeds()
        .says("job/index.tgz(lookup.db): passed over")
        .says("job/half.tgz: passed over");
}

#[test]
fn a_nodes_archive_that_gives_nothing_is_named() {
    let scratch = job();
    scratch.write("job/n1.tar.gz", "");
    scratch.write("job/n2.tar.bz2", b"BZh91AY");
    scratch.write("job/n3.7z", b"7z\xbc\xaf\x27\x1c");
    scratch.write("job/run.db.lz4", b"\x04\x22\x4d\x18");
    scratch.write("job/nodes.tar", tar(&[("n4.tar.bz2", b"BZh91AY"), ("n5.tgz", b"")]));
    let run = scratch.run("job -q").succeeds();
    let run = run
        .says("job/n1.tar.gz: passed over: it is empty")
        .says("n2.tar.bz2: passed over: it is packed with bzip2");
    run.says("n3.7z").says("run.db.lz4").says("nodes.tar(n4.tar.bz2)").says("nodes.tar(n5.tgz)");
    scratch.run("job/n2.tar.bz2").fails_with("it is packed with bzip2, which is not read");
}

#[test]
fn a_cut_archive_that_has_shown_a_capture_is_still_an_error() {
    let scratch = job();
    let archive = gzip(&tar(&[("1.db", &capture_of_rank(1))]));
    scratch.write("job/n1.tgz", &archive[..archive.len() / 2]);
    scratch.run("job").fails_with("job/n1.tgz: the file is cut off");
}

#[test]
fn only_the_start_of_a_large_archive_is_searched_unless_it_is_named() {
    let scratch = job();
    scratch.write(
        "job/late.tar.zst",
        zstd(&tar(&[("data", &vec![1; 17 << 20]), ("1.db", &capture_of_rank(1))])),
    );
    scratch.write("job/many.tar", tar(&vec![("sample", &b"x"[..]); 1001]));
    let run = scratch.run("job").succeeds().says("processes: 1");
    run.says("late.tar.zst: passed over: there is no capture in its first 16 MiB")
        .says("many.tar: passed over: there");
    scratch.otf2("-i job job/late.tar.zst");
    assert_eq!(files_in_report(&scratch), ["job/0.db", "job/late.tar.zst(1.db)"]);
}

#[test]
fn a_refusal_says_what_rocprofv3_wrote_and_how_to_record_a_database() {
    let scratch = Scratch::new();
    scratch.write("json/1_results.json", r#"{"rocprofiler-sdk-tool":[{"metadata":{}}]}"#);
    scratch.write(
        "csv/1_kernel_trace.csv",
        "\"Kind\",\"Agent_Id\",\"Start_Timestamp\"\n\"KERNEL_DISPATCH\",1,2\n",
    );
    for (input, format) in
        [("json", "JSON"), ("json/1_results.json", "JSON"), ("csv", "CSV"), ("csv/1_kernel_trace.csv", "CSV")]
    {
        scratch
            .run(input)
            .fails_with(&format!("the {format} output of rocprofv3"))
            .says("--output-format rocpd");
    }
}

fn trace_text() -> String {
    let mut trace = Trace::new(0, Times::BaseFirst);
    trace.work("kernel", "k", 1000, 5000..9000, serde_json::json!({}));
    trace.text()
}

#[test]
fn a_damaged_trace_is_named_whatever_the_damage_and_wherever_it_lies() {
    let text = trace_text();
    let wide: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let damaged: [(&str, &[u8]); 9] = [
        ("json", b""),
        ("json", &text.as_bytes()[..15]),
        ("json", &[0; 4096]),
        ("json", &wide),
        ("json", &[b"a line of a log\n", text.as_bytes()].concat()),
        ("json.gz", &gzip(text.as_bytes())[..30]),
        ("json.gz", &gzip(&wide)),
        ("json.zst", &zstd(text.as_bytes())[..30]),
        ("json.bz2", b"BZh91AY"),
    ];
    for (ending, content) in damaged {
        let scratch = Scratch::new();
        scratch.write("job/rank0.json", &text);
        let names = [format!("rank1.{ending}"), format!("n_2.1.pt.trace.{ending}")];
        for name in &names {
            scratch.write(&format!("job/{name}"), content);
            scratch.write(&format!("job/{name}.tar"), tar(&[(name, content)]));
        }
        let mut run = scratch.run("job -q").succeeds();
        for name in &names {
            run = run.says(&format!("job/{name}: passed over")).says(&format!(".tar({name}): passed over"));
        }
    }
}

#[test]
fn a_trace_that_cannot_be_opened_is_named() {
    let scratch = Scratch::new();
    scratch.write("job/rank0.json", trace_text());
    scratch.write("job/rank1.json", trace_text());
    std::fs::set_permissions(scratch.path("job/rank1.json"), PermissionsExt::from_mode(0o000)).unwrap();
    for link in ["job/rank2.json", "job/node3.tar.gz"] {
        symlink("gone", scratch.path(link)).unwrap();
    }
    // Root may read any file, unless it gives that up.
    let mut command = scratch.program(if rustix::process::geteuid().is_root() { "setpriv" } else { "env" });
    if rustix::process::geteuid().is_root() {
        command.arg("--bounding-set=-dac_override,-dac_read_search");
    }
    Run::of(command.args([PROGRAM, "job", "-q"]))
        .succeeds()
        .says("job/rank1.json: passed over: cannot open it: Permission denied")
        .says("job/rank2.json: passed over: cannot open it")
        .says("job/node3.tar.gz: passed over: cannot open it");

    symlink("gone", scratch.path("job/n_4.1.pt.trace.json")).unwrap();
    scratch.run("job").fails_with("job/n_4.1.pt.trace.json: cannot open it");
}

#[test]
fn a_refusal_names_other_profilers_formats() {
    let scratch = job();
    for output in ["t.pftrace", "t.pftrace.gz", "t.otf2"] {
        scratch.run(&format!("job -o {output}")).succeeds();
    }
    scratch.write("jax/n1.xplane.pb", b"\x0a\x90\x4e\x08\x01\x12\x0d/device:GPU:0");
    scratch.write(
        "1_counter_collection.csv",
        "\"Correlation_Id\",\"Counter_Name\",\"Counter_Value\"\n1,\"SQ\",2\n",
    );
    scratch.write("config.json", r#"{"rate": 0.1}"#);
    for (input, what) in [
        ("t.pftrace", "it is a Perfetto trace"),
        ("t.pftrace.gz", "it is a Perfetto trace"),
        ("t.otf2", "it is an OTF2 trace"),
        ("jax/n1.xplane.pb", "it is an xplane profile of JAX"),
        ("jax", "n1.xplane.pb is an xplane profile of JAX"),
        ("1_counter_collection.csv", "it is the CSV output of rocprofv3"),
        ("config.json", "it is JSON, but not a trace"),
    ] {
        scratch.run(input).fails_with(what);
    }
}
