//! Reads the file of `host offset_ns` lines that `--align` can take.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::support::text::{printable, shown};

pub fn read_offsets(path: &Path) -> Result<BTreeMap<String, i64>> {
    super::text_file::read(path).and_then(|text| parse(&text)).with_context(|| shown(path))
}

fn parse(text: &str) -> Result<BTreeMap<String, i64>> {
    let mut offsets = BTreeMap::new();
    for (number, line) in (1..).zip(text.lines()) {
        let content = line.split('#').next().unwrap_or_default();
        let (host, offset) = match Vec::from_iter(content.split_whitespace())[..] {
            [] => continue,
            [host, offset] if let Ok(offset) = offset.parse() => (host, offset),
            _ => bail!(
                "line {number}: expected a host, a blank and a whole number of nanoseconds, but found `{}`\n\
                 Write all its digits, as in `node07 -1500000`, and begin a heading with #.",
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
    ensure!(!offsets.is_empty(), "the file holds no offsets\nGive each host a line like `node07 -1500000`.");
    Ok(offsets)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn blanks_and_comments_do_not_matter() {
        let offsets = parse("# host offset_ns\n\n a\t+0 \nb   -1500 # late").unwrap();
        assert_eq!(Vec::from_iter(offsets), [("a".into(), 0), ("b".into(), -1500)]);
    }

    #[test]
    fn anything_else_is_refused_with_its_line() {
        for line in ["a 1.000", "a 1,500", "a 1 500", "a 1.23457E+14", "a", "a,15", "host offset_ns"] {
            let error = parse(&format!("# times\n{line}")).unwrap_err();
            assert!(error.to_string().starts_with("line 2: expected"), "{line}");
        }
    }
}
