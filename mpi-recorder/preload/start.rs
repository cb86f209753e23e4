//! Starts the recording once MPI has started.

use alloc::boxed::Box;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr};

use mpi_log::Header;

use crate::log_file::LogFile;
use crate::mpi::Mpi;
use crate::system::{self, CLOCK_REALTIME, error_text, warn};
use crate::variable::FOLDER_VARIABLE;
use crate::{communicators, log};

static HAS_STARTED: AtomicBool = AtomicBool::new(false);
static MPI: AtomicPtr<Mpi> = AtomicPtr::new(core::ptr::null_mut());

/// Returns `None` before MPI has started, and under an MPI that is not known.
#[inline]
pub fn mpi() -> Option<&'static Mpi> {
    // SAFETY: It is null or a leaked box.
    unsafe { MPI.load(Acquire).as_ref() }
}

pub fn start(caller: usize) {
    if HAS_STARTED.swap(true, Relaxed) {
        return;
    }
    let mpi = match Mpi::recognise(caller) {
        Ok(mpi) => Box::leak(Box::new(mpi)),
        Err(version) => {
            let known = "has the interface of neither MPICH nor Open MPI";
            return warn(format_args!("this MPI ({version}) {known}. The program runs unrecorded."));
        }
    };
    MPI.store(mpi, Release);
    let Some(folder) = system::variable(FOLDER_VARIABLE) else {
        return warn(format_args!("{FOLDER_VARIABLE} did not reach this process, so it runs unrecorded."));
    };
    let header = header(mpi);
    match LogFile::create(&folder, &header) {
        Ok(file) => {
            log::open(file, &header);
            communicators::define_world(mpi);
        }
        Err(error) => {
            let (folder, cause) = (folder.to_string_lossy(), error_text(error));
            warn(format_args!("cannot make a log in {folder}: {cause}. The program runs unrecorded."));
        }
    }
}

fn header(mpi: &Mpi) -> Header {
    // Only numbers are taken from the environment, which can hold secrets.
    let number = |name| system::variable(name)?.to_str().ok()?.parse().ok();
    let (world, ..) = mpi.shape(mpi.world);
    Header {
        host: system::host_name(),
        machine_id: system::machine_id(),
        pid: system::getpid() as u32,
        program: system::program_name(),
        world_rank: world.rank,
        world_size: world.size,
        library: mpi.version.clone(),
        slurm_job: number("SLURM_JOB_ID"),
        slurm_step: number("SLURM_STEP_ID"),
        opened: system::now(),
        opened_unix: system::nanoseconds(CLOCK_REALTIME),
    }
}
