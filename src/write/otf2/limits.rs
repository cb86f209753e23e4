//! What to tell the user of an archive that is large, or too large to be written.

use std::hash::BuildHasher;
use std::path::Path;

use anyhow::{Result, ensure};
use foldhash::HashSet;
use foldhash::fast::FixedState;
use indicatif::{HumanBytes, HumanCount};
use otf2_writer::{MOST_LOCATIONS, MOST_REFS};

use super::locations::Location;
use crate::api::{Options, RangeNames};
use crate::model::Value;
use crate::support::error::ErrorKind;
use crate::support::remedy::Remedy;
use crate::support::text::shown;
use crate::timeline::{Content, Detail, Lane, Timeline};

/// A desktop viewer loads about this much.
const LARGE_TRACE_BYTES: u64 = 1_000_000_000;
/// An OTF2 reader holds a file open for each location, and the usual limit is 1,024 in all.
const MANY_LOCATIONS: u64 = 1_000;
/// Among millions of distinct texts, the average takes at least this many bytes with its length.
const LEAST_BYTES_PER_TEXT: usize = 5;

/// The `stand_ins` for absent ranks are among the `locations`.
pub fn warnings(target: &Path, bytes: u64, locations: u64, stand_ins: u64) -> Vec<String> {
    let path = shown(target);
    let mut warnings = Vec::new();
    if bytes > LARGE_TRACE_BYTES {
        warnings.push(format!(
            "{path} holds {}, more than a desktop viewer may open\n\
             --max-size 500M or --coalesce 100us merges short spans and keeps the busy time. Or cut it down with \
             --range, --start and --end, --ranks or --exclude-categories; --list shows what there is.",
            HumanBytes(bytes)
        ));
    }
    if locations > MANY_LOCATIONS {
        let remedy = if stand_ins > MANY_LOCATIONS {
            format!(
                "write a .pftrace. {} of them are empty, and keep the places of MPI's other ranks",
                HumanCount(stand_ins)
            )
        } else {
            "use --ranks, --hosts, --gpus or --group-by queue".into()
        };
        warnings.push(format!(
            "{path} has {} locations, and a reader opens a file for each\n\
             Raise `ulimit -n` for the viewer, or {remedy}.",
            HumanCount(locations)
        ));
    }
    warnings
}

pub fn how_to_open(target: &Path) -> String {
    format!("Open {} in Vampir or ViTE.", shown(target))
}

/// What one location can have too many of.
#[derive(Clone, Copy)]
pub enum Excess {
    Names,
    AttributeTexts,
    Collectives,
    Communicators,
}

pub fn too_many(excess: Excess, options: &Options) -> anyhow::Error {
    let (what, remedy) = match excess {
        Excess::Names if options.range_names == RangeNames::Full => {
            ("distinct names", Some(Remedy::ShortRangeNames))
        }
        Excess::Names => ("distinct names", None),
        Excess::AttributeTexts if options.additions.args => {
            ("distinct texts in its attributes", Some(Remedy::DoNotAdd("args".into())))
        }
        Excess::AttributeTexts => ("distinct texts in its attributes", None),
        Excess::Collectives => ("collectives", Some(Remedy::DoNotAdd("collectives".into()))),
        Excess::Communicators => ("communicators", None),
    };
    let most = HumanCount(MOST_REFS as u64);
    let message = format!("one location has more than {most} {what}, which is the most that OTF2 can define");
    ErrorKind::TooLarge
        .error(message)
        .remedy(remedy)
        .remedy(Remedy::Perfetto)
        .remedy(Remedy::SelectLess)
        .into()
}

/// Defining millions of texts takes ten times as long as counting them, so the texts of a location that may have too
/// many are counted first. Writing checks the limits exactly.
pub fn check_texts(location: &Location<'_>, timeline: &Timeline, options: &Options) -> Result<()> {
    let may_have_many = options.additions.args || timeline.stats.rows_with_texts() > MOST_REFS as u64;
    let holds_spans = !matches!(location.key.content, Content::Metrics(_));
    let is_large = |lane: &&Lane| lane.weight() > (MOST_REFS * LEAST_BYTES_PER_TEXT) as u64;
    let Some(lane) = location.lane.filter(is_large).filter(|_| may_have_many && holds_spans) else {
        return Ok(());
    };
    let hasher = FixedState::default();
    let [mut names, mut attribute_texts] = [HashSet::default(), HashSet::default()];
    let count = |seen: &mut HashSet<u64>, text: &str, excess| {
        seen.insert(hasher.hash_one(text));
        if seen.len() > MOST_REFS { Err(too_many(excess, options)) } else { Ok(()) }
    };
    lane.for_each_span(|span| {
        span.text.map_or(Ok(()), |text| count(&mut names, text, Excess::Names))?;
        span.for_each_detail(|detail| match detail {
            Detail::Attribute(_, Value::Text(text)) => {
                count(&mut attribute_texts, text, Excess::AttributeTexts)
            }
            _ => Ok(()),
        })
    })
}

pub fn check_locations(locations: usize) -> Result<()> {
    let most = HumanCount(MOST_LOCATIONS as u64);
    let message =
        format!("the trace would have more than {most} locations, which is the most that OTF2 can define");
    ensure!(
        locations <= MOST_LOCATIONS,
        ErrorKind::TooLarge.error(message).remedy(Remedy::Perfetto).remedy(Remedy::SelectLess)
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_of_over_a_gigabyte_is_warned_of_with_the_flags_that_help() {
        let target = Path::new("x.otf2");
        assert!(warnings(target, 999_000_000, 1_000, 0).is_empty());
        let warning = &warnings(target, 1_100_000_000, 1, 0)[0];
        assert!(["--max-size", "--coalesce", "--start and --end"].iter().all(|flag| warning.contains(flag)));
    }
}
