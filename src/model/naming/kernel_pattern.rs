//! What `--kernels` takes: regular expressions, or names pasted from a viewer or the summary.

use anyhow::Result;
use regex::{Regex, escape};

/// What stands for the part of a name that is too long to show.
pub const ELLIPSIS: &str = "...";

pub struct KernelPattern {
    anywhere: Regex,
    pasted: Regex,
}

impl KernelPattern {
    /// A name like `k(int*)` is a valid expression that does not match itself, so each text is taken both ways.
    pub fn new(texts: &[String]) -> Result<Self> {
        let pasted = |text: &String| text.trim().split(ELLIPSIS).map(escape).collect::<Vec<_>>().join(".*");
        let pasted = texts.iter().map(pasted).collect::<Vec<_>>().join("|");
        let expressions = texts.iter().filter(|text| Regex::new(text).is_ok());
        let anywhere = expressions.fold(pasted.clone(), |all, text| format!("{all}|(?:{text})"));
        Ok(Self { anywhere: Regex::new(&anywhere)?, pasted: Regex::new(&format!("^(?:{pasted})$"))? })
    }

    pub fn is_match(&self, name: &str) -> bool {
        self.anywhere.is_match(name)
    }

    /// A short name, like `k<float>` for `void k<4, float>(int)`, must have been pasted whole.
    pub fn is_short_name(&self, short_name: &str) -> bool {
        self.pasted.is_match(short_name)
    }

    /// Short names depend on the job's other kernels, so they are only worked out if the text looks like one.
    pub fn may_be_short_name(text: &str) -> bool {
        text.contains(['<', '(', ':']) && !text.contains('|')
    }
}
