//! How the time of one row is spread over the processes.

/// The processes with the least and the most time in a row, among those that have the row.
#[derive(Clone, Copy, Default)]
pub struct Unevenness {
    extremes: Option<[ProcessTime; 2]>,
}

#[derive(Clone, Copy, Default)]
pub struct ProcessTime {
    /// An index into the job's processes.
    pub process: usize,
    pub time: u64,
}

impl Unevenness {
    pub fn add(&mut self, process: usize, time: u64) {
        let added = ProcessTime { process, time };
        let [least, most] = self.extremes.get_or_insert([added; 2]);
        if time < least.time {
            *least = added;
        } else if time > most.time {
            *most = added;
        }
    }

    pub fn least_and_most(&self) -> [ProcessTime; 2] {
        self.extremes.unwrap_or_default()
    }

    /// The longest time of any process divided by the mean. `processes` includes those without the row, so that work
    /// which only one rank does counts as uneven.
    pub fn imbalance(&self, total: u128, processes: usize) -> Option<f64> {
        let [_, most] = self.extremes?;
        (total > 0).then(|| most.time as f64 / (total as f64 / processes as f64))
    }
}
