//! PyTorch writes some events as invalid JSON. Each costs only itself.

use rocpd_fixtures::pytorch::{Times, Trace};
use serde_json::{Value, json};

use super::{steps, with};

const BAD_VALUES: [&[u8]; 7] = [
    br#""{"width": "8"}(3): build""#,
    br#""a"}b""#,
    br#""ends in a backslash\""#,
    b"\"settings.py(0): \xa0\xfe\x02\"",
    b"\"two\nlines\"",
    b"inf",
    br#"[nan, {"name": "inner"}, {"name": "last"}]"#,
];

fn replaced(text: &str, value: &[u8]) -> Vec<u8> {
    Vec::from_iter(text.split("\"BAD\"").map(str::as_bytes)).join(value)
}

/// Three kernels and their launches, with bad events before them, between them and behind them.
fn with_bad_events() -> String {
    let mut trace = Trace::new(0, Times::BaseLast);
    for start in [10_000, 20_000, 30_000] {
        trace.host("python_function", "BAD", start..start + 500, json!({}));
        trace.work("kernel", "k", start, start + 2000..start + 3000, json!({}));
    }
    trace.host("cpu_op", "aten::mm", 40_000..41_000, json!({"rate": "BAD"}));
    trace.text()
}

#[test]
fn salvage_loses_only_the_invalid_events_wherever_they_are() {
    let text = with_bad_events();
    let parsed: Value = serde_json::from_str(&text).unwrap();
    for text in [text, parsed.to_string(), serde_json::to_string_pretty(&parsed).unwrap()] {
        for value in BAD_VALUES {
            let scratch = with("in/t.json", replaced(&text, value));
            let refused = scratch.run("in -o t.otf2").fails_with("t.json: the trace is not valid at line");
            refused.says("before and after it can be kept").says("--salvage");
            scratch.run("in -o t.otf2 --salvage --report report.json").exits(3).says("left out");
            assert_eq!(scratch.report()["rows"]["written"], 6, "{}", value.escape_ascii());
        }
    }
}

#[test]
fn the_base_behind_an_invalid_last_event_or_log_line_still_counts() {
    let text = with_bad_events().replace("\"schemaVersion\": 1", r#""INFO": ["a "quoted" line"]"#);
    let scratch = with("in/t.json", replaced(&text, b"inf"));
    let start = rocpd_fixtures::pytorch::BASE + 25_000;
    let run = scratch.run(&format!("in -o t.otf2 --salvage --start {start} --report report.json"));
    run.exits(3).says("5 invalid events or header entries are left out");
    assert_eq!(scratch.report()["rows"]["written"], 2);
}

#[test]
fn bytes_that_are_no_text_are_named_as_the_cause() {
    for (field, line) in [("\"name\":", "line 5"), ("\"rate\":", "line 14")] {
        let text = with_bad_events().replace(&format!("{field}\"BAD\""), &format!("{field}\"?\""));
        let bytes = Vec::from_iter(text.bytes().map(|byte| if byte == b'?' { 0xfe } else { byte }));
        with("t.json", bytes).run("t.json").fails_with(line).says("the text is not UTF-8");
    }
}

#[test]
fn a_file_of_mostly_invalid_events_is_salvaged_across_the_parsers_windows() {
    let mut trace = Trace::new(0, Times::BaseFirst);
    for number in 1..=20_000 {
        let name = if number % 10 == 0 { "fine" } else { "BAD" };
        trace.host("python_function", name, number * 1000..number * 1000 + 500, json!({}));
    }
    let scratch = with("t.json", replaced(&trace.text().replace('\n', ""), BAD_VALUES[0]));
    scratch.run("t.json -o t.otf2 --salvage --report report.json").exits(3).says("18,000 invalid events");
    assert_eq!(scratch.report()["rows"]["written"], 2000);
}

#[test]
fn a_file_that_is_named_like_a_trace_is_never_passed_over_in_silence() {
    let instant = r#"{"ph": "i", "name": "[memory]", "pid": 3, "tid": 3, "ts": 5}"#;
    for (events, code) in [(format!("{instant}]}}"), 0), ("]}".into(), 0), (format!("{instant}, {{\"ph"), 3)]
    {
        let scratch = with("in/0.json", steps(0, Times::BaseFirst, 1..2));
        scratch.write("in/n1_3.1.pt.trace.json", format!("{{\"traceEvents\": [{events}"));
        scratch.run("in -q --keep-going").exits(code).says("n1_3.1.pt.trace.json");
    }
}
