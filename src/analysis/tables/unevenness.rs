//! How the time of one row is spread over the processes.

use super::sheet::{Cell, Heading};
use crate::analysis::analysed_process::AnalysedProcess;

/// Of the processes that have the row, those with the least and the most time in it.
#[derive(Clone, Copy, Default)]
pub struct Unevenness {
    least: Option<(u32, u64)>,
    most: Option<(u32, u64)>,
}

impl Unevenness {
    pub fn headings(has_several: bool) -> [Heading; 5] {
        [
            Heading::both("imbalance", "max/mean").shown_if(has_several),
            Heading::for_programs("least_rank"),
            Heading::for_programs("least_total_ns"),
            Heading::both("most_rank", "max rank").shown_if(has_several),
            Heading::for_programs("most_total_ns"),
        ]
    }

    /// Takes the index of a process.
    pub fn add(&mut self, process: usize, time: u64) {
        if self.least.is_none_or(|(_, least)| time < least) {
            self.least = Some((process as u32, time));
        }
        if self.most.is_none_or(|(_, most)| time > most) {
            self.most = Some((process as u32, time));
        }
    }

    /// `mean` counts the processes that lack the row too, since work that only one rank does is uneven.
    pub fn cells(&self, mean: f64, processes: &[AnalysedProcess]) -> [Cell; 5] {
        let who = |own: Option<(u32, u64)>| {
            own.map_or(Cell::Missing, |(process, _)| Cell::process(&processes[process as usize]))
        };
        let time =
            |own: Option<(u32, u64)>| own.map_or(Cell::Missing, |(_, time)| Cell::Nanoseconds(time.into()));
        let ratio = self
            .most
            .filter(|_| mean > 0.0)
            .map_or(Cell::Missing, |(_, most)| Cell::Ratio(most as f64 / mean));
        [ratio, who(self.least), time(self.least), who(self.most), time(self.most)]
    }
}
