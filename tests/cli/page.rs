//! The overview page as a file. `.ci/judges/page.py` drives it in a browser.

use rocpd_fixtures::Process;
use rocpd_fixtures::job::{Job, Straggler};
use serde_json::Value;

use crate::support::{Scratch, one_capture};

fn page(scratch: &Scratch, arguments: &str) -> String {
    scratch.run(&format!("-o page.html {arguments}")).succeeds();
    String::from_utf8(scratch.read("page.html")).unwrap()
}

/// What the script is given.
fn data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"<script id="data" type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn the_page_is_the_same_alone_and_beside_the_traces() {
    let scratch = Scratch::new();
    let straggler = Some(Straggler { rank: 1, from_step: 5, factor: 1.3 });
    Job { straggler, ..Job::default() }.write(&scratch.path("job"));
    let alone = page(&scratch, "-i job -j 1");
    assert!(alone.contains("Rank 1 (node000) makes") && alone.contains("<code>step 5</code>"));
    assert_eq!(data(&alone)["stepMap"]["columns"].as_array().unwrap().len(), 12);

    scratch.run("-i job -f html otf2 pftrace -d all -j 3").succeeds();
    assert!(scratch.read("all/out_results.html") == alone.as_bytes());
    scratch.run("-i job -o alone.pftrace").succeeds();
    assert!(scratch.read("all/out_results.pftrace") == scratch.read("alone.pftrace"));
}

#[test]
fn coalescing_a_trace_beside_it_changes_nothing() {
    let scratch = Scratch::new();
    Job::default().write(&scratch.path("job"));
    let alone = page(&scratch, "-i job");
    scratch.run("-i job -o whole.pftrace").succeeds();
    for flags in ["--coalesce 20ms", "--max-size 60K"] {
        assert!(page(&scratch, &format!("-i job -f html pftrace {flags}")) == alone, "{flags}");
        assert!(scratch.read("page.pftrace").len() < scratch.read("whole.pftrace").len() / 2);
    }
    assert!(page(&scratch, "-i job -f html pftrace otf2 --add all") == alone);
}

#[test]
fn only_an_earlier_page_is_replaced() {
    let (scratch, capture) = one_capture();
    capture.kernel("k", 100..200);
    assert!(page(&scratch, "-i run.db") == page(&scratch, "-i run.db"));
    scratch.write("index.html", "<!doctype html>");
    scratch.run("-i run.db -o index.html").fails_with("is not an overview page");
    assert_eq!(scratch.read("index.html"), b"<!doctype html>");
}

#[test]
fn recorded_text_stays_text() {
    let hostile = "</script><img src=x onerror=alert(1)><!--";
    let scratch = Scratch::new();
    let capture = scratch.capture("run.db", &Process::rank(0, hostile));
    for step in 0..3 {
        let start = 1_000 * (step + 1);
        capture.range(&format!("{hostile} step {step}"), start..start + 900);
        capture
            .kernel(hostile, start + 100..start + 800)
            .launched_by(capture.call(hostile, start + 10..start + 20));
    }
    let page = page(&scratch, "-i run.db");
    assert!(!page.contains("<img") && !page.contains("<!--") && page.matches("</script>").count() == 2);
    assert_eq!(data(&page)["stepMap"]["columns"][0]["name"], format!("{hostile} step 0"));
}

#[test]
fn coarse_clocks_are_admitted() {
    let scratch = Scratch::new();
    Job::default().write(&scratch.path("job"));
    assert!(page(&scratch, "-i job --align start").contains("only coarsely aligned"));
    assert!(page(&scratch, "-i job --align none").contains("not aligned"));
    assert!(!page(&scratch, "-i job --align start --hosts node000").contains("class=\"note\">Hosts"));
}

#[test]
fn a_capture_without_gpu_work_has_its_tables() {
    let (scratch, capture) = one_capture();
    capture.call("hipInit", 100..200);
    let page = page(&scratch, "-i run.db");
    assert!(page.contains("<td>hipInit</td>") && page.contains("0 GPUs"));
}

#[test]
fn timestamps_are_not_rounded() {
    let (scratch, capture) = one_capture();
    let start = (1 << 60) + 1;
    capture.kernel("k", start..start + 1_000);
    assert_eq!(data(&page(&scratch, "-i run.db"))["timeMap"]["start"], start.to_string());
}

#[test]
fn the_bar_of_a_steady_step_leaves_out_the_gpus_that_still_warm_up() {
    let scratch = Scratch::new();
    for rank in 0..2 {
        let capture = scratch.capture(&format!("job/{rank}.db"), &Process::rank(rank, "node1"));
        let mut start = 1_000_000;
        for step in 0..20 {
            let length = if (rank, step) == (0, 1) { 9_000 } else { 1_000 };
            capture.kernel("solve", start..start + length);
            start += length;
        }
    }
    let second = data(&page(&scratch, "-i job"))["stepMap"]["columns"][1].take();
    assert_eq!((&second["isSteady"], &second["parts"][0]), (&true.into(), &1_000.into()));
}
