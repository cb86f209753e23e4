//! Reads the file of `host offset_ns` lines that `--align` can take.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::wording::printable;

pub fn read_offsets(path: &Path) -> Result<BTreeMap<String, i64>> {
    super::text::read(path).and_then(|text| parse(&text)).with_context(|| path.display().to_string())
}

fn parse(text: &str) -> Result<BTreeMap<String, i64>> {
    let mut offsets = BTreeMap::new();
    for (number, line) in (1..).zip(text.lines()) {
        let content = line.split('#').next().unwrap_or_default();
        let words = content
            .split(|c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"'))
            .filter(|word| !word.is_empty());
        let (host, offset) = match words.collect::<Vec<_>>()[..] {
            [] | ["host", "offset_ns"] => continue,
            [host, offset] if let Ok(offset) = offset.parse() => (host, offset),
            _ => bail!(
                "line {number}: expected a host and a whole number of nanoseconds, but found `{}`",
                printable(line)
            ),
        };
        let earlier = offsets.insert(host.to_owned(), offset);
        ensure!(
            earlier.is_none_or(|earlier| earlier == offset),
            "line {number}: {} has two offsets",
            printable(host)
        );
    }
    Ok(offsets)
}
