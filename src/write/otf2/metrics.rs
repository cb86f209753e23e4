//! Defines the metrics.
//!
//! A metric's device is that of its location. Metric instances could say so too, but they crash ViTE.

use anyhow::Result;

use super::numbering::GlobalStrings;
use super::vocabulary::metric_mode;
use super::written_process::{Metric, NumberedProcess};
use crate::model::SeriesOrigin;
use crate::support::id::Id;
use crate::support::interner::Interner;
use otf2_writer::{Base, MetricRef};
use otf2_writer::{Definition, ScalarType};

pub struct Metrics {
    pub definitions: Vec<Definition>,
    /// For each location of the archive, the global references of its own.
    pub of_locations: Vec<Vec<MetricRef>>,
}

pub fn define(processes: &[NumberedProcess<'_>], strings: &mut GlobalStrings) -> Result<Metrics> {
    let mut classes = Interner::<&Metric, MetricRef>::default();
    let mut of_locations: Vec<Vec<_>> = Vec::new();
    for (_, location) in processes.iter().flat_map(NumberedProcess::locations) {
        of_locations.push(location.metrics.iter().map(|metric| classes.intern(metric)).collect());
    }

    let mut definitions = Vec::new();
    for (position, metric) in classes.values().iter().enumerate() {
        let (description, kind) = meaning(metric.origin);
        definitions.push(Definition::Metric {
            id: MetricRef::from_index(position),
            name: strings.add(&metric.name)?,
            description: strings.add(description)?,
            mode: metric_mode(metric.value_mode),
            kind,
            unit: strings.add(&metric.unit)?,
            base: Base::Decimal,
            exponent: 0,
        });
    }
    for ((location, _), metrics) in processes.iter().flat_map(NumberedProcess::locations).zip(&of_locations) {
        definitions.extend(metrics.iter().map(|&metric| Definition::MetricRecorder { metric, location }));
    }
    Ok(Metrics { definitions, of_locations })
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
