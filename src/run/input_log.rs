//! What the leader (the converter's first MPI task) has told the user so far, and which inputs were skipped.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::task::Task;
use crate::api::{Remark, Remarks, Skipped};
use crate::plan::{JobProcess, ProcessAddress};
use crate::read::inputs::FailedInput;
use crate::support::remedy::Remedy;
use crate::support::sorting::ColdSort;
use crate::support::text::{counted, escaped};

/// What one reading of a task's processes gave.
#[derive(Serialize, Deserialize)]
pub struct PassResults<T> {
    /// Without `--keep-going`, the processes that were not begun before a failure are missing.
    pub results: Vec<(ProcessAddress, Result<T, FailedInput>)>,
    /// Each remark comes with the name of its file.
    pub remarks: Vec<(String, Remark)>,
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

    /// Returns what succeeded, and which processes failed. The failed ones are skipped, if `--keep-going` allows that.
    pub fn split_results<'m, T>(
        &mut self,
        passes: Vec<PassResults<T>>,
        members: impl IntoIterator<Item = &'m JobProcess>,
    ) -> Result<(BTreeMap<ProcessAddress, T>, BTreeSet<ProcessAddress>)> {
        let mut successes = BTreeMap::new();
        let mut failures = BTreeMap::new();
        let mut remarks = Vec::new();
        for pass in passes {
            remarks.extend(pass.remarks);
            for (address, result) in pass.results {
                match result {
                    Ok(value) => _ = successes.insert(address, value),
                    Err(failure) => _ = failures.insert(address, failure),
                }
            }
        }
        for member in members {
            if let Some((failure, copy)) = failures.get_mut(&member.address).zip(member.copies.first()) {
                failure.error = failure.error.clone().reworded(|cause| {
                    format!(
                        "{cause}\n{} holds the same process; leave this file out to read that.",
                        escaped(copy)
                    )
                });
            }
        }
        self.remarks.about_files(remarks);
        let failed = failures.keys().copied().collect();
        self.skip(failures.into_values())?;
        Ok((successes, failed))
    }

    /// Notes that these inputs are skipped, or fails with the first of them if `--keep-going` was not given.
    pub fn skip(&mut self, failures: impl IntoIterator<Item = FailedInput>) -> Result<()> {
        let failures: BTreeSet<_> = failures.into_iter().collect();
        if let Some(FailedInput { file, error }) = failures.first().filter(|_| !self.keep_going) {
            let more = match failures.len() as u64 - 1 {
                0 => String::new(),
                more => {
                    format!("\n{} cannot be converted either.", counted(more, "more input", "more inputs"))
                }
            };
            let usable = self.input_files.saturating_sub(failures.len()) as u64;
            let error = error.clone().reworded(|cause| format!("{}: {cause}{more}", escaped(file)));
            bail!(error.remedy((usable > 0).then_some(Remedy::KeepGoing(usable))));
        }
        for FailedInput { file, error } in failures {
            let reason = error.with_flags();
            self.remarks.warn(format!("skipped {}: {reason}", escaped(&file)));
            self.skipped.insert(Skipped { file, reason });
        }
        Ok(())
    }

    pub fn note_salvaged(&mut self, mut salvaged: Vec<Skipped>) {
        salvaged.cold_sort();
        for Skipped { file, reason } in &salvaged {
            self.remarks.warn(format!("salvaged {}: {reason}", escaped(file)));
        }
        self.salvaged = salvaged;
    }
}
