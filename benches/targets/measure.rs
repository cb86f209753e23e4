//! Times a command, and takes a checksum of what it wrote.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use wait4::Wait4;

#[derive(Clone, Copy, PartialEq)]
pub enum Quantity {
    WallSeconds,
    CpuSeconds,
    PeakMib,
    /// The share of the CPU time during which the other of two cores was idle.
    SerialPercent,
}

/// One measurement of each [`Quantity`], in that enum's order.
pub struct Sample([f64; 4]);

pub fn measure(command: &mut Command) -> Result<Sample> {
    let started = Instant::now();
    let ended = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
    let wall = started.elapsed().as_secs_f64();
    ensure!(ended.status.success(), "{}", ended.status);
    let cpu = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    Ok(Sample([wall, cpu, ended.rusage.maxrss as f64 / f64::from(1 << 20), 100.0 * (2.0 * wall - cpu) / cpu]))
}

/// The checksum of all files except OTF2's anchor, which holds a random id.
pub fn digest(folder: &Path) -> Result<u32> {
    let mut sum = flate2::CrcWriter::new(std::io::sink());
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.is_file() && path.extension().is_none_or(|extension| extension != "otf2") {
            std::io::copy(&mut File::open(path)?, &mut sum)?;
        }
    }
    ensure!(sum.crc().amount() > 0, "nothing was written to {}", folder.display());
    Ok(sum.crc().sum())
}

/// The samples of each command, by its name.
#[derive(Default)]
pub struct Samples(BTreeMap<String, Vec<Sample>>);

impl Samples {
    pub fn add(&mut self, run: String, sample: Sample) {
        self.0.entry(run).or_default().push(sample);
    }

    /// The least, the median and the most.
    pub fn spread(&self, run: &str, quantity: Quantity) -> [f64; 3] {
        let mut values: Vec<_> = self.0[run].iter().map(|sample| sample.0[quantity as usize]).collect();
        values.sort_by(f64::total_cmp);
        let count = values.len();
        [values[0], (values[(count - 1) / 2] + values[count / 2]) / 2.0, values[count - 1]]
    }

    /// The median of a time, but the worst of a peak, since a limit must hold every time.
    pub fn figure(&self, run: &str, quantity: Quantity) -> f64 {
        let [_, median, most] = self.spread(run, quantity);
        if quantity == Quantity::PeakMib { most } else { median }
    }
}
