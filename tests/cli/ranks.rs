//! Processes come out in rank order, by the variable that tells them apart.

use rocpd_fixtures::Process;
use serde_json::{Value, json};

use crate::support::Scratch;

/// A process for each environment, with pids from 1.
fn job(environments: impl IntoIterator<Item = Value>) -> Scratch {
    let scratch = Scratch::new();
    for (pid, environment) in (1..).zip(environments) {
        scratch.tiny(&format!("{pid}.db"), &Process { pid, environment, ..Process::default() });
    }
    scratch
}

#[test]
fn each_launchers_variable_is_understood() {
    for variable in [
        "SLURM_PROCID",
        "OMPI_COMM_WORLD_RANK",
        "PMI_RANK",
        "PMIX_RANK",
        "PALS_RANKID",
        "FLUX_TASK_RANK",
        "RANK",
        "MPI_COMM_WORLD_RANK",
    ] {
        let scratch = job([json!({variable: "1"}), json!({variable: 0})]);
        assert_eq!(scratch.otf2("").processes(), ["Rank 0: app (pid 2)", "Rank 1: app (pid 1)"]);
        assert_eq!(scratch.report()["rank_variable"], variable);
    }
}

#[test]
fn the_variable_that_tells_processes_apart_wins_unless_one_is_named() {
    let scratch = job(
        (0..2).map(|n| json!({"RANK": "0", "SLURM_PROCID": n.to_string(), "MINE": (11 - n).to_string()}))
    );
    assert_eq!(scratch.otf2("").processes(), ["Rank 0: app (pid 1)", "Rank 1: app (pid 2)"]);
    assert_eq!(scratch.otf2("--rank-env MINE").processes(), ["Rank 10: app (pid 2)", "Rank 11: app (pid 1)"]);
    scratch
        .run("-i . --rank-env TYPO")
        .fails_with("no process recorded a number in TYPO")
        .says("RANK, SLURM_PROCID");
}

#[test]
fn gaps_are_warned_of_and_processes_that_share_a_rank_or_have_none_are_kept() {
    let scratch = job([json!({"RANK": "4"}), json!({}), json!({"RANK": "0"}), json!({"RANK": "0"})]);
    assert_eq!(
        scratch.otf2("").processes(),
        ["Rank 0: app (pid 3)", "Rank 0: app (pid 4)", "Rank 4: app (pid 1)", "app (pid 2)"]
    );
    scratch
        .run("-i .")
        .succeeds()
        .says("warning: gaps in the ranks: 1-3 missing")
        .says("several processes have rank 0");
}

#[test]
fn processes_with_equal_pids_on_two_hosts_stay_apart_and_their_environments_stay_out() {
    let scratch = Scratch::new();
    for (rank, host) in [(0, "b"), (1, "a")] {
        let environment = json!({"RANK": rank.to_string(), "API_TOKEN": "hunter2"});
        scratch.tiny(
            &format!("in/{host}.db"),
            &Process { host: host.into(), environment, ..Process::default() },
        );
    }
    assert_eq!(scratch.otf2("-f otf2 pftrace").processes(), ["Rank 0: app (pid 7)", "Rank 1: app (pid 7)"]);
    let leaking = scratch.snapshot().into_iter().filter(|(_, bytes)| {
        String::from_utf8_lossy(bytes.as_deref().unwrap_or_default()).contains("hunter2")
    });
    assert_eq!(
        leaking.map(|(path, _)| path).collect::<Vec<_>>(),
        [scratch.path("in/a.db"), scratch.path("in/b.db")]
    );
}

#[test]
fn the_recorded_size_shows_that_the_last_ranks_are_missing() {
    let scratch = job(["0", "1"].map(|rank| json!({"RANK": rank, "WORLD_SIZE": "4"})));
    scratch.run("-i .").succeeds().says("warning: gaps in the ranks: 2-3 missing");
    assert_eq!(scratch.run("-i 2.db").succeeds().stderr, "");
}
