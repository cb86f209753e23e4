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
    let mut header = None;
    for (number, line) in (1..).zip(text.lines()) {
        let content = line.split('#').next().unwrap_or_default();
        let words = words(content);
        // Excel's way to say what separates the cells.
        if words.is_empty() || content.starts_with("sep=") {
            continue;
        }
        if let Some(found) = Header::of(content) {
            header = Some(found);
            continue;
        }
        let pair = match (&header, &words[..]) {
            (Some(header), _) if header.columns > 2 || header.host > header.offset => header.pair(content),
            (_, [host, offset]) => Some((host.to_string(), offset.to_string())),
            _ => None,
        };
        let Some((host, offset)) = pair.and_then(|(host, offset)| Some((host, nanoseconds(&offset)?))) else {
            bail!(
                "line {number}: expected a host and a whole number of nanoseconds, but found `{}`\n\
                 Write all its digits without separators, as in `node07 -1500000`.",
                printable(line)
            );
        };
        let earlier = offsets.insert(host.clone(), offset);
        ensure!(
            earlier.is_none_or(|earlier| earlier == offset),
            "line {number}: {} has two offsets",
            printable(&host)
        );
    }
    ensure!(!offsets.is_empty(), "the file holds no offsets\nGive each host a line like `node07 -1500000`.");
    Ok(offsets)
}

fn words(line: &str) -> Vec<&str> {
    let is_separator = |letter: char| letter.is_whitespace() || matches!(letter, ',' | ';' | '"');
    line.split(is_separator).filter(|word| !word.is_empty()).collect()
}

/// A line that names the columns. They may then come in any order, and there may be others.
struct Header {
    /// `None` for blanks.
    delimiter: Option<u8>,
    columns: usize,
    host: usize,
    offset: usize,
}

impl Header {
    fn of(line: &str) -> Option<Self> {
        let delimiter = [b'\t', b';', b','].into_iter().find(|delimiter| line.as_bytes().contains(delimiter));
        let names = cells(line, delimiter)?;
        let letters =
            |name: &String| name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
        let position = |wanted: &str| names.iter().position(|name| letters(name) == wanted);
        Some(Self { delimiter, columns: names.len(), host: position("host")?, offset: position("offsetns")? })
    }

    /// `None` unless there is a cell for each column, since `1,500` would pass for 1.
    fn pair(&self, line: &str) -> Option<(String, String)> {
        let cells = cells(line, self.delimiter).filter(|cells| cells.len() == self.columns)?;
        Some((cells[self.host].clone(), cells[self.offset].clone())).filter(|(host, _)| !host.is_empty())
    }
}

fn cells(line: &str, delimiter: Option<u8>) -> Option<Vec<String>> {
    let Some(delimiter) = delimiter else { return Some(words(line).into_iter().map(Into::into).collect()) };
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).delimiter(delimiter).from_reader(line.as_bytes());
    let record = reader.records().next()?.ok()?;
    Some(record.iter().map(|cell| cell.trim().into()).collect())
}

/// Also takes `1500.0` and `1.500000e+03`, but no form that leaves digits out. Boot clocks differ by days, so
/// a spreadsheet's `1.23457E+14` is half a second off. And `1.000` may be a thousand.
fn nanoseconds(text: &str) -> Option<i64> {
    let text = text.to_lowercase().replace('\u{2212}', "-");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let (moved, rest) = fraction.split_at_checked(exponent.parse().ok()?)?;
    let may_be_thousands = mantissa == text && fraction.len() == 3;
    if may_be_thousands || rest.contains(|digit| digit != '0') {
        return None;
    }
    format!("{whole}{moved}").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn offsets_are_read_as_people_and_spreadsheets_write_them() {
        for text in [
            "a 0\nb -1500 # late",
            "HOST,Offset (ns)\na,0\nb,\u{2212}1500",
            "sep=;\noffset_ns;host\n0;a\n;\n-1500;b",
            ",host,note,offset_ns\n0,a,\"x, y\",0.0\n1,b,,-1500.0",
            "a 0E+00\nb -1.500000e+03",
        ] {
            assert_eq!(
                Vec::from_iter(parse(text).unwrap()),
                [("a".into(), 0), ("b".into(), -1500)],
                "{text}"
            );
        }
    }

    #[test]
    fn a_number_that_may_mean_another_is_refused() {
        for offset in ["1.000", "1,500", "1 500", "1.5", "1.23457E+14", "1e-3", "1.-5e2", "nan", ""] {
            for text in [format!("# times\na {offset}"), format!("host,offset_ns,note\na,{offset},x")] {
                assert!(parse(&text).unwrap_err().to_string().starts_with("line 2: expected"), "{text}");
            }
        }
    }
}
