//! Turns the lines that `dump` prints for one log back into a log: `undump <LINES >LOG`
//!
//! With it a script can write any log, without knowing the format.

use std::collections::HashSet;
use std::error::Error;
use std::io::{Write, stdin, stdout};

use mpi_log::{Call, Communicator, Encoder, Ending, Event, Header, Site};
use serde::Deserialize;

#[derive(Deserialize)]
struct Line {
    header: Option<Header>,
    communicator: Option<Communicator>,
    site: Option<Site>,
    call: Option<OwnedCall>,
    outcome: Option<Outcome>,
}

#[derive(Deserialize)]
struct OwnedCall {
    thread: u32,
    site: u32,
    start: u64,
    end: u64,
    events: Vec<Event>,
}

#[derive(Deserialize)]
struct Outcome {
    ending: Ending,
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut lines = serde_json::Deserializer::from_reader(stdin().lock()).into_iter::<Line>();
    let header = lines.next().transpose()?.and_then(|line| line.header);
    let mut encoder = Encoder::new(&header.ok_or("the first line must be a header")?);
    let (mut sites, mut ending) = (HashSet::new(), Ending::Killed);
    for line in lines {
        let line = line?;
        if let Some(communicator) = line.communicator {
            encoder.communicator(&communicator);
        }
        if let Some(site) = line.site.filter(|site| sites.insert(site.id)) {
            encoder.site(&site);
        }
        if let Some(OwnedCall { thread, site, start, end, events }) = line.call {
            encoder.call(&Call { thread, site, start, end, events: &events });
        }
        ending = line.outcome.map_or(ending, |outcome| outcome.ending);
    }
    Ok(stdout().write_all(&encoder.finish(ending))?)
}
