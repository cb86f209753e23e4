//! What the profiler records wrongly of copies.

use rocpd_fixtures::pytorch::{Times, Trace};
use serde_json::json;

use super::with;
use crate::summary::{fields, summary};

#[test]
fn a_download_through_rocprofiler_sdk_is_on_the_gpu_of_its_stream() {
    let mut trace = Trace::new(0, Times::BaseFirst);
    let mut work = |category, name, device, stream, start| {
        let arguments = json!({"device": device, "stream": stream});
        trace.timed(
            &json!({"ph": "X", "cat": category, "name": name, "args": arguments}),
            start..start + 1000,
        );
    };
    work("kernel", "k", 2, 1, 1000);
    work("kernel", "k", 3, 2, 1000);
    work("gpu_memcpy", "Memcpy DtoH (Device -> Host)", 0, 2, 5000);
    let copy_times =
        |text: String| fields(&summary(&with("t.json", text), "t.json")["gpus"], &["exposed_copy_ns"]);
    assert_eq!(copy_times(trace.text()), json!([[1000], [0], [0]]));
    assert_eq!(
        copy_times(trace.text().replace("schemaVersion", "rocprofiler-sdk_version")),
        json!([[0], [1000]])
    );
}

#[test]
fn a_copy_of_no_bytes_has_no_known_size_and_does_not_lower_the_bandwidth() {
    let mut trace = Trace::new(0, Times::BaseFirst);
    for (start, bytes) in [(10_000, 5000), (20_000, 0)] {
        let name = "Memcpy HtoD (Host -> Device)";
        trace.work("gpu_memcpy", name, start - 2000, start..start + 1000, json!({"bytes": bytes}));
    }
    let copies = &summary(&with("t.json", trace.text()), "t.json")["copies"];
    assert_eq!(copies[0]["bytes_per_second"].as_f64().unwrap().round(), 5e9);
}
