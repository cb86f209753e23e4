//! A scratch folder in which to build captures and run the program.

pub mod otf2;
pub mod perfetto;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use rocpd_fixtures::workload::{Order, write_job};
use rocpd_fixtures::{Capture, Process};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_rocpd2otf2");

pub struct Scratch(tempfile::TempDir);

/// A scratch folder with one capture in it, `run.db`.
pub fn one_capture() -> (Scratch, Capture) {
    let scratch = Scratch::new();
    let capture = scratch.capture("run.db", &Process::default());
    (scratch, capture)
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn capture(&self, name: &str, process: &Process) -> Capture {
        Capture::create(&self.path(name), process)
    }

    /// A capture of one kernel.
    pub fn tiny(&self, name: &str, process: &Process) {
        self.capture(name, process).kernel("k", process.start + 100..process.start + 200);
    }

    pub fn workload(&self, folder: &str, rows: u64, ranks: i64) {
        write_job(&self.path(folder), rows, ranks, Order::Recorded);
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Every file's content, and every folder, hidden ones too.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let entries = walkdir::WalkDir::new(self.0.path()).into_iter().map(Result::unwrap);
        entries.map(|entry| (entry.path().into(), fs::read(entry.path()).ok())).collect()
    }

    /// Runs in the scratch folder, with no variables but `PATH`.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    /// The arguments are separated by blanks.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(PROGRAM);
        command.args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs after some shell commands, such as `ulimit`.
    pub fn run_after(&self, commands: &str, arguments: &str) -> Run {
        Run::of(self.program("sh").args(["-c", &format!("{commands}; exec \"$0\" {arguments}"), PROGRAM]))
    }

    /// Converts the whole scratch folder, unless the arguments have an `-i`.
    fn convert(&self, output: &str, arguments: &str) -> PathBuf {
        let input = if arguments.contains("-i ") { "" } else { "-i ." };
        self.run(&format!("{input} -o {output} --report report.json {arguments}")).succeeds();
        self.path(output)
    }

    pub fn otf2(&self, arguments: &str) -> otf2::Trace {
        otf2::read(&self.convert("t.otf2", arguments))
    }

    pub fn perfetto(&self, arguments: &str) -> perfetto::Trace {
        perfetto::read(&fs::read(self.convert("t.pftrace", arguments)).unwrap())
    }

    /// That of the last conversion, after checking that it accounts for every row.
    pub fn report(&self) -> serde_json::Value {
        let report: serde_json::Value = serde_json::from_slice(&self.read("report.json")).unwrap();
        for account in report["processes"].as_array().unwrap().iter().chain([&report]) {
            let rows = |fate: &str| account["rows"][fate].as_u64().unwrap();
            assert_eq!(rows("read"), rows("written") + rows("filtered") + rows("left_out"));
        }
        report
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(
            self.code == Some(code) && !self.stderr.contains("panicked"),
            "expected exit code {code}: {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn fails_with(self, text: &str) -> Self {
        self.exits(1).says(text)
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text) || self.stdout.contains(text), "expected {text:?}: {self:#?}");
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Span {
    pub name: String,
    pub start: u64,
    pub end: u64,
    pub depth: usize,
    /// Values as Rust prints them, which shows their type: `5`, `5.0`, `"5"`.
    pub attributes: BTreeMap<String, String>,
}

impl Span {
    /// Like `name 100..200`, after a `>` for each span around it.
    pub fn outline(&self) -> String {
        format!("{}{} {}..{}", ">".repeat(self.depth), self.name, self.start, self.end)
    }

    /// Like `a=1 b="x"`.
    pub fn described(&self) -> String {
        self.attributes.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    }
}

/// Pairs beginnings with ends on one location or track, checking that time never runs backwards.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lane {
    pub spans: Vec<Span>,
    open: Vec<usize>,
    now: u64,
}

impl Lane {
    fn begin(&mut self, name: String, time: u64, attributes: BTreeMap<String, String>) {
        assert!(time >= std::mem::replace(&mut self.now, time));
        self.spans.push(Span { name, start: time, end: time, depth: self.open.len(), attributes });
        self.open.push(self.spans.len() - 1);
    }

    fn end(&mut self, time: u64) -> &Span {
        assert!(time >= std::mem::replace(&mut self.now, time));
        let span = &mut self.spans[self.open.pop().expect("an end without a beginning")];
        span.end = time;
        span
    }

    /// Like `title: a 1..4, >b 2..3`.
    fn outline(&self, title: &str) -> Option<String> {
        let spans: Vec<_> = self.spans.iter().map(Span::outline).collect();
        (!spans.is_empty()).then(|| format!("{title}: {}", spans.join(", ")))
    }
}
