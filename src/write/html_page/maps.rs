//! The figures behind the two maps, packed so that their size does not depend on the length of the run.
//!
//! `script/model.js` unpacks them. Timestamps and ranks are strings, since JavaScript's numbers would round them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

use crate::analysis::{
    AnalysedProcess, FULL, GpuProfile, Grid, MeanParts, Overview, Part, StepCell, StepColumn, StepTable,
};
use crate::model::Interval;
use crate::support::statistics::{lower_median, mean};
use crate::support::text::printable;

const MOST_TIME_CELLS: usize = 1 << 18;
const MOST_COLUMNS: usize = 16_384;
const LEAST_COLUMNS: usize = 16;
/// The bytes of a trace are estimated in buckets that are `1 << DENSITY_SHIFT` columns wide.
const DENSITY_SHIFT: u32 = 1;
/// A density is stored in one byte, as `log2(1 + bytes)` times this factor.
const DENSITY_STEPS: f64 = 8.0;
/// A duration is stored in two bytes, as `log2(1 + nanoseconds)` times this factor.
const DURATION_STEPS: f64 = 1024.0;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TimeMap {
    start: String,
    /// Nanoseconds from the start to the first work, from which the ruler counts.
    zero: u64,
    column_width: u64,
    columns: usize,
    /// Each GPU's process, its number, and the columns of its first and last work.
    gpus: Vec<(usize, u64, f32, f32)>,
    /// The share of each part, by GPU and column, in base64.
    filled: String,
    /// The bytes of a trace, by process and bucket, in base64.
    density: String,
    density_columns: u64,
    density_steps: f64,
}

/// The columns of the time map.
pub fn axis(overview: &Overview) -> Grid {
    let rows = overview.shown_gpus().count().max(overview.processes.len()).max(1);
    let times = overview.times().unwrap_or_default();
    let fitting = Grid::covering(times, (MOST_TIME_CELLS / rows).clamp(LEAST_COLUMNS, MOST_COLUMNS));
    // Finer columns than the profiles have would only claim resolution.
    let finest_known = overview.shown_gpus().map(|(_, gpu)| gpu.grid.shift).min().unwrap_or(0);
    Grid::with_shift(times, fitting.shift.max(finest_known))
}

/// Nanoseconds from the start of the axis, for drawing.
pub fn offsets(times: Interval, axis: Grid) -> [f64; 2] {
    [times.start, times.end].map(|time| (i128::from(time) - i128::from(axis.bucket(0).start)) as f64)
}

impl TimeMap {
    pub fn new(overview: &Overview, axis: Grid) -> Self {
        let mut gpus = Vec::new();
        let mut filled = Vec::new();
        for (process, gpu) in overview.shown_gpus() {
            let [first, last] = offsets(gpu.times, axis).map(|offset| (offset / axis.width() as f64) as f32);
            gpus.push((process, gpu.number, first, last));
            filled.extend(shares(gpu, axis));
        }
        let density =
            Vec::from_iter(overview.processes.iter().flat_map(|process| trace_bytes(process, axis)));
        let start = axis.bucket(0).start;
        Self {
            start: start.to_string(),
            zero: overview.times().map_or(0, |times| times.start - start),
            column_width: axis.width(),
            columns: axis.buckets,
            gpus,
            filled: STANDARD.encode(filled),
            density: STANDARD.encode(density),
            density_columns: 1 << DENSITY_SHIFT,
            density_steps: DENSITY_STEPS,
        }
    }
}

fn shares(gpu: &GpuProfile, axis: Grid) -> impl Iterator<Item = u8> {
    let share = move |time: f64| (time / axis.width() as f64 * f64::from(FULL)).round() as u8;
    (0..axis.buckets).flat_map(move |column| gpu.parts_in(axis.bucket(column)).0.map(share))
}

fn trace_bytes(process: &AnalysedProcess, axis: Grid) -> impl Iterator<Item = u8> {
    let together = 1 << DENSITY_SHIFT;
    (0..axis.buckets).step_by(together).map(move |first| {
        let last = (first + together).min(axis.buckets) - 1;
        let bytes = process.profile.density.bytes_in(axis.bucket(first).hull(axis.bucket(last)));
        ((1.0 + bytes).log2() * DENSITY_STEPS).round() as u8
    })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepMap {
    columns: Vec<ShownColumn>,
    /// The mean step's length, compute time and local time, by GPU and column, in base64. 0 stands for no step.
    cells: String,
    duration_steps: f64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ShownColumn {
    name: String,
    first: String,
    last: String,
    /// When the median rank's GPU began and ended the column's steps.
    offsets: [f64; 2],
    /// The time that covers the column's steps on all ranks.
    window: [String; 2],
    /// The mean over the GPUs. As in the budget, GPUs that are still warming up are left out unless all are.
    parts: [u64; 6],
    is_steady: bool,
}

impl StepMap {
    pub fn new(steps: &StepTable, axis: Grid) -> Self {
        let codes = steps.cells.iter().flatten().flat_map(|cell| cell.map_or([0; 3], durations));
        let column = |(index, column): (usize, &StepColumn)| {
            let cells = || steps.cells.iter().filter_map(|row| row[index]);
            let usual = |end: usize| lower_median(cells().map(|cell| offsets(cell.times, axis)[end]));
            let window = cells().map(|cell| cell.times).reduce(Interval::hull).unwrap_or_default();
            let is_steady = cells().any(|cell| cell.is_steady);
            let counted = || cells().filter(|cell| cell.is_steady == is_steady);
            ShownColumn {
                name: printable(&steps.name(column.first, column.first)),
                first: column.first.to_string(),
                last: column.last.to_string(),
                offsets: [usual(0), usual(1)],
                window: [window.start.to_string(), window.end.to_string()],
                parts: MeanParts::from_fn(|part| mean(counted().map(|cell| cell.mean()[part]))).rounded().0,
                is_steady,
            }
        };
        Self {
            columns: steps.columns.iter().enumerate().map(column).collect(),
            cells: STANDARD.encode(Vec::from_iter(codes.flat_map(u16::to_le_bytes))),
            duration_steps: DURATION_STEPS,
        }
    }
}

fn durations(cell: StepCell) -> [u16; 3] {
    let parts = cell.mean();
    [parts.total(), parts[Part::Compute], parts.local()]
        .map(|time| (1.0 + (1.0 + time).log2() * DURATION_STEPS).round() as u16)
}
