//! Carries the shared library that records MPI calls. Its sources are in `preload/`.

mod variable;

pub use variable::FOLDER_VARIABLE;

/// The bytes of the shared library. There are none on other machines than x86-64 with glibc.
pub static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/librecorder.so"));

/// Tells this build of the library from others.
pub fn fingerprint() -> u64 {
    mpi_log::hash(LIBRARY.as_chunks().0.iter().copied().map(u64::from_le_bytes))
}
