//! Prints logs as one JSON object a line: `cargo run -p mpi-log --features serde --example dump -- LOG...`
//!
//! Each log gives its header, its communicators and calls, and its outcome.

use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, Write, stdout};

use mpi_log::{Reader, Record};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let mut output = BufWriter::new(stdout().lock());
    for path in std::env::args_os().skip(1) {
        let opened = File::open(&path).map_err(mpi_log::Error::from).and_then(Reader::new);
        let mut reader = opened.map_err(|error| format!("{}: {error}", path.display()))?;
        writeln!(output, "{}", json!({ "header": reader.header() }))?;
        while let Some(record) = reader.next_record()? {
            let line = match record {
                Record::Call(call, site) => json!({ "call": call, "site": site }),
                Record::Communicator(communicator) => json!({ "communicator": communicator }),
                Record::Gap => json!({ "gap": true }),
            };
            writeln!(output, "{line}")?;
        }
        writeln!(output, "{}", json!({ "outcome": reader.outcome() }))?;
    }
    Ok(output.flush()?)
}
