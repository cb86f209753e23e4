//! Chooses the host and the clock of a supplement, like a log of MPI calls, whose process no other input recorded.
//!
//! Often only one rank is profiled. The other ranks of its host must then share its clock, also if that is PyTorch's
//! wall clock, or if its profiler records no machine id.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{Host, Process};
use crate::read::source::Supplement;

#[derive(Serialize, Deserialize)]
pub struct LonePlace {
    pub(super) host: Host,
    pub(super) is_on_wall_clock: bool,
    /// Whether a process that may be its owner got no supplement.
    pub has_missed_owner: bool,
}

/// Returns a function that places a supplement among `others`, which are all processes of the job but lone supplements.
pub fn lone_placer<'a>(
    others: impl Iterator<Item = &'a Process> + Clone,
) -> impl Fn(&Supplement) -> LonePlace {
    let mut clocks = others.clone().map(|process| process.has_common_clock).peekable();
    let are_all_on_wall_clock = clocks.peek().is_some() && clocks.all(|is_wall_clock| is_wall_clock);
    let mut is_on_wall_clock: BTreeMap<&Host, bool> = BTreeMap::new();
    let mut without_log: BTreeMap<_, Vec<&Process>> = BTreeMap::new();
    for process in others {
        *is_on_wall_clock.entry(&process.host).or_insert(true) &= process.has_common_clock;
        if !process.has_mpi_log {
            without_log.entry((process.host.name.clone(), process.pid)).or_default().push(process);
        }
    }
    move |supplement| {
        let Process { host, pid, .. } = &supplement.process;
        let (host, is_on_wall_clock) = match [host.clone(), host.by_name_alone()]
            .into_iter()
            .find_map(|host| is_on_wall_clock.get(&host).map(|is_wall_clock| (host, *is_wall_clock)))
        {
            Some(shared) => shared,
            None if are_all_on_wall_clock => (host.by_name_alone(), true),
            None => (host.clone(), false),
        };
        let namesakes = [host.name.clone(), Host::unknown().name].map(|name| without_log.get(&(name, *pid)));
        let has_missed_owner =
            namesakes.into_iter().flatten().flatten().any(|process| supplement.fits(process));
        LonePlace { host, is_on_wall_clock, has_missed_owner }
    }
}
