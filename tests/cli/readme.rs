//! Runs the README's commands, and holds it and the manual against the program.

#[expect(dead_code, reason = "its main function")]
#[path = "../../fixtures/examples/solver.rs"]
mod solver_example;

use std::path::Path;

use rocpd_fixtures::mpi_job::MpiJob;

use crate::support::{PROGRAM, Run, Scratch};

const README: &str = include_str!("../../README.md");
const CHECKS: &str = concat!(include_str!("../../.ci/run"), include_str!("../../.ci/packages"));

/// Commands that compile the program cannot run inside its tests. The checks run them with these words.
const RUN_BY_THE_CHECKS: [(&str, &str); 2] = [
    ("cargo test --workspace", "\ncargo test --workspace\n"),
    ("cargo install --locked --path .", "\ncargo install --locked --path . "),
];

enum Line {
    /// Indented by four blanks.
    Command(&'static str),
    /// Between fences. It is part of what the last command printed; `...` stands for any text.
    Output(&'static str),
}

fn lines() -> Vec<Line> {
    let mut lines = Vec::new();
    for (index, part) in README.split("```").enumerate() {
        if index % 2 == 1 {
            // A fence that names a language holds commands for a cluster, which cannot run here.
            lines.extend(part.strip_prefix('\n').unwrap_or_default().lines().map(Line::Output));
        } else {
            lines.extend(part.lines().filter_map(|line| line.strip_prefix("    ")).map(Line::Command));
        }
    }
    lines
}

/// Returns what the command printed.
fn run(command: &str, scratch: &Scratch) -> String {
    if let Some((_, words)) = RUN_BY_THE_CHECKS.iter().find(|(checked, _)| *checked == command) {
        assert!(CHECKS.contains(words), "the checks no longer run `{command}`");
        return String::new();
    }
    if let Some(folders) = command.strip_prefix("cargo run -p rocpd-fixtures --example solver -- ") {
        let (job, base) = folders.split_once(' ').unwrap();
        solver_example::write(&scratch.path(job), &scratch.path(base));
        return String::new();
    }
    // The tests need no MPI. The judge `message_lines` runs these, and synthetic logs stand in for their result here.
    if command.starts_with("mpicc ") || command.starts_with("vite ") {
        return String::new();
    }
    if let Some(rest) = command.strip_prefix("mpirun ") {
        let (_, arguments) = rest.split_once(" rocpd2otf2 record -d ").unwrap();
        MpiJob::stencil(4, 1, 12).write(&scratch.path(arguments.split(' ').next().unwrap()));
        return String::new();
    }
    // Cargo has built the program for the tests already, so that build stands in for the release build.
    let command = &command.replace("cargo run --release -- ", "rocpd2otf2 ");
    assert!(command.starts_with("rocpd2otf2 "), "nothing runs `{command}`");
    let mut shell = scratch.program("/bin/sh");
    shell.env("PATH", Path::new(PROGRAM).parent().unwrap()).args(["-c", command]);
    let run = Run::of(&mut shell).succeeds();
    assert!(!run.stderr.contains("warning:"), "{command}: {run:#?}");
    run.stdout + &run.stderr
}

#[test]
fn every_command_of_the_readme_works_and_prints_what_it_shows() {
    let scratch = Scratch::new();
    scratch.write("fixtures/demo.db", include_bytes!("../../fixtures/demo.db"));
    scratch
        .write("torch/rank0.json", crate::pytorch::steps(0, rocpd_fixtures::pytorch::Times::BaseFirst, 1..5));
    let mut printed = String::new();
    for line in lines() {
        match line {
            Line::Command(command) => printed = run(command, &scratch),
            Line::Output(sample) => {
                let pattern = Vec::from_iter(sample.split("...").map(regex::escape)).join(".*");
                let is_printed = regex::Regex::new(&format!("(?m)^{pattern}$")).unwrap().is_match(&printed);
                assert!(is_printed, "the README shows\n{sample}\nbut the program printed\n{printed}");
            }
        }
    }
    assert!(scratch.path("job.html").is_file());
}

#[test]
fn the_readme_links_every_page_and_no_link_of_the_manual_is_dead() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|ending| ending == "md")));
    for page in &pages {
        let name = page.strip_prefix(root).unwrap().display();
        assert!(README.contains(&format!("]({name})")), "the README does not link {name}");
    }

    let link = regex::Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let mut dead = Vec::new();
    for page in pages.iter().chain([&root.join("README.md")]) {
        for found in link.captures_iter(&std::fs::read_to_string(page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            if !target.exists() || found.get(2).is_some_and(|anchor| !has_anchor(&target, anchor.as_str())) {
                dead.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(dead.is_empty(), "{dead:#?}");
}

#[test]
fn the_page_on_the_report_has_every_anomaly() {
    let entry = regex::Regex::new(r#"(?m)^    \w+, "(\w+)","#).unwrap();
    let names = Vec::from_iter(entry.captures_iter(include_str!("../../src/model/anomaly.rs")));
    assert!(!names.is_empty());
    for name in names {
        let row = format!("\n| `{}` |", &name[1]);
        assert!(include_str!("../../docs/report.md").contains(&row), "docs/report.md lacks {}", &name[1]);
    }
}

fn has_anchor(page: &Path, anchor: &str) -> bool {
    let anchor_of = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    let text = std::fs::read_to_string(page).unwrap();
    text.lines().filter(|line| line.starts_with('#')).any(|heading| anchor_of(heading) == anchor)
}
