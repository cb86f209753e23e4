//! Finds the occurrences of the ranges and marks that the user named.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::request::{Landmark, Motive};
use crate::model::Extent;
use crate::model::naming::{Pick, RangeName};
use crate::timeline::attribution::{Occurrence, Occurrences, PickedRange};

/// How a name, understood in one way, occurs in one process.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sighting {
    /// Of the text, whichever of them the name picks.
    pub occurrences: u64,
    /// Of those that it picks.
    pub extent: Extent,
    /// Those that it picks, if they are needed one by one. For `#slowest` that is all, since the job decides.
    pub found: Vec<Hit>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Hit {
    pub range: PickedRange,
    pub elapsed_ns: u64,
    /// Only for `#slowest` among several texts.
    pub text: Option<Box<str>>,
}

/// Each landmark with the ways to understand its name.
pub struct Search<'a>(Vec<(&'a Landmark, Vec<RangeName>)>);

impl<'a> Search<'a> {
    pub fn new(landmarks: &'a [Landmark]) -> Self {
        Self(
            landmarks
                .iter()
                .map(|landmark| (landmark, RangeName::interpretations(&landmark.typed)))
                .collect(),
        )
    }

    #[inline]
    pub fn wants(&self, text: &str, is_call: bool) -> bool {
        let mut asked =
            self.0.iter().filter(|(landmark, _)| !is_call || landmark.purpose == Motive::Alignment);
        asked.any(|(_, names)| names.iter().any(|name| name.matches(text)))
    }

    /// Calls are passed as ranges that are not written.
    pub fn sightings(&self, occurrences: &Occurrences) -> Result<Vec<Vec<Sighting>>> {
        let mut sightings: Vec<Vec<_>> =
            self.0.iter().map(|(_, names)| vec![Sighting::default(); names.len()]).collect();
        occurrences.for_each(|occurrence| {
            for ((landmark, names), sightings) in self.0.iter().zip(&mut sightings) {
                let counts = occurrence.is_written || landmark.purpose == Motive::Alignment;
                for (name, sighting) in
                    names.iter().zip(sightings).filter(|(name, _)| counts && name.matches(occurrence.text))
                {
                    sighting.see(occurrence, name, landmark.purpose);
                }
            }
            Ok(())
        })?;
        Ok(sightings)
    }
}

impl Sighting {
    fn see(&mut self, occurrence: &Occurrence<'_>, name: &RangeName, purpose: Motive) {
        self.occurrences += 1;
        if matches!(name.pick, Pick::Numbers(first, last) if !(first..=last).contains(&self.occurrences)) {
            return;
        }
        let Occurrence { thread, times, .. } = *occurrence;
        self.extent.cover(times);
        if purpose == Motive::Range || name.pick == Pick::Slowest {
            let with_work =
                [times].into_iter().chain(occurrence.work.times()).collect::<Extent>().get().unwrap_or(times);
            self.found.push(Hit {
                range: PickedRange { thread, times, with_work },
                elapsed_ns: occurrence.elapsed().duration(),
                text: (name.pick == Pick::Slowest && name.is_span()).then(|| occurrence.text.into()),
            });
        }
    }
}
