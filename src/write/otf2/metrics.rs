//! Defines the metrics.
//!
//! A metric's device is that of its location. Metric instances could say so too, but they crash ViTE.

use anyhow::Result;
use otf2_writer::{Base, Definition, MetricRef, ScalarType};

use super::numbering::GlobalStrings;
use super::vocabulary::metric_mode;
use super::written_process::{Metric, NumberedProcess};
use crate::model::SeriesOrigin;
use crate::support::id::Id;
use crate::support::interner::Interner;

pub struct Metrics {
    pub definitions: Vec<Definition>,
    /// The global references of the metrics of each location in the archive.
    pub by_location: Vec<Vec<MetricRef>>,
}

pub fn define(processes: &[NumberedProcess<'_>], strings: &mut GlobalStrings) -> Result<Metrics> {
    let mut classes = Interner::<&Metric, MetricRef>::default();
    let mut by_location: Vec<Vec<_>> = Vec::new();
    for (_, location) in processes.iter().flat_map(NumberedProcess::locations) {
        by_location.push(location.metrics.iter().map(|metric| classes.intern(metric)).collect());
    }

    let mut definitions = Vec::new();
    for (position, metric) in classes.values().iter().enumerate() {
        let (description, kind) = meaning(metric.origin);
        let (unit, base, exponent) = without_prefix(&metric.unit);
        definitions.push(Definition::Metric {
            id: MetricRef::from_index(position),
            name: strings.add(&metric.name)?,
            description: strings.add(description)?,
            mode: metric_mode(metric.value_mode),
            kind,
            unit: strings.add(unit)?,
            base,
            exponent,
        });
    }
    for ((location, _), metrics) in processes.iter().flat_map(NumberedProcess::locations).zip(&by_location) {
        definitions.extend(metrics.iter().map(|&metric| Definition::MetricRecorder { metric, location }));
    }
    Ok(Metrics { definitions, by_location })
}

/// OTF2 wants the scale apart from the unit: `MB` is `B` times 10 to the 6th.
fn without_prefix(unit: &str) -> (&str, Base, i64) {
    const UNITS: [&str; 10] = ["B", "B/s", "b/s", "T/s", "Hz", "W", "J", "V", "A", "s"];
    const DECIMAL: [(&str, i64); 9] =
        [("n", -9), ("u", -6), ("µ", -6), ("m", -3), ("k", 3), ("K", 3), ("M", 6), ("G", 9), ("T", 12)];
    const BINARY: [(&str, i64); 4] = [("Ki", 10), ("Mi", 20), ("Gi", 30), ("Ti", 40)];
    let split = |prefixes: &[(&str, i64)], base| {
        prefixes.iter().find_map(|(prefix, exponent)| {
            unit.strip_prefix(prefix).filter(|rest| UNITS.contains(rest)).map(|rest| (rest, base, *exponent))
        })
    };
    split(&DECIMAL, Base::Decimal).or(split(&BINARY, Base::Binary)).unwrap_or((unit, Base::Decimal, 0))
}

fn meaning(origin: SeriesOrigin) -> (&'static str, ScalarType) {
    match origin {
        SeriesOrigin::Sampled => ("Sampled counter", ScalarType::Real),
        SeriesOrigin::Dispatch => {
            ("Counter of the kernel that starts here, summed over its instances", ScalarType::Real)
        }
        SeriesOrigin::Memory => ("Bytes that the process has allocated and not freed", ScalarType::Unsigned),
        SeriesOrigin::Busy => {
            ("Share of the time in which the process ran a kernel or a copy", ScalarType::Real)
        }
    }
}
