//! Expands AMD's placeholders in a path. They describe this process, not the profiled one.

use std::ffi::OsString;
use std::fmt::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::{Result, bail};
use chrono::{DateTime, Local};
use regex::bytes::{Captures, Regex};
use rustix::process::{Pid, getpgrp, getppid, getsid};

use super::system::hostname;
use super::text::shown;

/// A value may hold placeholders itself, so this limit stops one that refers to itself.
const MOST_ROUNDS: usize = 8;
/// These are in AMD's order, which is not the order that tells recorded processes apart best.
const RANK_VARIABLES: [&str; 7] = [
    "SLURM_PROCID",
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "MPI_RANK",
    "PMI_RANK",
    "PALS_RANKID",
    "FLUX_TASK_RANK",
];
const SIZE_VARIABLES: [&str; 6] =
    ["SLURM_NTASKS", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "MPI_SIZE", "PMI_SIZE", "FLUX_JOB_SIZE"];

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let key =
        "hostname|pid|ppid|pgid|psid|psize|cwd|job|rank|size|nid|launch_date|launch_time|tag|argv|argt|args";
    let name = "[A-Za-z0-9_]+";
    let forms = [
        format!(r"%(?:env|ENV)\{{(?<variable>{name})\}}%"),
        format!(r"(?:\$env|\$ENV|%q)\{{(?<bare_variable>{name})\}}"),
        r"(?:%arg(?<argument>[0-9]+)%|\{arg(?<braced_argument>[0-9]+)\})(?<separators>[-/_]*)".into(),
        format!(r"%(?<key>{key})%|\{{(?<braced_key>{key})\}}|%(?<letter>[hpjrs])"),
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

/// The time is taken once, so that all paths of a conversion agree.
static LAUNCH: LazyLock<DateTime<Local>> = LazyLock::new(Local::now);

/// Replaces `%hostname%`, `{rank}`, `%j`, `%env{X}%` and the others that `docs/command.md` lists.
/// `command_line` begins with the program, and gives `%argv%` and its like their values.
pub fn expand_placeholders(path: &Path, command_line: &[OsString]) -> Result<PathBuf> {
    let mut text = path.as_os_str().as_bytes().to_vec();
    for _ in 0..MOST_ROUNDS {
        let may_have_any = text.iter().any(|byte| b"%{".contains(byte));
        if !may_have_any || !PLACEHOLDER.is_match(&text) {
            return Ok(OsString::from_vec(text).into());
        }
        text = PLACEHOLDER
            .replace_all(&text, |found: &Captures<'_>| replacement(found, command_line))
            .into_owned();
    }
    bail!("the placeholders in {} refer to themselves", shown(path))
}

fn replacement(found: &Captures<'_>, command_line: &[OsString]) -> String {
    let group = |names: &[&str]| {
        names.iter().find_map(|name| found.name(name)).map(|text| String::from_utf8_lossy(text.as_bytes()))
    };
    if let Some(name) = group(&["variable", "bare_variable"]) {
        return one_component(&env::var_os(&*name).unwrap_or_default().to_string_lossy());
    }
    if let Some(position) = group(&["argument", "braced_argument"]) {
        let argument = position
            .parse()
            .ok()
            .and_then(|position: usize| arguments(command_line).into_iter().nth(position));
        return argument
            .map(|argument| argument + &group(&["separators"]).unwrap_or_default())
            .unwrap_or_default();
    }
    value(&group(&["key", "braced_key", "letter"]).unwrap_or_default(), command_line)
}

fn value(key: &str, command_line: &[OsString]) -> String {
    let first_of = |names: &[&str], default: &str| {
        names.iter().find_map(|name| env::var(name).ok()).unwrap_or(default.into())
    };
    let tag = || {
        command_line
            .first()
            .and_then(|program| Some(Path::new(&program).file_name()?.to_string_lossy().into_owned()))
    };
    let later_arguments = || arguments(command_line).into_iter().skip(1).collect::<Vec<_>>().join("_");
    let launch = |variable: &str, default: &str| {
        let mut text = String::new();
        let is_valid = write!(text, "{}", LAUNCH.format(&first_of(&[variable], default))).is_ok();
        if is_valid { text } else { LAUNCH.format(default).to_string() }
    };
    match key {
        "hostname" | "h" => hostname(),
        "pid" | "p" => std::process::id().to_string(),
        "ppid" => Pid::as_raw(getppid()).to_string(),
        "pgid" => getpgrp().as_raw_pid().to_string(),
        "psid" => Pid::as_raw(getsid(None).ok()).to_string(),
        "psize" => {
            let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", Pid::as_raw(getppid())));
            children.unwrap_or_default().split_whitespace().count().max(1).to_string()
        }
        "cwd" => env::current_dir().unwrap_or_default().display().to_string(),
        "job" | "j" => first_of(&["SLURM_JOB_ID"], "0"),
        "rank" | "r" | "nid" => first_of(&RANK_VARIABLES, "0"),
        "size" | "s" => first_of(&SIZE_VARIABLES, "1"),
        "launch_date" => launch("ROCPROF_DATE_FORMAT", "%F"),
        "launch_time" => launch("ROCPROF_TIME_FORMAT", "%F_%H.%M"),
        "tag" => tag().unwrap_or_default(),
        "argv" => arguments(command_line).join("_"),
        "argt" => format!("{}_{}", tag().unwrap_or_default(), later_arguments()),
        _ => later_arguments(),
    }
}

/// The command line holds the placeholder that is being expanded, so `%` and braces are removed from it.
fn arguments(command_line: &[OsString]) -> Vec<String> {
    command_line
        .iter()
        .map(|argument| one_component(&argument.to_string_lossy()).replace(['%', '{', '}'], ""))
        .collect()
}

fn one_component(value: &str) -> String {
    value.trim_start_matches(['/', ' ']).replace(['/', ' '], "_")
}
