//! What a first pass over a process finds, for the options that depend on its content.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Member;
use crate::options::{Alignment, Bound, Options};
use crate::timeline::{AgentInfo, Content, Label, NameId, RowKind, Step, Tally, Timeline};
use crate::wording::listed;

/// Enough to suggest what the user might have meant.
const MARKERS_SUGGESTED: usize = 32;

/// What a census must answer.
pub struct Questions<'a> {
    markers: Vec<&'a str>,
    is_listing: bool,
}

impl<'a> Questions<'a> {
    pub fn new(options: &'a Options, is_listing: bool) -> Self {
        let bounds = [&options.selection.start, &options.selection.end].into_iter().flatten();
        let mut markers: Vec<_> = bounds
            .filter_map(|bound| if let Bound::Marker(name) = bound { Some(&**name) } else { None })
            .collect();
        if let Some(Alignment::Marker(name)) = &options.alignment {
            markers.push(name);
        }
        Self { markers, is_listing }
    }
}

/// How a marker that the user named occurs in one process.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Sighting {
    pub occurrences: usize,
    /// Whether the user picked one by number.
    pub is_numbered: bool,
    /// That one's, or else the first one's.
    pub times: Option<(u64, u64)>,
}

/// Its times are as recorded, not aligned.
#[derive(Serialize, Deserialize)]
pub struct Census {
    pub tally: Tally,
    pub agents: Vec<AgentInfo>,
    /// All of them for a listing; otherwise the most frequent.
    pub markers: Vec<(String, u64)>,
    pub(super) sightings: BTreeMap<String, Sighting>,
    /// The end of the first call of each RCCL collective, in the order of their starts.
    pub(super) collectives: Vec<(String, u64)>,
}

impl Census {
    /// `timeline` must hold the process's markers and RCCL calls.
    pub fn take(timeline: &Timeline, questions: &Questions<'_>) -> Result<Self> {
        let is_asked_for = |text: &str| {
            questions
                .markers
                .iter()
                .any(|asked| *asked == text || numbered(asked).is_some_and(|(name, _)| name == text))
        };
        let mut counts: HashMap<NameId, u64> = HashMap::default();
        let mut occurrences: BTreeMap<&str, Vec<(u64, u64)>> = BTreeMap::new();
        let mut collectives: HashMap<NameId, (u64, u64)> = HashMap::default();
        for_each_span(timeline, |label, times| {
            if matches!(label.kind, RowKind::Range | RowKind::Mark) {
                *counts.entry(label.name).or_default() += 1;
                let text = &*timeline.names[label.name];
                if is_asked_for(text) {
                    occurrences.entry(text).or_default().push(times);
                }
            } else if label.role.is_collective() {
                let first = collectives.entry(label.name).or_insert(times);
                *first = times.min(*first);
            }
        })?;
        occurrences.values_mut().for_each(|times| times.sort_by_key(|&(start, end)| (start, Reverse(end))));

        let sighting = |asked: &str| {
            // A marker whose own text ends like an occurrence means itself.
            let (name, number) = numbered(asked).filter(|_| !occurrences.contains_key(asked)).unzip();
            let all = occurrences.get(name.unwrap_or(asked))?;
            let times = number.unwrap_or(1).checked_sub(1).and_then(|index| all.get(index)).copied();
            Some((
                asked.to_owned(),
                Sighting { occurrences: all.len(), is_numbered: number.is_some(), times },
            ))
        };
        let mut collectives: Vec<_> =
            collectives.into_iter().map(|(name, times)| (times, timeline.names[name].to_string())).collect();
        collectives.sort();
        let mut markers =
            most_frequent(counts.into_iter().map(|(name, count)| (&*timeline.names[name], count)));
        if !questions.is_listing {
            markers.truncate(MARKERS_SUGGESTED);
        }
        Ok(Self {
            tally: timeline.tally.clone(),
            agents: timeline.agents.clone(),
            markers,
            sightings: questions.markers.iter().filter_map(|asked| sighting(asked)).collect(),
            collectives: collectives.into_iter().map(|((_, end), name)| (name, end)).collect(),
        })
    }
}

/// Splits `NAME#3`.
fn numbered(asked: &str) -> Option<(&str, usize)> {
    let (name, number) = asked.rsplit_once('#')?;
    Some((name, number.parse().ok()?))
}

fn for_each_span(timeline: &Timeline, mut visit: impl FnMut(&Label, (u64, u64))) -> Result<()> {
    let tracks = timeline.tracks.iter().filter(|track| track.key.content == Content::Calls);
    let mut starts = Vec::new();
    tracks.flat_map(|track| &track.lanes).try_for_each(|lane| {
        lane.for_each_step(|step| {
            match step {
                Step::Enter { time, .. } => starts.push(time),
                Step::Leave { time, label, .. } => {
                    visit(timeline.label(label), (starts.pop().unwrap_or(time), time))
                }
            }
            Ok(())
        })
    })
}

/// Sums the counts of equal names, and puts the largest first.
pub fn most_frequent<'a>(counts: impl Iterator<Item = (&'a str, u64)>) -> Vec<(String, u64)> {
    let mut sums: BTreeMap<&str, u64> = BTreeMap::new();
    counts.for_each(|(name, count)| *sums.entry(name).or_default() += count);
    let mut sums: Vec<_> = sums.into_iter().map(|(name, count)| (name.to_owned(), count)).collect();
    sums.sort_by_key(|(_, count)| Reverse(*count));
    sums
}

/// For the error about a marker that none of `members` has.
pub(super) fn suggested_markers<'a>(members: impl Iterator<Item = &'a Member>) -> String {
    let counts = members.flat_map(|member| &member.census).flat_map(|census| &census.markers);
    let names = most_frequent(counts.map(|(name, count)| (name.as_str(), *count)));
    format!("The most frequent markers are: {}.", listed(names.into_iter().map(|(name, _)| name)))
}

impl Member {
    /// A census costs a pass over the rows, so a process gets one only if an option needs it.
    pub fn needs_census(&self, options: &Options, alignment: &Alignment, is_listing: bool) -> bool {
        let for_clocks = match alignment {
            Alignment::Start => self.process.start.is_none(),
            Alignment::Marker(_) | Alignment::Rccl => true,
            _ => false,
        };
        let mut bounds = [&options.selection.start, &options.selection.end].into_iter().flatten();
        for_clocks
            || (self.is_selected && (is_listing || bounds.any(|bound| !matches!(bound, Bound::Time(_)))))
    }
}
