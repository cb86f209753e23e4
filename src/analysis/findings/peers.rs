//! Groups the processes that do the same work: the same kernels, launched in the same proportions.
//!
//! Only such peers can be compared. The last stage of a pipeline is slower than the others, but is no straggler.

use std::collections::BTreeMap;

use crate::analysis::median::median;
use crate::analysis::participant::AnalysedProcess;
use crate::analysis::profile::{Class, JobTotals, Total, TotalId};

/// Of the compute time, how much may be spread differently over the names.
const MOST_DIFFERENCE: f64 = 0.05;
/// And how much may be in names that the other never runs.
const MOST_FOREIGN: f64 = 0.01;
/// Each process is held against each group, and a job of more kinds of process has no peers to speak of.
const MOST_GROUPS: usize = 64;

pub struct Peer {
    pub participant: usize,
    /// What its compute kernels took.
    pub compute: f64,
    /// What they would have taken at the group's usual durations.
    pub expected: f64,
}

/// The share of each kernel name in a process's work. Launches are weighted by the job's mean duration of the
/// name, so that how fast the process runs them makes no difference.
struct Mix(BTreeMap<TotalId, f64>);

impl Mix {
    fn is_like(&self, other: &Self) -> bool {
        let foreign = |own: &Self, other: &Self| -> f64 {
            own.0.iter().filter(|(name, _)| !other.0.contains_key(name)).map(|(_, share)| share).sum()
        };
        let common: f64 =
            self.0.iter().filter_map(|(name, share)| Some(share.min(*other.0.get(name)?))).sum();
        common >= 1.0 - MOST_DIFFERENCE && foreign(self, other).max(foreign(other, self)) <= MOST_FOREIGN
    }
}

fn kernels(participant: &AnalysedProcess) -> impl Iterator<Item = &Total> {
    participant.profile.totals_of(Class::ComputeKernel)
}

/// The groups of two or more.
pub fn peer_groups(participants: &[AnalysedProcess], in_job: &JobTotals) -> Vec<Vec<Peer>> {
    let mut groups: Vec<(Mix, Vec<usize>)> = Vec::new();
    for (index, participant) in participants.iter().enumerate() {
        let weight = |own: &Total| own.count as f64 * in_job.sum(own.id).durations.mean();
        let weights = || kernels(participant).map(|own| (own.id, weight(own)));
        let whole: f64 = weights().map(|(_, weight)| weight).sum();
        if whole == 0.0 {
            continue;
        }
        let mix = Mix(weights().map(|(name, weight)| (name, weight / whole)).collect());
        if let Some((_, members)) = groups.iter_mut().find(|(model, _)| model.is_like(&mix)) {
            members.push(index);
        } else if groups.len() < MOST_GROUPS {
            groups.push((mix, vec![index]));
        }
    }
    let groups = groups.into_iter().filter(|(_, members)| members.len() >= 2);
    groups.map(|(_, members)| peers(&members, participants)).collect()
}

fn peers(members: &[usize], participants: &[AnalysedProcess]) -> Vec<Peer> {
    let mut means: BTreeMap<TotalId, Vec<f64>> = BTreeMap::new();
    for own in members.iter().flat_map(|member| kernels(&participants[*member])) {
        means.entry(own.id).or_default().push(own.time as f64 / own.count as f64);
    }
    let usual: BTreeMap<TotalId, f64> =
        means.into_iter().filter_map(|(name, means)| Some((name, median(means)?))).collect();
    let peer = |member: &usize| Peer {
        participant: *member,
        compute: kernels(&participants[*member]).map(|own| own.time as f64).sum(),
        expected: kernels(&participants[*member]).map(|own| own.count as f64 * usual[&own.id]).sum(),
    };
    members.iter().map(peer).collect()
}

/// Splits peers into those whose runs overlap. Slices of time can compare no others, like two hosts whose clocks
/// were not aligned.
pub fn contemporaries(mut peers: Vec<Peer>, participants: &[AnalysedProcess]) -> Vec<Vec<Peer>> {
    let run = |peer: &Peer| participants[peer.participant].profile.times.unwrap_or_default();
    peers.sort_by_key(run);
    let mut groups: Vec<Vec<Peer>> = Vec::new();
    let mut end = 0;
    for peer in peers {
        let times = run(&peer);
        match groups.last_mut() {
            Some(group) if times.start <= end => group.push(peer),
            _ => groups.push(vec![peer]),
        }
        end = end.max(times.end);
    }
    groups.retain(|group| group.len() >= 2);
    groups
}
