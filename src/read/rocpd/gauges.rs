//! Pairs the samples of one event with its counter values. Nothing recorded links them, and gauges
//! must never be summed.
//!
//! A track is named for its counter, like `device_power` or `device_power [0]`, or for something else, like a
//! core. Where names leave a choice, the order decides, since samples and values were inserted in lockstep.

use std::collections::BTreeMap;

use crate::model::NameId;

pub struct Gauge {
    pub track_name: NameId,
    /// The name of the counter that the track is named for.
    pub counter_name: Option<NameId>,
}

/// Takes the samples, and the counter name of each value, in the order of their rows. Returns for each
/// sample the position of its value.
pub fn pair(samples: &[Gauge], value_names: &[Option<NameId>]) -> Vec<Option<usize>> {
    let mut classes: BTreeMap<Option<NameId>, (Vec<usize>, Vec<usize>)> = BTreeMap::new();
    for (position, sample) in samples.iter().enumerate() {
        classes.entry(sample.counter_name).or_default().0.push(position);
    }
    for (position, name) in value_names.iter().enumerate() {
        let class = name.filter(|_| classes.contains_key(name));
        classes.entry(class).or_default().1.push(position);
    }

    let mut pairs = vec![None; samples.len()];
    for (class_samples, class_values) in classes.values() {
        let is_one_series = class_samples
            .iter()
            .all(|sample| samples[*sample].track_name == samples[class_samples[0]].track_name);
        for (index, sample) in class_samples.iter().enumerate() {
            pairs[*sample] = match class_values[..] {
                _ if class_values.len() == class_samples.len() => Some(class_values[index]),
                [only] if is_one_series => Some(only),
                _ => None,
            };
        }
    }
    pairs
}
