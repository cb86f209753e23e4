//! A job's folder also holds checkpoints, data sets and logs, some half written. They cost nothing, and whatever looks
//! like a capture and is not converted is named.

use rocpd_fixtures::pack::{gzip, tar, zip, zstd};

use crate::archives::{capture_of_rank, files_in_report};
use crate::support::Scratch;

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
