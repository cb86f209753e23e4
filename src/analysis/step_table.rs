//! The steps of all processes, side by side.

use std::collections::{BTreeMap, BTreeSet};

use super::participant::AnalysedProcess;
use super::profile::{FamilyNumbering, StepGroup, Steps};

/// A column is one step, or in a long run several in a row.
pub struct StepColumn {
    pub first: u64,
    pub last: u64,
    /// Of its first step.
    pub name: String,
}

pub struct StepTable {
    /// If `--range` understands its names.
    pub numbering: Option<FamilyNumbering>,
    pub columns: Vec<StepColumn>,
    /// For each process, a cell for each column, or none at all.
    rows: Vec<Vec<Option<StepGroup>>>,
}

impl StepTable {
    /// Of the family that most processes have as their steps.
    pub fn of(participants: &[AnalysedProcess], most_columns: usize) -> Option<Self> {
        let all = || participants.iter().map(|participant| participant.profile.ranges.steps.as_ref());
        let mut votes = BTreeMap::new();
        for steps in all().flatten() {
            votes.entry(&steps.family_key).or_insert((0, steps)).0 += 1;
        }
        let (_, model) = votes.into_values().max_by_key(|(votes, _)| *votes)?;
        let is_alike =
            |steps: &&Steps| steps.family_key == model.family_key && steps.numbering == model.numbering;
        let alike = || all().flatten().filter(is_alike);

        let mut shift = alike().map(|steps| steps.shift).max()?;
        let positions = alike().flat_map(|steps| &steps.groups).map(|group| group.first >> shift);
        let mut keys: BTreeSet<u64> = positions.collect();
        while keys.len() > most_columns {
            keys = keys.iter().map(|key| key >> 1).collect();
            shift += 1;
        }
        let keys = Vec::from_iter(keys);
        let row = |steps: &Steps| {
            let mut cells: Vec<Option<StepGroup>> = vec![None; keys.len()];
            for group in &steps.groups {
                match &mut cells[keys.partition_point(|key| *key < group.first >> shift)] {
                    Some(cell) => cell.absorb(group),
                    empty => *empty = Some(group.clone()),
                }
            }
            cells
        };
        let rows: Vec<_> = all().map(|steps| steps.filter(is_alike).map(row).unwrap_or_default()).collect();

        let column = |index: usize| {
            let cells = || rows.iter().filter_map(|row| row.get(index)?.as_ref());
            let first = cells().map(|cell| cell.first).min()?;
            let last = cells().map(|cell| cell.last).max()?;
            Some(StepColumn { first, last, name: model.numbering.name(first, first) })
        };
        let columns = (0..keys.len()).map(column).collect::<Option<_>>()?;
        let is_nameable = alike().all(|steps| steps.is_nameable);
        Some(Self { numbering: is_nameable.then(|| model.numbering.clone()), columns, rows })
    }

    pub fn cell(&self, participant: usize, column: usize) -> Option<&StepGroup> {
        self.rows[participant].get(column)?.as_ref()
    }

    pub fn cells_of(&self, participant: usize) -> impl Iterator<Item = &StepGroup> {
        self.rows[participant].iter().flatten()
    }
}
