//! Files regions and samples.

use anyhow::Result;

use super::{Candidate, Filer};
use crate::spill::encode;
use crate::timeline::attribute::CORRELATION_ID;
use crate::timeline::builder::Operation;
use crate::timeline::gpu_ranges::Launcher;
use crate::timeline::label::Subject;
use crate::timeline::lane::span_key;
use crate::timeline::{Anomaly, Detail, NameId, Origin, Region, Row, RowKind, Sample, SampleNature, Series};
use crate::timeline::{TrackKey, Value};

/// A row's position in its batch, and something that it launched.
type Launch = (usize, Option<Operation>);

impl Filer<'_> {
    pub(super) fn regions(&mut self, rows: &[Row<Region>]) -> Result<()> {
        let mut launches: Vec<Launch> = Vec::new();
        let stack_ids = rows.iter().map(|row| Some(row.event.stack_id));
        // Calls do not share stack ids. If neighbours do, the first has the work, so that arrows do not chain.
        self.builder.launches.join_to_first(stack_ids, |position, operation| {
            let says_nothing_new = operation.is_none()
                && launches.last().is_some_and(|last| matches!(last, (own, None) if *own == position));
            if !says_nothing_new {
                launches.push((position, operation));
            }
        })?;
        launches.sort_by_key(|(position, _)| *position);

        let mut launches = launches.chunk_by(|a, b| a.0 == b.0).peekable();
        for (position, row) in rows.iter().enumerate() {
            let launched = launches.next_if(|launched| launched[0].0 == position).unwrap_or_default();
            self.host_row(row, row.what.name, false, launched)?;
        }
        Ok(())
    }

    #[inline]
    fn host_row<T>(
        &mut self,
        row: &Row<T>,
        recorded_name: NameId,
        instant: bool,
        launched: &[Launch],
    ) -> Result<()> {
        let recipe = self.builder.recipe;
        let name = row.event.message().unwrap_or(recorded_name);
        let subject = Subject::Host { name, category: row.event.category, instant };
        let Some(read) = self.read(subject, row.start, row.end)? else { return Ok(()) };
        let operations = launched.iter().filter_map(|(_, operation)| *operation);
        if recipe.additions.gpu_ranges {
            // Before the selection: a range often ends before the window in which its kernels run.
            self.launcher(row, read, name, operations.clone().collect())?;
        }
        let Some(times) = self.admit(read, true) else { return Ok(()) };

        let is_in_trace =
            |(_, operation): &Launch| operation.is_none_or(|operation| operation.flow.is_some());
        self.number(CORRELATION_ID, launched.iter().any(is_in_trace).then_some(row.event.stack_id));
        if recipe.kfd_details || read.verdict.kind != RowKind::KfdEvent {
            self.recorded_attributes(&row.event)?;
        }
        for (start, flow) in
            operations.filter(|_| recipe.flows).filter_map(|work| Some((work.start, work.flow?)))
        {
            // A viewer takes an arrow's direction from the times, so this one would point the wrong way.
            if start < times.0 {
                self.builder.anomalies.note(Anomaly::WorkBeforeLaunch);
            } else {
                self.details.push(Detail::FlowOut(flow));
            }
        }
        self.span(TrackKey::host(read.verdict.host_content, row.thread), read.verdict.label, times)
    }

    fn launcher<T>(
        &mut self,
        row: &Row<T>,
        read: Candidate,
        name: NameId,
        operations: Vec<Operation>,
    ) -> Result<()> {
        let range_name = (read.verdict.kind == RowKind::Range).then_some(name);
        if range_name.is_none() && operations.is_empty() {
            return Ok(());
        }
        let launcher = Launcher { range_name, operations };
        self.launchers
            .push(row.thread, span_key(read.start, read.end, true), |record| encode(&launcher, record))
    }

    pub(super) fn sample(&mut self, row: &Row<Sample>) -> Result<()> {
        let subject = Subject::CounterSample { category: row.event.category };
        let counters = &self.builder.definitions.counters;
        let readings =
            row.event.readings().iter().map(|reading| (&counters[reading.counter as usize], reading.value));
        let (agent, name) = match (&row.what.nature, readings.clone().next()) {
            (SampleNature::Instant, _) => return self.host_row(row, row.what.track_name, true, &[]),
            (SampleNature::Streamed(agent), Some(_)) => (*agent, None),
            // Only the track's name tells apart the cores that share a counter.
            (SampleNature::Gauge, Some((counter, _))) => (counter.agent, Some(row.what.track_name)),
            (nature, _) => {
                let repeats = matches!(nature, SampleNature::RepeatsRegion);
                self.leave_out(
                    subject,
                    if repeats { Anomaly::SampleRepeatsRegion } else { Anomaly::SampleWithoutValue },
                );
                return Ok(());
            }
        };
        let Some(read) = self.read(subject, row.start, row.end)? else { return Ok(()) };
        let passes = self.on_selected_gpu(&[agent]);
        let Some((time, _)) = self.admit(read, passes) else { return Ok(()) };
        for (counter, value) in readings {
            let name = name.filter(|name| *name != NameId::EMPTY).unwrap_or(counter.name);
            let series = Series { name, unit: counter.unit, accrual: counter.accrual };
            self.point(Origin::Sampled, agent, series, time, Value::Real(value))?;
        }
        Ok(())
    }
}
