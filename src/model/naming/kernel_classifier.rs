//! Says what a kernel does, from the known names and the user's patterns.

use anyhow::{Context, Result};
use regex::RegexSet;

use super::kernel_name::kernel_activity;
use crate::model::role::Activity;

#[derive(Clone)]
pub struct KernelClassifier(Option<RegexSet>);

impl KernelClassifier {
    /// Kernels that match one of the patterns communicate.
    pub fn new(patterns: &[String]) -> Result<Self> {
        let set = (!patterns.is_empty()).then(|| RegexSet::new(patterns)).transpose();
        Ok(Self(set.context("a pattern for kernels that communicate is not a regular expression")?))
    }

    pub fn has_patterns(&self) -> bool {
        self.0.is_some()
    }

    pub fn activity(&self, name: &str) -> Activity {
        match &self.0 {
            Some(patterns) if patterns.is_match(name) => Activity::Communication,
            _ => kernel_activity(name),
        }
    }

    /// Classifies a kernel that an RCCL operation launched. It communicates, unless it is a local fill or copy.
    pub fn activity_in_operation(&self, name: &str) -> Activity {
        let is_local = name.starts_with("__amd_rocclr_") || name.contains("oneRankReduce");
        if is_local { self.activity(name) } else { Activity::Communication }
    }
}
