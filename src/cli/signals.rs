//! Turns a signal into a request to stop, so that the conversion can clean up first.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::Result;
use rocpd2otf2::internal::process_status;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

#[derive(Default)]
pub struct Signals {
    /// The number of the last signal that arrived, or 0.
    caught: Arc<AtomicUsize>,
}

impl Signals {
    /// Returns the flag that a signal sets. The handler sets it directly, so no thread is needed.
    pub fn catch(&self) -> Result<Arc<AtomicBool>> {
        let stop = Arc::new(AtomicBool::new(false));
        let hangup = if ignores_hangup() { None } else { Some(SIGHUP) };
        for number in [SIGINT, SIGTERM].into_iter().chain(hangup) {
            signal_hook::flag::register_usize(number, self.caught.clone(), number as usize)?;
            signal_hook::flag::register(number, stop.clone())?;
        }
        // With this signal caught, a write past `ulimit -f` fails as on a full disk, and does not kill the program.
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
        Ok(stop)
    }

    /// Dying of the signal tells a shell to stop its script too. This returns if no signal has arrived.
    pub fn die_of_the_one_caught(&self) {
        let number = self.caught.load(Ordering::Relaxed);
        if number != 0 {
            _ = signal_hook::low_level::emulate_default_handler(number as i32);
        }
    }
}

/// Whether SIGHUP is ignored, as under `nohup`. Catching the signal would undo that.
fn ignores_hangup() -> bool {
    let ignored = process_status("SigIgn:").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    ignored.is_none_or(|mask| mask & 1 << (SIGHUP - 1) != 0)
}
