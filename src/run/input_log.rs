//! What the leader has told the user so far, and which inputs it did without.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::task::Task;
use crate::api::Remarks;
use crate::api::Skipped;
use crate::plan::{JobProcess, ProcessAddress};
use crate::support::text::{counted, escaped};

/// What a task has to say about its files: for each text, the files that it is about.
#[derive(Default, Serialize, Deserialize)]
pub struct FileRemarks {
    notes: BTreeMap<String, Vec<String>>,
    warnings: BTreeMap<String, Vec<String>>,
}

impl FileRemarks {
    pub fn note(&mut self, file: &str, text: String) {
        self.notes.entry(text).or_default().push(file.into());
    }

    pub fn warn(&mut self, file: &str, text: String) {
        self.warnings.entry(text).or_default().push(file.into());
    }

    pub fn merge(&mut self, other: Self) {
        for (own, other) in [(&mut self.notes, other.notes), (&mut self.warnings, other.warnings)] {
            for (text, mut files) in other {
                own.entry(text).or_default().append(&mut files);
            }
        }
    }
}

/// What one reading of a task's processes gave.
#[derive(Serialize, Deserialize)]
pub struct PassResults<T> {
    /// Without `--keep-going`, what was not begun before a fault is missing.
    pub results: Vec<(ProcessAddress, Result<T, Skipped>)>,
    pub remarks: FileRemarks,
}

pub struct InputLog<'a> {
    pub remarks: Remarks<'a>,
    pub skipped: BTreeSet<Skipped>,
    pub salvaged: Vec<Skipped>,
    /// How many files there are, usable or not.
    pub input_files: usize,
    keep_going: bool,
}

impl<'a> InputLog<'a> {
    pub fn new(task: Task<'a>) -> Self {
        Self {
            remarks: Remarks::new(task.observer),
            skipped: BTreeSet::new(),
            salvaged: Vec::new(),
            input_files: 0,
            keep_going: task.options.keep_going,
        }
    }

    pub fn pass_on(&mut self, remarks: FileRemarks) {
        for (text, files) in remarks.notes {
            self.remarks.note_on(files, &text);
        }
        for (text, files) in remarks.warnings {
            self.remarks.warn_of(files, &text);
        }
    }

    /// Returns what succeeded, and who failed. Those are skipped, if that is allowed.
    pub fn split_results<T>(
        &mut self,
        passes: Vec<PassResults<T>>,
        members: &[JobProcess],
    ) -> Result<(BTreeMap<ProcessAddress, T>, BTreeSet<ProcessAddress>)> {
        let mut successes = BTreeMap::new();
        let mut faults = BTreeMap::new();
        let mut remarks = FileRemarks::default();
        for pass in passes {
            remarks.merge(pass.remarks);
            for (address, result) in pass.results {
                match result {
                    Ok(value) => _ = successes.insert(address, value),
                    Err(fault) => _ = faults.insert(address, fault),
                }
            }
        }
        for member in members {
            if let Some((fault, copy)) = faults.get_mut(&member.address).zip(member.copies.first()) {
                fault.reason +=
                    &format!("\n{} holds the same process; leave this file out to read that.", escaped(copy));
            }
        }
        self.pass_on(remarks);
        let failed = faults.keys().copied().collect();
        self.skip(faults.into_values())?;
        Ok((successes, failed))
    }

    /// Fails unless `--keep-going` allows it.
    pub fn skip(&mut self, faults: impl IntoIterator<Item = Skipped>) -> Result<()> {
        let faults: BTreeSet<_> = faults.into_iter().collect();
        if let Some(Skipped { file, reason }) = faults.first().filter(|_| !self.keep_going) {
            let more = faults.len() as u64 - 1;
            let others = self.input_files.saturating_sub(faults.len()) as u64;
            let mut message = format!("{}: {reason}", escaped(file));
            if more > 0 {
                message +=
                    &format!("\n{} cannot be converted either.", counted(more, "more input", "more inputs"));
            }
            if others > 0 {
                message += &format!(
                    "\nPass --keep-going to convert the other {}.",
                    counted(others, "input", "inputs")
                );
            }
            bail!(message);
        }
        for fault in faults {
            self.remarks.warn(format!("skipped {}: {}", escaped(&fault.file), fault.reason));
            self.skipped.insert(fault);
        }
        Ok(())
    }

    pub fn note_salvaged(&mut self, mut salvaged: Vec<Skipped>) {
        salvaged.sort();
        for Skipped { file, reason } in &salvaged {
            self.remarks.warn(format!("salvaged {}: {reason}", escaped(file)));
        }
        self.salvaged = salvaged;
    }
}
