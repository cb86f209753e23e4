//! The manual's Slurm script, with stand-ins for `srun` and the profiler.

use std::os::unix::fs::{PermissionsExt, symlink};

use rocpd_fixtures::Process;

use crate::support::{PROGRAM, Run, Scratch};

#[test]
fn a_failed_application_is_converted_and_keeps_its_status() {
    for status in [0, 134] {
        let scratch = Scratch::new();
        scratch.tiny("profiles-5/node/1_results.db", &Process::default());
        scratch.write("bin/srun", format!("#!/bin/sh\ntest \"$ROCPROF_TMPDIR\" = /tmp && exit {status}\n"));
        std::fs::set_permissions(scratch.path("bin/srun"), PermissionsExt::from_mode(0o755)).unwrap();
        symlink(PROGRAM, scratch.path("bin/rocpdconv")).unwrap();
        let mut script = scratch.program("bash");
        script.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/profile.sbatch"));
        script.env("PATH", format!("{}:{}", scratch.path("bin").display(), std::env::var("PATH").unwrap()));
        Run::of(script.env("SLURM_SUBMIT_DIR", ".").env("SLURM_JOB_ID", "5")).exits(status);
        assert!(scratch.path("rocpd-output-data/job-5_results.otf2").exists());
    }
}
