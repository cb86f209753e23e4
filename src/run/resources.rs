//! Decides how many threads each of the converter's MPI tasks runs, and how much memory its records may fill.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use rustix::process::{Resource, getrlimit};

use super::team::Team;
use crate::api::Options;
use crate::api::SMALLEST_MEMORY_LIMIT;
use crate::support::error::ErrorKind;
use crate::support::spill::Budget;
use crate::support::system::hostname;
use crate::support::system::process_status;
use crate::support::text::shown;

const MIB: u64 = 1 << 20;
/// The program, the names and the summaries take about this much, whatever the input.
const FIXED_MEMORY: u64 = 24 * MIB;
/// With less memory than this, even a small table would spill.
const LEAST_FOR_RECORDS: u64 = 2 * MIB;
/// A thread holds read windows, row batches, a merge's blocks, and libotf2's chunk and 4 MiB file buffer.
const MEMORY_PER_THREAD: u64 = 14 * MIB;
/// A thread may have a database, its log, a spill file, an event file and a spool file open at once.
const FILES_PER_THREAD: u64 = 5;
/// This leaves room for the standard streams, the locks of the stages and the sockets of MPI.
const FIXED_FILES: u64 = 32;
/// An open database holds its parsed schema and the read windows of its connections.
const MEMORY_PER_OPEN_FILE: u64 = 4 * MIB;
/// What a thread maps without using it: its stack, and the C library's arena for it.
const ADDRESSES_PER_THREAD: u64 = 66 * MIB;

pub struct Resources {
    /// This is also the most processes that are converted at once.
    pub threads: usize,
    pub memory_limit: u64,
    pub record_bytes: u64,
    pub budget: Arc<Budget>,
    /// How many merged files may stay open from one reading to the next.
    pub files_kept_open: usize,
    pub temp_dir: PathBuf,
}

pub fn temp_dir(options: &Options) -> PathBuf {
    options.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
}

impl Resources {
    /// All tasks must call this. By default, the tasks on one host divide it among themselves.
    pub fn for_task(options: &Options, team: &Team) -> Result<Self> {
        let cpus = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let host_and_cpus =
            check_temp_dir(options).map(|()| (hostname(), process_status("Cpus_allowed_list:")));
        let (on_host, on_cpus): (u64, usize) = team.decide(host_and_cpus, |all| {
            let (mut hosts, mut cpu_sets) = (BTreeMap::<_, u64>::new(), BTreeMap::<_, usize>::new());
            for task in &all {
                *hosts.entry(&task.0).or_default() += 1;
                *cpu_sets.entry(task).or_default() += 1;
            }
            Ok(all.iter().map(|task| (hosts[&task.0], cpu_sets[task])).collect())
        })?;

        let addresses = getrlimit(Resource::As).current.unwrap_or(u64::MAX);
        let data = getrlimit(Resource::Data).current.unwrap_or(u64::MAX);
        // These two limits count what the allocator has mapped, which is well above what is in use.
        let default_limit = (allowed_memory() / 2 / on_host).min(addresses.min(data) / 4);
        let limit = options.memory_limit.unwrap_or(default_limit.max(SMALLEST_MEMORY_LIMIT));
        let wanted = options.jobs.map_or(cpus.div_ceil(on_cpus), NonZeroUsize::get);
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let affordable =
            (limit / 2 / MEMORY_PER_THREAD).min(files.saturating_sub(FIXED_FILES) / FILES_PER_THREAD);
        let threads = (wanted as u64).min(affordable).min(addresses / 3 / ADDRESSES_PER_THREAD).max(1);
        let spare_files = files.saturating_sub(FIXED_FILES + threads * FILES_PER_THREAD);
        let files_kept_open = (limit / 16 / MEMORY_PER_OPEN_FILE).min(spare_files / 2);
        let set_aside = FIXED_MEMORY + threads * MEMORY_PER_THREAD + files_kept_open * MEMORY_PER_OPEN_FILE;
        // A quarter is left for what the allocator cannot reuse at once.
        let record_bytes = limit.saturating_sub(set_aside).max(LEAST_FOR_RECORDS) / 4 * 3;
        Ok(Self {
            threads: threads as usize,
            memory_limit: limit,
            record_bytes,
            budget: Budget::new(record_bytes, temp_dir(options)),
            files_kept_open: files_kept_open as usize,
            temp_dir: temp_dir(options),
        })
    }
}

fn check_temp_dir(options: &Options) -> Result<()> {
    if let Some(folder) = &options.temp_dir {
        ensure!(
            folder.is_dir(),
            ErrorKind::Resources.error(format!("cannot spill to {}: no such folder", shown(folder)))
        );
    }
    Ok(())
}

/// The most memory that this process has held so far.
pub fn peak_memory() -> Option<u64> {
    Some(process_status("VmHWM:")?.strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}

fn allowed_memory() -> u64 {
    let machine = rustix::system::sysinfo();
    let cgroups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    (machine.totalram as u64 * u64::from(machine.mem_unit))
        .min(cgroup_limit(&cgroups, Path::new("/sys/fs/cgroup")).unwrap_or(u64::MAX))
}

/// Returns the tightest limit of a cgroup and its ancestors, since Slurm limits the job's cgroup and not the task's.
fn cgroup_limit(cgroups: &str, mount: &Path) -> Option<u64> {
    let limit_files = cgroups.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", path] => Some((mount.to_owned(), path, "memory.max")),
        [_, controllers, path] if controllers.split(',').any(|name| name == "memory") => {
            Some((mount.join("memory"), path, "memory.limit_in_bytes"))
        }
        _ => None,
    });
    let limits = limit_files.flat_map(|(root, path, file)| {
        let cgroups = Path::new(path.trim_start_matches('/')).ancestors();
        cgroups.filter_map(move |cgroup| {
            fs::read_to_string(root.join(cgroup).join(file)).ok()?.trim().parse().ok()
        })
    });
    limits.min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_of_a_job_binds_its_tasks_in_both_cgroup_versions() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("job/memory.max", "4096\n"),
            ("job/task/memory.max", "max\n"),
            ("memory/job/memory.limit_in_bytes", "8192\n"),
            ("memory/job/task/memory.limit_in_bytes", "9223372036854771712\n"),
        ] {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, limit).unwrap();
        }
        assert_eq!(cgroup_limit("0::/job/task\n", mount.path()), Some(4096));
        assert_eq!(cgroup_limit("3:cpu:/x\n4:memory:/job/task\n", mount.path()), Some(8192));
        assert_eq!(cgroup_limit("0::/other\n", mount.path()), None);
    }
}
