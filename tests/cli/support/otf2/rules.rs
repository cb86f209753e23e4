//! The rules that OTF2's headers state for definitions. Neither the library nor any reader that we can run
//! enforces them, but Vampir is written by those who did.

use std::collections::BTreeSet;

use otf2_sys::*;

use super::{Trace, UNDEFINED};

pub fn check(trace: &Trace) {
    check_location_groups(trace);
    check_metrics(trace);
    check_paradigms(trace);
    check_region_groups(trace);
}

fn check_location_groups(trace: &Trace) {
    let mut members = vec![Vec::new(); trace.groups.len()];
    for location in &trace.locations {
        members[location.group_id].push(location);
    }
    for ((group, &(kind, node, creator)), members) in trace.groups.iter().zip(&trace.group_kinds).zip(members)
    {
        let count = |kind| members.iter().filter(|location| location.kind == kind).count();
        let threads = count(OTF2_LOCATION_TYPE_CPU_THREAD);
        let streams = count(OTF2_LOCATION_TYPE_ACCELERATOR_STREAM);
        let name = &group.name;
        assert_eq!(threads + streams + count(OTF2_LOCATION_TYPE_METRIC), members.len(), "{name}");
        if kind == OTF2_LOCATION_GROUP_TYPE_PROCESS {
            assert!(threads > 0 && streams == 0 && creator == UNDEFINED, "{name}");
            assert_eq!(trace.domains[&node], OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY, "{name}");
        } else {
            assert!(kind == OTF2_LOCATION_GROUP_TYPE_ACCELERATOR && streams > 0 && threads == 0, "{name}");
            assert_eq!(trace.group_kinds[creator as usize].0, OTF2_LOCATION_GROUP_TYPE_PROCESS, "{name}");
            assert_eq!(trace.domains[&node], OTF2_SYSTEM_TREE_DOMAIN_ACCELERATOR_DEVICE, "{name}");
        }
        // Our own rule: a location is empty only where the first of these asks for it.
        for empty in members.iter().filter(|location| location.declared_events == 0) {
            assert!(empty.kind == OTF2_LOCATION_TYPE_CPU_THREAD && threads == 1, "{} is empty", empty.name);
        }
    }
}

/// The other recorder kinds promise that a thread, a stream or a metric instance records the class.
fn check_metrics(trace: &Trace) {
    assert_eq!(trace.declared_recorders, trace.recorders);
    for &(metric, location) in &trace.recorders {
        assert_eq!(trace.locations[location as usize].kind, OTF2_LOCATION_TYPE_METRIC);
        assert_eq!(trace.metric_kinds[metric as usize].1, OTF2_RECORDER_KIND_UNKNOWN);
    }
}

/// A parallel paradigm is defined if it occurs, and only then.
fn check_paradigms(trace: &Trace) {
    let mentioned =
        trace.regions.iter().map(|region| region.paradigm).chain(trace.group_paradigms.iter().copied());
    let occurring: BTreeSet<_> = mentioned.filter(|paradigm| class_of(*paradigm).is_some()).collect();
    assert_eq!(trace.paradigms.keys().copied().collect::<BTreeSet<_>>(), occurring);
}

fn check_region_groups(trace: &Trace) {
    let groups = trace.member_groups.iter().filter(|group| group.1 == OTF2_GROUP_TYPE_REGIONS);
    let mut grouped: Vec<_> = groups.flat_map(|group| group.2.iter().copied()).collect();
    grouped.sort_unstable();
    assert!(
        grouped.into_iter().eq(0..trace.regions.len() as u64),
        "each region must be in exactly one group"
    );
}

/// `None` for a paradigm that is no way of running in parallel.
pub fn class_of(paradigm: u32) -> Option<u32> {
    match paradigm {
        OTF2_PARADIGM_MPI | OTF2_PARADIGM_SHMEM => Some(OTF2_PARADIGM_CLASS_PROCESS),
        OTF2_PARADIGM_OPENMP => Some(OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN),
        OTF2_PARADIGM_PTHREAD => Some(OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT),
        OTF2_PARADIGM_HIP | OTF2_PARADIGM_CUDA | OTF2_PARADIGM_KOKKOS => {
            Some(OTF2_PARADIGM_CLASS_ACCELERATOR)
        }
        OTF2_PARADIGM_UNKNOWN | OTF2_PARADIGM_USER | OTF2_PARADIGM_SAMPLING | OTF2_PARADIGM_NONE => None,
        other => panic!("the paradigm {other}"),
    }
}

/// The paradigm and the locations of a communicator's group. That holds positions in the one list of its
/// paradigm's locations, which must come before it.
pub fn members_of(trace: &Trace, group: usize) -> (u32, Vec<u64>) {
    let (_, kind, positions) = &trace.member_groups[group];
    assert_eq!(*kind, OTF2_GROUP_TYPE_COMM_GROUP);
    let paradigm = trace.group_paradigms[group];
    let is_list = |other: &usize| {
        trace.member_groups[*other].1 == OTF2_GROUP_TYPE_COMM_LOCATIONS
            && trace.group_paradigms[*other] == paradigm
    };
    let lists: Vec<_> = (0..trace.member_groups.len()).filter(is_list).collect();
    assert!(matches!(lists[..], [list] if list < group));
    let members: Vec<_> =
        positions.iter().map(|position| trace.member_groups[lists[0]].2[*position as usize]).collect();
    assert_eq!(members.iter().collect::<BTreeSet<_>>().len(), members.len());
    (paradigm, members)
}
